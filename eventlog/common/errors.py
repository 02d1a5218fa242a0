"""The error that users see."""


class AntrailError(Exception):
    """A problem that the user can fix. The message gives the symptom, the cause and the remedy."""
