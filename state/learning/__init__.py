"""Everything that changes the state."""
