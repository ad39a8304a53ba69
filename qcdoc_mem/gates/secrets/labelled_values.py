"""Finds secrets by the label before them, as in `API_TOKEN=...` or "my password is ...".

Most text that follows such a label is no secret ("my password is weak", `password = getpass()`), so most of this
module judges the value. Every pattern is bounded in length or anchored, which keeps the search linear. A new label
also needs an entry in `_SIGN_OF_A_CREDENTIAL` in `scanner.py`.
"""

import re
from collections.abc import Iterator

from qcdoc_mem.gates.secrets.value_checks import is_placeholder, is_technical_term, looks_generated, looks_random
from qcdoc_mem.text.words import Span

# The words for each kind of label. A "variable" is any other name that ends in `_key`, such as `MAPS_KEY`.
_LABEL_WORDS = {
    "password": r"pass(?:word|wd|phrase|code|wort)|(?<![a-z])(?:pwd|pw|psk)|(?<=_)pass|contraseña|mot de passe|kennwort"
    r"|密码|密碼|口令|パスワード|비밀번호|пароль",
    "pin": r"(?<![a-z_])(?:pin(?: ?code| number|码)?|cvv|cvc)",
    "key": r"(?:api|access|secret|private|auth|account|app|encryption|signing|master|licen[cs]e)[_ -]?key(?:_base)?"
    r"|secret|credentials?|密钥|秘钥|密鑰|金鑰",
    "token": r"token|令牌",
    "variable": r"(?<=_)(?<!public_)(?<!primary_)(?<!sort_)(?<!cache_)(?<!partition_)(?<!idempotency_)key",
}
_LABEL = "|".join(f"(?P<{name}>{words})" for name, words in _LABEL_WORDS.items())
# Anything but white space, a quotation mark, or a Chinese, Japanese or Korean character.
_VALUE_CHARACTER = r"[^\s\"`“”‘’\u2e80-\ud7af\uff00-\uffef]"
# The `=`, `:`, `:=` or `=>` of an assignment, which may follow a type annotation.
_SIGN = r"(?:: ?str)?[ \t]{0,40}+(?P<sign>=>|:=|=(?!=)|:)(?:\*\*(?= ))?[ \t]{0,40}+"
# The " for the office wifi" of "the password for the office wifi is".
_PURPOSE = r" (?:for|to|of|on|at|del?|für)(?: [^\s:]{1,40}+){1,5}?"
# " is ", " was changed to " and their like in other languages.
_VERB = (
    r"(?: (?:is|was|es|ist|lautet|est)(?: now| still| just)?|'s|(?: has been| is| was)?(?: changed| set| reset)? to)"
    r"(?: ?: ?| )"
    r"|(?: ?(?:就|都|还|還|已经|已|现在)?(?:是|为|為|(?:改|设|設|设置|設定|换|重置)[成为為]了?)|は|[는은]):? ?"
)
# A label and what connects it to its value. The named groups say what was found:
# - `password`, `pin`, `key`, `token` or `variable` is the label.
# - `sign` is set for an assignment, `prose` for a sentence, and `bare` if at most a space follows the label.
# - `quoted` is the value, if it is in quotation marks. The match itself ends before the value.
_LABEL_AND_CONNECTOR = re.compile(
    rf"(?i)(?=[acegklmpst密秘金令口パ비п])(?:{_LABEL})(?:(?![a-z\d_])|(?<=[\u2e80-\ud7af]))(?:\\?[\"'`]\]?|\*\*)?"
    rf"(?:{_SIGN}|(?P<prose>(?:{_PURPOSE})?(?:{_VERB}|: ?))|(?P<bare> |(?<=[^\x00-\x7f])))"
    rf"(?=\\?[\"'`“‘「](?P<quoted>[^\n\"'`”’」]{{1,256}}?)\\?[\"'`”’」]|{_VALUE_CHARACTER}|[\"`“‘])"
)
# A value without a closing quotation mark. It ends before the next parameter, as in `password=VALUE&next=home`.
_UNQUOTED_VALUE = re.compile(rf"[\"'`“‘]?((?:(?![&;,][A-Za-z_ ]{{1,30}}=){_VALUE_CHARACTER}){{1,4096}})")
_TRAILING_PUNCTUATION = ".,;:)]}'\\"

