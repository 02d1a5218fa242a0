"""Protocols, metrics and reports that measure the models on a log."""
