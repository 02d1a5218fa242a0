"""An item's embedding: a list of numbers, or text that spells one."""

import re
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from antrail.eventlog.formats.batch import VECTOR, Array
from antrail.eventlog.formats.events import MAX_VECTOR
from antrail.eventlog.formats.row_checks import bad_vectors
from antrail.eventlog.values import cells
from antrail.eventlog.values.cells import Faults
from antrail.eventlog.values.faults import Fault, FaultError
from antrail.eventlog.values.scalars import text

_NOT_NUMBERS = Fault(
    "vector is not a list of finite numbers that fit 32 bits",
    "a vector that is not a list of finite numbers",
)
_TOO_LONG = Fault(f"vector has over {MAX_VECTOR} numbers", f"a vector of over {MAX_VECTOR} numbers")
_NUMBERS = list[float]
_JSON = msgspec.json.Decoder(_NUMBERS)
_SPACED = re.compile(r"[^,\s]\s+[^,\s]")


def read_vector(value: Any) -> Array | None:
    """As float32. A blank and an empty list are no vector."""
    try:
        numbers = msgspec.convert(value, _NUMBERS) if type(value) is list else _spelled(value)
    except msgspec.ValidationError, ValueError:
        raise FaultError(_NOT_NUMBERS) from None
    if len(numbers) > MAX_VECTOR:
        raise FaultError(_TOO_LONG)
    with np.errstate(over="ignore"):
        vector = np.array(numbers, np.float32)
    if not np.isfinite(vector).all():
        raise FaultError(_NOT_NUMBERS)
    return vector if len(vector) else None


def read_vectors(column: pa.Array) -> tuple[pa.Array, Faults]:
    """`read_vector` of each row. Sound lists of numbers need no look."""
    if not is_number_list(column.type):
        return cells.read_each(read_vector, VECTOR, cells.distinct(column))
    guess = column.cast(VECTOR, safe=False)
    return cells.amended(guess, bad_vectors(guess), read_vector, column)


def is_number_list(kind: pa.DataType) -> bool:
    tests = (pa.types.is_floating, pa.types.is_integer)
    return cells.is_list(kind) and any(test(kind.value_type) for test in tests)


def _spelled(value: Any) -> list[float]:
    """JSON, or separated numbers. A comma is a decimal point if something else separates them."""
    spelling = text(value)
    if spelling is None:
        return []
    with suppress(msgspec.DecodeError):
        return _JSON.decode(spelling)
    is_bracketed = spelling[0] + spelling[-1] in ("[]", "{}", "()")
    content = spelling[1:-1] if is_bracketed else spelling
    if separator := next((sign for sign in ";|" if sign in content), None):
        parts = content.replace(",", ".").split(separator)
    elif _SPACED.search(content):
        parts = content.replace(",", ".").split()
    else:
        parts = content.split(",")
    if len(parts) == 1 and not is_bracketed:
        raise ValueError("A number alone is more likely an id or a flag.")
    return list(map(float, parts))
