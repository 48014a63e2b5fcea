"""Learns a rewrite program from examples, and ranks candidates by the column's other values."""
