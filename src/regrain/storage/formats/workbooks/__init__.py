"""Reads xlsx, xls, xlsb and ods workbooks, and writes and patches xlsx."""
