"""Infers how a column writes its numbers from their masks: signs, separators and decimals."""

import re
from collections import Counter
from functools import lru_cache
from typing import Any, NamedTuple

from regrain.valuetypes.column_sample import ColumnSample

CURRENCY_SIGNS = "$¢£¤¥֏؋৳฿៛₠-⃀﷼＄￠￡￥￦"  # the body of a character class
GROUP_SEPARATORS = ",. '’\u00a0\u202f"
_SPACE = "[ \u00a0\u202f]?"
_MASK = re.compile(
    rf"(?P<sign>[-+−(]?)(?P<prefix>(?:A{{0,2}}[{CURRENCY_SIGNS}]|AAA){_SPACE}|)"
    rf"(?P<inner_sign>[-−(]?)(?P<digits>[.,]?9+(?:[{GROUP_SEPARATORS}]9+)*)"
    rf"(?P<exponent>[Aa][-+]9{{1,3}}|(?<=\.9)9*[Aa]9{{1,2}}|)(?P<suffix>[^-9()]{{0,16}}9??)(?P<end>[-)]?)"
)
MIN_FEATURE_FRACTION = 0.02  # of the cells; a rarer notation may be a typo


class Notation(NamedTuple):
    """The parts of a number's mask."""

    sign: str
    prefix: str
    inner_sign: str
    digits: str
    exponent: str
    suffix: str
    end: str


@lru_cache(maxsize=4096)
def parse_notation(mask: str) -> Notation | None:
    """Split `mask` into the parts of a number, or return None."""
    match = _MASK.fullmatch(mask) if len(mask) < 80 else None
    return Notation(*match.groups()) if match else None


@lru_cache(maxsize=4096)
def list_separators(digits: str) -> tuple[tuple[str, str], ...]:
    """Return each decimal and group separator under which the mask `digits` is a number."""
    found = []
    for point in ".,":
        integer, has_point, fraction = digits.partition(point)
        group = integer.strip("9")[:1]
        grouping = "9{1,3}(_999)+|99?(_99)+_999" if group == "," else "9{1,3}(_999)+"
        is_grouped = group and re.fullmatch(grouping, integer.replace(group, "_"))
        if (is_grouped or not group) and not (has_point and fraction.strip("9")):
            found.append((point, group))
    return tuple(found)


def fit_separators(counts: Counter[Notation], sample: ColumnSample) -> tuple[str, str]:
    """Return the decimal and the group separator that most cells of `counts` imply."""
    votes: Counter[str] = Counter()
    undecided: Counter[str] = Counter()  # by the separator of masks such as 9,999
    for notation, count in counts.items():
        readings = list_separators(notation.digits)
        if len(readings) == 1:
            votes[readings[0][0]] += count
        elif readings and (separator := notation.digits.strip("9")[:1]) in (".", ","):
            undecided[separator] += count
    point = "," if votes[","] > votes["."] else "."
    if undecided[","] > votes[","] and ("$" in sample.text or "£" in sample.text):
        point = "."
    elif undecided and votes.total() <= MIN_FEATURE_FRACTION * undecided.total():
        separator = max(sorted(undecided), key=undecided.__getitem__)
        # A zero integer part is never grouped, and an integer below 1,000 has no separator.
        is_decimal = re.search(rf"(?<![0-9])0[{separator}]", sample.text)
        has_small_integers = counts.total() - undecided.total() > 0.1 * counts.total()
        if is_decimal:
            point = separator
        elif separator == "," and has_small_integers:
            point = "."
        else:
            return "ambiguous", ""
    elif (
        point == ","
        and votes[","] <= max(1, MIN_FEATURE_FRACTION * counts.total()) < len(sample.values) / 3
    ):
        point = "."
    groups: Counter[str] = Counter()
    for notation, count in counts.items():
        groups[dict(list_separators(notation.digits)).get(point, "")] += count
    del groups[""]
    group = max(sorted(groups), key=groups.__getitem__, default="")
    ungrouped_count = sum(n for key, n in counts.items() if key.digits.startswith("9999"))
    return point, group if groups[group] > 0.05 * ungrouped_count else ""


def are_grouped_codes(counts: Counter[Notation], group: str) -> bool:
    """Return whether all cells have one mask such as `999 999 999`."""
    digits = {notation.digits for notation in counts}
    return group not in ("", ",") and len(digits) == 1 and not min(digits).strip("9" + group)


def fit_notation(
    counts: Counter[Notation], point: str, group: str, sample: ColumnSample
) -> dict[str, Any]:
    """Return the `NumberType` fields that describe the cells of `counts`."""
    features: Counter[str] = Counter()
    scales: Counter[int] = Counter()
    for notation, count in counts.items():
        integer, _, fraction = notation.digits.partition(point)
        scales[len(fraction)] += count
        sign = "t" if notation.end == "-" else notation.sign or notation.inner_sign
        features[sign] += count
        features["has_exponent"] += count * bool(notation.exponent)
        features["signed_exponent"] += count * (notation.exponent[1:2] in ("-", "+"))
        features["has_lakhs"] += count * (",99," in integer)
        features["has_ungrouped"] += count * bool(group and integer.startswith("9999"))
        features["omits_zero"] += count * (not integer)
    threshold = MIN_FEATURE_FRACTION * counts.total()
    frequent = {feature for feature, count in features.items() if count > threshold}
    frequent |= {"-"} if features["-"] else set()
    decimal_count = counts.total() - scales.pop(0, 0)
    scale = max(sorted(scales), key=scales.__getitem__, default=0)
    # A fixed scale shows in trailing zeros, which a shortest representation never has.
    is_fixed = scales[scale] >= max(20, 0.95 * counts.total()) and re.search(
        rf"[{point}][0-9]*0(?![0-9])", sample.text
    )
    has_decimals = decimal_count > threshold / 4 or point == "ambiguous"
    return {
        "decimal_separator": point,
        "group_separator": group,
        "has_decimals": has_decimals,
        "decimal_digits": scale if is_fixed else 0,
        "signs": "".join(sign for sign in "-+−(t" if sign in frequent),
        "has_exponent": "has_exponent" in frequent
        or (has_decimals and features["signed_exponent"] > 0),
        **{key: key in frequent for key in ("has_lakhs", "has_ungrouped", "omits_zero")},
    }
