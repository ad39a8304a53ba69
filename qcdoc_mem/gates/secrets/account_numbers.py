"""Where a text contains an IBAN or a labelled US social security number."""

import re
from collections.abc import Iterator

from qcdoc_mem.text.words import Span

_COUNTRIES_BY_LENGTH = {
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
_IBAN_LENGTHS = {country: length for length, names in _COUNTRIES_BY_LENGTH.items() for country in names.split()}
_IBAN = re.compile(
    r"(?:(?<![A-Za-z\d])|(?<=IBAN))(?=([A-Za-z]{2} ?\d\d(?:(?:[ \t\n]{1,2}|[.-])?[A-Za-z\d]){11,30}))", re.ASCII
)
_IBAN_LABEL = re.compile(r"(?i)\biban\b[^\d\n]{0,30}$")
_LONGEST_LABEL_CHARS = 40
_MOST_LETTERS_SHARE = 0.5

_SSN_LABEL = (
    r"(?:(?<![a-z])|(?-i:(?<=[a-z])(?=[A-Z])))"  # The start of a word, also within a name such as userSsn.
    r"(?:ssn|s\.s\.n\.?|ss ?#|ss (?:number|no)|itin|soc(?:ial|\.)?[ _-]?sec(?:urity|\.)?"
    r"|my social(?= is|:| ?#| number))"
    r"s?(?:(?![a-z])|(?-i:(?=[A-Z][a-z])))"  # The end of one, as in ssnNumber.
)
_SSN_LEADING_LABEL = rf"(?i)(?:{_SSN_LABEL}|social_?security_?n(?:umber|o)|社会?安全?号|社保号)"
_SSN_NUMBER = (
    r"(?<![\dA-Za-z$])(?<!\d[.-])(?!\d{5}-)(\d{3}(?: ?[.-] ?| {0,2})\d\d(?: ?[.-] ?| {0,2})\d{4})(?![\dA-Za-z]|[.-]\d)"
)
_SSN_AFTER_LABEL = re.compile(rf"{_SSN_LEADING_LABEL}(?P<between>\D{{0,40}}?){_SSN_NUMBER}", re.ASCII)
_SSN_IN_GROUPS = re.compile(rf"(?=\d{{3}}\D{{1,3}}\d\d\D){_SSN_NUMBER}", re.ASCII)
_ANY_SSN_LABEL = re.compile(_SSN_LEADING_LABEL, re.ASCII)
_LABEL_REACH_CHARS = 120
_SSN_BEFORE_LABEL = re.compile(
    rf"(?i){_SSN_NUMBER}(?: ?\(|,? (?:(?:is|was|that's) )(?:[\w']+ ){{0,2}}){_SSN_LABEL}", re.ASCII
)
_ANOTHER_NUMBER = re.compile(
    r"(?i)\b(?:order|invoice|tracking|ticket|case|claim|ref(?:erence)?|phone|call|fax|routing|account|zip|serial)\b"
    r"|[.!?]\s+(?-i:[A-Z])"
)


def ibans(text: str) -> Iterator[Span]:
    """Yield each IBAN of the right length for its country. It needs a correct checksum, or else the label `IBAN`."""
    done = 0
    for found in _IBAN.finditer(text):
        start = found.start()
        length = _IBAN_LENGTHS.get(found[1][:2].upper())
        if length is None or start < done:
            continue
        places = [start + offset for offset, character in enumerate(found[1]) if character.isalnum()][:length]
        end = places[-1] + 1
        following = text[end : end + 1]
        if len(places) < length or (following.isascii() and following.isalnum()):
            continue
        iban = "".join(text[place] for place in places)
        if sum(map(str.isalpha, iban)) > _MOST_LETTERS_SHARE * length:  # Ordinary words, as after "at 10".
            continue
        labelled = _IBAN_LABEL.search(text[max(0, start - _LONGEST_LABEL_CHARS) : start])
        if labelled or (_has_checksum(iban) and _is_written_as_one(text[start:end])):
            done = end
            yield Span(start, end, "IBAN")


def social_security_numbers(text: str) -> Iterator[Span]:
    """Yield each nine-digit number that the words beside it call a social security number.

    Little else is written in groups of three, two and four, so any label shortly before such a number counts.
    Nine digits in a row could be anything, so their label must be close, with no sign of another kind of number.
    """
    for found in _SSN_IN_GROUPS.finditer(text):
        if _ANY_SSN_LABEL.search(text, max(0, found.start() - _LABEL_REACH_CHARS), found.start()):
            yield Span(*found.span(1), "social security number")
    for found in _SSN_AFTER_LABEL.finditer(text):
        if not _ANOTHER_NUMBER.search(found["between"]):
            yield Span(*found.span(2), "social security number")
    for found in _SSN_BEFORE_LABEL.finditer(text):
        yield Span(*found.span(1), "social security number")


def _has_checksum(iban: str) -> bool:
    digits = "".join(str(int(character, 36)) for character in iban[4:] + iban[:4])
    return int(digits) % 97 == 1


def _is_written_as_one(written: str) -> bool:
    """One in 97 of anything has the checksum, so rule out prose such as "at 10 2024 ...", hashes and UUIDs."""
    if re.search(r"\w{5}[.-]|[.-]\w{5}", written):
        return False
    if written[2] == " ":
        return written.isupper()
    is_hash = re.fullmatch(r"[\da-f]+", written) and re.search("[a-f]", written[2:])
    return not is_hash
