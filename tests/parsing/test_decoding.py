"""Reading text in whatever encoding it was saved."""

import gzip
import io
import random

import pytest

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.parsing.decoding import decode_text, open_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("bom", ["", "\ufeff"])
@pytest.mark.parametrize("text", ["model: small\n", "用户：我一直住在上海。\n助手：好的\n", "Я пью чай 🍵"])
def test_unicode_is_read_with_or_without_a_bom(encoding, bom, text):
    assert decode_text((bom + text).encode(encoding)) == text


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "café"),
        ("cp1252", "£5"),
        ("cp1252", "It’s “fine” – 20 °C, 5 m², ½ cup…"),
        ("cp1252", "Größe: 3 €"),
        ("cp1252", "¿Él está aquí? ¡Sí!"),
        ("cp1252", "ação e coração"),
        ("cp1252", "Søren à São Paulo"),
        ("cp1252", "« Ça a été créé »"),
        ("cp1252", "User: Hello there.\nAssistant: Where do you live?\nUser: J'habite à Paris.\nAssistant: Noted."),
        ("cp1252", "Hyvää päivää, MÜNCHEN"),
        ("cp1252", "“É verdade”, disse o Zé. McDonald’s® n°5"),
        ("cp1250", "User: Mieszkam w Łodzi i piję zieloną herbatę, często późno."),
        ("cp1250", "User: Bydlím v Českých Budějovicích, večer běhám a čtu dětem příběhy, někdy ještě vařím."),
        ("cp1254", "User: Kadıköy'de yaşıyorum, sabahları ışığı açıp çalışıyorum."),
        ("cp1251", "User: Я живу в Казани и пью чай."),
        ("cp1251", "User: Привет"),
        ("cp1250", "User: Mám nový byt v Třebíči."),
        ("cp1255", "User: אני גר בחיפה ושותה קפה"),
        ("cp1256", "User: أنا أعيش في القاهرة وأشرب الشاي"),
        ("cp874", "User: ฉันอาศัยอยู่ที่กรุงเทพ"),
        ("cp1253", "User: Μένω στην Αθήνα και πίνω καφέ κάθε πρωί με τους φίλους μου."),
        ("gbk", "User: 你好"),
        ("gbk", "用户：我住在上海，喜欢喝茶。\n助手：好的"),
        ("gbk", '{"content": "对花生过敏"}'),
        ("big5", "用戶：我住在台北，喜歡喝茶。"),
        ("shift_jis", "User: 私は京都に住んでいます。"),
        ("cp949", "User: 저는 서울에 살고 있습니다."),
    ],
)
def test_a_windows_code_page_is_recognised(encoding, text):
    assert decode_text(text.encode(encoding)) == text


@pytest.mark.parametrize(
    ("encoding", "last_line"),
    [("utf-8", "I run a café."), ("cp1252", "I run a café."), ("cp1251", "Я живу в Москве и пью зелёный чай.")],
)
def test_letters_outside_ascii_that_come_late_are_read(encoding, last_line):
    text = "User: Hello there.\n" * 15_000 + f"User: {last_line}\n"
    assert decode_text(text.encode(encoding)) == text


@pytest.mark.parametrize(
    "text",
    [
        "a",
        "é",
        "ñu",
        "茶",
        "C++ +AGE- 1+1",
        "~{<:Ky2;S{#,~}",
        "\x1b[32mUser:\x1b[0m hi\a",
        "\x1b$B$3$s\x1b(B",
        '<meta charset="shift_jis"> C:\\ ~',
        '<meta charset="windows-1251"> café',
        "OTTO is the name of our build server.",
        "MZ reviews every change to the café's menu.",
        "ID3 tags stay as they are.",
        '<meta charset="utf-16"> is what the page says',
        "Le va a".rjust(255) + " gustar mucho.",
    ],
    ids=lambda text: ascii(text.strip()),
)
def test_short_ascii_and_utf_8_are_not_taken_for_anything_else(text):
    assert decode_text(text.encode()) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_a_stream_that_is_longer_than_the_sample_is_read_as_unicode(encoding, monkeypatch):
    monkeypatch.setattr("qcdoc_mem.parsing.decoding._STREAM_SAMPLE_BYTES", 1_000)
    text = "User: Hello there.\n" * 100 + "User: I run a café in 上海.\n"
    with open_text(io.BytesIO(text.encode(encoding))) as stream:
        assert stream.read() == text


def test_a_damaged_byte_in_a_long_stream_spoils_nothing_else(monkeypatch):
    monkeypatch.setattr("qcdoc_mem.parsing.decoding._STREAM_SAMPLE_BYTES", 1_000)
    with open_text(io.BytesIO(b"\xe4\n" + "café\n".encode() * 500)) as stream:
        assert stream.read() == "\udce4\n" + "café\n" * 500


def test_line_ends_become_line_feeds():
    assert decode_text(b"a\r\nb\rc\nd\r\r\n") == "a\nb\nc\nd\n"


def test_no_bytes_are_empty_text():
    assert decode_text(b"") == ""


def test_a_stray_nul_does_not_make_text_wide_or_binary():
    assert decode_text(b"User: I keep\x00 bees.\n") == "User: I keep\x00 bees.\n"


@pytest.mark.parametrize(
    "data", [random.Random(1).randbytes(2000), bytes(64), gzip.compress(b"hi", mtime=0), b"%PDF-1.7\n"]
)
def test_binary_data_is_refused(data):
    with pytest.raises(InvalidRequestError, match=r"binary data|not plain text"):
        decode_text(data)


@pytest.mark.parametrize(
    "data",
    [
        "Zürich\nand\n".encode() + "café".encode("cp1252"),
        "Łódź\ncafé\n".encode() + "é".encode()[:1],
        "我住在上海\n喜欢\n喝茶".encode()[:-1],
        "one\r\ntwo\r\nthree".encode("utf-16")[:-1],
    ],
)
def test_mixed_or_damaged_text_is_refused_with_its_line(data):
    with pytest.raises(InvalidRequestError, match=r"^line 3: .*UTF-8$"):
        decode_text(data)
