import pytest

from antrail.eventlog.errors import AntrailError
from antrail.producers.files import text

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
