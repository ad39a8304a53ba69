# For every language: code, a path, a file's name or a flag. The keys are explained in en.yaml.
software:
  - '`|(?-i:[a-z])[/\\]|\w_\w|\w\(\)|(?<!\S)(--|\.)[a-z]|(?<![\w@.-])(?-i:[a-z][\w-]+\.[a-z]{1,5})\b(?!@)'
