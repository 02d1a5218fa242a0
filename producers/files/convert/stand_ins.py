"""Watches the anonymous ids that stand in for blank users in one table."""

import pyarrow as pa
import pyarrow.compute as pc

from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.fields.columns import Layout
from antrail.eventlog.values import cells


def check_stand_ins(users: pa.Array, stand_ins: pa.Array, layout: Layout) -> list[str]:
    """Returns a note if any stands in. Where sessions and users are both numbered from 1, an
    equal number is a coincidence, and two people would become one."""
    users = cells.ids(users, "user")[0]
    if not users.null_count:
        return []
    stand_ins = cells.ids(stand_ins, "user")[0]
    used = stand_ins.filter(users.is_null()).drop_null()
    # Some sites give a visitor's number to the account that they open.
    others = users.filter(pc.not_equal(users, stand_ins).fill_null(True)).drop_null()
    own = users.filter(pc.equal(users, stand_ins))
    numbers = used.filter(pc.ascii_is_decimal(used))
    shared = numbers.filter(pc.and_not(pc.is_in(numbers, others), pc.is_in(numbers, own)))
    name = layout.roles["anonymous"]
    if len(shared) and "anonymous" not in layout.columns.chosen:
        raise AntrailError(
            f"{name!r} would stand in for blank users, but its id {shared[0]} is also a user's."
            f" Add {layout.advice('anonymous', None)} to skip the rows without a user,"
            f" {layout.advice('user', name)} to go by it alone, or"
            f" {layout.advice('anonymous', name)} if equal ids are the same person."
        )
    return [f"{name} stood in where the user was blank"] if len(used) else []
