"""Predicts ratings. It makes no lists, so it is not in the registry."""
