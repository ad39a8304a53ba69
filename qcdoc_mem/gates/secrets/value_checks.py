"""Tells a value that may be a real secret from a word, a placeholder or a technical term."""

import re

# `<password>`, `${DB_PASSWORD}`, a path, a URL, `sk-...`, `your-api-key` or `changeme`.
_PLACEHOLDER = re.compile(
    r"(?i)[<{]|%[(s]|%\w+%$|\$[{(]|(?-i:\$(?:[A-Z_][A-Z_\d]*|[a-z_:]+|\d)$)|\[\D*$|\W*$|!(?:vault|secret|ref|env)$"
    r"|~?\.{0,2}/[\w.-]+/|[a-z]:\\|\w{2,12}://|.{0,12}(?:\*{3}|x{4}|•{3}|\.{3}|…)"
    r"|(?:your|my|the|some|insert|enter|replace|example|dummy|fake)[_ -]\D*$"
    r"|(?:change[_-]?me|placeholder|redacted|example|todo|tbd|n/a)$"
)
# A password manager, a small number or range, a date, or an algorithm such as `sha256`.
_TECHNICAL_TERM = re.compile(
    r"(?i)(?:1password|keepass(?:xc?)?|lastpass|bitwarden|nordpass|2fa|\d{1,3}(?:[-+~]\d{0,3})?|\d{4}-\d\d-\d\d"
    r"|(?:sha|aes|rsa|md|argon|pbkdf|base|utf|oauth|hs|rs|ed)-?\d{1,5}(?:id|i|d)?)(?:[-/][a-z]+)*$"
)

_MIN_DISTINCT_CHARACTERS = 6
_MIN_RANDOM_CHARS = 8
_UNUSUALLY_LONG_WORD_CHARS = 20
_MIN_CHARACTER_CLASS_CHANGES = 5


def is_placeholder(value: str) -> bool:
    """Tell whether a value only stands in for a secret, as `<password>` and `${DB_PASSWORD}` do."""
    return _PLACEHOLDER.match(value) is not None


def is_technical_term(value: str) -> bool:
    """Tell whether a value is a term with digits that comes up in talk about secrets, such as `1Password` or `2FA`."""
    return _TECHNICAL_TERM.match(value) is not None


def looks_random(value: str) -> bool:
    """Tell whether a value mixes letters with digits, or has too many capitals to be camelCase."""
    if re.search(r"\d", value):
        return re.search(r"[A-Za-z]", value) is not None
    capital_count = sum(map(str.isupper, value))
    return len(value) >= _MIN_RANDOM_CHARS and not value.isupper() and capital_count * 4 > len(value)


def looks_generated(key: str) -> bool:
    """Tell a real key from a name such as `sk-learn-pipeline-refactor` or a row of x's that starts the same way."""
    longest_part = max(re.split(r"[-_./]", key), key=len)
    if len(set(longest_part.lower())) < _MIN_DISTINCT_CHARACTERS:
        return False
    if re.search(r"(?i)x{8}|example|your_?(?:api|key|token)", key):
        return False
    if len(longest_part) >= _UNUSUALLY_LONG_WORD_CHARS:
        return True
    if len(longest_part) >= _MIN_RANDOM_CHARS and (looks_random(longest_part) or longest_part.isdigit()):
        return True
    # A real key may contain so many hyphens and underscores that none of its parts is long.
    class_changes = re.findall(r"[a-z][A-Z]|[A-Za-z]\d", key)
    return len(class_changes) >= _MIN_CHARACTER_CLASS_CHANGES or key.startswith("AIza")
