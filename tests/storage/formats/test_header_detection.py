"""Header layouts, and the rows around and among the data."""

import pytest
from support.tables import apply_repairs, read_rows

import regrain
from regrain.errors import InputError
from regrain.storage.sources import open_table

HEADER = "code,site,depth\n"
BODY = "".join(f"K{100 + n},{['Pier', 'Dock', 'Weir'][n % 3]},{n}.5\n" for n in range(12))
ROWS = [tuple(line.split(",")) for line in (HEADER + BODY).splitlines()]
RULES = regrain.Rules({"code": "K[0-9]{3}"})


@pytest.fixture
def open_text(tmp_path):
    def write_and_open(content, **options):
        (tmp_path / "in.csv").write_text(content)
        table = open_table(tmp_path / "in.csv", **options)
        table.count_rows()
        return table

    return write_and_open


@pytest.mark.parametrize(
    ("content", "note"),
    [
        ("# Survey\n# Fields: code, site, depth\n" + HEADER + BODY, "starts at row 3"),
        ("#survey,north,draft\n" + HEADER + BODY, "starts at row 2"),
        ("## key=value\n" * 500 + HEADER + BODY, "starts at row 501"),
        ("Survey,,\nBoat,Crew,Hours\n12.0,4,7.5\n,,\n" + HEADER + BODY, "starts at row 5"),
        ("Boat,Heron\nCrew,4\nHours,7.5\n\n" + HEADER + BODY, "starts at row 5"),
        ("Location,,Reading\n" + HEADER + BODY, "starts at row 2"),
        ("Location,Location,Reading\n" + HEADER + BODY, "starts at row 2"),
        (HEADER + ",,m\n" + BODY, "Row 2 holds units"),
        (HEADER + "[id],[name],[fathoms]\n" + BODY, "Row 2 holds units"),
        (HEADER + BODY + "Total,,72.0\n", "Row 14 is a total"),
        (HEADER + BODY + ",Grand total:,72.0\n", "Row 14 is a total"),
        (HEADER + BODY + "TOTAL,72.0\n", "Row 14 is a total"),
        (HEADER + BODY.replace("K105", HEADER + "K105"), "Row 7 is a repeated header"),
        (HEADER + BODY.replace("K105", "\ufeff" + HEADER + "K105"), "Row 7 is a repeated header"),
        (HEADER + BODY.replace("K105", "# new gauge\nK105"), "Row 7 is a comment"),
        (HEADER + BODY.replace("K105", "# wind, rain, fog\nK105"), "Row 7 is a comment"),
        (HEADER + BODY + "\nSource: harbour office\nPrinted on,Monday\n", "footer from row 15"),
    ],
    ids=lambda value: value[:20],
)
def test_non_data_rows_are_skipped_and_copied(open_text, tmp_path, content, note):
    table = open_text(content)
    assert read_rows(table) == ROWS
    assert note in " ".join(table.notes)
    assert regrain.check(table, RULES).passed
    apply_repairs(table, {("code", "K111"): "K999"}, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == content.replace("K111", "K999")


@pytest.mark.parametrize(
    "content",
    [
        "firm,staff\nShell,80\nEni,30\nTotal,100\n",
        "colour,name\n#ff0000,red\n#00ff00,green\n",
        "# of units,price\n3,1.50\n4,2.50\n",
        "metric,value\nrevenue,10\n# of stores,4\ncost,7\n",
        "id,size\nA1,m\nA2,12\nA3,14\n",
        "land,2019,2020,2021\nMali,1987,2004,310\nPeru,2020,450,1999\nChad,12,1950,77\n",
        "land,2024-01,2024-02\nMali,17,19\nPeru,20,45\n",
        "id,tags (a; b),name\n1,x; y,Ann\n2,z; w,Bo\n",
        ",name,age\n0,Ann,unknown\n1,Bo,31\n2,Cy,45\n",
    ],
)
def test_first_row_is_header_and_all_others_are_data(open_text, content):
    header, *rows = (tuple(line.split(",")) for line in content.splitlines())
    assert read_rows(open_text(content)) == [tuple(n or "column_1" for n in header), *rows]


def test_total_below_names_is_recognised_by_its_sum(open_text):
    table = open_text('region,sales\nNorth,"$1,200.50"\nSouth,$300.00\nTotal,"$1,500.50"\n')
    assert (table.count_rows(), table.notes) == (2, ("Row 4 is a total, and is not read as data.",))


def test_assumed_header_has_a_note(open_text):
    assert "Row 1 is read as the header" in open_text("Ann,Leeds\nBo,York\n").notes[0]
    assert open_text("Ann,Leeds\nBo,York\n", header=True).notes == ()
    assert open_text(HEADER + BODY).notes == ()


@pytest.mark.parametrize("preamble_count", [1, 450])
def test_header_row_overrides_detection(open_text, preamble_count):
    content = "a;b;1\n" * preamble_count + HEADER + BODY
    assert read_rows(open_text(content, header_row=preamble_count + 1)) == ROWS


@pytest.mark.parametrize(
    "options", [{"header_row": 0}, {"header_row": 99}, {"header_row": 1, "header": False}]
)
def test_invalid_header_row_is_rejected(open_text, options):
    with pytest.raises(InputError, match="--header-row"):
        open_text(HEADER + BODY, **options)


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (HEADER + BODY + "\nK112,Pier\nK113\n", "Row 15 has fewer cells"),
        (HEADER + BODY.replace("K101,", 'K101,"').replace(",4.5", '",4.5'), "row 3 runs over 4"),
        ('code\nK100\n"K101\nK102\nK103"\nK104\n', "row 3 runs over 3"),
    ],
    ids=["dropped", "merged", "merged in one column"],
)
def test_unread_rows_fail_check_and_are_copied(open_text, tmp_path, content, problem):
    table = open_text(content)
    assert problem in table.problems[0]
    assert not regrain.check(table, RULES).passed
    apply_repairs(table, {}, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == content


def test_conversion_that_would_lose_rows_is_refused(open_text, tmp_path):
    with pytest.raises(InputError, match=r"Row 15 .* Only a \.csv copy"):
        apply_repairs(open_text(HEADER + BODY + "\nK112,Pier\n"), {}, tmp_path / "out.parquet")


def test_multiline_address_is_no_problem(open_text):
    assert open_text('id,address\n1,"4 Mill Lane\nLeeds, LS1"\n2,York\n').problems == ()


def test_note_does_not_quote_the_preamble(tmp_path):
    rows = "".join(f"2024-01-{day:02},{day}.50\n" for day in range(1, 9))
    (path := tmp_path / "a.csv").write_text(f"Account holder:,Maria Lopez\n\ndate,amount\n{rows}")
    assert open_table(path).notes == ("The table starts at row 3 (--header-row changes that).",)
