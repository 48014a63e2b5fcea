"""Exports rules to other validators."""

from regrain.quality.exports.registry import export, export_with_warnings

__all__ = ["export", "export_with_warnings"]