# A call, an index or an attribute: `getpass(`, `tokens[0` or `config.password`.
_CODE_EXPRESSION = re.compile(
    r"(?:[a-z_]+|[A-Z]?[a-z]+(?:[A-Z][a-z]+)*|[A-Z_]+|b64[a-z]+|[A-Za-z_]\w*+(?:\.[A-Za-z_]\w*+)++)"
    r"(?:\((?:$|[\"'(]|[A-Za-z_.,( ]+(?:$|[\[(])|\d{1,3}$)|\[(?:$|[\"':]|-?\d{1,3}$|[A-Za-z_:]+(?:$|\])))"
    r"|[A-Za-z_][a-z_]*(?:\.[A-Za-z_]+)+$"
)
# The name of a variable that contains a secret: `VENDOR_API_KEY` or `userPassword`.
_NAME_OF_A_SECRET = re.compile(
    r"_?(?:[A-Za-z]+[_-])*(?i:password|passwd|pwd|secret|token|key|hash)(?:[_-][A-Za-z]+)*$"
    r"|\w{0,20}[A-Za-z](?:Password|Secret|Token|Key)$"
)
# A word that describes a password, such as "expired" or "weak", as opposed to the password itself.
_DESCRIPTIVE_WORD = re.compile(
    r"(?i)(?:[a-z-]+(?:ed|ing|ble|ive|ly|ous|ful|less|al|ent|ant|ory|ary|ic|ish(?<!fish)|where|ten|own)"
    r"|none|null|true|false|string|bool(?:ean)?|secretstr|text|weak(?:er)?|strong(?:er)?|short(?:er)?|long(?:er)?"
    r"|wrong|right|(?:in)?correct|(?:in)?valid|(?:in)?secure|(?:un)?safe|secret|private|empty|blank|unset|simple"
    r"|complex|easy|hard|good|fine|okay|great|same|random|unique|lost|gone|hidden|stolen|broken|here|there|mine|yours"
    r"|this|that|what|below|above|stale|reset|default|obsolete|enough|ready|garbage|stupid|dumb|bcrypt|scrypt"
    r"|plaintext|vault|keychain|never|always|later|again|today|tomorrow|better|worse|overdue|numbers|digits|letters"
    r"|lowercase|uppercase|offline)!*$"
)
# Lower-case words joined into a name: `db-credentials-v2`.
_IDENTIFIER = re.compile(r"[a-z]+(?:[_-][a-z]+)+(?:[_-]v?\d{1,4})?$")
_DIGIT_OR_SYMBOL = re.compile(r"\d|[A-Za-z][!@#$%^&*+=~]\S|[@#$%^&*]")
# A word of a message about a password: "Your password is too short".
_WORD_OF_A_MESSAGE = re.compile(r"(?i)password|\b(?:is|too|must|not|the|your)\b")

# These three are matched against the text after a value.
_END_OF_LINE = re.compile(r"[,;]?[ \t]{0,40}(?:$|[\r\n#}])")
_END_OF_SENTENCE = re.compile(r"[ \t]{0,4}(?:$|[\r\n.,;!。，；！])")
_UNIT_OF_MEASURE = re.compile(r" ?(?:char|digit|bit|byte|day|round|iter|time|位|个|次|天|年)")
_LOOK_AHEAD_CHARS = 48

_MAX_RESCANNED_CHARS = 64
_MIN_PASSWORD_CHARS = 4
_MIN_UNASSIGNED_PASSWORD_CHARS = 6
_MIN_ASSIGNED_KEY_CHARS = 8
_MIN_STATED_KEY_CHARS = 16
_MIN_BARE_KEY_CHARS = 20


def find_labelled_secrets(text: str) -> Iterator[Span]:
    """Yield the values given to a name such as `password` or `API_TOKEN`, in code, configuration or prose."""
    position = 0
    while label := _LABEL_AND_CONNECTOR.search(text, position):
        position = label.end()
        if label["quoted"]:
            start, end = label.span("quoted")
        else:
            unquoted = _UNQUOTED_VALUE.match(text, position)
            if not unquoted:
                continue
            start = unquoted.start(1)
            end = start + len(unquoted[1].rstrip(_TRAILING_PUNCTUATION))

        kind = _classify_value(label, text[start:end], text[end : end + _LOOK_AHEAD_CHARS])
        if kind:
            position = end
            yield Span(start, end, kind)
        else:
            # The value may contain another label, but a long run of labels must not be read again from each of them.
            position = max(position, end - _MAX_RESCANNED_CHARS)


