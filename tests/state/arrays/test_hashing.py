import pyarrow as pa

from antrail.state.arrays.hashing import hash_texts


def test_a_hash_depends_on_the_text_alone():
    texts = pa.array(["x", "a long identifier", None, "", "é", "x", "\0x"])
    hashes = hash_texts(texts).tolist()
    assert hashes[0] == hashes[5]
    assert hashes[2] == 0
    assert len(set(hashes)) == 6
    assert hash_texts(texts.slice(1, 4)).tolist() == hashes[1:5]


def test_hashes_stay_as_checkpoints_store_them():
    hashes = hash_texts(pa.array(["u1", "a long identifier"]))
    assert hashes.tolist() == [17720827342685383846, 12891768667735300859]
