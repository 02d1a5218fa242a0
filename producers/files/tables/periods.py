"""pandas stores a Period as a count of days, months and so on, which would pass for an epoch."""

import re
from collections.abc import Mapping

import pyarrow as pa

# Each frequency's numpy unit, how many of them it spans, and where its period 0 starts.
_SPANS = {
    **{unit: (unit, 1, 0) for unit in ("M", "D", "h", "s", "ms", "us", "ns")},
    **dict.fromkeys(("Y-DEC", "A-DEC"), ("Y", 1, 0)),
    **dict.fromkeys(("min", "T"), ("m", 1, 0)),
    "H": ("h", 1, 0),
    "S": ("s", 1, 0),
    "Q-DEC": ("M", 3, 0),
    "W-SUN": ("D", 7, -10),
}
_NAME = "pandas.period"


def without_periods(column: pa.Array, metadata: Mapping[bytes, bytes] | None = None) -> pa.Array:
    """Periods as their starts. Until pandas is imported, only a field's `metadata` tells them."""
    if getattr(column.type, "extension_name", None) == _NAME:
        details, column = column.type.__arrow_ext_serialize__(), column.storage
    elif metadata and metadata.get(b"ARROW:extension:name") == _NAME.encode():
        if not pa.types.is_integer(column.type):
            return column
        details = metadata.get(b"ARROW:extension:metadata", b"")
    else:
        return column
    frequency = re.search(r'"freq": *"[0-9]*([^"]+)"', details.decode())
    if not frequency or frequency[1] not in _SPANS:
        return column.cast(pa.duration("s"))  # Refused if it is used as the time.
    unit, length, start = _SPANS[frequency[1]]
    starts = (column.fill_null(0).to_numpy() * length + start).astype(f"datetime64[{unit}]")
    missing = column.is_null().to_numpy(zero_copy_only=False)
    return pa.array(starts.astype("datetime64[us]"), mask=missing)
