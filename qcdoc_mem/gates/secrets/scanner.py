"""The secret guard: finds keys, passwords, card and bank numbers and national ids, and redacts them."""

import copy
import re
from collections.abc import Callable, Collection, Iterator, Sequence

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.text.words import Span

REDACTED = "[redacted]"
BLOCKED_KIND = "blocked pattern"

# One character for one, so that a position in the result is a position in the original.
_NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F) if chr(code).isalnum() or chr(code) in "：＝－＿＠"}
_NARROW |= dict.fromkeys(map(ord, "\xa0\u2009\u202f\u3000"), ord(" ")) | dict.fromkeys(map(ord, "‐‑–"), ord("-"))
_WIDE = re.compile(f"[{''.join(map(chr, _NARROW))}]")

# Everything that is read is scanned, so a text with none of these signs skips the slower patterns.
_SIGN_OF_A_CREDENTIAL = re.compile(
    r"pass|pw|psk|pin|cv[vc]|key|kennwort|secret|credential|token|bearer|authorization|://|eyj"
    r"|curl|mysql|identified|(?<![\w.:-])[\w.:-]{16}"
)
_ENOUGH_DIGITS = re.compile(r"(?:\D*+\d){8}")

_CARD = re.compile(
    r"(?=[2-6])(?<!\w)(?<!\d[.-])(?<![\da-f]{4}-)"
    r"(?=(\d{13,19}|\d{4}( {1,2}|[.-]| - )(?:\d{4}\2\d{4}\2\d{4}|\d{6}\2\d{4,5}))(\2\d{3}(?!\d))?(?!\w|[.-]\d{4}))",
    re.ASCII,
)
_ISSUED = re.compile(
    r"4\d{15}(\d{3})?|(5[0-8]|2[2-7])\d{14}|3[47]\d{13}|3[0689]\d{12}(\d\d)?|35\d{14}|6\d{15,18}", re.ASCII
)
_DOUBLED = str.maketrans("0123456789", "0246813579")
_OTHER_NUMBER = re.compile(
    r"(?i)(?:\b(?:order|invoice|tracking|parcel|imei|serial|ticket|isbn)|订单|单号|訂單|單號)"
    r"(?:[ #:号號是为]|number|no\.?|id|is|was){0,8}$"
)
_MORE_GROUPS = re.compile(r"\d{4} \d{4} $")
_MAINLAND_ID = re.compile(
    r"(?<![\dA-Za-z])[1-8]\d{5}[ -]?(?:19|20)\d\d[ -]?(?:0[1-9]|1[0-2])[0-3]\d[ -]?\d{3}[\dXx](?![\dA-Za-z])", re.ASCII
)
_TAIWAN_ID = re.compile(r"(?<![\w-])[A-Za-z][1289]\d{8}(?![\w-])", re.ASCII)
_TAIWAN_AREAS = "ABCDEFGHJKLMNPQRSTUVXYWZIO"
_EMAIL = re.compile(r"(?<![\w.+%-])(?!git@)[\w.+%-]{1,64}+@(?:[A-Za-z\d-]{1,63}+\.){1,8}[A-Za-z]{2,24}", re.ASCII)
_PHONE = re.compile(
    r"(?<![\w+])(?<!\d[.-])(?:\+\d(?:[ .()-]{0,2}\d){7,14}|(?:1[ .-])?(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}"
    r"|1[3-9]\d[ -]?\d{4}[ -]?\d{4}|\(?0[1-9]\d{0,3}\)?[ -]?\d{3,4}[ -]?\d{3,4}(?<=[\d ()-]{10})|0[1-9](?:[ .]\d\d){4})"
    r"(?!\w|[.-]\d)",
    re.ASCII,
)


def _cards(text: str) -> Iterator[Span]:
    done = 0
    for found in _CARD.finditer(text):
        start = found.start()
        for end in (found.end(3), found.end(1)):
            if end < 0 or start < done:
                continue
            digits = text[start:end].replace(found[2] or " ", "")
            if _ISSUED.fullmatch(digits) and _passes_luhn(digits):
                before = text[max(done, start - 30) : start]
                if not (_OTHER_NUMBER.search(before) or _MORE_GROUPS.search(before)):
                    done = end
                    yield Span(start, end, "card number")


def _passes_luhn(digits: str) -> bool:
    return sum(map(int, digits[::-2] + digits[-2::-2].translate(_DOUBLED))) % 10 == 0


def _national_ids(text: str) -> Iterator[Span]:
    for found in _MAINLAND_ID.finditer(text):
        values = [10 if character in "Xx" else int(character) for character in found[0] if character.isalnum()]
        if sum(value * 2**place for place, value in enumerate(reversed(values))) % 11 == 1:
            yield Span(*found.span(), "national id")
    for found in _TAIWAN_ID.finditer(text):
        digits = f"{_TAIWAN_AREAS.index(found[0][0].upper()) + 10}{found[0][1:]}"
        total = sum(int(digit) * int(weight) for digit, weight in zip(digits, "19876543211", strict=True))
        if total % 10 == 0 and not _OTHER_NUMBER.search(text[max(0, found.start() - 30) : found.start()]):
            yield Span(*found.span(), "national id")


