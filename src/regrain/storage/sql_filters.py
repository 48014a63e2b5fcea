"""Compiles cell filters to SQL predicates, for the engines that evaluate regexes themselves.

User text enters a statement only through `SqlDialect.quote_text`, so it is never executed.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from regrain.regular import Expression, to_regex
from regrain.storage.sql_quoting import quote_string
from regrain.storage.table import NATIVE, CellFilter, Column, Native, Table
from regrain.storage.type_conversion import MAX_EXACT_INTEGER

# Whether a float or decimal column is native depends on its values.
type ColumnKind = Native | Literal["text", "integer", "float", "inet", "blob"]


@dataclass(frozen=True)
class SqlDialect:
    """The syntax that differs between SQL engines."""

    cast_template: str  # takes a value
    float_type: str
    regex_dialect: str
    quote_text: Callable[[str], str]
    match_template: str  # takes a cell and an anchored regex

    def cast_number(self, index: int) -> str:
        """Return SQL for the value of a float or decimal column, with NaN as null."""
        return f"NULLIF(CAST(c{index} AS {self.float_type}), CAST('NaN' AS {self.float_type}))"

    def build_fraction_test(self, index: int) -> str:
        value = self.cast_number(index)
        has_fraction = f"{value} IS NOT NULL AND c{index} <> FLOOR(c{index})"
        return f"(ABS({value}) > {MAX_EXACT_INTEGER} OR ({has_fraction}))"


def _quote_duckdb(text: str) -> str:
    return quote_string(text).replace("\0", "' || chr(0) || '")


def _quote_spark(text: str) -> str:
    """Use hexadecimal: depending on its settings, Spark expands backslashes and ${...}."""
    return f"CAST(X'{text.encode().hex()}' AS STRING)"


POSTGRESQL = SqlDialect(
    'CAST({} AS TEXT) COLLATE "C"', "FLOAT8", "postgresql", quote_string, "{} ~ {}"
)
DUCKDB = SqlDialect("CAST({} AS TEXT)", "DOUBLE", "re2", _quote_duckdb, "regexp_matches({}, {})")
SPARK = SqlDialect("CAST({} AS STRING)", "DOUBLE", "java", _quote_spark, "{} RLIKE {}")


def build_column(name: str, kind: ColumnKind, has_fractions: Callable[[], bool]) -> Column:
    if kind == "float":
        return Column(name, "number") if has_fractions() else Column(name, is_integer=True)
    if kind == "text" or kind == "integer" or kind == "inet":
        return Column(name, is_integer=kind == "integer")
    return Column(name, "other" if kind == "blob" else kind)


class FilterCompiler:
    """Builds SQL over a table whose columns are aliased c0, c1 and so on."""

    def __init__(self, dialect: SqlDialect, table: Table, kinds: list[ColumnKind]) -> None:
        self._dialect, self._table, self._kinds = dialect, table, kinds

    def compile_text(self, index: int) -> str:
        """Return SQL for a cell as the engine prints it."""
        value = f"c{index}"
        if self._kinds[index] == "inet":  # PostgreSQL's cast would add /32, which it never shows
            value = f"ABBREV({value})"
        if self._kinds[index] == "blob":  # DuckDB's cast would print ASCII bytes as text
            value = f"'\\x' || LOWER(HEX({value}))"
        if self._kinds[index] == "float":
            if self._table.columns[index].is_integer:
                value = f"CAST({self._dialect.cast_number(index)} AS BIGINT)"
            else:
                value = f"CASE WHEN {self._dialect.cast_number(index)} IS NOT NULL THEN {value} END"
        return self._dialect.cast_template.format(value)

    def compile_cell(self, index: int) -> str:
        """Return SQL for a cell's source-independent text representation."""
        if self._table.columns[index].native is None:
            return self.compile_text(index)
        marker = self._dialect.quote_text(NATIVE)
        return f"CASE WHEN {self.compile_text(index)} IS NOT NULL THEN {marker} END"

    def has_text(self, index: int) -> bool:
        """Return whether `compile_cell` gives text other than NATIVE for the column `index`."""
        return self._table.columns[index].native is None

    def compile_match(self, cell: str, expression: Expression) -> str:
        """Return SQL for whether `expression` matches the whole of the SQL value `cell`."""
        regex = to_regex(expression, self._dialect.regex_dialect, anchored=True)
        return self._dialect.match_template.format(cell, self._dialect.quote_text(regex))

    def compile_filter(self, cell_filter: CellFilter) -> str:
        index = self._table.get_column_index(cell_filter.column)
        cell, predicates = self.compile_cell(index), []
        if self.has_text(index):
            if cell_filter.not_matching is not None:
                predicates.append(f"NOT ({self.compile_match(cell, cell_filter.not_matching)})")
            if cell_filter.matching is not None:
                predicates.append(f"({self.compile_match(cell, cell_filter.matching)})")
            if cell_filter.not_in_values is not None:
                predicates.append(f"NOT {self._compile_in(cell, cell_filter.not_in_values)}")
        if cell_filter.in_values:
            predicates.append(self._compile_in(cell, cell_filter.in_values))
        if cell_filter.determinant is not None and cell_filter.expected:
            determinant = self.compile_cell(self._table.get_column_index(cell_filter.determinant))
            pairs = (_encode_pair(key, value) for key, value in cell_filter.expected.items())
            is_expected = self._compile_in(self._compile_pair(determinant, cell), pairs)
            has_expected = self._compile_in(determinant, filter(None, cell_filter.expected))
            predicates.append(f"({has_expected} AND NOT {is_expected})")
        predicate = " OR ".join(predicates) or "FALSE"
        if cell_filter.include_empty:
            predicate = f"({predicate} OR COALESCE({cell}, '') = '')"
        else:
            predicate = f"(({predicate}) AND {cell} <> '')"
        if cell_filter.alternative is None:
            return predicate
        return f"({predicate} OR {self.compile_filter(cell_filter.alternative)})"

    def _compile_pair(self, first: str, second: str) -> str:
        """Return SQL that computes `_encode_pair` of two cells."""
        length = self._dialect.cast_template.format(f"LENGTH({first})")
        return f"({length} || ':' || {first} || {second})"

    def _compile_in(self, cell: str, values: Iterable[str]) -> str:
        storable = (v for v in values if self._dialect is not POSTGRESQL or "\0" not in v)
        literals = ", ".join(map(self._dialect.quote_text, sorted(storable)))
        return f"({cell} IN ({literals}))" if literals else "FALSE"


def _encode_pair(first: str, second: str) -> str:
    """Encode two strings injectively as one."""
    return f"{len(first)}:{first}{second}"


def join_with_or(conditions: Sequence[str]) -> str:
    """Join `conditions` as a balanced tree, since engines limit the depth of an expression."""
    if len(conditions) < 2:
        return conditions[0] if conditions else "FALSE"
    middle = len(conditions) // 2
    return f"({join_with_or(conditions[:middle])} OR {join_with_or(conditions[middle:])})"
