"""Savchenko's regular expression mining: merge the similar nodes of an over-specific automaton."""

from regrain.mining.merging.token_merging import merge_tokens
from regrain.mining.merging.value_merging import merge_values

__all__ = ["merge_tokens", "merge_values"]
