"""Finds the credentials that need no label: private keys, known key formats, and passwords in URLs and commands.

The patterns that use word boundaries are ASCII-only, so that a Chinese character counts as a boundary. Each pattern is
anchored at the start of a run of characters or bounded in length, which keeps the search linear. A new format that is
shorter than 16 characters also needs an entry in `_SIGN_OF_A_CREDENTIAL` in `scanner.py`.
"""

import re
from collections.abc import Iterator
from itertools import zip_longest

from qcdoc_mem.gates.secrets.value_checks import is_placeholder, is_technical_term, looks_generated, looks_random
from qcdoc_mem.text.words import Span

# The formats in which well-known services issue their API keys.
_KEY_FORMATS = (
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
# A JSON Web Token or one of those keys, at the start of a word or after an escaped `\n`, `\t` or `=`.
_KNOWN_KEY = re.compile(
    r"(?=[\w.:-]{11})(?:(?<![\w-])|(?<=\\[nt])|(?<=%3D))"
    rf"(?:(?P<jwt>eyJ[\w-]{{8,}}+(?:\.[\w=-]*+){{2}}(?:\.[\w-]++){{0,2}})|{'|'.join(_KEY_FORMATS)})",
    re.ASCII,
)
_WEBHOOK_URL = re.compile(r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([\w/-]{30,})", re.ASCII)
# "Authorization: Basic VALUE" or "Bearer VALUE"
_AUTHORIZATION_HEADER = re.compile(
    r"(?i)(?=[ab])\b(?:authorization[\"']?[ :=]{1,4}[\"']?(?:bearer|basic|token|bot)|bearer) {1,4}([\w.~+/-]{8,}+=*)",
    re.ASCII,
)
# "postgresql://app:VALUE@localhost"
_URL_PASSWORD = re.compile(r"://[^\s:/@]{0,128}+:([^\s/]{1,256})@(?=[\w\[])")
# "curl -u ana:VALUE", "mysql -pVALUE", "sshpass -p VALUE" or "IDENTIFIED BY 'VALUE'"
_COMMAND_PASSWORD = re.compile(
    r"(?:curl [^\n]{0,200}?(?<= )(?:-u|--user) ?[\"']?[\w.@-]{1,64}:|mysql(?:dump)? [^\n]{0,120}?(?<= )-p[\"']?"
    r"|sshpass -p ?[\"']?|(?:IDENTIFIED BY|identified by) ')([^\s\"']{3,})"
)
# A word that stands in for a password in an example, as in "postgresql://user:password@localhost".
_WORD_FOR_A_PASSWORD = re.compile(r"(?i)[a-z_]*(pass(word)?|pwd?|secret|token)")

# The line that opens or closes a private key. An editor may have turned its hyphens into dashes.
_KEY_BOUNDARY = re.compile(r"(?:-{2,5}|[—–]{1,3}-?) ?(BEGIN|END) [A-Z\d ]{0,30}PRIVATE KEY(?: BLOCK)? ?[-—–]{0,5}")
# Header lines and long lines of base64, which may be quoted or have escaped line breaks, and then a short last line.
_KEY_BODY = re.compile(
    r"(?:(?:[\s>\"',+]|\\[nr])*+(?:(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{0,200}|[A-Za-z\d+/=]{16,}+))++"
    r"(?:(?:\r?\n|\\n)[A-Za-z\d+/=]{1,15}(?=$|[\r\n\\\"]))?"
)
_BASE64_RUN = re.compile(r"[A-Za-z\d+/]{16}")
_MAX_PRIVATE_KEY_CHARS = 20_000


def find_private_keys(text: str) -> Iterator[Span]:
    """Yield each private key, up to its closing line. Without one, it reaches as far as the key's text goes."""
    if "PRIVATE KEY" not in text:
        return
    boundaries = list(_KEY_BOUNDARY.finditer(text))
    for boundary, next_boundary in zip_longest(boundaries, boundaries[1:]):
        if boundary[1] == "BEGIN":
            end = _find_private_key_end(text, boundary, next_boundary)
            if end is not None:
                yield Span(boundary.start(), end, "private key")


def _find_private_key_end(text: str, opening: re.Match[str], next_boundary: re.Match[str] | None) -> int | None:
    """Return where the key after an opening line ends, or None if no key follows that line."""
    limit = next_boundary.start() if next_boundary else len(text)
    body = _KEY_BODY.match(text, opening.end(), limit)
    if next_boundary and next_boundary[1] == "END":
        may_be_one_key = body is not None or limit - opening.end() < _MAX_PRIVATE_KEY_CHARS
        if may_be_one_key and _BASE64_RUN.search(text, opening.end(), limit):
            return next_boundary.end()
    if body:
        return body.end()
    return None


def find_unlabelled_credentials(text: str) -> Iterator[Span]:
    """Yield keys in known formats, and the credentials in webhook URLs, headers, other URLs and commands."""
    for match in _KNOWN_KEY.finditer(text):
        if match["jwt"]:
            yield Span(match.start(), match.end(), "access token")
        elif looks_generated(match[0]):
            yield Span(match.start(), match.end(), "API key")

    for pattern in (_WEBHOOK_URL, _AUTHORIZATION_HEADER):
        for match in pattern.finditer(text):
            value = match[1].rstrip(".")
            if looks_random(value) and not is_placeholder(value) and not is_technical_term(value):
                yield Span(match.start(1), match.start(1) + len(value), "access token")

    for pattern in (_URL_PASSWORD, _COMMAND_PASSWORD):
        for match in pattern.finditer(text):
            value = match[1]
            if not is_placeholder(value) and not _WORD_FOR_A_PASSWORD.fullmatch(value):
                yield Span(match.start(1), match.end(1), "password")
