"""Tools for compiled code: vectors, growing lists, and trees of arrays. None knows of users or items."""
