"""Applies the journal to the engine, and keeps it checkpointed."""
