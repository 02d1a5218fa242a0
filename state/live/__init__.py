"""The state in memory: every model's arrays in one tree, and the store that grows it."""
