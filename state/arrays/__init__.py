"""Tools for compiled code, which know nothing of recommending."""
