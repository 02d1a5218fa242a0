"""The rules for one value: an id, a number, a time or a list of items."""
