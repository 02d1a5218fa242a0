"""From blocks of rows to events."""
