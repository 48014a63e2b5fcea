"""Runs exports in the real validators. Started by the Python of their virtual environment.

Usage: run_validators.py TOOL, in a directory with rows.json and `export`. The last line printed
is the JSON list of failing [row, column].
"""

import csv
import json
import runpy
import sys
from pathlib import Path


def build_frames(rows):
    """pandas matches with Python's `re` or with RE2, depending on how it stores the strings."""
    import pandas as pd

    return [pd.DataFrame(rows, dtype=dtype) for dtype in (object, "str")]


def assert_all_equal(results):
    assert all(result == results[0] for result in results), results
    return results[0]


def run_pandera(rows, export):
    from pandera.errors import SchemaErrors

    def find_failing_cells(frame):
        try:
            runpy.run_path(str(export))["schema"].validate(frame, lazy=True)
        except SchemaErrors as errors:
            cases = errors.failure_cases[["index", "column", "check"]].dropna(subset="index")
            # A check of several columns is named "setting: column".
            return {(row, check.partition(": ")[2] or name) for row, name, check in cases.values}
        return set()

    return assert_all_equal([find_failing_cells(frame) for frame in build_frames(rows)])


def run_great_expectations(rows, export):
    import great_expectations as gx

    context = gx.get_context(mode="ephemeral")
    suite = context.suites.add(gx.ExpectationSuite(**json.loads(export.read_text("utf-8"))))
    asset = context.data_sources.add_pandas("source").add_dataframe_asset("rows")
    definition = asset.add_batch_definition_whole_dataframe("all")

    def find_failing_cells(frame):
        batch = definition.get_batch({"dataframe": frame})
        cells = set()
        for result in batch.validate(suite, result_format="COMPLETE").results:
            if not result.success:
                column = result.expectation_config.kwargs["column"]
                assert "unexpected_index_list" in result.result, result
                cells |= {(row, column) for row in result.result["unexpected_index_list"]}
        return cells

    return assert_all_equal([find_failing_cells(frame) for frame in build_frames(rows)])


def run_json_schema(rows, export):
    from jsonschema import Draft202012Validator

    schema = json.loads(export.read_text("utf-8"))
    Draft202012Validator.check_schema(schema)
    errors = Draft202012Validator(schema).iter_errors
    return {(index, error.path[0]) for index, row in enumerate(rows) for error in errors(row)}


def run_frictionless(rows, export):
    from frictionless import Dialect, Resource, Schema, formats

    with Path("rows.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0], quoting=csv.QUOTE_ALL)
        writer.writeheader()
        writer.writerows(rows)
    schema = Schema.from_descriptor(json.loads(export.read_text("utf-8")))
    dialect = Dialect(controls=[formats.CsvControl(delimiter=",", quote_char='"')])
    report = Resource("rows.csv", schema=schema, dialect=dialect, encoding="utf-8").validate(
        limit_errors=100_000
    )
    errors = report.flatten(["type", "rowNumber", "fieldName", "message"])
    assert all(kind == "constraint-error" for kind, *_ in errors), errors[:3]
    return {(row - 2, column) for _, row, column, _ in errors}


def run_dbt(rows, export):
    import duckdb
    from dbt.cli.main import dbtRunner

    with duckdb.connect("rows.duckdb") as database:
        database.from_df(build_frames(rows)[0]).create("loaded")
    target = {"type": "duckdb", "path": "rows.duckdb"}
    files = {
        "dbt_project.yml": json.dumps({"name": "shop", "profile": "shop"}),
        "profiles.yml": json.dumps({"shop": {"target": "dev", "outputs": {"dev": target}}}),
        "models/orders.sql": "select * from loaded",
        "tests/rules.sql": export.read_bytes().decode(),
    }
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(text.encode())
    invocation = dbtRunner().invoke(["build", "--store-failures", "--no-version-check"])
    assert [result.status for result in invocation.result] == ["success", "fail"], invocation
    with duckdb.connect("rows.duckdb") as database:
        query = "select id::int, failed_column from main_dbt_test__audit.rules"
        return set(database.execute(query).fetchall())


if __name__ == "__main__":
    run_validator = globals()["run_" + sys.argv[1].replace("-", "_")]
    cells = run_validator(json.loads(Path("rows.json").read_text("utf-8")), Path("export"))
    print(json.dumps([[int(row), column] for row, column in cells]))
