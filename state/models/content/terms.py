"""Turns listings into hashed terms and short vectors. Checkpoints hold them, so they must not
change from one release to the next."""

import math
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import chain, islice
from typing import NamedTuple
from zlib import crc32

import numpy as np
import regex

from antrail.state.arrays.hashing import mix
from antrail.state.arrays.jit import Array
from antrail.state.core.catalogue import Listing

# The lowest bit of a term's hash.
IS_CATEGORY = 1
MOST_NUMBERS = 256
_MOST_CATEGORIES, _MOST_TITLE_WORDS, _MOST_TERMS = 16, 24, 48
_READ_CHARACTERS = 4000
_TEXT_WEIGHT = 0.5
# Vectors that are on the same side of each of a band's random planes share a term, by which they
# find each other. At a cosine of 0.8, nine pairs in ten share at least one.
_BANDS, _PLANES_PER_BAND = 24, 10
# Scripts that put no spaces between words are read as overlapping pairs of characters.
_UNSPACED = r"[[\p{Line_Break=ID}\p{Line_Break=CJ}\p{Line_Break=SA}]&&\w]"
_RUNS = regex.compile(rf"({_UNSPACED}+)|([\w--{_UNSPACED}--_]+)", regex.VERSION1)


class Encoded(NamedTuple):
    """The terms of listing k run from `term_bounds[k]` to the next bound, and so do its numbers.
    `lengths` has each vector's length as it was sent."""

    term_bounds: Array
    terms: Array
    weights: Array
    number_bounds: Array
    numbers: Array
    lengths: Array


def encode(listings: Sequence[Listing]) -> Encoded:
    sent = [np.frombuffer(listing.vector or b"", np.float32) for listing in listings]
    vectors = list(map(_shortened, sent))
    terms = [
        _bands(vector, len(whole)) | _terms(listing)
        for listing, whole, vector in zip(listings, sent, vectors, strict=True)
    ]
    return Encoded(
        term_bounds=np.cumsum([0, *map(len, terms)]),
        terms=np.fromiter(chain.from_iterable(terms), np.uint32),
        weights=np.fromiter(chain.from_iterable(each.values() for each in terms), np.float32),
        number_bounds=np.cumsum([0, *map(len, vectors)]),
        numbers=np.concatenate([np.zeros(0, np.float32), *vectors]),
        lengths=np.fromiter(map(len, sent), np.uint32),
    )


def words(text: str) -> list[str]:
    found: list[str] = []
    for unspaced, word in _RUNS.findall(unicodedata.normalize("NFKC", text).casefold()):
        pairs = (unspaced[start : start + 2] for start in range(max(len(unspaced) - 1, 1)))
        found += [word] if word else pairs
    return found


def _terms(listing: Listing) -> dict[int, float]:
    categories = listing.categories[:_MOST_CATEGORIES]
    # The space keeps a category out of the bucket of the word that is spelled the same.
    terms = {_hashed(f" {name.casefold()}") | IS_CATEGORY: 1.0 for name in categories}
    terms |= dict.fromkeys(map(_hashed, words(listing.title or "")[:_MOST_TITLE_WORDS]), 1.0)
    if listing.text:
        counts = Counter(words(listing.text[:_READ_CHARACTERS]))
        # In any language, the words that say least are short.
        ranked = sorted(counts, key=lambda word: -min(counts[word], len(word)) * len(word))
        for word in islice(ranked, _MOST_TERMS - len(terms)):
            terms.setdefault(_hashed(word), _TEXT_WEIGHT * min(1 + math.log(counts[word]), 2))
    return terms


def _hashed(word: str) -> int:
    return crc32(word.encode()) & ~IS_CATEGORY


def _shortened(sent: Array) -> Array:
    """At unit length. A long one is folded with random signs, which roughly keeps its cosines."""
    if not len(sent) or not sent.any():
        return sent[:0]
    vector: Array = sent.astype(np.float64)
    if len(vector) > MOST_NUMBERS:
        vector = np.bincount(np.arange(len(vector)) % MOST_NUMBERS, vector * _signs(len(vector)))
    return np.asarray(vector / (math.sqrt(np.square(vector).sum()) or 1), np.float32)


def _bands(vector: Array, length: int) -> dict[int, float]:
    """Terms with no weight, which only serve to find the item."""
    if not len(vector):
        return {}
    planes = _signs(_BANDS * _PLANES_PER_BAND * MOST_NUMBERS).reshape(_BANDS, _PLANES_PER_BAND, -1)
    sides = (planes[..., : len(vector)] * vector).sum(axis=2) > 0
    codes = (sides << np.arange(_PLANES_PER_BAND)).sum(axis=1).tolist()
    return {_hashed(f"{length} {band} {code}"): 0.0 for band, code in enumerate(codes)}


@cache
def _signs(count: int) -> Array:
    bits = mix(np.arange(count, dtype=np.uint64), np.uint64(0)) & np.uint64(1)
    signs: Array = bits.astype(np.float32) * 2 - 1
    return signs
