import polars as pl
import pytest
from support.tables import create_source

import regrain
from regrain.display.json_output import build_table_record
from regrain.quality import Rule
from regrain.quality.findings import FINDING_SCHEMA, Findings
from regrain.regular import parse
from regrain.storage import cell_store
from regrain.storage.sources import open_table
from regrain.storage.table import CellFilter

CODES = [*(f"rare{n}" for n in range(30)), *["x", None, "1"] * 40, "late", "late"]


class LabelledFindings(Findings):
    """Findings in the column `code`, of which the last value has the highest probability."""

    def __init__(self, source, **options):
        table = open_table(source, **options)
        rows = [
            ("code", "late", "", "invalid", "misspelt", None, 0, "7", 0.9),
            ("code", "x", "", "invalid", "a letter", None, 0, None, 0.6),
            ("code", "", "", "missing", "empty", None, None, None, None),
        ]
        selection = table.select_cells([CellFilter("code", parse("[0-9]"), include_empty=True)])
        labels = pl.DataFrame(rows, FINDING_SCHEMA, orient="row")
        defaults = {"kind": "invalid", "reason": "has another format"}
        super().__init__(table, selection.join_findings(labels, defaults))

    def to_view(self, per_column=100):
        return self.build_table_view([self.build_column_view("code", per_column)])


def assert_groups(result):
    view = result.to_view(3)
    (column,) = view.columns
    late, letter, rare = column.select_findings(10)
    assert (late.location, late.other_locations, late.proposal) == ("150", ["151"], "7")
    assert (letter.value, letter.cell_count) == ("x", 40)
    assert letter.other_locations[:3] == ["33", "36", "39"]
    assert rare.value == "rare0"
    assert (column.finding_count, column.empty_count) == (72, 40)
    assert build_table_record(view)["counts"]["missing"] == 40


@pytest.mark.parametrize("kind", ["polars", "spark"])
def test_equal_cells_are_grouped_and_ranked_across_the_table(kind, request):
    frame = pl.DataFrame({"id": range(len(CODES)), "code": CODES})
    source, options = create_source(kind, frame, request)
    assert_groups(LabelledFindings(source, key="id", **options))


def test_groups_span_spilled_chunks(tmp_path, monkeypatch):
    monkeypatch.setattr(cell_store, "MAX_CELLS_IN_MEMORY", 10)
    frame = pl.DataFrame({"id": range(len(CODES)), "code": CODES})
    for index, part in enumerate(frame.iter_slices(40)):
        part.write_parquet(tmp_path / f"{index}.parquet")
    result = LabelledFindings(str(tmp_path / "*.parquet"))
    assert len(list(result.cells.iter_batches())) > 1
    findings = result.to_view(3).columns[0].select_findings(2)
    assert [(finding.value, finding.cell_count) for finding in findings] == [("late", 2), ("x", 40)]


def test_empty_cells_are_a_count_unless_they_fail_a_rule():
    frame = pl.DataFrame({"code": [f"A-{n}" if n % 2 else None for n in range(100, 300)]})
    summary = str(regrain.profile(frame))
    assert "100 empty" in summary
    assert "(empty)" not in summary
    rules = regrain.Rules({"code": Rule("A-[0-9]+", may_be_empty=False)})
    assert "(empty)  ×100" in str(regrain.check(frame, rules))


def test_fix_shows_a_proposal_and_never_applies_it(tmp_path):
    towns = [*["Harrogate", "Sheffield", "Doncaster"] * 60, "Sheffield Road Depot"]
    result = regrain.fix(pl.DataFrame({"town": towns}))
    assert result.table["town"].to_list() == towns
    assert result.left.select("suggestion", "proposal").rows() == [(None, "Sheffield")]
    assert "Depot ?→ Sheffield" in str(result)
    assert ">proposal<" in result._repr_html_()
    regrain.profile(pl.DataFrame({"town": towns})).write_findings(tmp_path / "findings.csv")
    assert pl.read_csv(tmp_path / "findings.csv")["proposal"].to_list() == ["Sheffield"]
