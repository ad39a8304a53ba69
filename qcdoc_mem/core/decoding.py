"""From the bytes of a file that a person saved to its text."""

import codecs
import re
import unicodedata
from collections import Counter

from qcdoc_mem.errors import InvalidRequestError

_MARKS = (  # The UTF-32 LE mark starts with the UTF-16 LE mark, so it goes first.
    (codecs.BOM_UTF32_LE, "UTF-32-LE"),
    (codecs.BOM_UTF32_BE, "UTF-32-BE"),
    (codecs.BOM_UTF8, "UTF-8"),
    (codecs.BOM_UTF16_LE, "UTF-16-LE"),
    (codecs.BOM_UTF16_BE, "UTF-16-BE"),
)
_SIGNATURES = {
    b"PK\x03\x04": "a ZIP archive or an Office document",
    b"\xd0\xcf\x11\xe0": "an Office document",
    b"\x1f\x8b": "a gzip archive",
    b"%PDF-": "a PDF document",
    b"{\\rtf": "a Rich Text document",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
}
_SAMPLE_BYTES = 32_000
_CONTROL = re.compile(r"[\x00-\x06\x0e-\x19\x1c-\x1f]")  # Bells, backspaces and escapes come with terminal output.
_FOREIGN_RUN = re.compile(r"[^\x00-\x7f]+")
_NOT_WESTERN = re.compile(
    r"[^\x00-\x7f\xa0‘’“”„«»…–—•·]{4}|[À-ÿ]{3}|[a-zß-öø-ÿ][À-ÖØ-Þ]|[ƒ¤¦¨¯¸ˆ˜‚]\S"
    r"|[^\W\d][¡¢£¥§©¬±³¶¹¼½¾¿÷†‡‰][^\W\d]|[¡-©«-´¶-¹¼-¿][À-ÿ](?![A-Za-z])|(?<![A-Za-z])[À-ÿ]{2}(?![A-Za-z])"
    r"|[a-z][¹¿ŠŒŽŸ]|£[a-z]"
)
# How Central European and Turkish letters look when read as cp1252.
_NEIGHBOURS_LETTER = re.compile(r"[ýþðÝÞ]|[ìù][a-zá-ú]|ø[íáe]\b|[ptd]ø[íáei]|è[aáíoun]\B(?!e)|[a-z]³|\bè[a-z]{2}")
_TYPOGRAPHY = "\xa0‘’‚“”„«»…–—•·€°§©®™"
_ALPHABETS = {
    "cp1252": (
        "àâæçéèêëîïôœùûüÿ",
        "äöüßé",
        "áéíñóúü",
        "áàâãçéêíóôõú",
        "àèéìíòóù",
        "àçéèíïóòúü",
        "åäöæøé",
        "áðéíóúýþæö",
    ),
    "cp1250": ("ąćęłńóśźż", "áčďéěíňóřšťúůýž", "áäčďéíĺľňóôŕšťúýž", "áéíóöőúüű", "čćđšž", "ăâîşţ"),
    "cp1254": ("çğıöşüâîû",),
}
# Each script, and its rare letters: text in another script, misread as this one, is full of them.
_SCRIPTS = {"cp1251": ("CYRILLIC", "ъщшйцфэ"), "cp1253": ("GREEK", "βζξψθΰΐϊϋ")}
# For each double-byte code page: its punctuation and everyday characters, then a few of the most frequent ones.
_DOUBLE_BYTE = {
    "gb18030": (
        ((b"\xa1\xa1", b"\xa3\xfe"), (b"\xb0\xa1", b"\xd7\xf9")),
        "的一是不了在人有我他这个们中来上大为和国到以说时要就会可也你对生能好用户助手喜欢吗很天住吃喝请谢",
    ),
    "cp950": (
        ((b"\xa1\x40", b"\xa2\xaf"), (b"\xa4\x40", b"\xc6\x7e")),
        "的一是不了在人有我他這個們中來上大為和國到以說時要就會可也你對生能好用戶助手喜歡嗎很天住吃喝請謝",
    ),
    "cp932": (((b"\x81\x40", b"\x83\x96"), (b"\x88\x9f", b"\x98\x72")), "のにはをたがでてとしれさいるますかなんーンス"),
    "cp949": (((b"\xa1\xa1", b"\xa3\xfe"), (b"\xb0\xa1", b"\xc8\xfe")), "이다는의에을를하가고지요니습서한은사저나안세"),
}


