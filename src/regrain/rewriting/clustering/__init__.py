"""Finds the spellings of one entity by keys and blocking, never by comparing all pairs."""
