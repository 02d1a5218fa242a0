"""Everything that reads the state. None of it writes anything but its own scratch space."""
