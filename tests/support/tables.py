"""Creates a table in every kind of source, and reads and repairs a `Table`."""

import gzip
import itertools
import sqlite3
from contextlib import closing

import polars as pl
import pytest
lazy import openpyxl

from regrain.storage.sources import open_table
from regrain.storage.table import CellFilter

TYPED_FILES = ["parquet", "xlsx"]
TEXT_FILES = ["csv", "tsv", "csv.gz", "glob", "jsonl"]
FRAMES = ["dict", "polars", "lazy", "pandas", "pandas objects", "pyarrow"]
UNORDERED = ["sqlite", "duckdb", "postgresql", "spark"]
SOURCES = FRAMES + TEXT_FILES + TYPED_FILES + UNORDERED

_table_numbers = itertools.count()


def create_source(kind, frame, request):
    """Write `frame` with the tools of the source `kind`. Return the source and its options."""
    directory = request.getfixturevalue("tmp_path")
    path = directory / f"data.{kind}"
    match kind:
        case "dict":
            return frame.to_dict(as_series=False), {}
        case "polars" | "lazy":
            return frame if kind == "polars" else frame.lazy(), {}
        case "pandas" | "pandas objects":
            return frame.to_pandas() if kind == "pandas" else frame.to_pandas().astype(object), {}
        case "pyarrow":
            return frame.to_arrow(), {}
        case "spark":
            return request.getfixturevalue("spark").createDataFrame(frame.to_arrow()), {}
        case "csv" | "tsv":
            frame.write_csv(path, separator="," if kind == "csv" else "\t")
        case "csv.gz":
            path.write_bytes(gzip.compress(frame.write_csv().encode()))
        case "glob":
            frame[: frame.height // 2].write_csv(directory / "part1.csv")
            frame[frame.height // 2 :, ::-1].write_csv(directory / "part2.csv", separator=";")
            path = directory / "part*.csv"
        case "jsonl":
            frame.write_ndjson(path)
        case "parquet":
            frame.write_parquet(path)
        case "xlsx":
            save_workbook(path, [frame.columns, *frame.rows()])
        case _:
            return _create_database(kind, frame, path, request)
    return path, {}


def _create_database(kind, frame, path, request):
    table = f'odd "table" {next(_table_numbers)}'
    types = {pl.String: "text", pl.Int64: "bigint", pl.Float64: "float8", pl.Date: "date"}
    columns = (
        f"{_quote_identifier(name)} {types.get(t, 'boolean')}" for name, t in frame.schema.items()
    )
    create = f"CREATE TABLE {_quote_identifier(table)} ({', '.join(columns)})"
    if kind == "postgresql":
        url = request.getfixturevalue("postgres_url")
        with pytest.importorskip("psycopg").connect(url) as connection:
            connection.execute(create)
            with connection.cursor().copy(f"COPY {_quote_identifier(table)} FROM STDIN") as copy:
                for row in frame.rows():
                    copy.write_row(row)
        return url, {"table": table}
    driver = sqlite3 if kind == "sqlite" else pytest.importorskip("duckdb")
    with closing(driver.connect(str(path))) as connection:
        connection.execute(create)
        connection.execute("BEGIN")
        insert = f"INSERT INTO {_quote_identifier(table)} VALUES ({', '.join('?' * frame.width)})"
        if frame.height:
            connection.executemany(insert, frame.rows())
        connection.commit()
    return f"{kind}:///{path}", {"table": table}


def _quote_identifier(name):
    return '"' + name.replace('"', '""') + '"'


def save_workbook(path, rows, change=lambda workbook: None):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    change(workbook)
    workbook.save(path)
    return path


def read_rows(source, **options):
    """Return the header, then every row."""
    frame = open_table(source, **options).sample_rows(10**9)
    return [tuple(frame.columns), *frame.rows()]


def select_all_cells(table):
    filters = [
        CellFilter(column.name, not_in_values=frozenset(), include_empty=True)
        for column in table.columns
    ]
    return select_invalid_cells(table, filters).collect()


def select_invalid_cells(table, filters):
    no_findings = pl.DataFrame(schema=dict.fromkeys(["column", "value", "determinant"], pl.String))
    return table.select_cells(filters).join_findings(no_findings, {"kind": "invalid"})


def build_updates(table, repairs):
    """Return the cells that `repairs`, a mapping of (column, old) to new, would update."""
    findings = pl.DataFrame(
        [(column, old, "", "invalid", new) for (column, old), new in repairs.items()],
        schema=dict.fromkeys(["column", "value", "determinant", "kind", "suggestion"], pl.String),
        orient="row",
    )
    filters = [
        CellFilter(name, in_values=frozenset(old for column, old in repairs if column == name))
        for name in {column for column, _ in repairs}
    ]
    return table.select_cells(filters).join_findings(findings, {"kind": None})


def apply_repairs(source, repairs, output=None, **options):
    table = open_table(source, **options)
    return table.apply_updates(build_updates(table, repairs), output)


def as_polars(table):
    if hasattr(table, "toArrow"):
        table = table.toArrow()
    return table.collect() if isinstance(table, pl.LazyFrame) else pl.DataFrame(table)
