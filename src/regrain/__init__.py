"""Learn the grammar of your text data."""

lazy from regrain.errors import InputError
lazy from regrain.extraction import Extractor, evaluate, train
lazy from regrain.inference import Automaton, infer
lazy from regrain.mining import Format, mine
lazy from regrain.quality import Rules, check, clean_table, export, fix, profile
lazy from regrain.rewriting import Cluster, Rewrite, cluster_values, learn_rewrite

__all__ = [
    "Automaton",
    "Cluster",
    "Extractor",
    "Format",
    "InputError",
    "Rewrite",
    "Rules",
    "check",
    "clean_table",
    "cluster_values",
    "evaluate",
    "export",
    "fix",
    "infer",
    "learn_rewrite",
    "mine",
    "profile",
    "train",
]
