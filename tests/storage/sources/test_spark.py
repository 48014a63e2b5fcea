import polars as pl
from support.tables import build_updates, read_rows

from regrain.storage.sources import open_table


def test_results_are_spark_frames_without_python_udfs(spark, tmp_path):
    source = spark.range(3).selectExpr(
        "CAST(id AS INT) AS `a.b`", "CONCAT('x', id) AS code", "ARRAY(id) AS list"
    )
    table = open_table(source)
    changes = build_updates(table, {("code", "x1"): "y", ("a.b", "2"): "5"})
    fixed = table.apply_updates(changes, tmp_path / "out.parquet")
    assert fixed.dtypes == source.dtypes
    expected = [(0, "x0", [0]), (1, "y", [1]), (5, "x2", [2])]
    assert [tuple(row) for row in fixed.collect()] == expected
    assert pl.read_parquet(tmp_path / "out.parquet").rows() == expected
    assert read_rows(table)[0] == ("a.b", "code", "list")
    for frame in fixed, changes.frame:
        assert "Python" not in frame._jdf.queryExecution().executedPlan().toString()
