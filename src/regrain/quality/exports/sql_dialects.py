"""The SQL syntax that differs between the databases that rules are exported to."""

from dataclasses import dataclass
from typing import Literal

from regrain.regular import Dialect


@dataclass(frozen=True, kw_only=True)
class ExportDialect:
    """Each string with `{0}` is a template that takes an SQL expression."""

    text_type: str = "TEXT"
    cast_text: str = "CAST({0} AS TEXT)"
    binary_collation: str
    regex_dialect: str | Dialect
    match: str  # takes a text and a regex
    is_anchored: bool = True  # whether `match` needs anchors in the regex
    backtracks: bool = False
    trim: str = "trim({0}, {1})"
    cast_number: str = "TRY_CAST({0} AS DOUBLE)"
    float_type: str = "DOUBLE"
    epoch: str  # the seconds since 1970 of an ISO 8601 date or timestamp
    now: str  # in seconds since 1970
    is_number: str  # takes a column, as does `is_date`
    is_date: str
    constraint_statement: Literal["ALTER", "CREATE"] | None = "CREATE"


DIALECTS = frozendict(
    postgresql=ExportDialect(
        # The cast of an inet adds /32, which psql does not show.
        cast_text="CASE WHEN pg_typeof({0}) = 'inet'::regtype THEN concat({0}) "
        "ELSE CAST({0} AS TEXT) END",
        binary_collation='({0} COLLATE "C")',
        regex_dialect="postgresql",
        match="{0} ~ {1}",
        cast_number="CAST({0} AS NUMERIC)",  # FLOAT8 raises an error for 1e999
        float_type="FLOAT8",
        epoch="extract(epoch FROM CAST({0} AS TIMESTAMP))",
        now="extract(epoch FROM now())",
        is_number="pg_typeof({0})::text ~ '^(smallint|integer|bigint|numeric|real|double.*)$'",
        is_date="pg_typeof({0})::text ~ '^(date|timestamp.*zone)$'",
        constraint_statement="ALTER",
    ),
    duckdb=ExportDialect(
        binary_collation='({0} COLLATE "binary")',
        regex_dialect="re2",
        match="regexp_full_match({0}, {1})",
        is_anchored=False,
        epoch="epoch(TRY_CAST({0} AS TIMESTAMP))",
        now="epoch(now())",
        is_number="regexp_full_match(typeof({0}), '[A-Z]*INT(EGER)?|FLOAT|DOUBLE|DECIMAL.*[)]')",
        is_date="regexp_full_match(typeof({0}), 'DATE|TIMESTAMP[A-Z_ ]*')",
    ),
    sqlite=ExportDialect(
        binary_collation="({0} COLLATE BINARY)",
        # The syntax common to the sqlite3 shell and Python's `re`.
        regex_dialect=Dialect(
            (r"\x{:02X}", r"\u{:04X}", "{character}"), anything=r"(.|\n)", hyphen=r"\x2D"
        ),
        match="({0} || '!') REGEXP {1}",
        backtracks=True,
        cast_number="CAST({0} AS REAL)",
        float_type="REAL",
        epoch="CAST(strftime('%s', {0}) AS REAL)",
        now="CAST(strftime('%s', 'now') AS REAL)",
        is_number="typeof({0}) IN ('integer', 'real')",
        is_date="",
    ),
    snowflake=ExportDialect(
        binary_collation="COLLATE({0}, '')",
        # POSIX ERE has no escapes for code points, so the string literal escapes them.
        regex_dialect=Dialect(("{character}",) * 3, anything=".", backtracks=False),
        match="REGEXP_LIKE({0}, {1}, 'cs')",
        is_anchored=False,
        epoch="DATE_PART(epoch_microsecond, TRY_TO_TIMESTAMP_NTZ({0})) / 1e6",
        now="DATE_PART(epoch_second, CURRENT_TIMESTAMP())",
        is_number="REGEXP_LIKE(SYSTEM$TYPEOF({0}), '(NUMBER|FLOAT).*')",
        is_date="REGEXP_LIKE(SYSTEM$TYPEOF({0}), '(DATE|TIMESTAMP).*')",
    ),
    bigquery=ExportDialect(
        text_type="STRING",
        cast_text="CAST({0} AS STRING)",
        binary_collation="COLLATE({0}, '')",
        regex_dialect="re2",
        match="REGEXP_CONTAINS({0}, {1})",
        cast_number="SAFE_CAST({0} AS FLOAT64)",
        float_type="FLOAT64",
        epoch="UNIX_MICROS(SAFE_CAST({0} AS TIMESTAMP)) / 1e6",
        now="UNIX_SECONDS(CURRENT_TIMESTAMP())",
        is_number="REGEXP_CONTAINS(TYPEOF({0}), '^(INT64|FLOAT64|NUMERIC|BIGNUMERIC)')",
        is_date="TYPEOF({0}) IN ('DATE', 'DATETIME', 'TIMESTAMP')",
        constraint_statement=None,
    ),
    spark=ExportDialect(
        text_type="STRING",
        cast_text="CAST({0} AS STRING)",
        binary_collation="CAST(CAST({0} AS BINARY) AS STRING)",  # Spark 3 has no COLLATE
        regex_dialect="java",
        match="{0} RLIKE {1}",
        backtracks=True,
        trim="btrim({0}, {1})",
        epoch="timestampdiff(MICROSECOND, TIMESTAMP_NTZ '1970-01-01 00:00:00', "
        "TRY_CAST({0} AS TIMESTAMP_NTZ)) / 1e6",
        now="unix_timestamp()",
        is_number="typeof({0}) RLIKE '^([a-z]*int$|float|double|decimal)'",
        is_date="typeof({0}) RLIKE '^(date|timestamp)'",
        constraint_statement=None,
    ),
)
