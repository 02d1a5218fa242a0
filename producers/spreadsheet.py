"""Keeps users' text from being run by a spreadsheet."""

_FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")


def inert(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    is_formula = text.lstrip().startswith(_FORMULA_STARTS) or text.startswith(("\t", "\r", "\n"))
    return "'" + text if is_formula and not text.removeprefix("-").isdecimal() else text
