# For every language. The keys are explained in en.yaml.
software:
  - '`|\w\(\)|\w_\w|(?<!\S)(--|\.)[a-z]'  # `code`, main(), snake_case, --flag, .env
  - (?-i:[a-z])[/\\]  # src/util
  - (?<![\w@.-])(?-i:[a-z][\w-]+\.[a-z]{1,5})\b(?!@)  # settings.py
  - \b(?-i:[A-Z]?[a-z]{3,}[A-Z][a-z]+[A-Z]|[a-z]{3,}[A-Z][a-z]{2})  # OrderLineItem, getUser
