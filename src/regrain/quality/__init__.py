"""Table-level data quality: profiling, rules, checks, repairs and exports."""

lazy from regrain.quality.checking import CheckResult, check
lazy from regrain.quality.cleaning import CleanResult, clean_table
lazy from regrain.quality.exports import export
lazy from regrain.quality.fixing import FixResult, fix
lazy from regrain.quality.profiling import Profile, profile
lazy from regrain.quality.rules.model import Rule, Rules

__all__ = [
    "CheckResult",
    "CleanResult",
    "FixResult",
    "Profile",
    "Rule",
    "Rules",
    "check",
    "clean_table",
    "export",
    "fix",
    "profile",
]
