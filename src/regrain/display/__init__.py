"""Renders results as terminal text, HTML, JSON records and diagrams."""
