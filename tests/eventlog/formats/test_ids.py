import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from antrail.eventlog.formats.ids import canonical_id, canonical_ids, is_rounded

RESPELLED = {
    "17850.0": "17850",
    "17850,00": "17850",
    "17850.000": "17850",
    "-3.0": "-3",
    "1.785E+04": "17850",
    "151,603,712": "151603712",
    "1\u202f234": "1234",
    "Jose\u0301": "José",
    " u1\t": "u1",
    " 17850.0\u00a0": "17850",
    " Dota 2 ": "Dota 2",
}
KEPT = ["", "007", "1.10", "1.1", "1001.50010", "2.000", "85123E1", "1.55E+01", "8.8453E+18"]
KEPT += ["a,b", "v1.0", "Universe Sandbox ", "NA", "茶杯"]
PIECES = [*"0019.,-eE+ \t\x1c\u00a0\u2000\u202fa\u0301\u212b", "000", "E+0"]


@pytest.mark.parametrize(("text", "meant"), [*RESPELLED.items(), *zip(KEPT, KEPT, strict=True)])
def test_an_id_has_one_spelling(text, meant):
    assert canonical_id(text) == meant
    assert canonical_ids(pa.array([text, None])).to_pylist() == [meant, None]


@given(st.lists(st.none() | st.text() | st.lists(st.sampled_from(PIECES)).map("".join)))
@settings(max_examples=500)
def test_a_column_is_respelled_as_each_id_is_and_only_once(texts):
    expected = [text and canonical_id(text) for text in texts]
    assert [text and canonical_id(text) for text in expected] == expected
    for kind in (pa.string(), pa.large_string()):
        assert canonical_ids(pa.array(["1,000", *texts], kind)[1:]).to_pylist() == expected


@pytest.mark.parametrize("text", ["\ud800", "9" * 9000 + ".0", "1." + "1" * 9000 + "E+05"])
def test_no_text_is_an_error(text):
    assert canonical_id(text) == text.removesuffix(".0")


def test_a_run_of_accents_that_can_be_no_id_is_not_reordered():
    text = "a" + "\u0315\u0316" * 200_000
    assert canonical_id(f" {text} ") == text


def test_a_number_is_rounded_from_twelve_digits_on():
    texts = ["9.9E+10", "1.0E+11", "9,78123E+12", "a+b"]
    assert [is_rounded(canonical_id(text)) for text in texts] == [False, True, True, False]
