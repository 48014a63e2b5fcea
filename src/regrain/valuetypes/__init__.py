"""Value types: the syntax of numbers, dates, nulls and codes."""
