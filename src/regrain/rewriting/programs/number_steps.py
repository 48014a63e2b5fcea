"""Steps that parse, scale, round and format exact decimals."""

import re
from abc import abstractmethod
from dataclasses import dataclass
from decimal import (
    ROUND_CEILING,
    ROUND_DOWN,
    ROUND_FLOOR,
    ROUND_HALF_UP,
    ROUND_UP,
    Context,
    Decimal,
    localcontext,
)

from regrain.rewriting.programs.step import Step, require, require_choice
from regrain.valuetypes.masks import compute_mask
from regrain.valuetypes.number_notation import CURRENCY_SIGNS, list_separators

_PLAIN_NUMBER = re.compile(r"-?[0-9]{1,40}(\.[0-9]{1,40})?")
_NEGATIVE_AFFIXES = re.compile(rf"^[-−][{CURRENCY_SIGNS}]?|^\([{CURRENCY_SIGNS}]?(?=.*\)$)|[-)]$")
_CONTEXT = Context(prec=200)  # exact for the product of two plain numbers
ROUNDING_MODES = frozendict(
    {
        "nearest": ROUND_HALF_UP,
        "down": ROUND_FLOOR,
        "up": ROUND_CEILING,
        "toward zero": ROUND_DOWN,
        "away from zero": ROUND_UP,
    }
)


def round_to_multiple(number: Decimal, multiple: Decimal, mode: str) -> Decimal:
    return (number / multiple).to_integral_value(ROUNDING_MODES[mode]) * multiple


@dataclass(frozen=True)
class ParseNumber(Step):
    """Converts a number with the decimal separator `point` to plain notation."""

    name = "parse_number"
    point: str = "."

    def __call__(self, text: str) -> str | None:
        digits = _NEGATIVE_AFFIXES.sub("", text)
        for point, group in list_separators(compute_mask(digits)):
            if point == self.point and group in " .,'’\u00a0\u202f":
                integer, _, fraction = digits.replace(group, "").partition(point)
                plain = "-" * (digits != text) + (integer or "0") + f".{fraction}" * bool(fraction)
                return plain if _PLAIN_NUMBER.fullmatch(plain) and (integer or fraction) else None
        return None

    def describe(self, subject: str) -> str:
        return subject if self.point == "." else f"{subject}, read with a decimal comma"

    def validate(self) -> None:
        require_choice("point", self.point, ".,")


@dataclass(frozen=True)
class _Arithmetic(Step):
    """Combines a number in plain notation with the constant `by`."""

    by: str

    @abstractmethod
    def compute_result(self, number: Decimal, operand: Decimal) -> Decimal: ...

    def __call__(self, text: str) -> str | None:
        if not _PLAIN_NUMBER.fullmatch(text):
            return None
        with localcontext(_CONTEXT):
            return f"{self.compute_result(Decimal(text), Decimal(self.by)) + 0:f}"

    def validate(self) -> None:
        is_valid = _PLAIN_NUMBER.fullmatch(self.by) and Decimal(self.by)
        require(is_valid, f'`by` must be a non-zero decimal, such as "0.5", got {self.by!r}.')


class Multiply(_Arithmetic):
    name = "multiply"

    def compute_result(self, number: Decimal, operand: Decimal) -> Decimal:
        return number * operand

    def describe(self, subject: str) -> str:
        return f"{subject}, times {self.by}"


class Add(_Arithmetic):
    name = "add"

    def compute_result(self, number: Decimal, operand: Decimal) -> Decimal:
        return number + operand

    def describe(self, subject: str) -> str:
        return f"{subject}, plus {self.by}"


@dataclass(frozen=True)
class Round(_Arithmetic):
    name = "round"
    mode: str = "nearest"

    def compute_result(self, number: Decimal, operand: Decimal) -> Decimal:
        return round_to_multiple(number, operand, self.mode)

    def describe(self, subject: str) -> str:
        direction = "to the nearest" if self.mode == "nearest" else f"{self.mode} to a"
        return f"{subject}, rounded {direction} multiple of {self.by}"

    def validate(self) -> None:
        super().validate()
        require_choice("mode", self.mode, ROUNDING_MODES)


@dataclass(frozen=True)
class FormatNumber(Step):
    """Writes a number with at least `digits` integer digits and `decimals`. It never rounds."""

    name = "format_number"
    decimals: int = 0
    digits: int = 1
    point: str = "."
    group: str = ""

    def __call__(self, text: str) -> str | None:
        if not _PLAIN_NUMBER.fullmatch(text):
            return None
        integer, _, fraction = text.removeprefix("-").partition(".")
        integer = f"{int(integer):,}".replace(",", self.group).zfill(self.digits)
        fraction = fraction.rstrip("0").ljust(self.decimals, "0")
        return "-" * (Decimal(text) < 0) + integer + (self.point + fraction) * bool(fraction)

    def describe(self, subject: str) -> str:
        features = [
            self.decimals and f"at least {self.decimals} decimal{'s' * (self.decimals > 1)}",
            self.digits > 1 and f"leading zeros to {self.digits} digits",
            self.point != "." and "a decimal comma",
            self.group and f"{self.group!r} between thousands",
        ]
        phrase = " and ".join(
            feature for feature in features if isinstance(feature, str) and feature
        )
        return f"{subject}, with {phrase or 'no surplus zeros'}"

    def validate(self) -> None:
        require_choice("point", self.point, ".,")
        is_valid = len(self.group) <= 1 and self.group != self.point
        require(is_valid, f"`group` must be one character other than `point`, got {self.group!r}.")
