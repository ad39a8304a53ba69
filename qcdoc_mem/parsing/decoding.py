"""Turning the bytes of a file that a person saved into text. The encoding is whatever chardet says it is."""

import io
from collections.abc import Sequence
from typing import IO

from qcdoc_mem.errors import InvalidRequestError

_UNICODE_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
_CODE_PAGES = (
    "cp1252", "cp1250", "cp1254", "cp1251", "cp1253", "cp1255", "cp1256", "cp874", "gb18030", "big5", "cp932", "cp949",
)  # fmt: skip
_ALL_ENCODINGS = ("ascii", *_UNICODE_ENCODINGS, *_CODE_PAGES)
"""Left to choose among every encoding that it knows, chardet misreads short texts, and may read ASCII as UTF-7."""

_STREAM_SAMPLE_BYTES = 2_000_000
_ASCII_CONTEXT_BYTES = 100
_MAX_NUL_SHARE = 0.02
_TERMINAL_CONTROLS_TO_SPACES = bytes.maketrans(b"\a\b\x1a\x1b", b"    ")

DOS_END_OF_FILE = "\x1a"

_OTHER_FILE_TYPES = {
    b"PK\x03\x04": "a ZIP archive or an Office document",
    b"\xd0\xcf\x11\xe0": "an Office document",
    b"\x1f\x8b": "a gzip archive",
    b"%PDF-": "a PDF document",
    b"{\\rtf": "a Rich Text document",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
}
"""Files that people give by mistake, by their first bytes, so that the error can say what the file is."""


def decode_text(data: bytes) -> str:
    """Return the text of a file in UTF-8, UTF-16, UTF-32 or a Windows code page, with `\\n` line ends and no BOM.

    Raises InvalidRequestError for binary data or damaged text. The message starts with `line N: ` where a line is
    known, and names no file.
    """
    for signature, file_type in _OTHER_FILE_TYPES.items():
        if data.startswith(signature):
            raise InvalidRequestError(f"this is {file_type}, not plain text; unpack it or save it as UTF-8 text")
    encoding = _detect_encoding(data, _ALL_ENCODINGS)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        text_before = error.object[: error.start].decode(encoding, "replace")
        line = _with_unix_line_ends(text_before).count("\n") + 1
        cause = "this is binary data, or text that is damaged, cut off or in mixed encodings"
        raise InvalidRequestError(f"line {line}: {cause}; save the file as UTF-8") from None
    if text.count("\0") > max(1, len(text) * _MAX_NUL_SHARE):
        raise InvalidRequestError("this is binary data, not text; save it as UTF-8 text")
    return _with_unix_line_ends(text).lstrip("\ufeff").removesuffix(DOS_END_OF_FILE)


def open_text(file: IO[bytes], *, unicode_only: bool = False) -> io.TextIOWrapper:
    """Return a stream of the text in a seekable file of any size.

    Only the first 2 MB are examined. They cannot tell which code page the rest is in, so a longer file must be
    Unicode. In Unicode, a byte that cannot be decoded comes out as a lone surrogate, so that the reader can skip just
    its line. Without `unicode_only`, such a byte makes a shorter file look like a code page.
    """
    sample = file.read(_STREAM_SAMPLE_BYTES)
    file.seek(0)
    if unicode_only or len(sample) == _STREAM_SAMPLE_BYTES:
        encoding = _detect_encoding(sample, _UNICODE_ENCODINGS)
    else:
        encoding = _detect_encoding(sample, _ALL_ENCODINGS)
    return io.TextIOWrapper(file, encoding, errors="surrogateescape")


def _detect_encoding(data: bytes, candidates: Sequence[str]) -> str:
    import chardet  # It is slow to load, and some commands read no file.

    sample = _choose_sample(data)
    result = chardet.detect(
        sample,
        max_bytes=len(sample) + 1,  # By default it stops at 200 KB.
        include_encodings=candidates,
        no_match_encoding="utf-8",
        compat_names=False,
    )
    # It names no encoding for what looks binary. That includes text which happens to start like a font or a program,
    # as "OTTO" and "MZ" do. Data that really is binary then fails to decode.
    return result["encoding"] or "utf-8"


def _choose_sample(data: bytes) -> bytes:
    """Return the part of a file that says something about its encoding: the lines that are not plain ASCII.

    Much English around them would make chardet pick the wrong code page, though a little helps it with a lone accent.
    Any sample, even of UTF-8, costs a process a tenth of a second in which chardet loads its models. An ASCII file has
    an empty one, and is spared that.
    """
    if b"\0" in data:
        return data  # UTF-16 and UTF-32 cannot be split at a newline byte.
    if data.isascii():
        return b""
    sample_lines = []
    ascii_bytes_left = _ASCII_CONTEXT_BYTES
    for line in data.splitlines(keepends=True):
        if not line.isascii():
            sample_lines.append(line)
        elif ascii_bytes_left > 0:
            sample_lines.append(line[:ascii_bytes_left])
            ascii_bytes_left -= len(line)
    # The control characters in pasted terminal output would make it look binary.
    return b"".join(sample_lines).translate(_TERMINAL_CONTROLS_TO_SPACES)


def _with_unix_line_ends(text: str) -> str:
    # Windows programs that add a carriage return to text which already has one write \r\r\n.
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
