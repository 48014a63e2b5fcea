"""Classifies each value of a column as valid, an edit error of another value, or an outlier."""
