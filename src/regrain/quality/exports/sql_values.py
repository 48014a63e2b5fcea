"""SQL for the position of a cell on its type's scale, as `ValueType.to_number` computes it.

Only substr, replace and trim are used, because SQLite cannot extract the groups of a regex. The
result is NULL for a cell that has no value, and no cast sees such a cell.
"""

from itertools import accumulate, product

from regrain.quality.exports.comparisons import build_compared_numbers, get_compared_type
from regrain.quality.exports.sql_cells import SqlColumn
from regrain.regular import Expression, parse, sequence
from regrain.valuetypes.accepted_texts import (
    allow_whitespace,
    get_group_separator,
    list_affixes,
)
from regrain.valuetypes.base import escape_text
from regrain.valuetypes.calendar_expressions import build_calendar_expression
from regrain.valuetypes.date_formats import CENTURY_PIVOT, DateLayout
from regrain.valuetypes.numbers import NumberType

_NON_WORD = r"[^0-9\s,./-]"
# For each directive, a regex for each width of its texts. The fraction has the remaining width.
_SHAPES = frozendict(
    {
        **dict.fromkeys(("%y", "%m", "%d", "%H", "%I", "%M", "%S"), {2: "[0-9]{2}"}),  # noqa: RUF024
        **dict.fromkeys(("%-m", "%-d", "%-H", "%-I"), {1: "[0-9]", 2: "[0-9]{2}"}),  # noqa: RUF024
        "%Y": {4: "[0-9]{4}"},
        "%o": {2: "[a-z]{2}"},
        "%.f": {0: r"(\.[0-9]+)?"},
        "%p": {2: "[APap][Mm]", 3: r"[APap](\.[Mm]|[Mm]\.)", 4: r"[APap]\.[Mm]\."},
        "%z": {1: "Z", 3: "UTC|GMT|[-+][0-9]{2}", 5: "[-+][0-9]{4}", 6: "[-+][0-9]{2}:[0-9]{2}"},
    }
)


def build_value(column: SqlColumn) -> str | None:
    """Return the SQL for the value of a cell of `column`, or None if the notation is ambiguous."""
    value_type = get_compared_type(column.context, column.name)
    if value_type is None:
        return None
    if isinstance(value_type, NumberType):
        typed_case = column.is_number, column.dialect.cast_number.format(column.text)
        numbers = build_compared_numbers(column.rule, value_type)
        cases = [(numbers, _build_number(column, value_type))]
    else:
        typed_case = column.is_date, column.dialect.epoch.format(column.text)
        cases = [
            (build_calendar_expression(layout), _build_instant(column, layout))
            for layout in value_type.layouts
        ]
    branches = [typed_case] if typed_case[0] else []
    branches += [(column.build_match(allow_whitespace(valid)), value) for valid, value in cases]
    return _build_case([(column.build_exemption_test(), "NULL"), *branches])


def _build_case(branches: list[tuple[str, str]]) -> str:
    clauses = "".join(f"\n      WHEN {condition} THEN {value}" for condition, value in branches)
    return f"CASE{clauses} END"


def _build_number(column: SqlColumn, number_type: NumberType) -> str:
    text = column.text
    for deleted in (*list_affixes(number_type), get_group_separator(number_type)):
        text = f"replace({text}, {column.quote(deleted)}, '')"
    if number_type.decimal_separator == ",":
        text = f"replace({text}, ',', '.')"
    is_negative = column.build_match(parse(r"(?s)[^0-9]*[-−(].*|.*-[^0-9]*"))
    magnitude = column.dialect.cast_number.format(column.trim(text, "-+−()"))
    return f"CASE WHEN {is_negative} THEN -1 ELSE 1 END * {magnitude}"


