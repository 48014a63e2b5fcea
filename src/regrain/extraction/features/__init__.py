"""Tokenization and token features."""
