import copy
import shutil
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

import pytest

from regrain.errors import InputError
from regrain.quality import Rule, Rules

FIXTURES = Path(__file__).parents[2] / "fixtures"
TEXT = (FIXTURES / "rules-version-2.toml").read_text()


@pytest.fixture
def path(tmp_path):
    return Path(shutil.copy(FIXTURES / "rules-version-2.toml", tmp_path / "rules.toml"))


def test_file_loads_and_round_trips(path, tmp_path):
    rules = Rules.load(path)
    assert (rules.table.key, rules.table.statistics.rows) == (("order", "line"), 300)
    assert rules.columns["ordered"] == Rule(
        value_type={"type": "date", "date_format": "%d/%m/%Y"},
        min=date(2020, 1, 1),
        max_age=timedelta(days=2),
    )
    assert rules.columns["status"].statistics.categories == {"open": 0.75, "closed": 0.25}
    rules.save(tmp_path / "new.toml")
    assert Rules.load(tmp_path / "new.toml") == rules == copy.deepcopy(rules)
    rules.save(path)
    assert path.read_text() == TEXT


def test_saving_changes_only_the_settings_that_differ(path):
    rules = Rules.load(path)
    ordered = replace(rules.columns["ordered"], max_age="36 hours")
    rules.with_columns({**rules.columns, "ordered": ordered}, max_duplicates=0.1).save(path)
    assert path.read_text() == TEXT.replace("2 days", "36 hours").replace("= 0.25\n", "= 0.1\n")


def test_version_rises_only_with_a_new_setting(tmp_path):
    path = Path(shutil.copy(FIXTURES / "rules-version-1.toml", tmp_path / "rules.toml"))
    rules = Rules.load(path)
    assert "version = 1\n" in str(rules)
    rules.with_columns(rules.columns, key="zip").save(path)
    assert "version = 2\n" in path.read_text()
    assert Rules.load(path).table.key == ("zip",)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("unique = true", "uniqe = true", "line 36, column 'email': .*Did you mean 'unique'"),
        ('type = "email"', 'type = "emial"', "line 35, .*Did you mean 'email'"),
        ("max = 99", "max = 0", r"line 14, .*min \(1\) is above max \(0\)"),
        ("min = 2020-01-01", "min = 5", 'line 20, .*applies to numbers.*"date"'),
        ("unique = true", 'max_age = "1 day"', "line 36, .*applies to dates"),
        ('"2 days"', '"2 moons"', "line 21, .*max_age must be"),
        ('not_before = "ordered"', 'not_before = "orderd"', "line 26, .*Did you mean 'order"),
        ('not_before = "ordered"', 'not_before = "line"', "line 26, .*two dates or two numbers"),
        ('by = "order"', 'by = "status"', "line 32, .*repeats the column"),
        ('"line"]', '"lines"]', "line 3: key: .*Did you mean 'line'"),
        ("key =", "keys =", "line 3: .*Did you mean 'key'"),
        ("row_count =", "rowcount =", "line 5: .*Did you mean 'row_count'"),
        ('= "warning"', '= "warn"', "line 27, .*Did you mean 'warning'"),
        ('date_format = "%Y', 'date_fromat = "%Y', "line 25, .*Did you mean 'date_format'"),
        ('determined_by = "order"', 'rejected = ["open"]', "line 32, .*both allowed and rejected"),
        ("distinct = 9", "distinct = -9", "line 41, column 'line': distinct must be"),
    ],
)
def test_bad_setting_names_its_line(path, old, new, message):
    path.write_text(TEXT.replace(old, new, 1))
    with pytest.raises(InputError, match=message):
        Rules.load(path)
