"""Finds payment card numbers, Chinese and Taiwanese national ids, phone numbers and e-mail addresses."""

import re
from collections.abc import Iterator

from qcdoc_mem.text.words import Span

# 13 to 19 digits in a row, or in groups of 4-4-4-4 or 4-6-5 (or 4-6-4). Group 1 is the number, group 2 its separator,
# and group 3 three more digits, which may be the end of a 19-digit number.
_CARD_CANDIDATE = re.compile(
    r"(?=[2-6])(?<!\w)(?<!\d[.-])(?<![\da-f]{4}-)"
    r"(?=(\d{13,19}|\d{4}( {1,2}|[.-]| - )(?:\d{4}\2\d{4}\2\d{4}|\d{6}\2\d{4,5}))(\2\d{3}(?!\d))?(?!\w|[.-]\d{4}))",
    re.ASCII,
)
# The first digits and the lengths that the card networks use.
_ISSUED_CARD_NUMBER = re.compile(
    r"4\d{15}(\d{3})?|(5[0-8]|2[2-7])\d{14}|3[47]\d{13}|3[0689]\d{12}(\d\d)?|35\d{14}|6\d{15,18}", re.ASCII
)
# Each digit doubled, with the two digits of the result added together, as the Luhn check needs.
_LUHN_DOUBLED_DIGITS = str.maketrans("0123456789", "0246813579")
# "Order number " or "IMEI: ", directly before a number.
_LABEL_OF_ANOTHER_NUMBER = re.compile(
    r"(?i)(?:\b(?:order|invoice|tracking|parcel|imei|serial|ticket|isbn)|订单|单号|訂單|單號)"
    r"(?:[ #:号號是为]|number|no\.?|id|is|was){0,8}$"
)
_LABEL_REACH_CHARS = 30
# Groups of digits directly before a candidate show that it is the end of a longer number.
_EARLIER_DIGIT_GROUPS = re.compile(r"\d{4} \d{4} $")

# Six digits for the region, the date of birth, three more digits and a check character.
_MAINLAND_CHINA_ID = re.compile(
    r"(?<![\dA-Za-z])[1-8]\d{5}[ -]?(?:19|20)\d\d[ -]?(?:0[1-9]|1[0-2])[0-3]\d[ -]?\d{3}[\dXx](?![\dA-Za-z])", re.ASCII
)
_TAIWAN_ID = re.compile(r"(?<![\w-])[A-Za-z][1289]\d{8}(?![\w-])", re.ASCII)
# The first letter of a Taiwanese id stands for a number from 10 to 35, in this order.
_TAIWAN_AREA_LETTERS = "ABCDEFGHJKLMNPQRSTUVXYWZIO"
_TAIWAN_CHECKSUM_WEIGHTS = (1, 9, 8, 7, 6, 5, 4, 3, 2, 1, 1)

_EMAIL_ADDRESS = re.compile(
    r"(?<![\w.+%-])(?!git@)[\w.+%-]{1,64}+@(?:[A-Za-z\d-]{1,63}+\.){1,8}[A-Za-z]{2,24}", re.ASCII
)
# An international number, a North American one, a Chinese mobile number, or a national number that starts with 0.
_PHONE_NUMBER = re.compile(
    r"(?<![\w+])(?<!\d[.-])(?:\+\d(?:[ .()-]{0,2}\d){7,14}|(?:1[ .-])?(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}"
    r"|1[3-9]\d[ -]?\d{4}[ -]?\d{4}|\(?0[1-9]\d{0,3}\)?[ -]?\d{3,4}[ -]?\d{3,4}(?<=[\d ()-]{10})|0[1-9](?:[ .]\d\d){4})"
    r"(?!\w|[.-]\d)",
    re.ASCII,
)


def has_label_of_another_number(text: str, start: int) -> bool:
    """Tell whether the number at `start` is introduced as something harmless, such as an order number."""
    return _LABEL_OF_ANOTHER_NUMBER.search(text[max(0, start - _LABEL_REACH_CHARS) : start]) is not None


def find_card_numbers(text: str) -> Iterator[Span]:
    """Yield each number that a card network could have issued, unless the text calls it something else."""
    previous_end = 0
    for match in _CARD_CANDIDATE.finditer(text):
        start = match.start()
        if start < previous_end:
            continue
        end = _find_card_end(text, match)
        if end is None:
            continue
        text_before = text[max(previous_end, start - _LABEL_REACH_CHARS) : start]
        if _LABEL_OF_ANOTHER_NUMBER.search(text_before) or _EARLIER_DIGIT_GROUPS.search(text_before):
            continue
        previous_end = end
        yield Span(start, end, "card number")


def _find_card_end(text: str, candidate: re.Match[str]) -> int | None:
    """Return where a valid card number ends, trying it first with the three digits that may follow it."""
    separator = candidate[2] or " "
    for group in (3, 1):
        if candidate[group] is None:
            continue
        end = candidate.end(group)
        digits = text[candidate.start() : end].replace(separator, "")
        if _ISSUED_CARD_NUMBER.fullmatch(digits) and _passes_luhn_check(digits):
            return end
    return None


def _passes_luhn_check(digits: str) -> bool:
    """Double every second digit from the right, and tell whether the sum of all digits ends in 0."""
    plain_digits = digits[::-2]
    doubled_digits = digits[-2::-2].translate(_LUHN_DOUBLED_DIGITS)
    return sum(map(int, plain_digits + doubled_digits)) % 10 == 0


def find_national_ids(text: str) -> Iterator[Span]:
    """Yield each id number of mainland China or Taiwan that has a correct checksum."""
    for match in _MAINLAND_CHINA_ID.finditer(text):
        if _has_mainland_china_checksum(match[0]):
            yield Span(match.start(), match.end(), "national id")
    for match in _TAIWAN_ID.finditer(text):
        if _has_taiwan_checksum(match[0]) and not has_label_of_another_number(text, match.start()):
            yield Span(match.start(), match.end(), "national id")


def _has_mainland_china_checksum(written: str) -> bool:
    """Apply ISO 7064 MOD 11-2, in which each character counts twice as much as the next, and X stands for 10."""
    total = 0
    for character in written:
        if character in "Xx":
            total = total * 2 + 10
        elif character.isdigit():
            total = total * 2 + int(character)
    return total % 11 == 1


def _has_taiwan_checksum(written: str) -> bool:
    area_number = _TAIWAN_AREA_LETTERS.index(written[0].upper()) + 10
    digits = f"{area_number}{written[1:]}"
    total = 0
    for digit, weight in zip(digits, _TAIWAN_CHECKSUM_WEIGHTS, strict=True):
        total += int(digit) * weight
    return total % 10 == 0


def find_phone_numbers(text: str) -> Iterator[Span]:
    """Yield each phone number."""
    for match in _PHONE_NUMBER.finditer(text):
        yield Span(match.start(), match.end(), "phone number")


def find_email_addresses(text: str) -> Iterator[Span]:
    """Yield each e-mail address. The `git@host` of a repository's address does not count."""
    for match in _EMAIL_ADDRESS.finditer(text):
        yield Span(match.start(), match.end(), "e-mail address")
