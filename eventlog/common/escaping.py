"""Keeps users' text from being run by a spreadsheet or a terminal."""

_FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")


def printable(text: str) -> str:
    """Users' text with control characters spelled out, so that it cannot drive the terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def inert(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    is_formula = text.lstrip().startswith(_FORMULA_STARTS) or text.startswith(("\t", "\r", "\n"))
    return "'" + text if is_formula and not text.removeprefix("-").isdecimal() else text
