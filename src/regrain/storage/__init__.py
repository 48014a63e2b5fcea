"""Readers and writers for files, DataFrames, databases and Spark."""
