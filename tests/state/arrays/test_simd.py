"""The code that is written in vectors, against numpy, at lengths around whole vectors."""

import os
import subprocess
import sys

import numba
import numpy as np
import pytest

from antrail.state.arrays import ragged, top_k
from antrail.state.arrays.simd import aligned_zeros

LENGTHS = [0, 1, 15, 16, 17, 32, 33, 130]


@numba.njit
def keep_largest(keys, values, lowest, most):
    return top_k.keep_largest(keys, values, lowest, most)


@numba.njit
def index_of(keys, key):
    return ragged.index_of(keys, key)


@pytest.mark.parametrize("length", LENGTHS)
@pytest.mark.parametrize("distinct", [3, 10**6])
def test_the_largest_are_kept_in_order_and_nothing_beyond_is_written(length, distinct):
    given = np.random.default_rng(length).integers(-distinct, distinct, length) / distinct
    for lowest, most in [(0.0, 1), (0.0, 16), (0.5, 20), (0.0, 200)]:
        keys, values = np.arange(length + 20, dtype=np.uint32), np.full(length + 20, 9, np.float32)
        values[:length] = given
        best = np.argsort(-np.abs(given), kind="stable")[:most]
        expected = np.sort(best[(np.abs(given[best]) >= lowest) & (given[best] != 0)])
        size = keep_largest(keys[:length], values[:length], lowest, most)
        assert keys[:size].tolist() == expected.tolist()
        assert values[:size].tolist() == given[expected].astype(np.float32).tolist()
        assert (values[length:] == 9).all()
        assert keys[length:].tolist() == list(range(length, length + 20))


@pytest.mark.parametrize("length", LENGTHS)
def test_a_key_is_found_only_within_its_list(length):
    keys = np.arange(1, length + 20, dtype=np.uint32)
    found = [index_of(keys[:length], key) for key in range(length + 3)]
    assert found == [ragged.ABSENT, *range(length), ragged.ABSENT, ragged.ABSENT]


def test_aligned_zeros_start_a_cache_line():
    arrays = [aligned_zeros((rows, 3), np.float32) for rows in range(1, 9)]
    assert {array.ctypes.data % 64 for array in arrays} == {0}
    assert not any(array.any() for array in arrays)


def test_they_work_on_a_processor_without_wide_vectors():
    environment = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    command = [sys.executable, "-m", "pytest", __file__, "-k", "not processor"]
    assert subprocess.run(command, env=environment).returncode == 0
