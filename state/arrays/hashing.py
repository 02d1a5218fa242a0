"""64-bit hashes. Checkpoints store them, so they are the same in every release."""

from typing import Any

import numpy as np
import pyarrow as pa

from antrail.state.arrays.jit import Array, kernel, step


@step
def mix(state: Any, value: Any) -> Any:
    """Fold `value` into `state` with the SplitMix64 finaliser. Also works on uint64 arrays."""
    state = (state ^ value) + np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


def hash_texts(texts: pa.Array) -> Array:
    """Hash each value of an Arrow string array. Nulls give 0."""
    hashes = np.zeros(len(texts), np.uint64)
    if texts.null_count == len(texts):
        return hashes
    _, offsets, data = texts.cast(pa.string()).buffers()
    bounds = np.frombuffer(offsets, np.int32, len(texts) + 1, texts.offset * 4)
    content = np.frombuffer(data or b"", np.uint8)
    # Arrow's buffers may or may not be writable, and each case would be compiled separately.
    bounds.flags.writeable = content.flags.writeable = False
    _hash_spans(bounds, content, hashes)
    if texts.null_count:
        hashes[texts.is_null().to_numpy(zero_copy_only=False)] = 0
    return hashes


@kernel
def _hash_spans(bounds: Array, content: Array, hashes: Array) -> None:
    for row in range(len(hashes)):
        start, stop = bounds[row], bounds[row + 1]
        state = mix(np.uint64(0), np.uint64(stop - start))
        for word_start in range(start, stop, 8):
            word = np.uint64(0)
            for position in range(word_start, min(word_start + 8, stop)):
                word = (word << np.uint64(8)) | np.uint64(content[position])
            state = mix(state, word)
        hashes[row] = state
