"""Interactive correction of the rules learned from a table."""

from regrain.quality.review.session import Review

__all__ = ["Review"]
