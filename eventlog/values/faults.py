"""Why an event gives no rows, in words for a file's user and for a live sender."""

from enum import Enum, auto
from typing import NamedTuple

from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.formats.batch import MAX_ID_BYTES
from antrail.eventlog.formats.events import FUTURE, NO_VALUE


class Severity(Enum):
    # There is nothing to learn and nothing wrong. Only a file's summary mentions it.
    HARMLESS = auto()
    # A live event is refused, and a row is skipped.
    BAD = auto()
    # A live event is refused. A file stops, since all its rows are in doubt.
    UNCLEAR = auto()


class Fault(NamedTuple):
    """`reason` is for the sender of one event, and `label` for the owner of a file or table."""

    reason: str
    label: str
    severity: Severity = Severity.BAD


class FaultError(AntrailError):
    def __init__(self, fault: Fault) -> None:
        super().__init__(fault.label)
        self.fault = fault


def plain_fault(reason: str) -> Fault:
    """One whose words suit files and senders alike."""
    return Fault(reason, reason)


def question(doubt: str, *, for_file: str, for_sender: str) -> Fault:
    """Two readings are possible. A file's owner chooses by options, and a sender by field names."""
    return Fault(f"{doubt} {for_sender}", f"{doubt} {for_file}", Severity.UNCLEAR)


def overlong_id(role: str) -> Fault:
    return Fault(f"{role} is longer than {MAX_ID_BYTES} bytes", _OVERLONG)


def rounded_id(role: str) -> Fault:
    return Fault(f"{role} is a rounded number, so ids may have merged: send it as text", ROUNDED)


def unreadable_id(role: str) -> Fault:
    return Fault(f"{role} is neither text nor a number", "an id that is neither text nor a number")


_OVERLONG = f"an id of over {MAX_ID_BYTES} bytes"
ROUNDED = "an id that was stored as a rounded number"

NO_USER = Fault("user is missing", "no user")
NO_ITEM = Fault("item is missing", "no item")
EMPTY_LIST = NO_ITEM._replace(severity=Severity.HARMLESS)
NO_TYPE = Fault("type is blank", "no type")
IGNORED_TYPE = Fault("its type is ignored", "an ignored type", Severity.HARMLESS)
BAD_RATING = Fault(NO_VALUE, "a rating that is not a number")
BAD_FLAG = plain_fault("clicked is not 0 or 1")
ZERO_QUANTITY = Fault("quantity is zero", "a quantity of zero")
BAD_QUANTITY = Fault("quantity is not a number", "a quantity that is not a number")
BAD_TIME = Fault("time is neither a date nor an epoch number", "an unreadable time")
FUTURE_TIME = Fault(FUTURE, "a time in the future (see the setting events.max_ahead)")
NOT_UTF8 = Fault("its text is not UTF-8", "text that is not UTF-8")
TOO_DEEP = Fault("it is nested too deeply", "values that are nested too deeply")


def fault_of(error: Exception) -> Fault:
    if isinstance(error, FaultError):
        return error.fault
    if isinstance(error, RecursionError):
        return TOO_DEEP
    return NOT_UTF8 if isinstance(error, UnicodeError) else plain_fault(str(error))


# What reading one event may raise. `fault_of` explains each.
UNREADABLE_EVENT = (FaultError, ValueError, RecursionError)
