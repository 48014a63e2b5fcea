"""A long column of few distinct values selects the same cells as a short one."""

import polars as pl
import pytest

from regrain.regular import parse
from regrain.storage.sources import open_table
from regrain.storage.table import CellFilter


@pytest.mark.parametrize("repeat_count", [1, 6000])
@pytest.mark.parametrize(
    ("cell_filter", "expected"),
    [
        (CellFilter("code", not_matching=parse("[0-9]+")), {"x": 1}),
        (CellFilter("code", matching=parse("y")), {}),
        (CellFilter("code", in_values=frozenset("7"), include_empty=True), {"7": 1, "": 2}),
        (CellFilter("code", alternative=CellFilter("code", matching=parse("1."))), {"12": 1}),
    ],
)
def test_repeated_values_are_all_selected(cell_filter, expected, repeat_count):
    cells = ["12", "7", "x", "", None] * repeat_count
    table = open_table(pl.DataFrame({"other": "a", "code": cells}))
    counts = table.select_cells([cell_filter]).count_distinct()
    assert dict(counts.select("value", "count").rows()) == {
        value: count * repeat_count for value, count in expected.items()
    }