def decode_text(data: bytes) -> str:
    """Return the text of a file in UTF-8, UTF-16, UTF-32 or a Windows code page, with `\\n` line ends and no BOM.

    Raises InvalidRequestError for binary data, damaged text, or an encoding that cannot be told. The message starts
    with `line N: ` where a line is known, and names no file.
    """
    for signature, what in _SIGNATURES.items():
        if data.startswith(signature):
            raise InvalidRequestError(f"this is {what}, not plain text; unpack it or save it as UTF-8 text")
    text = _unix_lines(_decode(data)).lstrip("\ufeff").removesuffix("\x1a")
    if _is_binary(text):
        raise InvalidRequestError("this is binary data, not text; save it as UTF-8 text")
    return text


def _decode(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            try:
                return data[len(mark) :].decode(encoding)
            except UnicodeDecodeError as error:
                raise _fault(error, encoding, f"the {encoding[:6].rstrip('-')} text is damaged or cut off") from None
    if b"\x00" in data and (wide := _wide_text(data)) is not None:
        return wide
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        if _is_binary(raw := data.decode("latin-1")):
            return raw
        if (text := None if _mostly_utf8(data) else _code_page_text(data)) is not None:
            return text
        raise _fault(error, "UTF-8", "this is not UTF-8, and its encoding is mixed or cannot be told") from None


def _fault(error: UnicodeDecodeError, encoding: str, cause: str) -> InvalidRequestError:
    line = _unix_lines(error.object[: error.start].decode(encoding, "replace")).count("\n") + 1
    return InvalidRequestError(f"line {line}: {cause}; save the file as UTF-8")


def _unix_lines(text: str) -> str:
    # Windows programs that add a carriage return to text which already has one write \r\r\n.
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def _is_binary(text: str) -> bool:
    sample = text[:_SAMPLE_BYTES]
    return len(_CONTROL.findall(sample)) > max(len(sample) // 50, 1)


def _wide_text(data: bytes) -> str | None:
    """Read UTF-16 or UTF-32 that has no mark: the right reading is the one in which ASCII appears."""
    readings = []
    for encoding in ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be"):
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            continue
        sample = text[:_SAMPLE_BYTES]
        plain = len(sample.encode("ascii", "ignore"))
        unprintable = sum(not (character.isprintable() or character.isspace()) for character in sample)
        # Eight-bit text with a stray NUL also decodes, to Chinese characters; it has no wide spaces or line ends.
        spaced = "\n" in sample or " " in sample or plain * 4 >= len(sample)
        narrow = data.count(b"\n") > 2 * text.count("\n") + len(text) // 50 or (
            data.isascii() and data.count(0) * 50 < len(data)
        )
        if spaced and not narrow and unprintable * 20 <= len(sample):
            readings.append((plain / len(sample), text))
    return max(readings)[1] if readings else None


def _mostly_utf8(data: bytes) -> bool:
    """Tell damaged UTF-8, or a file saved partly in another encoding, from a code page."""
    text = data.decode(errors="replace")
    broken = text.count("\ufffd")
    sound = len(text) - len(text.encode("ascii", "ignore")) - broken
    return sound >= 3 * broken or re.search(r"[A-Za-z][à-ÿ’][a-z]| [“—–]", text) is not None


def _code_page_text(data: bytes) -> str | None:
    sample = b"\n".join(line for line in data.splitlines() if not line.isascii())
    readings = {}
    for encoding in (*_ALPHABETS, *_SCRIPTS, *_DOUBLE_BYTE):
        try:
            readings[encoding] = sample.decode(encoding)[:_SAMPLE_BYTES]
        except UnicodeDecodeError:
            continue
    chosen = _latin_page(readings) or _other_page(readings)
    return data.decode(chosen) if chosen else None


def _latin_page(readings: dict[str, str]) -> str | None:
    """Choose cp1252 unless it reads oddly and the text fits the alphabet of one neighbouring page."""
    western = readings.get("cp1252", "")
    foreign = len(western) - len(western.encode("ascii", "ignore"))
    reads_well = bool(western) and len(_NOT_WESTERN.findall(western)) * 25 <= foreign
    fitting = [page for page in _ALPHABETS if page in readings and _fits_an_alphabet(readings[page], page)]
    telltales = len(_NEIGHBOURS_LETTER.findall(western))
    if reads_well and "cp1252" in fitting and (not telltales or re.search("[áéíóúæ]", western)):  # Icelandic has both.
        return "cp1252"
    if reads_well and telltales * 25 < foreign:
        return "cp1252"
    neighbours = [page for page in fitting if page != "cp1252"]
    if len(neighbours) == 1 and (reads_well or foreign >= 3 or (not western and len(readings[neighbours[0]]) > 20)):
        return neighbours[0]
    return "cp1252" if reads_well and not neighbours and telltales * 5 <= max(foreign, 5) else None


def _fits_an_alphabet(text: str, page: str) -> bool:
    letters = Counter(letter for letter in text.lower() if not letter.isascii() and letter not in _TYPOGRAPHY)
    if letters.total() > sum(map(str.isalpha, text)) / 2:
        return False
    return any(sum(letters[letter] for letter in alphabet) >= 0.97 * letters.total() for alphabet in _ALPHABETS[page])


def _other_page(readings: dict[str, str]) -> str | None:
    foreign = {page: "".join(_FOREIGN_RUN.findall(text)) for page, text in readings.items()}
    double = [page for page in _DOUBLE_BYTE if page in foreign and _is_everyday(foreign[page], page)]
    frequent = [
        page for page in double if sum(c in _DOUBLE_BYTE[page][1] for c in foreign[page]) * 8 >= len(foreign[page])
    ]
    single = [page for page in _SCRIPTS if page in readings and _is_in_script(readings[page], *_SCRIPTS[page])]
    candidates = frequent or double + single
    if len(candidates) == 1 and (frequent or len(foreign[candidates[0]]) >= 4):
        return candidates[0]
    return _most_coherent({page: readings[page] for page in candidates})


def _is_everyday(characters: str, page: str) -> bool:
    ranges = _DOUBLE_BYTE[page][0]
    codes = (character.encode(page, "replace") for character in characters)
    return sum(any(low <= code <= high for low, high in ranges) for code in codes) >= 0.9 * len(characters)


def _is_in_script(text: str, script: str, rare: str) -> bool:
    words = [word for word in re.findall(r"[^\s!-@\[-`{-~«»“”„’…–—№]+", text) if not word.isascii()]
    sound = sum(
        (word.islower() or word.istitle() or word.isupper())
        and "ς" not in word[:-1]
        and all(unicodedata.name(letter, "").startswith(script) for letter in word)
        for word in words
    )
    letters = "".join(words).lower()
    if script == "GREEK" and sum(map(letters.count, "άέήίόύώ")) * 15 < len(letters):  # Nearly every word has an accent.
        return False
    return bool(words) and sound >= 0.9 * len(words) and sum(map(letters.count, rare)) * 7 <= len(letters)


def _most_coherent(readings: dict[str, str]) -> str | None:
    """Return the page whose reading has clearly the most natural letter frequencies."""
    if len(readings) < 2:
        return None
    from charset_normalizer import from_bytes

    scores = []
    for page, text in readings.items():
        foreign = " ".join(_FOREIGN_RUN.findall(text)).encode(page, "replace")
        match = from_bytes(foreign, cp_isolation=[page], preemptive_behaviour=False).best()
        scores.append((match.coherence - match.chaos if match else 0.0, page))
    (second, _), (first, page) = sorted(scores)[-2:]
    return page if first - max(second, 0) >= 0.1 else None
