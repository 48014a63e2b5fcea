"""A rewrite: ordered branches, each with a condition and the parts of its output."""

import re
from dataclasses import dataclass

from regrain.rewriting.programs.step import Pipeline, run_pipeline
from regrain.valuetypes.masks import collapse_runs, compute_mask

type Part = str | Pipeline
"""A constant text, or the steps that compute a text from the value."""


def compute_template(value: str) -> str:
    """Return the mask of `value` with each run of one character class shortened to one symbol."""
    return collapse_runs([compute_mask(value)])[0]


@dataclass(frozen=True)
class Condition:
    """A test of a value. Empty fields are not tested."""

    equals: tuple[str, ...] = ()
    contains: tuple[str, ...] = ()
    excludes: tuple[str, ...] = ()
    templates: tuple[str, ...] = ()
    digit_counts: tuple[int, ...] = ()
    length: int = 0
    has: Pipeline = ()  # steps that must give a result

    def __call__(self, value: str) -> bool:
        return (
            (not self.equals or value in self.equals)
            and all(map(value.__contains__, self.contains))
            and not any(map(value.__contains__, self.excludes))
            and (not self.templates or compute_template(value) in self.templates)
            and (not self.digit_counts or sum(map(str.isdigit, value)) in self.digit_counts)
            and (not self.length or len(value) == self.length)
            and (not self.has or run_pipeline(self.has, value) is not None)
        )

    def describe(self) -> str:
        clauses = (
            self.equals and "is " + " or ".join(map(repr, self.equals)),
            self.contains and "contains " + " and ".join(map(repr, self.contains)),
            self.excludes and "has no " + " or ".join(map(repr, self.excludes)),
            self.templates and "has the form " + " or ".join(map(repr, self.templates)),
            self.digit_counts and f"has {' or '.join(map(str, self.digit_counts))} digits",
            self.length and f"has {self.length} characters",
            self.has and "has " + re.sub("^the (first )?", "a ", _describe_part(self.has)),
        )
        return " and ".join(clause for clause in clauses if isinstance(clause, str))


@dataclass(frozen=True)
class Branch:
    parts: tuple[Part, ...]
    condition: Condition = Condition()

    def __call__(self, value: str) -> str | None:
        if not self.condition(value):
            return None
        output = ""
        for part in self.parts:
            if (text := part if isinstance(part, str) else run_pipeline(part, value)) is None:
                return None
            output += text
        return output

    def describe(self) -> str:
        output = " + ".join(map(_describe_part, self.parts)) or "''"
        condition = self.condition.describe()
        return f"if the value {condition}, write {output}" if condition else f"write {output}"


def _describe_part(part: Part) -> str:
    if isinstance(part, str):
        return repr(part)
    phrase = "the value"
    for step in part:
        phrase = step.describe(phrase)
    return phrase
