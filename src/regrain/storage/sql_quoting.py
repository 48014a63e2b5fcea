"""Quotes SQL identifiers and string literals for each supported database."""

import re
from functools import cache
from itertools import groupby

lazy from sqlglot import Dialect, Generator, exp


@cache
def _get_generator(dialect: str) -> Generator:
    return Dialect.get_or_raise(dialect).generator()


def quote_identifier(name: str, backticks: bool = False) -> str:
    """Enclose `name` in double quotes, or in backticks (SQLite) if `backticks` is true."""
    return _get_generator("mysql" if backticks else "").sql(exp.to_identifier(name, quoted=True))


def quote_string(text: str) -> str:
    """Return `text` as one standard SQL string literal, in which a backslash escapes nothing."""
    return _get_generator("").sql(exp.Literal.string(text))


def quote_literal(text: str, database: str) -> str:
    """Return a printable SQL expression for `text`: 'a' || chr(10) || 'b'.

    `database` is "postgresql", "duckdb", "sqlite", "snowflake", "bigquery" or "spark".
    """
    if database in ("snowflake", "bigquery", "spark"):
        return f"'{_escape_with_backslashes(text, "'", database)}'"
    function = "char" if database == "sqlite" else "chr"
    operands = []
    for is_printable, run in groupby(text, str.isprintable):
        if is_printable:
            operands.append(quote_string("".join(run)))
        else:
            operands.extend(f"{function}({ord(character)})" for character in run)
    return " || ".join(operands) or "''"


def quote_name(name: str, database: str) -> str:
    """Quote the table or column `name` for `database`, which is as in `quote_literal`."""
    if database == "bigquery":
        return f"`{_escape_with_backslashes(name, '`', database)}`"
    if database == "snowflake" and re.fullmatch("[A-Za-z_][A-Za-z0-9_$]*", name):
        name = name.upper()  # as Snowflake stores a name that was created without quotes
    return quote_identifier(name, backticks=database == "spark")


def _escape_with_backslashes(text: str, quote: str, database: str) -> str:
    def escape_character(character: str) -> str:
        if character in (quote, "\\"):
            return "\\" + character
        if character.isprintable():
            return character
        if ord(character) <= 0xFFFF:
            return f"\\u{ord(character):04X}"
        return character if database == "snowflake" else f"\\U{ord(character):08X}"

    escaped = "".join(map(escape_character, text))
    # Spark substitutes ${variable} before it parses a statement.
    return escaped.replace("${", "$\\u007B") if database == "spark" else escaped
