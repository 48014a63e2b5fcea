"""Numbers, percentages and amounts of money."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from itertools import filterfalse
from typing import Any, ClassVar, Self

lazy import polars as pl
lazy from babel.numbers import list_currencies

from regrain.errors import InputError
from regrain.valuetypes.base import (
    Quantity,
    Rejection,
    ValueType,
    accept_candidate,
    escape_text,
    join_alternatives,
)
from regrain.valuetypes.column_sample import ColumnSample
from regrain.valuetypes.number_notation import (
    CURRENCY_SIGNS,
    GROUP_SEPARATORS,
    MIN_FEATURE_FRACTION,
    Notation,
    are_grouped_codes,
    fit_notation,
    fit_separators,
    list_separators,
    parse_notation,
)
lazy from regrain.valuetypes.series_conversion import cast_numbers, map_distinct, normalize_numbers

_SIGN = re.compile(f"[A-Z]{{0,2}}[{CURRENCY_SIGNS}]")
_PADDED = re.compile(r"\0(0[0-9]+)(?=\0)")


def is_currency(text: str) -> bool:
    """Return whether `text` is a currency sign, such as `€` or `R$`, or an ISO 4217 code."""
    if len(text) == 3 and text.isascii() and text.isalpha() and text.isupper():
        return text in list_currencies()
    return text in ("kr", "kr.", "zł", "Kč", "RM", "Rs", "Rs.", "円", "元") or bool(
        _SIGN.fullmatch(text)
    )


_MAX_OTHER_SCALE_FRACTION = 0.01  # of the cells


@dataclass(frozen=True, kw_only=True)
class NumberType(ValueType):
    """Integers and decimals. The fields say how the column writes them."""

    name: ClassVar[str] = "number"
    is_numeric: ClassVar[bool] = True

    decimal_separator: str = "."  # or "ambiguous", if every separator may also group thousands
    group_separator: str = ""
    has_decimals: bool = False
    decimal_digits: int = 0  # the fixed length of the fraction, or 0 if it varies
    signs: str = ""  # of "-+−", "(" for brackets and "t" for a trailing minus
    has_exponent: bool = False
    has_lakhs: bool = False
    has_ungrouped: bool = False  # four or more digits appear without `group_separator`
    omits_zero: bool = False  # as in .5
    prefixes: tuple[str, ...] = field(default=(), metadata={"setting": "prefix"})
    suffixes: tuple[str, ...] = field(default=(), metadata={"setting": "suffix"})

    def __post_init__(self) -> None:
        if self.decimal_separator not in (".", ",", "ambiguous"):
            raise InputError('decimal_separator must be ".", "," or "ambiguous".')
        if self.group_separator not in {"", *GROUP_SEPARATORS} - {self.decimal_separator}:
            raise InputError(
                "group_separator must be a comma, full stop, space or apostrophe, and differ from "
                "decimal_separator."
            )
        if not 0 <= self.decimal_digits <= 38:
            raise InputError("decimal_digits must be between 0 and 38.")
        if self.signs.strip("-+−(t"):
            raise InputError('signs may contain only "-", "+", "−", "(" and "t".')

    @property
    def is_ambiguous(self) -> bool:
        """Whether the column leaves open if its separator is a decimal point."""
        return self.decimal_separator == "ambiguous"

    @property
    def units(self) -> tuple[str, ...]:
        """The distinct canonical units or currencies of the column."""
        affixes = filter(None, map(str.strip, self.prefixes + self.suffixes))
        return tuple(sorted({self._normalize_unit(affix) or affix for affix in affixes}))

    @property
    def description(self) -> str:
        noun = self.name if self.has_decimals or self.units else "whole number"
        if self.units and self.name != "percentage":
            noun += f", in {' or '.join(self.units)}"
        notes = {",": ", decimal comma", "ambiguous": ", ambiguous decimal separator"}
        return noun + notes.get(self.decimal_separator, "")

    @classmethod
    def _normalize_unit(cls, text: str) -> str | None:
        """Return the canonical form of the affix `text`, or None if this type has no such unit."""
        return None

    @classmethod
    def fit_sample(cls, sample: ColumnSample) -> Self | Rejection:
        is_plain = cls is NumberType
        probes = filter(None, map(parse_notation, sample.probe_masks))
        if not any(bool(notation.prefix or notation.suffix) != is_plain for notation in probes):
            return Rejection(f"the most frequent values are no {cls.name}")
        notations = {mask: found for mask in sample.mask_counts if (found := parse_notation(mask))}
        affixes: dict[str, Any] = {}
        if is_plain:
            notations = {mask: n for mask, n in notations.items() if not (n.prefix or n.suffix)}
            padded_count = sum(sample.counts.get(text, 0) for text in _PADDED.findall(sample.text))
            if padded_count > 0.025 * sample.cell_count:
                return Rejection("values have leading zeros, so they are codes")
        elif not (affixes := cls._fit_affixes(sample, notations)):
            return Rejection(f"too few values have the unit of a {cls.name}")
        counts: Counter[Notation] = Counter()
        for mask, notation in notations.items():
            counts[notation] += sample.mask_counts[mask]
        point, group = fit_separators(counts, sample)
        readings = {(point, group), (point, "")}
        counts = Counter(
            {
                notation: count
                for notation, count in counts.items()
                if point == "ambiguous" or not readings.isdisjoint(list_separators(notation.digits))
            }
        )
        if not counts or (is_plain and are_grouped_codes(counts, group)):
            return Rejection("the digit groups are those of a code")
        candidate = cls(**affixes, **fit_notation(counts, point, group, sample))
        if is_plain:
            suspects = sample.select_mismatches(
                lambda mask: notations.get(mask) in counts and not mask.strip("9.,")
            )
        else:
            suspects = list(filterfalse(candidate._syntax.fullmatch, sample.values))
        mismatches = [value for value in suspects if not candidate._is_well_formed(value)]
        return accept_candidate(candidate, sample, mismatches)

    @classmethod
    def _fit_affixes(cls, sample: ColumnSample, notations: dict[str, Notation]) -> dict[str, Any]:
        """Return the prefixes and suffixes that are units of this type, if most cells have one."""
        counts: Counter[tuple[str, str]] = Counter()
        for index, (value, mask) in enumerate(zip(sample.values, sample.masks, strict=True)):
            if notation := notations.get(mask):
                start, end = len(notation.sign), len(value) - len(notation.end)
                prefix = value[start : start + len(notation.prefix)]
                counts[prefix, value[end - len(notation.suffix) : end]] += sample.counts[value]
            if index == 30 and not any(cls._normalize_unit("".join(p).strip()) for p in counts):
                return {}
        known = {
            pair: n for pair, n in counts.items() if cls._normalize_unit("".join(pair).strip())
        }
        if sum(known.values()) < 0.5 * sample.cell_count:
            return {}
        known["", ""] = counts["", ""]
        pairs = [pair for pair, n in known.items() if n >= MIN_FEATURE_FRACTION * sample.cell_count]
        prefixes, suffixes = ({pair[index] for pair in pairs} for index in (0, 1))
        return {
            "prefixes": tuple(sorted(prefixes)) if any(prefixes) else (),
            "suffixes": tuple(sorted(suffixes)) if any(suffixes) else (),
        }

    def _build_regex(self) -> str:
        return self.build_number_regex()

    def build_number_regex(
        self,
        integer_quantifier: str = "+",
        fraction_quantifier: str = "",
        requires_fraction: bool = False,
    ) -> str:
        """Return the regex of the column's notation.

        The quantifiers, such as `{2}`, bound the digits of an ungrouped integer part and of the
        fraction. With `requires_fraction`, a whole number does not match.
        """
        group, point = escape_text(self.group_separator), escape_text(self.decimal_separator)
        digits = "[0-9]*" if self.omits_zero else f"[0-9]{integer_quantifier}"
        if self.is_ambiguous:
            digits = "[0-9]+([.,][0-9]{3})?"
        elif group:
            lakhs = f"({group}[0-9]{{2}})*{group}[0-9]{{3}}|" if self.has_lakhs else ""
            digits = f"[0-9]{{1,3}}({lakhs}({group}[0-9]{{3}})*)"
            digits = f"([0-9]+|{digits})" if self.has_ungrouped else digits
        if self.has_decimals and not self.is_ambiguous:
            length = f"{{{self.decimal_digits}}}" if self.decimal_digits else "+"
            fraction = f"{point}[0-9]{fraction_quantifier or length}"
            digits += fraction if requires_fraction else f"({fraction})?"
            if self.omits_zero:
                digits = f"({digits.replace('[0-9]*', '[0-9]+', 1)}|{fraction})"
        digits += "([Ee][-+]?[0-9]{1,3})?" * self.has_exponent
        prefix, suffix = join_alternatives(self.prefixes), join_alternatives(self.suffixes)
        leading = "".join(sign for sign in "-+−" if sign in self.signs)
        sign = f"[{leading}]?" if leading else ""
        start = f"({sign}{prefix}|{prefix}{sign})" if sign and prefix else sign + prefix
        regex = f"{start}{digits}{suffix}"
        if "t" in self.signs:
            regex += f"|{prefix}{digits}{suffix}-"
        if "(" in self.signs:
            opening = rf"(\({prefix}|{prefix}\()" if prefix else r"\("
            regex += rf"|{opening}{digits}{suffix}\)"
        return regex

    @cached_property
    def value_regex(self) -> str:
        """Every well-formed number under the column's separators, for `re` and polars."""
        point = "[.,]" if self.is_ambiguous else f"[{self.decimal_separator}]"
        group = self.group_separator or {".": ",", ",": "."}.get(self.decimal_separator, " ")
        integer = f"[0-9]{{1,3}}(?:[{group}][0-9]{{3}})+|[0-9]+"
        if self.has_lakhs:
            integer = f"[0-9]{{1,3}}(?:[{group}][0-9]{{2}})*[{group}][0-9]{{3}}|{integer}"
        prefix, suffix = "", ""
        if self.name != NumberType.name:
            prefix, suffix = r"[^-+−(0-9.,]{0,5}", r"[^-0-9().,][^-0-9()]{0,15}[23]?|"
        return (
            rf"(?P<sign>[-+−(]?)(?P<prefix>{prefix})(?P<inner_sign>[-+−(]?)"
            rf"(?P<integer>{integer}|)(?:{point}(?P<fraction>[0-9]+))?"
            rf"(?P<exponent>[Ee][-+]?[0-9]{{1,3}}|)(?P<suffix>{suffix})(?P<end>[-)]?)"
        )

    @cached_property
    def _parser(self) -> re.Pattern[str]:
        return re.compile(self.value_regex)

    @cached_property
    def sign_factors(self) -> dict[str, int]:
        """The factor of each valid concatenation of leading and trailing signs."""
        factors = {"": 1, "+": 1, "-": -1, "−": -1}
        factors |= {"(|)": -1} if "(" in self.signs or self.name == "amount" else {}
        return factors | ({"|-": -1} if "t" in self.signs else {})

    def resolve_unit(self, affix: str) -> str | None:
        """Return the canonical unit of `affix`, "" if it is blank, or None if it is invalid."""
        affix = affix.strip()
        unit = self._normalize_unit(affix) if affix else ""
        is_declared = unit is None and affix in map(str.strip, self.prefixes + self.suffixes)
        return affix if is_declared else unit

    def _split_text(self, text: str) -> tuple[re.Match[str], int, str] | None:
        """Return the match, sign factor and unit of a well-formed `text`."""
        match = self._parser.fullmatch(text)
        if match is None or not (match["integer"] or match["fraction"]):
            return None
        signs = match["sign"] + match["inner_sign"] + (match["end"] and "|" + match["end"])
        factor = self.sign_factors.get(signs)
        unit = self.resolve_unit(match["prefix"] + match["suffix"])
        return None if factor is None or unit is None else (match, factor, unit)

    def _is_well_formed(self, text: str) -> bool:
        return self._split_text(text) is not None

    def _parse_text(self, text: str) -> int | Decimal | Quantity | None:
        if (parts := self._split_text(text)) is None:
            return None
        match, factor, unit = parts
        if self.is_ambiguous and len(match["fraction"] or "") == 3:
            return None
        digits = "-" * (factor < 0) + ("".join(filter(str.isdigit, match["integer"])) or "0")
        tail = (f".{match['fraction']}" if match["fraction"] else "") + match["exponent"]
        decimal = Decimal(digits + tail)
        number = decimal if tail or self.has_decimals else int(decimal)
        if self.name == NumberType.name:
            return number
        return Quantity(number, unit or (self.units[0] if len(self.units) == 1 else ""))

    def format_value(self, value: int | Decimal | Quantity) -> str:
        number, unit = value if isinstance(value, Quantity) else (value, "")
        return f"{Decimal(number):f}{' ' * (unit not in ('', '%'))}{unit}"

    def convert_series(self, texts: pl.Series, scale: int | None = None) -> pl.Series:
        """Return `texts` as Int64, or as a Decimal if the type `has_decimals`, without units.

        `scale` fixes the number of decimals; by default it is the largest in `texts`. A value
        that is invalid, or that the result cannot hold exactly, is null.
        """

        def normalize_text(text: str) -> str | None:
            number = self._parse_number(text)
            return None if number is None else f"{number:f}"

        point = "." if self.is_ambiguous else self.decimal_separator
        plain = normalize_numbers(texts, self.build_plain_regex(), point, normalize_text)
        return cast_numbers(plain, scale, is_integer=not self.has_decimals)

    def build_plain_regex(self) -> str:
        """Return the texts whose value is given by their minus, digits and decimal separator."""
        prefixes, suffixes = (
            tuple(affix for affix in affixes if not re.search("[-0-9.,]", affix))
            for affixes in (self.prefixes, self.suffixes)
        )
        plain_type = replace(
            self,
            signs="-",
            has_exponent=False,
            decimal_digits=0,
            prefixes=prefixes,
            suffixes=suffixes,
        )
        return "[0-9]+" if self.is_ambiguous else plain_type._build_regex()

    def extract_units(self, texts: pl.Series) -> pl.Series:
        """Return the canonical unit or currency of each of `texts`, or null if it has none."""
        affixes = texts.str.replace(r"[.,]?[0-9](?:[-+0-9.,'’\sEe]*[0-9])?", "")
        affixes = affixes.str.replace_all("[-+−()]", "")
        return map_distinct(affixes, lambda affix: self.resolve_unit(affix) or None, pl.String)

    def _parse_number(self, text: str) -> Decimal | None:
        value = self.parse_value(text)
        return (
            None
            if value is None
            else Decimal(value.number if isinstance(value, Quantity) else value)
        )

    def explain_other_scales(self, value_counts: Mapping[str, int]) -> dict[str, str]:
        """Explain the few values whose fraction is shorter or longer than `decimal_digits`."""
        if not self.decimal_digits or self.decimal_separator == "ambiguous":
            return {}
        point, scale = re.escape(self.decimal_separator), self.decimal_digits
        other_scale = re.compile(rf"[0-9]{point}(?![0-9]{{{scale}}}(?![0-9]))[0-9]+[^0-9.,]*$")
        values = [v for v in filter(other_scale.search, value_counts) if not self.validate_value(v)]
        if sum(map(value_counts.__getitem__, values)) > max(
            1, _MAX_OTHER_SCALE_FRACTION * sum(value_counts.values())
        ):
            return {}
        return dict.fromkeys(
            values, f"the column's other numbers have {scale} decimal{'s' * (scale > 1)}"
        )

    def to_number(self, text: str) -> float | None:
        number = self._parse_number(text)
        return None if number is None else float(number)


@dataclass(frozen=True, kw_only=True)
class PercentageType(NumberType):
    """Numbers followed by `%`. `12.5%` has the number 12.5."""

    name: ClassVar[str] = "percentage"

    @classmethod
    def _normalize_unit(cls, text: str) -> str | None:
        return text if text == "%" else None


@dataclass(frozen=True, kw_only=True)
class AmountType(NumberType):
    """Numbers with a currency sign or code."""

    name: ClassVar[str] = "amount"

    @classmethod
    def _normalize_unit(cls, text: str) -> str | None:
        return text if is_currency(text) else None
