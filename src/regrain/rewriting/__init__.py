"""Rewrites of a column's values: clusters of variant spellings, and programs learned by example."""

lazy from regrain.rewriting.clustering.clusters import Cluster, cluster_values
lazy from regrain.rewriting.programs.rewrite import Rewrite
lazy from regrain.rewriting.synthesis.learning import learn_rewrite

__all__ = ["Cluster", "Rewrite", "cluster_values", "learn_rewrite"]
