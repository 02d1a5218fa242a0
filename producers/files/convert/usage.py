"""Which of one table's columns were read, and as what."""

from collections.abc import Iterable, Sequence

from antrail.eventlog.fields.columns import Layout

_MAX_NAMES = 1000


class Usage:
    def __init__(self) -> None:
        self._pairs: dict[tuple[int, str, str], None] = {}
        self._used: set[str] = set()
        self._labels: dict[str, str] = {}

    def add(self, layout: Layout) -> None:
        order = layout.columns.roles.names
        for role, name in layout.roles.items():
            if len(self._pairs) < _MAX_NAMES:
                self._pairs[order.index(role), role, layout.label(name)] = None
        self.use(layout.used)

    def use(self, names: Iterable[str]) -> None:
        self._used.update(names)

    def see(self, names: Sequence[str]) -> None:
        """A column with no name goes by its position."""
        for position, name in enumerate(names[: _MAX_NAMES - len(self._labels)], 1):
            self._labels.setdefault(name, name.strip() or str(position))

    @property
    def mapping(self) -> str:
        """As `--columns` would have it. Records may have several names for one role."""
        ordered = sorted(self._pairs, key=lambda triple: triple[0])
        return ",".join(f"{role}={label}" for _, role, label in ordered)

    @property
    def unread(self) -> list[str]:
        return [label for name, label in self._labels.items() if name not in self._used]
