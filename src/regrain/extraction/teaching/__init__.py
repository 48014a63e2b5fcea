"""Interactive labelling with active learning: the extractor retrains after each document."""

from regrain.extraction.teaching.lesson import Lesson

__all__ = ["Lesson"]
