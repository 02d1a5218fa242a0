"""Blocks of rows, and what a table's header says about them."""
