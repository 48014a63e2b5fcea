"""The base class of steps, and the validation of their parameters."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

from regrain.errors import InputError

MAX_TEXT_LENGTH = 1000
"""The limit of an example, of a constant, and of the magnitude of an index or width."""
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth")


@dataclass(frozen=True)
class Step(ABC):
    """A function from text to text. Its fields are its settings."""

    name: ClassVar[str]

    @abstractmethod
    def __call__(self, text: str) -> str | None:
        """Return the result for `text`, or None if the step does not apply to it."""

    @abstractmethod
    def describe(self, subject: str) -> str:
        """Return a noun phrase for the result, given the noun phrase `subject` for the input."""

    def validate(self) -> None:  # noqa: B027
        """Raise `InputError` if a field has the right type and an invalid value."""


type Pipeline = tuple[Step, ...]


def run_pipeline(steps: Iterable[Step], value: str) -> str | None:
    """Apply `steps` in turn. An empty result counts as no result."""
    for step in steps:
        if not (result := step(value)):
            return None
        value = result
    return value


def format_ordinal(index: int) -> str:
    """Return the word for `index`, which counts from 1, or from the end if it is negative."""
    if index < 0:
        return "last" if index == -1 else f"{format_ordinal(-index)}-to-last"
    return _ORDINALS[index - 1] if index <= len(_ORDINALS) else add_ordinal_suffix(index)


def add_ordinal_suffix(number: int) -> str:
    is_regular = number % 100 in (11, 12, 13) or not 1 <= number % 10 <= 3
    return f"{number}{'th' if is_regular else ('st', 'nd', 'rd')[number % 10 - 1]}"


def require_choice[T](parameter: str, value: T, choices: Iterable[T]) -> None:
    if value not in (options := list(choices)):
        raise InputError(f"`{parameter}` must be one of {options}, got {value!r}.")


def require(is_valid: object, message: str) -> None:
    if not is_valid:
        raise InputError(message)
