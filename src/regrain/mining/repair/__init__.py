"""Repair candidates, guards and reasons."""
