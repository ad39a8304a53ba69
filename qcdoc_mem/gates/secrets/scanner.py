"""The secret scanner, which finds keys, passwords, card and bank numbers and national ids, and redacts them.

The settings and the file `guard-block.txt` call it the guard.
"""

import copy
import re
from collections.abc import Callable, Collection, Iterator, Sequence

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.gates.secrets import personal_details
from qcdoc_mem.text.words import Span

REDACTED = "[redacted]"
BLOCKED_KIND = "blocked pattern"

_FULL_WIDTH_CODES = range(0xFF01, 0xFF5F)
_FULL_WIDTH_OFFSET = 0xFEE0

# Everything that is read is scanned, so a text with none of these signs skips the slower patterns.
_SIGN_OF_A_CREDENTIAL = re.compile(
    r"pass|pw|psk|pin|cv[vc]|key|kennwort|secret|credential|token|bearer|authorization|://|eyj"
    r"|curl|mysql|identified|(?<![\w.:-])[\w.:-]{16}"
)
_AT_LEAST_EIGHT_DIGITS = re.compile(r"(?:\D*+\d){8}")


def _build_ascii_table() -> dict[int, int]:
    """Map full-width letters, digits and signs, unusual spaces and unusual hyphens to ASCII.

    Each character is replaced by exactly one, so a position in the result is the same position in the original.
    """
    table = {}
    for code in _FULL_WIDTH_CODES:
        if chr(code).isalnum() or chr(code) in "：＝－＿＠":
            table[code] = code - _FULL_WIDTH_OFFSET
    for space in "\xa0\u2009\u202f\u3000":
        table[ord(space)] = ord(" ")
    for hyphen in "‐‑–":
        table[ord(hyphen)] = ord("-")
    return table


_TO_ASCII = _build_ascii_table()
_HAS_ASCII_FORM = re.compile(f"[{''.join(map(chr, _TO_ASCII))}]")


def _find_credentials(text: str) -> Iterator[Span]:
    if text.isascii() and not _SIGN_OF_A_CREDENTIAL.search(text.lower()):
        return
    # These are imported late because their patterns are slow to compile, and most texts need none of them.
    from qcdoc_mem.gates.secrets import credentials, labelled_values

    yield from credentials.find_private_keys(text)
    yield from credentials.find_unlabelled_credentials(text)
    yield from labelled_values.find_labelled_secrets(text)


def _find_account_numbers(text: str) -> Iterator[Span]:
    if not _AT_LEAST_EIGHT_DIGITS.match(text):
        return
    # This is imported late for the same reason as the credentials.
    from qcdoc_mem.gates.secrets import account_numbers

    for span in account_numbers.find_ibans(text):
        if not personal_details.has_label_of_another_number(text, span.start):
            yield span
    yield from account_numbers.find_social_security_numbers(text)


def _find_id_and_card_numbers(text: str) -> Iterator[Span]:
    if _AT_LEAST_EIGHT_DIGITS.match(text):
        yield from personal_details.find_national_ids(text)
        yield from personal_details.find_card_numbers(text)


_Detector = Callable[[str], Iterator[Span]]

_STANDARD_DETECTORS: tuple[_Detector, ...] = (_find_credentials, _find_account_numbers, _find_id_and_card_numbers)
_OPTIONAL_DETECTORS: dict[str, _Detector] = {
    "phone": personal_details.find_phone_numbers,
    "email": personal_details.find_email_addresses,
}


class SecretScanner:
    """Finds secrets by their shape, their label or their checksum, in time that is linear in the length of the text.

    Args:
        extra_patterns: The lines of `guard-block.txt`. Each is a regular expression, which ignores letter case.
            Blank lines and `#` comments are skipped.
        optional_kinds: What else to treat as a secret: `phone`, `email` or both.

    Raises:
        InvalidRequestError: A pattern is not a valid regular expression, or a kind is unknown.
    """

    def __init__(self, extra_patterns: Sequence[str] = (), optional_kinds: Collection[str] = ()) -> None:
        unknown_kinds = set(optional_kinds) - _OPTIONAL_DETECTORS.keys()
        if unknown_kinds:
            raise InvalidRequestError(f"the guard has no optional kind {min(unknown_kinds)!r}; use phone or email")

        self._detectors = list(_STANDARD_DETECTORS)
        for kind, detector in _OPTIONAL_DETECTORS.items():
            if kind in optional_kinds:
                self._detectors.append(detector)
        self._blocked_patterns = _compile_blocked_patterns(extra_patterns)

    def find_secret_kind(self, text: str) -> str | None:
        """Return the kind of a secret in `text`, such as `API key`, or None. The secret itself is never returned."""
        for span in self._find_spans(text):
            return span.kind
        return None

    def redact(self, text: str) -> str:
        """Replace each secret with `[redacted]` and leave the rest as it is. No secret can be found in the result."""
        # Removing one secret can give its neighbour the word boundary that it lacked, so the text is scanned again.
        while spans := sorted(self._find_spans(text)):
            text = _redact_spans(text, spans)
        return text

    def for_exports(self) -> "SecretScanner":
        """Return a more lenient scanner for importing an export, so that every export can be imported whole.

        It finds only what no release has ever let into a store. So it skips IBANs and social security numbers, and a
        team's patterns match only in the letter case in which they are written.
        """
        lenient = copy.copy(self)
        lenient._detectors = [detector for detector in self._detectors if detector is not _find_account_numbers]
        lenient._blocked_patterns = [re.compile(pattern.pattern, re.MULTILINE) for pattern in self._blocked_patterns]
        return lenient

    def _find_spans(self, text: str) -> Iterator[Span]:
        normalized_text = text.translate(_TO_ASCII) if _HAS_ASCII_FORM.search(text) else text
        for detector in self._detectors:
            yield from detector(normalized_text)
        for pattern in self._blocked_patterns:
            yield from _find_blocked_text(text, pattern)


def _redact_spans(text: str, sorted_spans: Sequence[Span]) -> str:
    """Replace the spans with the redaction mark. Spans that overlap share one mark."""
    parts = []
    position = 0
    for span in sorted_spans:
        if span.start >= position:
            parts.append(text[position : span.start])
            parts.append(REDACTED)
        position = max(position, span.end)
    parts.append(text[position:])
    return "".join(parts)


def _find_blocked_text(text: str, pattern: re.Pattern[str]) -> Iterator[Span]:
    """Yield the matches of a team's own pattern. It is applied between the redaction marks, so it cannot match one."""
    offset = 0
    for part in text.split(REDACTED):
        for match in pattern.finditer(part):
            if match[0]:
                yield Span(offset + match.start(), offset + match.end(), BLOCKED_KIND)
        offset += len(part) + len(REDACTED)


def _compile_blocked_patterns(lines: Sequence[str]) -> list[re.Pattern[str]]:
    patterns = []
    for line_number, line in enumerate(lines, 1):
        source = line.strip()
        if source and not source.startswith("#"):
            patterns.append(_compile_blocked_pattern(source, line_number))
    return patterns


def _compile_blocked_pattern(source: str, line_number: int) -> re.Pattern[str]:
    try:
        return re.compile(source, re.MULTILINE | re.IGNORECASE)
    except (re.error, OverflowError, RecursionError) as error:
        # The line may itself be a secret, so the message does not quote it.
        column = ""
        if isinstance(error, re.error) and error.colno:
            column = f" (column {error.colno})"
        raise InvalidRequestError(
            f"guard-block.txt, line {line_number}: not a valid regular expression{column}; "
            "put a backslash before any of ( ) [ ] * + ? that is meant literally"
        ) from None
