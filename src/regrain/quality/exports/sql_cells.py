"""SQL expressions for the cells of one column: their text, and whether it matches."""

import re
from collections.abc import Iterable

from regrain.quality.exports.context import ExportContext
from regrain.quality.exports.sql_dialects import DIALECTS
from regrain.regular import (
    EMPTY,
    Characters,
    Choice,
    Expression,
    Repeat,
    choice,
    literal,
    optional,
    repeat,
    sequence,
    to_regex,
)
from regrain.regular.examples import generate_examples
from regrain.regular.syntax_tree import get_children
from regrain.storage.sql_quoting import quote_identifier, quote_literal, quote_name
lazy from regrain.valuetypes.accepted_texts import WHITESPACE

# The failed cast raises an error that quotes the message. LATIN1 has Unicode's code points.
_ENCODING_GUARD = (
    "CAST(CASE WHEN getdatabaseencoding() IN ('UTF8', 'LATIN1') THEN 'true' ELSE\n"
    "      'the rule needs the server encoding UTF8, not ' || getdatabaseencoding() END AS boolean)"
)
_PLAIN_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_EXAMPLE_COUNT = 50


class SqlColumn:
    """Column `name` of `context`. Unless `may_be_typed`, it is known to be stored as text."""

    def __init__(self, context: ExportContext, name: str, may_be_typed: bool = True) -> None:
        self.context, self.name, self.rule = context, name, context.columns[name]
        self.dialect = dialect = DIALECTS[context.dialect]
        # SQLite reads an unknown double-quoted identifier as a string, hiding a missing column.
        is_sqlite = context.dialect == "sqlite"
        identifier = (
            quote_identifier(name, True) if is_sqlite else quote_name(name, context.dialect)
        )
        text = dialect.cast_text.format(identifier)
        self.text = dialect.binary_collation.format(f"coalesce({text}, '')")
        self.is_number = dialect.is_number.format(identifier) if may_be_typed else ""
        self.is_date = dialect.is_date.format(identifier) if may_be_typed else ""

    def quote(self, text: str) -> str:
        return quote_literal(text, self.context.dialect)

    def trim(self, text: str, members: str = "") -> str:
        """Remove whitespace and the characters `members` from both ends of the SQL `text`."""
        return self.dialect.trim.format(text, self.quote(members + WHITESPACE))

    def build_membership(self, values: Iterable[str], operator: str = "IN") -> str:
        """Compare the cell with `values`. PostgreSQL cannot store U+0000, so those are omitted."""
        is_postgresql = self.context.dialect == "postgresql"
        storable = [value for value in sorted(values) if not (is_postgresql and "\0" in value)]
        if not storable:
            return "1 = 0" if operator == "IN" else "1 = 1"
        return f"{self.text} {operator} ({', '.join(map(self.quote, storable))})"

    def build_exemption_test(self) -> str:
        """Return the condition that the cell is empty or accepted, which skips every constraint."""
        if self.rule.value_type is None:
            return self.build_membership({"", *self.rule.null_values, *self.rule.accepted})
        if not self.rule.accepted:
            return self.build_padded_null_test()
        return f"({self.build_membership(self.rule.accepted)} OR {self.build_padded_null_test()})"

    def build_padded_null_test(self) -> str:
        """Return the condition that the cell is one of `ExportContext.build_padded_nulls`."""
        return self.build_match(self.context.build_padded_nulls(self.name))

    def build_match(self, expression: Expression, text: str = "") -> str:
        """Return the condition that `expression` matches the whole of `text`, or of the cell."""
        dialect = self.dialect
        if dialect.backtracks:
            expression = self.context.disambiguate(self.name, expression)
        if self.context.dialect == "sqlite":
            # Each client defines its own REGEXP. After a sentinel character, all agree on `$`.
            expression = sequence(expression, literal("!"))
        regex = to_regex(expression, dialect.regex_dialect, anchored=dialect.is_anchored)
        return dialect.match.format(text or self.text, self.quote(regex))

    def list_encoding_guards(self) -> list[str]:
        """Return the condition that raises an error if the server would misread the format."""
        expression = self.rule.expression
        is_needed = self.context.dialect == "postgresql" and not _is_ascii(expression or EMPTY)
        return [_ENCODING_GUARD] if is_needed else []

    def build_format_test(self, expression: Expression) -> str:
        """Match the format `expression`. A typed number may have any number of trailing zeros."""
        examples = generate_examples(expression, _EXAMPLE_COUNT)
        if not (self.is_number and any(map(_PLAIN_NUMBER.fullmatch, examples))):
            return self.build_match(expression)
        # The prefix "x" protects leading zeros, because the argument order of rtrim differs.
        dotted = f"'x' || {self.text} || CASE WHEN {self.text} LIKE '%.%' THEN '' ELSE '.' END"
        shortest = f"substr({self.dialect.trim.format(dotted, "'0'")}, 2)"
        padded = choice(_drop_trailing_zeros(expression), sequence(expression, literal(".")))
        typed_match = f"({self.is_number} AND {self.build_match(padded, shortest)})"
        return f"({typed_match}\n    OR {self.build_match(expression)})"


def _is_ascii(expression: Expression) -> bool:
    if isinstance(expression, Characters):
        return all(high < 128 for _, high in expression.ranges)
    children = (expression.body,) if isinstance(expression, Repeat) else get_children(expression)
    return all(map(_is_ascii, children))


def _drop_trailing_zeros(expression: Expression) -> Expression:
    """Return the texts that match `expression` after any number of zeros is appended."""
    if isinstance(expression, Characters):
        return optional(expression) if "0" in expression else expression
    if isinstance(expression, Choice):
        return choice(*map(_drop_trailing_zeros, expression.options))
    if isinstance(expression, Repeat):
        last = _drop_trailing_zeros(expression.body)
        min_count = 0 if last.nullable else max(expression.min_count - 1, 0)
        max_count = expression.max_count and expression.max_count - 1
        shortened = sequence(repeat(expression.body, min_count, max_count), last)
        return shortened if expression.min_count else optional(shortened)
    options: list[Expression] = [] if expression.parts else [EMPTY]
    for index in reversed(range(len(expression.parts))):
        last = _drop_trailing_zeros(expression.parts[index])
        options.append(sequence(*expression.parts[:index], last))
        if not last.nullable:
            break
    return choice(*options)