def _phones(text: str) -> Iterator[Span]:
    return (Span(*found.span(), "phone number") for found in _PHONE.finditer(text))


def _emails(text: str) -> Iterator[Span]:
    return (Span(*found.span(), "e-mail address") for found in _EMAIL.finditer(text))


def _credentials(text: str) -> Iterator[Span]:
    if text.isascii() and not _SIGN_OF_A_CREDENTIAL.search(text.lower()):
        return
    from qcdoc_mem.gates.secrets import credentials  # Its patterns are slow to compile, and most texts need none.

    for finder in (credentials.private_keys, credentials.shaped_keys, credentials.labelled_secrets):
        yield from finder(text)


def _account_numbers(text: str) -> Iterator[Span]:
    if not _ENOUGH_DIGITS.match(text):
        return
    from qcdoc_mem.gates.secrets import account_numbers  # Like the credentials, it is compiled only when it is needed.

    for span in account_numbers.ibans(text):
        if not _OTHER_NUMBER.search(text[max(0, span.start - 30) : span.start]):
            yield span
    yield from account_numbers.social_security_numbers(text)


def _identity_and_card_numbers(text: str) -> Iterator[Span]:
    if _ENOUGH_DIGITS.match(text):
        yield from _national_ids(text)
        yield from _cards(text)


_ALWAYS = (_credentials, _account_numbers, _identity_and_card_numbers)
_OPTIONAL: dict[str, Callable[[str], Iterator[Span]]] = {"phone": _phones, "email": _emails}


class SecretScanner:
    """Finds secrets by their shape, their label or their checksum, in time linear in the text.

    `extra_patterns` are the lines of `guard-block.txt`: regular expressions, which ignore letter case, blank lines
    and `#` comments.
    `optional_kinds` may hold `phone` and `email`. A bad pattern or an unknown kind raises InvalidRequestError.
    """

    def __init__(self, extra_patterns: Sequence[str] = (), optional_kinds: Collection[str] = ()) -> None:
        if unknown := sorted(set(optional_kinds) - _OPTIONAL.keys()):
            raise InvalidRequestError(f"the guard has no optional kind {unknown[0]!r}; use phone or email")
        self._finders = [*_ALWAYS, *(finder for kind, finder in _OPTIONAL.items() if kind in optional_kinds)]
        lines = enumerate((line.strip() for line in extra_patterns), 1)
        self._blocked = [_compile(line, number) for number, line in lines if line and not line.startswith("#")]

    def find_secret_kind(self, text: str) -> str | None:
        """Return the kind of a secret in `text`, such as `API key`, or None. The secret itself is never returned."""
        return next((span.kind for span in self._spans(text)), None)

    def redact(self, text: str) -> str:
        """Replace each secret with `[redacted]` and leave the rest as it is. `find` finds nothing in the result."""
        # Removing one secret can give its neighbour the boundary that it lacked, hence the loop.
        while spans := sorted(self._spans(text)):
            pieces: list[str] = []
            position = 0
            for start, end, _ in spans:
                if start >= position:
                    pieces += (text[position:start], REDACTED)
                position = max(position, end)
            text = "".join([*pieces, text[position:]])
        return text

    def for_exports(self) -> "SecretScanner":
        """Return a guard that finds only what no release has let into a store, so that every export imports whole."""
        lenient = copy.copy(self)
        lenient._finders = [finder for finder in self._finders if finder is not _account_numbers]
        lenient._blocked = [re.compile(pattern.pattern, re.MULTILINE) for pattern in self._blocked]
        return lenient

    def _spans(self, text: str) -> Iterator[Span]:
        narrow = text.translate(_NARROW) if _WIDE.search(text) else text
        for finder in self._finders:
            yield from finder(narrow)
        for pattern in self._blocked:
            offset = 0
            for piece in text.split(REDACTED):  # A team's pattern must not match the mark itself.
                for found in pattern.finditer(piece):
                    if found[0]:
                        yield Span(offset + found.start(), offset + found.end(), BLOCKED_KIND)
                offset += len(piece) + len(REDACTED)


def _compile(line: str, number: int) -> re.Pattern[str]:
    try:
        return re.compile(line, re.MULTILINE | re.IGNORECASE)
    except (re.error, OverflowError, RecursionError) as error:
        # The line may itself be a secret, so it is not quoted.
        column = f" (column {error.colno})" if isinstance(error, re.error) and error.colno else ""
        raise InvalidRequestError(
            f"guard-block.txt, line {number}: not a valid regular expression{column}; "
            "put a backslash before any of ( ) [ ] * + ? that is meant literally"
        ) from None