def _classify_value(label: re.Match[str], value: str, text_after: str) -> str | None:
    """Return the kind of secret that the value after a label is, or None if it is no secret."""
    if is_placeholder(value) or "[redacted" in value:
        return None
    if not label["quoted"] and _CODE_EXPRESSION.match(value):
        return None
    if label["pin"]:
        return "PIN" if _is_pin(label, value) else None
    if is_technical_term(value) or _NAME_OF_A_SECRET.match(value):
        return None
    if label["password"]:
        return "password" if _is_password(label, value, text_after) else None
    if not _is_key_or_token(label, value):
        return None
    return "access token" if label["token"] else "API key"


def _is_pin(label: re.Match[str], value: str) -> bool:
    """Tell whether a value is a PIN or a card's security code: "my PIN is 1024", but not "solder pin 1024"."""
    name = label["pin"].lower()
    if name == "pin" and not (label["prose"] or label["sign"]):
        return False
    digits = r"\d{4,8}" if "pin" in name else r"\d{3,4}"
    return re.fullmatch(digits, value) is not None


def _is_key_or_token(label: re.Match[str], value: str) -> bool:
    """Tell whether a value is a key or a token. The vaguer its label is, the more it must look like one."""
    if " " in value or not value.isascii():
        return False
    if label["sign"] and not label["variable"]:
        return _is_assigned_key(label, value)
    min_length = _MIN_STATED_KEY_CHARS if label["bare"] is None else _MIN_BARE_KEY_CHARS
    return len(value) >= min_length and looks_generated(value) and looks_random(value)


def _is_assigned_key(label: re.Match[str], value: str) -> bool:
    """Judge the value in `API_KEY=value` or `token: value`. An environment variable's need not look random."""
    if len(value) < _MIN_ASSIGNED_KEY_CHARS:
        return False
    name = label["key"] or label["token"]
    is_environment_variable = name.isupper() and label["sign"] == "="
    if is_environment_variable and not _DESCRIPTIVE_WORD.match(value):
        return True
    return looks_random(value) and not _IDENTIFIER.match(value)


def _is_password(label: re.Match[str], value: str, text_after: str) -> bool:
    """Tell whether the value after a label such as "password" is one."""
    if len(value) < _MIN_PASSWORD_CHARS:
        return False
    if value.isdigit() and _UNIT_OF_MEASURE.match(text_after):  # "The password is 2048 bits."
        return False

    is_unlike_a_word = looks_random(value) or _DIGIT_OR_SYMBOL.search(value) is not None
    if label["bare"] is not None:
        if is_unlike_a_word and len(value) >= _MIN_UNASSIGNED_PASSWORD_CHARS and "=" not in value:
            return True
        return _is_quoted_option_value(label, value)
    return is_unlike_a_word or _is_password_of_plain_words(label, value, text_after)


def _is_quoted_option_value(label: re.Match[str], value: str) -> bool:
    """Tell whether the label is a command's option with a quoted value, as in `--password "swordfish"`."""
    is_option = label.string.endswith("--", 0, label.start())
    return is_option and not value.startswith("-") and bool(label["quoted"])


def _is_password_of_plain_words(label: re.Match[str], value: str, text_after: str) -> bool:
    """Tell whether a value that looks like ordinary text is a password, judging by how it is set off from the rest."""
    if _DESCRIPTIVE_WORD.match(value) or not value.isascii():
        return False
    if label["quoted"]:
        return " " not in value or not _WORD_OF_A_MESSAGE.search(value)
    if label["sign"]:
        is_variable_name = "_" in value and _IDENTIFIER.match(value)
        if is_variable_name:
            return False
        # A sentence may follow a colon, as in "Password: choose a long one".
        return label["sign"] != ":" or _END_OF_LINE.match(text_after) is not None

    # In prose, it must be one word that ends its clause: "My password is swordfish."
    if label["prose"].rstrip().endswith((" to", ":")):
        return False
    if not value.rstrip("!").isalpha() or len(value) < _MIN_UNASSIGNED_PASSWORD_CHARS:
        return False
    return value.endswith("!") or _END_OF_SENTENCE.match(text_after) is not None
