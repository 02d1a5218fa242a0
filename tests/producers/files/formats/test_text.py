import pytest

from antrail.eventlog.common.errors import AntrailError
from antrail.producers.files.formats import text

WESTERN = "crème sœur Søren España lunedì limões 2m³ £5 ¿qué? Größe æble €"


def log(item):
    return "user,item\n" + "a,plain\n" * 3 + f"a,{item}\n"


@pytest.mark.parametrize("block_bytes", [16, 40, 1000])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_byte_order_mark_decides(read, monkeypatch, block_bytes, encoding):
    monkeypatch.setattr(text, "BLOCK_BYTES", block_bytes)
    reading = read(("\ufeff" + log("Война 🙂")).encode(encoding))
    assert (reading["item"][-1], reading.summary.notes) == ("Война 🙂", {})


def test_windows_1252_is_assumed_and_the_summary_says_so(read):
    reading = read(log(WESTERN).encode("cp1252"))
    assert reading["item"][-1] == WESTERN
    assert "Text was assumed to be cp1252; if not, add --encoding" in reading.summary.lines()


@pytest.mark.parametrize(
    ("word", "encoding"), [("Łódź", "cp1250"), ("Война", "cp1251"), ("お茶", "cp932")]
)
def test_another_code_page_can_be_named(read, word, encoding):
    reading = read(log(word).encode(encoding), encoding=encoding)
    assert (reading["item"][-1], reading.summary.notes) == (word, {})


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        (log("é").encode("cp1252"), "utf-8"),
        (log("é").encode(), "no-such-codec"),
        (log("x").encode("utf-16-le"), None),
    ],
)
def test_text_that_cannot_be_decoded_asks_for_its_encoding(read, content, encoding):
    with pytest.raises(AntrailError, match="--encoding"):
        read(content, encoding=encoding)


@pytest.mark.parametrize("filler", [0, 30_000])
@pytest.mark.parametrize(
    ("words", "encoding"),
    [
        ("самовар блюдце ложка", "cp1251"),
        ("茶壶 筷子 盘子", "gb18030"),
        ("やかん 湯のみ スプーン", "cp932"),
        ("주전자 숟가락 접시", "cp949"),
        ("łyżka dzbanek filiżanka spodek żółty", "cp1250"),
        ("φλιτζάνι κουτάλι πιάτο", "cp1253"),
        ("Löffel Kännchen Schüssel Größe", "cp850"),
    ],
)
def test_another_code_page_stops_with_the_name_to_give(read, words, encoding, filler):
    rows = ["user,item", *["a,plain"] * filler, *(f"a,{word}" for word in words.split())]
    content = "\n".join(rows).encode(encoding)
    with pytest.raises(AntrailError, match=f"Add --encoding {encoding} if it says"):
        read(content)
    assert read(content, encoding=encoding)["item"][filler:] == words.split()


@pytest.mark.parametrize(
    "word", ["crème", "Søren", "España", "Größe", "€5", "José", "Müller", "GIFT £20", "it\u2019s"]
)
def test_one_western_word_is_enough(read, word):
    assert read(log(word).encode("cp1252"))["item"][-1] == word


@pytest.mark.parametrize("block_bytes", [16, 1000])
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n", b"\r"])
def test_a_stray_byte_in_utf8_names_its_line(read, monkeypatch, block_bytes, line_end):
    monkeypatch.setattr(text, "BLOCK_BYTES", block_bytes)
    lines = [b"user,item", "Renée,thé".encode(), b"a,plain", b"a,\xa35", "Zoë,x".encode()]
    with pytest.raises(AntrailError, match=r"Line 4 is not utf-8.*0xa3"):
        read(line_end.join(lines))


def test_a_picture_in_a_folder_is_passed_over(tmp_path, read_paths):
    (tmp_path / "log.csv").write_text(log("x"))
    (tmp_path / "logo.gif").write_bytes(b"GIF89a\x01\0\x01\0\x80\xff" + bytes(range(256)))
    assert read_paths(tmp_path).summary.events == 4
