"""Converts the spans of a document to a typed row and line items."""
