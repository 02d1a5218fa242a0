"""Merges the events topic into the journal, in time order and exactly once."""
