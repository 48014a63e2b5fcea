"""Infers patterns from a column's valid values: specific, yet general enough for unseen ones."""
