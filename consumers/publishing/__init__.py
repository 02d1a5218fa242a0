"""Keeps the lists topic up to date."""
