"""Infers a DFA from accepted and rejected words, or from an event log."""

from regrain.inference.automaton import Automaton, Deviation, Edge
from regrain.inference.learner import InferenceResult, infer
from regrain.inference.sample_reader import read_classes, read_sample

__all__ = [
    "Automaton",
    "Deviation",
    "Edge",
    "InferenceResult",
    "infer",
    "read_classes",
    "read_sample",
]
