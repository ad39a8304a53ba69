"""From the bytes of a file that a person saved to its text."""

import re
from contextlib import suppress

from qcdoc_mem.errors import InvalidRequestError

_SIGNATURES = {
    b"PK\x03\x04": "a ZIP archive or an Office document",
    b"\xd0\xcf\x11\xe0": "an Office document",
    b"\x1f\x8b": "a gzip archive",
    b"%PDF-": "a PDF document",
    b"{\\rtf": "a Rich Text document",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
}
# Left to choose among every encoding that it knows, chardet misreads one short Western text in five.
_UNICODE = "utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 utf-32-le utf-32-be".split()
_LATIN = ["cp1252", "cp1250", "cp1254"]
_OTHER_SCRIPTS = "cp1251 cp1253 cp1255 cp1256 cp874 gb18030 big5 cp932 cp949".split()
_BINARY = "this is binary data, not text; save it as UTF-8 text"
_CONTROL = re.compile(r"[\x00-\x06\x0e-\x19\x1c-\x1f]")  # Bells, backspaces and escapes come with terminal output.


def decode_text(data: bytes) -> str:
    """Return the text of a file in UTF-8, UTF-16, UTF-32 or a Windows code page, with `\\n` line ends and no BOM.

    Raises InvalidRequestError for binary data or damaged text. The message starts with `line N: ` where a line is
    known, and names no file.
    """
    for signature, what in _SIGNATURES.items():
        if data.startswith(signature):
            raise InvalidRequestError(f"this is {what}, not plain text; unpack it or save it as UTF-8 text")
    with suppress(UnicodeDecodeError):
        if b"\0" not in data:
            return _tidied(data.decode())
    import chardet  # Slow to load, and most files are UTF-8.

    # Lines of plain ASCII say nothing of a code page, and may be all that chardet would look at.
    sample = data if b"\0" in data else b"\n".join(line for line in data.splitlines() if not line.isascii())
    sample = sample.replace(b"\x1b[", b"[")
    encoding = chardet.detect(sample, include_encodings=_candidates(data), prefer_superset=True)["encoding"]
    if encoding is None:
        raise InvalidRequestError(_BINARY)
    encoding = "utf-8" if not encoding.lower().startswith("utf") and _mostly_utf8(data) else encoding
    try:
        return _tidied(data.decode(encoding))
    except UnicodeDecodeError as error:
        line = _unix_lines(data[: error.start].decode(encoding, "replace")).count("\n") + 1
        cause = "the text is damaged, cut off or in mixed encodings"
        raise InvalidRequestError(f"line {line}: {cause}; save the file as UTF-8") from None


def _candidates(data: bytes) -> list[str]:
    """Other scripts come in runs of letters, and one accent in all is no evidence against the commonest page."""
    if b"\0" in data or re.search(rb"[\x80-\xff]{2}", data):
        return [*_UNICODE, *_LATIN, *_OTHER_SCRIPTS]
    return _LATIN if len(data) - len(data.decode("ascii", "ignore")) > 1 else _LATIN[:1]


def _tidied(text: str) -> str:
    text = _unix_lines(text).lstrip("\ufeff").removesuffix("\x1a")
    if len(_CONTROL.findall(sample := text[:32_000])) > max(len(sample) // 50, 1):
        raise InvalidRequestError(_BINARY)
    return text


def _unix_lines(text: str) -> str:
    # Windows programs that add a carriage return to text which already has one write \r\r\n.
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def _mostly_utf8(data: bytes) -> bool:
    """Tell damaged UTF-8, or a file saved partly in another encoding, from a code page."""
    text = data.decode(errors="replace")
    broken = text.count("\ufffd")
    sound = len(text) - len(text.encode("ascii", "ignore")) - broken
    # A code page's bytes now and then form UTF-8 by chance, but seldom an accent in a word.
    accent = r"[A-Za-z][À-ž’]|[À-ž][a-z]| [“—–]" if 3 * sound >= broken else r"[A-Za-z][à-ÿ’][a-z]| [“—–]"
    return sound >= 3 * broken or re.search(accent, text) is not None
