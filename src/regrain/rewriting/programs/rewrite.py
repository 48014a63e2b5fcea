"""`Rewrite`: a program as a callable, with its description and its settings."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from regrain.rewriting.inputs import require_collection, require_null
from regrain.rewriting.programs.program import Branch
lazy from regrain.rewriting.programs.settings import read_branches, write_branches


@dataclass(frozen=True)
class Rewrite:
    """A program that maps a value to its new text. The first branch that applies gives it."""

    branches: tuple[Branch, ...]

    def __call__(self, value: str | None) -> str | None:
        """Return the new text of `value`, or None if it is null or has another format."""
        if not isinstance(value, str):
            require_null(value)
            return None
        for branch in self.branches:
            is_applicable = value.strip() or value in branch.condition.equals
            if is_applicable and (output := branch(value)) is not None:
                return output
        return None

    def apply(self, values: Iterable[str | None]) -> list[str | None]:
        """Return the new text of each of `values`. Each distinct value is computed once."""
        require_collection(values)
        cells = list(values)
        outputs = {value: self(value) for value in set(cells)}
        return list(map(outputs.__getitem__, cells))

    @property
    def description(self) -> str:
        """The program in words, with one line for each branch."""
        text = ".\nOtherwise, ".join(branch.describe() for branch in self.branches)
        return f"{text[0].upper()}{text[1:]}."

    def __str__(self) -> str:
        return self.description

    def to_settings(self) -> list[dict[str, Any]]:
        """Return the branches as lists, dictionaries, strings, integers and booleans."""
        return write_branches(self.branches)

    @classmethod
    def from_settings(cls, settings: Iterable[Mapping[str, Any]]) -> Self:
        """Return the rewrite for `settings`, a result of `to_settings` that may have been edited.

        Raises:
            InputError: If `settings` is invalid, or exceeds 100 branches, 100 parts in a branch,
                12 steps in a part, 1,000 characters in a text, or 1,000 in an index or width.
        """
        return cls(read_branches(settings))
