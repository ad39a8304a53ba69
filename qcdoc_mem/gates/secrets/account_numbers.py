"""Finds IBANs and labelled US social security numbers."""

import re
from collections.abc import Iterator

from qcdoc_mem.text.words import Span

_COUNTRIES_BY_IBAN_LENGTH = {
    15: "NO",
    16: "BE",
    18: "DK FI FK FO GL NL SD",
    19: "MK SI",
    20: "AT BA EE KZ LT LU MN XK",
    21: "CH HR LI LV",
    22: "BG BH CR DE GB GE IE ME RS VA",
    23: "AE GI IL IQ OM SO TL",
    24: "AD CZ ES MD PK RO SA SE SK TN VG",
    25: "LY PT ST",
    26: "IR IS TR",
    27: "BI DJ FR GR IT MC MR SM",
    28: "AL AZ BY CY DO GT HN HU LB MA NI PL SV",
    29: "BR EG PS QA UA",
    30: "JO KW MU YE",
    31: "MT SC",
    32: "LC",
    33: "RU",
}
# A country code, two check digits and up to 30 more characters, in groups or not. The whole pattern is a lookahead,
# so that a candidate which is no IBAN does not hide one that starts inside it.
_IBAN_CANDIDATE = re.compile(
    r"(?:(?<![A-Za-z\d])|(?<=IBAN))(?=([A-Za-z]{2} ?\d\d(?:(?:[ \t\n]{1,2}|[.-])?[A-Za-z\d]){11,30}))", re.ASCII
)
_IBAN_LABEL = re.compile(r"(?i)\biban\b[^\d\n]{0,30}$")
_IBAN_LABEL_REACH_CHARS = 40
_MAX_IBAN_LETTER_SHARE = 0.5

_SSN_KIND = "social security number"
_SSN_LABEL = (
    r"(?:(?<![a-z])|(?-i:(?<=[a-z])(?=[A-Z])))"  # The start of a word, also within a name such as userSsn.
    r"(?:ssn|s\.s\.n\.?|ss ?#|ss (?:number|no)|itin|soc(?:ial|\.)?[ _-]?sec(?:urity|\.)?"
    r"|my social(?= is|:| ?#| number))"
    r"s?(?:(?![a-z])|(?-i:(?=[A-Z][a-z])))"  # The end of a word, also within a name such as ssnNumber.
)
_SSN_LEADING_LABEL = rf"(?i)(?:{_SSN_LABEL}|social_?security_?n(?:umber|o)|社会?安全?号|社保号)"
# Nine digits, which may be in groups of three, two and four. A price or a ZIP+4 code does not match.
_SSN_NUMBER = (
    r"(?<![\dA-Za-z$])(?<!\d[.-])(?!\d{5}-)(\d{3}(?: ?[.-] ?| {0,2})\d\d(?: ?[.-] ?| {0,2})\d{4})(?![\dA-Za-z]|[.-]\d)"
)
# "My SSN is 123456789"
_SSN_AFTER_LABEL = re.compile(rf"{_SSN_LEADING_LABEL}(?P<between>\D{{0,40}}?){_SSN_NUMBER}", re.ASCII)
# "123-45-6789"
_SSN_IN_GROUPS = re.compile(rf"(?=\d{{3}}\D{{1,3}}\d\d\D){_SSN_NUMBER}", re.ASCII)
_ANY_SSN_LABEL = re.compile(_SSN_LEADING_LABEL, re.ASCII)
_SSN_LABEL_REACH_CHARS = 120
# "123456789 is my SSN"
_SSN_BEFORE_LABEL = re.compile(
    rf"(?i){_SSN_NUMBER}(?: ?\(|,? (?:(?:is|was|that's) )(?:[\w']+ ){{0,2}}){_SSN_LABEL}", re.ASCII
)
# The name of another kind of number, or the start of a new sentence.
_SIGN_OF_ANOTHER_NUMBER = re.compile(
    r"(?i)\b(?:order|invoice|tracking|ticket|case|claim|ref(?:erence)?|phone|call|fax|routing|account|zip|serial)\b"
    r"|[.!?]\s+(?-i:[A-Z])"
)


def _index_iban_lengths() -> dict[str, int]:
    lengths = {}
    for length, countries in _COUNTRIES_BY_IBAN_LENGTH.items():
        for country in countries.split():
            lengths[country] = length
    return lengths


_IBAN_LENGTH_BY_COUNTRY = _index_iban_lengths()


def find_ibans(text: str) -> Iterator[Span]:
    """Yield each IBAN of the right length for its country. It needs a correct checksum, or else the label `IBAN`."""
    previous_end = 0
    for match in _IBAN_CANDIDATE.finditer(text):
        start = match.start()
        candidate = match[1]
        length = _IBAN_LENGTH_BY_COUNTRY.get(candidate[:2].upper())
        if length is None or start < previous_end:
            continue
        positions = [position for position, character in enumerate(candidate, start) if character.isalnum()]
        if len(positions) < length:
            continue
        end = positions[length - 1] + 1
        if _is_iban(text, start, end):
            previous_end = end
            yield Span(start, end, "IBAN")


def _is_iban(text: str, start: int, end: int) -> bool:
    """Tell whether `text[start:end]`, which has the right length for its country code, is an IBAN."""
    next_character = text[end : end + 1]
    if next_character.isascii() and next_character.isalnum():
        return False
    written = text[start:end]
    iban = "".join(filter(str.isalnum, written))
    # Mostly letters means ordinary words, such as those after "at 10".
    if sum(map(str.isalpha, iban)) > _MAX_IBAN_LETTER_SHARE * len(iban):
        return False
    if _IBAN_LABEL.search(text[max(0, start - _IBAN_LABEL_REACH_CHARS) : start]):
        return True
    return _has_iban_checksum(iban) and _is_formatted_like_an_iban(written)


def _has_iban_checksum(iban: str) -> bool:
    """Apply the standard check: move four characters to the end, read A to Z as 10 to 35, and divide by 97."""
    digits = "".join(str(int(character, 36)) for character in iban[4:] + iban[:4])
    return int(digits) % 97 == 1


def _is_formatted_like_an_iban(written: str) -> bool:
    """Rule out UUIDs, hashes and prose such as "at 10 2024 ...", because one in 97 of anything has the checksum."""
    has_long_group = re.search(r"\w{5}[.-]|[.-]\w{5}", written)
    if has_long_group:
        return False
    if written[2] == " ":
        return written.isupper()
    is_hash = re.fullmatch(r"[\da-f]+", written) and re.search("[a-f]", written[2:])
    return not is_hash


def find_social_security_numbers(text: str) -> Iterator[Span]:
    """Yield each nine-digit number that the words beside it call a social security number.

    Little else is written in groups of three, two and four, so any label shortly before such a number counts.
    Nine digits in a row could be anything, so their label must be close, with no sign of another kind of number.
    """
    for match in _SSN_IN_GROUPS.finditer(text):
        if _ANY_SSN_LABEL.search(text, max(0, match.start() - _SSN_LABEL_REACH_CHARS), match.start()):
            yield Span(match.start(1), match.end(1), _SSN_KIND)
    for match in _SSN_AFTER_LABEL.finditer(text):
        if not _SIGN_OF_ANOTHER_NUMBER.search(match["between"]):
            yield Span(match.start(2), match.end(2), _SSN_KIND)
    for match in _SSN_BEFORE_LABEL.finditer(text):
        yield Span(match.start(1), match.end(1), _SSN_KIND)