def _list_shapes(layout: DateLayout, token: str) -> list[tuple[int, Expression]]:
    if token in ("%a", "%A", "%b", "%B"):
        names = layout.month_numbers if token in ("%b", "%B") else layout.list_names(token)
        widths = sorted({len(name) + dot_count for name in names for dot_count in (0, 1)})
        return [(width, parse(f"{_NON_WORD}[^0-9 ]{{{width - 1}}}")) for width in widths]
    shapes = _SHAPES.get(token) or {len(token): escape_text(token)}
    return [(width, parse(regex)) for width, regex in shapes.items()]


def _build_instant(column: SqlColumn, layout: DateLayout) -> str:
    """Return one branch for each combination of field widths, in which all offsets are fixed."""
    text, branches = column.trim(column.text), []
    directive_indices = [index for index, token in enumerate(layout.tokens) if token[0] == "%"]
    for shapes in product(*(_list_shapes(layout, token) for token in layout.tokens)):
        widths = [width for width, _ in shapes]
        starts = list(accumulate(widths, initial=1))
        fraction_width, shift, fields = f"length({text}) - {sum(widths)}", "", {}
        for name, index in zip(layout.fields, directive_indices, strict=True):
            width = fraction_width if name == "fraction" else widths[index]
            fields[name] = f"substr({text}, {starts[index]}{shift}, {width})"
            shift = f" + {fraction_width}" if name == "fraction" else shift
        condition = column.build_match(sequence(*(shape for _, shape in shapes)), text)
        branches.append((condition, _sum_fields(column, layout, fields)))
    return branches[0][1] if len(branches) == 1 else _build_case(branches)


def _sum_fields(column: SqlColumn, layout: DateLayout, fields: dict[str, str]) -> str:
    """Return the seconds since 1970 for `fields`, the SQL of each field's text."""
    to_number = column.dialect.cast_number.format
    terms = []
    if layout.has_date:
        terms.append(column.dialect.epoch.format(_build_iso_date(column, layout, fields)))
    if "meridiem" in fields:
        hours = f"CASE WHEN {fields['hour']} = '12' THEN 0 ELSE {to_number(fields['hour'])} END"
        is_afternoon = f"lower({fields['meridiem']}) LIKE 'p%'"
        terms.append(f"3600 * ({hours} + CASE WHEN {is_afternoon} THEN 12 ELSE 0 END)")
    factors = {"minute": 60, "second": 1} | ({} if "meridiem" in fields else {"hour": 3600})
    terms += [f"{factors[name]} * {to_number(fields[name])}" for name in fields if name in factors]
    if "fraction" in fields:
        terms.append(to_number(f"'0' || {fields['fraction']}"))
    if offset := fields.get("offset"):
        digits = f"replace({offset}, ':', '') || '00'"
        hours, minutes = (to_number(f"substr({digits}, {start}, 2)") for start in (2, 4))
        seconds = f"(3600 * {hours} + 60 * {minutes})"
        sign = f"substr({offset}, 1, 1)"
        terms.append(f"CASE {sign} WHEN '+' THEN -{seconds} WHEN '-' THEN {seconds} ELSE 0 END")
    return " + ".join(terms)


def _build_iso_date(column: SqlColumn, layout: DateLayout, fields: dict[str, str]) -> str:
    def pad_field(text: str) -> str:
        return f"substr('0' || {text}, length({text}), 2)"

    year, month, day = fields["year"], fields["month"], fields.get("day", "'01'")
    if "%y" in layout.tokens:
        year = f"CASE WHEN {year} >= '{CENTURY_PIVOT}' THEN '19' ELSE '20' END || {year}"
    if "%-m" in layout.tokens:
        month = pad_field(month)
    elif "%m" not in layout.tokens:
        names = layout.month_numbers.items()
        cases = " ".join(f"WHEN {column.quote(name)} THEN '{number:02}'" for name, number in names)
        month = f"CASE lower(replace({month}, '.', '')) {cases} END"
    day = pad_field(day) if "%-d" in layout.tokens else day
    return f"{year} || '-' || {month} || '-' || {day}"
