"""Extracts slot values from free-format documents with linear-chain CRFs."""

from regrain.extraction.evaluation import Evaluation, evaluate
from regrain.extraction.extractor import Extractor, Spans, train
from regrain.extraction.spans import Span
from regrain.extraction.tables.accuracy import AccuracyEstimate
from regrain.extraction.tables.table_model import Row

__all__ = [
    "AccuracyEstimate",
    "Evaluation",
    "Extractor",
    "Row",
    "Span",
    "Spans",
    "evaluate",
    "train",
]
