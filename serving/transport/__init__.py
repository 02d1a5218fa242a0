"""Connections, request bodies and replies, with their limits."""
