"""The work behind the commands that act on a log or a saved state."""
