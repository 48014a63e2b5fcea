"""One format of a column."""

from dataclasses import dataclass

from regrain.regular import Expression, describe, to_regex


@dataclass(frozen=True)
class Pattern:
    expression: Expression
    name: str = ""  # the description of a well-known format
    is_standard_list: bool = False  # a standard defines its members, so rare ones are valid too
    is_series: bool = False  # its values are numbered consecutively, so they are no typos

    @property
    def description(self) -> str:
        return self.name or describe(self.expression)


def measure_regex(patterns: list[Pattern]) -> int:
    """Return the total regex length of `patterns`, with one separator each."""
    return sum(len(to_regex(pattern.expression)) + 1 for pattern in patterns)
