"""Memory for a copy of the state, taken ahead of time."""

import math
import threading
from typing import Any

import numpy as np

from antrail.state.arrays.jit import Array

_PAGE = 4096


class SnapshotBuffer:
    """Fresh memory takes the system longer to hand over than it takes to fill. Making a buffer pays
    for that while learning goes on, and leaves only the copying to be waited for."""

    def __init__(self, size: int = 0) -> None:
        self._free = np.empty(size, np.uint8)
        self._free[::_PAGE] = 0
        self._lock = threading.Lock()

    def take(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
        """An array with any content. What does not fit gets fresh memory."""
        size = math.prod(shape) * dtype.itemsize
        with self._lock:
            if not 0 < size <= len(self._free):
                return np.empty(shape, dtype)
            taken, self._free = self._free[:size], self._free[size + -size % _PAGE :]
        return taken.view(dtype).reshape(shape)

    def copy(self, array: Array) -> Array:
        copied = self.take(array.shape, array.dtype)
        copied[...] = array
        return copied
