"""Infers date formats from the masks of a column."""

import re
from collections import Counter, defaultdict
from functools import lru_cache

from regrain.valuetypes.column_sample import ColumnSample
from regrain.valuetypes.date_formats import DIRECTIVE, NAME_DOT

_WORD = r"[^\W\d_]{3,12}"
_WEEKDAY = rf"(?:(?P<a>{_WORD})\.?,? )?"
_YEAR = "(?P<Y>9999|99)"
# Each named group is a directive. Numeric dates are read month first, and reordered afterwards.
_DATE_MASKS = (
    r"(?P<Y>9999)([-/.])(?P<m>99?)\2(?P<d>99?)",
    rf"(?P<m>99?)([-/.]|\. )(?P<d>99?)\2{_YEAR}",
    rf"{_WEEKDAY}(?P<d>99?)(?P<o>aa)?\.?[-/ ]?(?:aa )?(?P<b>{_WORD})\.?,?[-/ ]?(?:aa )?{_YEAR}",
    rf"{_WEEKDAY}(?P<b>{_WORD})\.?[- ](?P<d>99?)(?P<o>aa)?(?:, ?|[- ]){_YEAR}",
    rf"(?P<Y>9999)[-/ ](?P<b>{_WORD})[-/ ](?P<d>99?)",
    r"(?P<Y>9999)[^\x00-\u0fff] ?(?P<m>99?)[^\x00-\u0fff] ?(?P<d>99?)[^\x00-\u0fff]",
    r"(?P<Y>9999)(?P<m>99)(?P<d>99)",
    rf"(?P<b>{_WORD})\.?[- ](?P<Y>9999)$",
    r"(?P<Y>9999)[-/](?P<m>99)$",
    "",
)
_TIME_MASK = re.compile(
    r"(?:^|,? {1,2}|A|:| aa | - )(?P<H>99?)[:.](?P<M>99)(?:[:.](?P<S>99)(?P<f>(?:\.9{1,9})?))?"
    r"(?: ?(?P<p>[Aa]\.?[Aa]\.?))?(?: ?(?P<z>A|AAA|[-+]99(?::?99)?))?"
)
_CANDIDATE_MASK = re.compile(r"(?=.*99)(?=.{4,45}$)(.*[^9].*|9{8})")
_DATE_REGEXES = tuple(map(re.compile, _DATE_MASKS))
_MIN_LAYOUT_FRACTION = 0.03  # of the cells; a rarer layout may be a typo
_NUMERIC_DATE = re.compile(r"(%-?)m([-/. ]+)(%-?)d(?=\2%[Yy])")
_OVER_12, _UP_TO_12 = "(?:1[3-9]|2[0-9]|3[01])", "(?:0?[1-9]|1[0-2])"
_DAY_FIRST = re.compile(rf"\0{_OVER_12}[-/.] ?{_UP_TO_12}[-/.]")
_MONTH_FIRST = re.compile(rf"\0{_UP_TO_12}[-/.] ?{_OVER_12}[-/.]")


@lru_cache(maxsize=4096)
def _locate_directives(mask: str) -> tuple[tuple[int, int, str], ...]:
    """Return the start, end and directive of each field of `mask`, or nothing for a non-date."""
    if not _CANDIDATE_MASK.fullmatch(mask):
        return ()
    for regex in _DATE_REGEXES:
        if (date := regex.match(mask)) is None:
            continue
        time = _TIME_MASK.fullmatch(mask, date.end())
        if time is None and date.end() < len(mask):
            continue
        if time and not date.end() and (time.start("H") or mask[time.end("H")] == "."):
            continue
        spans = []
        for match in filter(None, (date, time)):
            for name, text in match.groupdict().items():
                if text is None:
                    continue
                directive = {"f": ".f", "H": "I" if time and time["p"] else "H"}.get(name, name)
                if name in "ab" and len(text) > 3:
                    directive = name.upper()
                directive = "y" if (name, text) == ("Y", "99") else directive
                spans.append((*match.span(name), "%" + "-" * (text == "9") + directive))
        return tuple(sorted(spans))
    return ()


