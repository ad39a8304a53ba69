"""Where a text holds a key, a token or a password, told by its shape or by the words before it."""

import re
from collections.abc import Iterator

from qcdoc_mem.text.words import Span

# Patterns are ASCII-only so that a Chinese character counts as a word boundary. Each one is anchored at the start
# of a run or bounded in length, which keeps the search linear. A new label or short shape also needs an entry in
# the guard's `_SIGN_OF_A_CREDENTIAL`.
_KEY_SHAPES = (
    r"(?:sk|rk)[-_](?:live|test)[-_][\w-]{16,}",
    r"sk[-_][\w-]{20,}",
    r"(?:gh[pousr]|github_pat|hf|npm|gsk|r8|whsec|shp(?:at|ss|ca|pa)|do[opr]_v1|lin_api|ntn|sbp|lsv2_[ps][tk])_\w{20,}",
    r"(?:gl(?:pat|rt|dt|ptt)|xai|pplx|tvly|nvapi|GOCSPX|sq0atp|sq0csp|PMAK)-[\w-]{20,}",
    r"(?:xox[abeoprs]|xapp)-[\w-]{16,}",
    r"(?:pypi-Ag|dckr_pat_|sntry[su]_|ATATT3|AGE-SECRET-KEY-1|ya29\.|hv[sb]\.)[\w=-]{20,}",
    r"AIza[\w-]{30,}",
    r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z\d]{16}\b",
    r"(?:LTAI|AKID)[A-Za-z\d]{12,40}\b",
    r"(?:dapi|key-|SK)[\da-f]{32}\b",
    r"SG\.[\w-]{16,}+\.[\w-]{16,}",
    r"[MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,}",
    r"(?:bot)?\d{8,12}:AA[\w-]{30,}",
)
_SHAPED = re.compile(
    r"(?=[\w.:-]{11})(?:(?<![\w-])|(?<=\\[nt])|(?<=%3D))"
    rf"(?:(?P<jwt>eyJ[\w-]{{8,}}+(?:\.[\w=-]*+){{2}}(?:\.[\w-]++){{0,2}})|{'|'.join(_KEY_SHAPES)})",
    re.ASCII,
)
_WEBHOOK = re.compile(r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([\w/-]{30,})", re.ASCII)
_HEADER = re.compile(
    r"(?i)(?=[ab])\b(?:authorization[\"']?[ :=]{1,4}[\"']?(?:bearer|basic|token|bot)|bearer) {1,4}([\w.~+/-]{8,}+=*)",
    re.ASCII,
)
_URL_PASSWORD = re.compile(r"://[^\s:/@]{0,128}+:([^\s/]{1,256})@(?=[\w\[])")
_COMMAND_PASSWORD = re.compile(
    r"(?:curl [^\n]{0,200}?(?<= )(?:-u|--user) ?[\"']?[\w.@-]{1,64}:|mysql(?:dump)? [^\n]{0,120}?(?<= )-p[\"']?"
    r"|sshpass -p ?[\"']?|(?:IDENTIFIED BY|identified by) ')([^\s\"']{3,})"
)
_KEY_BLOCK = re.compile(r"(?:-{2,5}|[—–]{1,3}-?) ?(BEGIN|END) [A-Z\d ]{0,30}PRIVATE KEY(?: BLOCK)? ?[-—–]{0,5}")
_KEY_BODY = re.compile(
    r"(?:(?:[\s>\"',+]|\\[nr])*+(?:(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{0,200}|[A-Za-z\d+/=]{16,}+))++"
    r"(?:(?:\r?\n|\\n)[A-Za-z\d+/=]{1,15}(?=$|[\r\n\\\"]))?"
)
_LONGEST_KEY_CHARS = 20_000

_LABELS = {
    "password": r"pass(?:word|wd|phrase|code|wort)|(?<![a-z])(?:pwd|pw|psk)|(?<=_)pass|contraseña|mot de passe|kennwort"
    r"|密码|密碼|口令|パスワード|비밀번호|пароль",
    "pin": r"(?<![a-z_])(?:pin(?: ?code| number|码)?|cvv|cvc)",
    "key": r"(?:api|access|secret|private|auth|account|app|encryption|signing|master|licen[cs]e)[_ -]?key(?:_base)?"
    r"|secret|credentials?|密钥|秘钥|密鑰|金鑰",
    "token": r"token|令牌",
    "variable": r"(?<=_)(?<!public_)(?<!primary_)(?<!sort_)(?<!cache_)(?<!partition_)(?<!idempotency_)key",
}
_VALUE = r"[^\s\"`“”‘’\u2e80-\ud7af\uff00-\uffef]"
_LABEL = "|".join(f"(?P<{name}>{words})" for name, words in _LABELS.items())
_SIGN = r"(?:: ?str)?[ \t]{0,40}+(?P<sign>=>|:=|=(?!=)|:)(?:\*\*(?= ))?[ \t]{0,40}+"
_PURPOSE = r" (?:for|to|of|on|at|del?|für)(?: [^\s:]{1,40}+){1,5}?"
_VERB = (
    r"(?: (?:is|was|es|ist|lautet|est)(?: now| still| just)?|'s|(?: has been| is| was)?(?: changed| set| reset)? to)"
    r"(?: ?: ?| )"
    r"|(?: ?(?:就|都|还|還|已经|已|现在)?(?:是|为|為|(?:改|设|設|设置|設定|换|重置)[成为為]了?)|は|[는은]):? ?"
)
_LABELLED = re.compile(
    rf"(?i)(?=[acegklmpst密秘金令口パ비п])(?:{_LABEL})(?:(?![a-z\d_])|(?<=[\u2e80-\ud7af]))(?:\\?[\"'`]\]?|\*\*)?"
    rf"(?:{_SIGN}|(?P<prose>(?:{_PURPOSE})?(?:{_VERB}|: ?))|(?P<bare> |(?<=[^\x00-\x7f])))"
    rf"(?=\\?[\"'`“‘「](?P<quoted>[^\n\"'`”’」]{{1,256}}?)\\?[\"'`”’」]|{_VALUE}|[\"`“‘])"
)
_UNQUOTED = re.compile(rf"[\"'`“‘]?((?:(?![&;,][A-Za-z_ ]{{1,30}}=){_VALUE}){{1,4096}})")
_PLACEHOLDER = re.compile(
    r"(?i)[<{]|%[(s]|%\w+%$|\$[{(]|(?-i:\$(?:[A-Z_][A-Z_\d]*|[a-z_:]+|\d)$)|\[\D*$|\W*$|!(?:vault|secret|ref|env)$"
    r"|~?\.{0,2}/[\w.-]+/|[a-z]:\\|\w{2,12}://|.{0,12}(?:\*{3}|x{4}|•{3}|\.{3}|…)"
    r"|(?:your|my|the|some|insert|enter|replace|example|dummy|fake)[_ -]\D*$"
    r"|(?:change[_-]?me|placeholder|redacted|example|todo|tbd|n/a)$"
)
_CODE = re.compile(  # A call, an index or an attribute.
    r"(?:[a-z_]+|[A-Z]?[a-z]+(?:[A-Z][a-z]+)*|[A-Z_]+|b64[a-z]+|[A-Za-z_]\w*+(?:\.[A-Za-z_]\w*+)++)"
    r"(?:\((?:$|[\"'(]|[A-Za-z_.,( ]+(?:$|[\[(])|\d{1,3}$)|\[(?:$|[\"':]|-?\d{1,3}$|[A-Za-z_:]+(?:$|\])))"
    r"|[A-Za-z_][a-z_]*(?:\.[A-Za-z_]+)+$"
)
_NAMES_A_SECRET = re.compile(
    r"_?(?:[A-Za-z]+[_-])*(?i:password|passwd|pwd|secret|token|key|hash)(?:[_-][A-Za-z]+)*$"
    r"|\w{0,20}[A-Za-z](?:Password|Secret|Token|Key)$"
)
_TECHNICAL = re.compile(
    r"(?i)(?:1password|keepass(?:xc?)?|lastpass|bitwarden|nordpass|2fa|\d{1,3}(?:[-+~]\d{0,3})?|\d{4}-\d\d-\d\d"
    r"|(?:sha|aes|rsa|md|argon|pbkdf|base|utf|oauth|hs|rs|ed)-?\d{1,5}(?:id|i|d)?)(?:[-/][a-z]+)*$"
)
_ORDINARY = re.compile(  # What is said about a password, as opposed to the password.
    r"(?i)(?:[a-z-]+(?:ed|ing|ble|ive|ly|ous|ful|less|al|ent|ant|ory|ary|ic|ish(?<!fish)|where|ten|own)"
    r"|none|null|true|false|string|bool(?:ean)?|secretstr|text|weak(?:er)?|strong(?:er)?|short(?:er)?|long(?:er)?"
    r"|wrong|right|(?:in)?correct|(?:in)?valid|(?:in)?secure|(?:un)?safe|secret|private|empty|blank|unset|simple"
    r"|complex|easy|hard|good|fine|okay|great|same|random|unique|lost|gone|hidden|stolen|broken|here|there|mine|yours"
    r"|this|that|what|below|above|stale|reset|default|obsolete|enough|ready|garbage|stupid|dumb|bcrypt|scrypt"
    r"|plaintext|vault|keychain|never|always|later|again|today|tomorrow|better|worse|overdue|numbers|digits|letters"
    r"|lowercase|uppercase|offline)!*$"
)
_NAME = re.compile(r"[a-z]+(?:[_-][a-z]+)+(?:[_-]v?\d{1,4})?$")
_ENDS_LINE = re.compile(r"[,;]?[ \t]{0,40}(?:$|[\r\n#}])")
_ENDS_SENTENCE = re.compile(r"[ \t]{0,4}(?:$|[\r\n.,;!。，；！])")
_UNIT = re.compile(r" ?(?:char|digit|bit|byte|day|round|iter|time|位|个|次|天|年)")


def private_keys(text: str) -> Iterator[Span]:
    """Yield each key block: up to its closing line, or without one as far as the key's text goes."""
    marks = list(_KEY_BLOCK.finditer(text)) if "PRIVATE KEY" in text else []
    for mark, following in zip(marks, [*marks[1:], None], strict=False):
        if mark[1] == "END":
            continue
        body = _KEY_BODY.match(text, mark.end(), following.start() if following else len(text))
        closed = following and following[1] == "END" and (body or following.start() - mark.end() < _LONGEST_KEY_CHARS)
        if following and closed and re.search(r"[A-Za-z\d+/]{16}", text[mark.end() : following.start()]):
            yield Span(mark.start(), following.end(), "private key")
        elif body:
            yield Span(mark.start(), body.end(), "private key")


def shaped_keys(text: str) -> Iterator[Span]:
    """Yield the secrets that need no label: known key formats, and credentials in headers, URLs and commands."""
    for found in _SHAPED.finditer(text):
        if found["jwt"]:
            yield Span(*found.span(), "access token")
        elif _is_generated(found[0]):
            yield Span(*found.span(), "API key")
    for pattern in (_WEBHOOK, _HEADER):
        for found in pattern.finditer(text):
            value = found[1].rstrip(".")
            if _looks_random(value) and not _PLACEHOLDER.match(value) and not _TECHNICAL.match(value):
                yield Span(found.start(1), found.start(1) + len(value), "access token")
    for pattern in (_URL_PASSWORD, _COMMAND_PASSWORD):
        for found in pattern.finditer(text):
            if not _PLACEHOLDER.match(found[1]) and not re.fullmatch(
                r"(?i)[a-z_]*(pass(word)?|pwd?|secret|token)", found[1]
            ):
                yield Span(*found.span(1), "password")


def labelled_secrets(text: str) -> Iterator[Span]:
    """Yield the values given to a name such as `password` or `API_TOKEN`, in code, configuration or prose."""
    position = 0
    while found := _LABELLED.search(text, position):
        position = found.end()
        if found["quoted"]:
            start, end = found.span("quoted")
        elif unquoted := _UNQUOTED.match(text, position):
            start = unquoted.start(1)
            end = start + len(unquoted[1].rstrip(".,;:)]}'\\"))
        else:
            continue
        value = text[start:end]
        if kind := _kind_of(found, value, text[end : end + 48]):
            position = end
            yield Span(start, end, kind)
        else:
            position = max(position, end - 64)  # A long run of labels is not read again from each of them.


def _kind_of(label: re.Match[str], value: str, after: str) -> str | None:
    if _PLACEHOLDER.match(value) or "[redacted" in value or (not label["quoted"] and _CODE.match(value)):
        return None
    if label["pin"]:
        stated = label["prose"] or label["sign"] or label["pin"].lower() != "pin"
        return (
            "PIN"
            if stated and re.fullmatch(r"\d{4,8}" if "pin" in label["pin"].lower() else r"\d{3,4}", value)
            else None
        )
    if _TECHNICAL.match(value) or _NAMES_A_SECRET.match(value):
        return None
    if label["password"]:
        return "password" if _is_password(label, value, after) else None
    name = label["key"] or label["token"] or label["variable"]
    if " " in value or not value.isascii():
        return None
    if label["sign"] and not label["variable"]:
        variable = name.isupper() and label["sign"] == "=" and not _ORDINARY.match(value)
        secret = len(value) >= 8 and (variable or (_looks_random(value) and not _NAME.match(value)))
    else:
        secret = (
            len(value) >= (20 if label["bare"] is not None else 16) and _is_generated(value) and _looks_random(value)
        )
    return ("access token" if label["token"] else "API key") if secret else None


def _is_password(label: re.Match[str], value: str, after: str) -> bool:
    if len(value) < 4 or (value.isdigit() and _UNIT.match(after)):
        return False
    odd = _looks_random(value) or re.search(r"\d|[A-Za-z][!@#$%^&*+=~]\S|[@#$%^&*]", value) is not None
    if label["bare"] is not None:
        option = label.string.endswith("--", 0, label.start())
        return (odd and len(value) >= 6 and "=" not in value) or (option and value[0] != "-" and bool(label["quoted"]))
    if odd:
        return True
    if _ORDINARY.match(value) or not value.isascii():
        return False
    if label["quoted"]:
        return " " not in value or not re.search(r"(?i)password|\b(?:is|too|must|not|the|your)\b", value)
    if label["sign"]:
        if "_" in value and _NAME.match(value):  # A variable.
            return False
        return label["sign"] != ":" or _ENDS_LINE.match(after) is not None
    stated = not label["prose"].rstrip().endswith((" to", ":")) and value.rstrip("!").isalpha() and len(value) >= 6
    return stated and (value.endswith("!") or _ENDS_SENTENCE.match(after) is not None)


def _looks_random(value: str) -> bool:
    """Tell a made-up string from words: it mixes letters with digits, or changes case too often for camelCase."""
    if re.search(r"\d", value):
        return re.search(r"[A-Za-z]", value) is not None
    capitals = sum(map(str.isupper, value))
    return len(value) >= 8 and not value.isupper() and capitals * 4 > len(value)


def _is_generated(key: str) -> bool:
    """Tell a key from a hyphenated name or a row of x's that starts the same way."""
    longest = max(re.split(r"[-_./]", key), key=len)
    if len(set(longest.lower())) < 6 or re.search(r"(?i)x{8}|example|your_?(?:api|key|token)", key):
        return False
    return (
        len(longest) >= 20 or (len(longest) >= 8 and (_looks_random(longest) or longest.isdigit())) or _is_jumbled(key)
    )


def _is_jumbled(key: str) -> bool:
    return len(re.findall(r"[a-z][A-Z]|[A-Za-z]\d", key)) >= 5 or key.startswith("AIza")
