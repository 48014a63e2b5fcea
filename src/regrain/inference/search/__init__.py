"""Solvers that partition the nodes of a prefix tree into as few DFA states as possible."""