def infer_format(text: str, mask: str) -> str | None:
    """Return the format of `text`, which has `mask`. A numeric date is read month first."""
    parts: list[str] = []
    index = 0
    for start, end, directive in _locate_directives(mask):
        parts += [text[index:start], directive]
        index = end
    return "".join(parts) + text[index:] if parts else None


def swap_day_and_month(date_format: str) -> str:
    """Return the day-first form of a month-first numeric `date_format`; any other is unchanged."""
    return _NUMERIC_DATE.sub(r"\1d\2\3m", date_format)


def infer_formats(sample: ColumnSample) -> list[str]:
    """Return the recurring formats of `sample`, the most frequent first."""
    if not any(map(_locate_directives, sample.probe_masks)):
        return []
    examples = dict(zip(sample.masks, sample.values, strict=True))
    variants: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for mask, count in sample.mask_counts.items():
        if len(_locate_directives(mask)) > 1:
            # The letters between fields, such as T, come from a value that may have a typo.
            text = examples[mask]
            date_format = re.sub("(?<=d)[A-Z](?=%-?[HI])", "T", infer_format(text, mask) or "")
            key = date_format.replace("%-", "%").replace("%B", "%b").replace("%A", "%a")
            variants[NAME_DOT.sub("", key)][date_format] += count
    keys = sorted(variants, key=lambda key: (-variants[key].total(), key))
    threshold = max(1, _MIN_LAYOUT_FRACTION * sample.cell_count)
    # A rare layout counts if it is too different from the main one to be its typo.
    kept = keys[:1] + [
        key
        for key in keys[1:]
        if variants[key].total() > threshold
        or (variants[key].total() > 1 and abs(key.count("%") - keys[0].count("%")) > 1)
    ]
    return [_merge_variants(key, variants[key], sample) for key in kept]


def _merge_variants(key: str, variants: Counter[str], sample: ColumnSample) -> str:
    """Return the format `key` with the padding and name lengths that `variants` show."""
    counts: Counter[str] = Counter()
    for date_format, count in variants.items():
        counts.update(dict.fromkeys(DIRECTIVE.findall(date_format), count))
    frequent = {token for token, n in counts.items() if n > _MIN_LAYOUT_FRACTION * variants.total()}
    is_iso = key.startswith("%Y")
    has_padded_date = is_iso or re.search(r"[\0/. -]0[1-9][-/., ]", sample.text)
    has_padded_hour = is_iso or re.search(r"[\0 ]0[0-9]:", sample.text)
    replacements = {
        token.lower(): token for token in ("%A", "%B") if counts[token] > 0.5 * variants.total()
    }
    if "%m%d" not in key and (frequent & {"%-m", "%-d"} or not has_padded_date):
        replacements |= {"%m": "%-m", "%d": "%-d"}
    if frequent & {"%-H", "%-I"} or not has_padded_hour:
        replacements |= {"%H": "%-H", "%I": "%-I"}
    if any(map(NAME_DOT.search, variants)):
        key = key.replace("%b", "%b.")
    return DIRECTIVE.sub(lambda match: replacements.get(match[0], match[0]), key)


def resolve_field_order(formats: list[str], sample: ColumnSample) -> tuple[list[str], bool]:
    """Return `formats` in each field order that `sample` shows, and whether it shows none."""
    resolved, is_ambiguous = [], False
    for date_format in formats:
        orders = [date_format, swap_day_and_month(date_format)]
        if match := _NUMERIC_DATE.match(date_format):
            month_first, day_first = (
                "".join(regex.findall(sample.text)).count(match[2][0]) // 2
                for regex in (_MONTH_FIRST, _DAY_FIRST)
            )
            is_ambiguous |= not (month_first or day_first)
            minority, majority = sorted((month_first, day_first))
            orders = orders[::-1] if day_first > month_first else orders
            is_mixed = minority == majority or minority >= max(2, 0.08 * majority)
            resolved += orders if is_mixed else orders[:1]
        else:
            resolved.append(date_format)
    return resolved, is_ambiguous
