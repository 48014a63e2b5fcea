"""Cleans a table: learns a recipe of steps, and replays it batch by batch or on Spark."""

lazy from regrain.quality.cleaning.result import CleanResult, clean_table

__all__ = ["CleanResult", "clean_table"]
