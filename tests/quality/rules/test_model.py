import copy
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regrain.errors import InputError
from regrain.quality.rules.model import Rule, Rules

VERSION_1_PATH = Path(__file__).parents[2] / "fixtures" / "rules-version-1.toml"


@pytest.fixture
def path(tmp_path):
    return Path(shutil.copy(VERSION_1_PATH, tmp_path / "rules.toml"))


def replace_settings(rules, column, **settings):
    return Rules({**rules.columns, column: replace(rules.columns[column], **settings)})


def test_version_1_file_loads():
    rules = Rules.load(VERSION_1_PATH)
    assert list(rules.columns) == ["zip", "order date", "remark"]
    assert rules.columns["zip"] == Rule(
        formats=(r"\d{5}",),
        examples=("02134",),
        may_be_empty=False,
        placeholders=("N/A",),
        allowed_failures=0.02,
        accepted=("SW1A 1AA",),
        rejected=("00000",),
        repairs={"O2134": "02134"},
        kept=("2134",),
    )
    assert rules.columns["remark"].expression is None
    assert copy.deepcopy(rules) == rules


TEXT = st.text("a'\"\\\n\t\x1b\x7f\u00a0é😀.# =]", max_size=5)
TEXTS = st.lists(TEXT, max_size=3)
RULE = st.builds(
    Rule,
    formats=st.lists(st.sampled_from([r"\d+", "it's", "a\nb", '"é"', r"\\#"]), max_size=2),
    may_be_empty=st.booleans(),
    allowed_failures=st.sampled_from([0, 1, 1e-7]),
    accepted=TEXTS,
    repairs=st.dictionaries(TEXT, TEXT, max_size=2),
    note=TEXT,
)
RULES = st.dictionaries(st.sampled_from(["a", "b c"]) | TEXT, RULE, min_size=1, max_size=3)


@settings(derandomize=True, max_examples=80, deadline=None)
@given(RULES, RULES)
def test_save_round_trips_over_existing_rules(tmp_path_factory, first, second):
    path = tmp_path_factory.mktemp("rules") / "rules.toml"
    for columns in (first, second):
        Rules(columns).save(path)
        assert Rules.load(path) == Rules(columns)


def test_saving_unchanged_rules_changes_no_byte(path):
    Rules.load(path).save(path)
    assert path.read_bytes() == VERSION_1_PATH.read_bytes()


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_saving_keeps_comments(path, line_end):
    path.write_bytes(VERSION_1_PATH.read_text().replace("\n", line_end).encode())
    rules = replace_settings(
        Rules.load(path), "zip", formats=("[0-9]{6}",), accepted=("SW1A 1AA", "x")
    )
    rules = Rules({**replace_settings(rules, "remark", rejected=("?",)).columns, "new": "[A-Z]"})
    rules.save(path)
    assert Rules.load(path) == rules
    for comment in ("warehouse team.", "US only, for now.", "no ZIP+4", "the London office"):
        assert comment + line_end in path.read_bytes().decode()


def test_comment_stays_with_its_column(path):
    first, second = (
        "\n# About a.\n[columns.a]\nformat = 'x'  # Mine.\n",
        "\n# About b.\n[columns.b]\n",
    )
    path.write_text(f"version = 1\n{first}{second}")
    Rules({"a": Rule(("x", "y"), accepted=("z",)), "b": None}).save(path)
    assert path.read_text().endswith(f']  # Mine.\naccepted = ["z"]\n{second}')
    Rules({"b": None}).save(path)
    assert path.read_text() == f"version = 1\n{second}"


@pytest.mark.parametrize(
    "text",
    [
        "[columns]\na = 'x'\nb = { format = 'y' }",
        "columns = { a = 'x' }",
        "columns.a.format = 'x'\ncolumns.b.note = ''",
        "[columns.a]\n[columns.b]\n[columns.a.repairs]\nx = 'y'",
        "[columns.a]\nnote = '''\n[columns.b]\n'''",
        "version = 9\nother = 1\n[columns.a]\nformat = '('\nformats = [1]\ntypo = 2",
        "not rules",
    ],
)
def test_saving_over_any_layout(path, text):
    path.write_text(text)
    rules = Rules({"a": Rule(("z",), repairs={"p": "q"}), "b": ["1", "2"], "c": None})
    rules.save(path)
    assert Rules.load(path) == rules


def test_outdated_format_description_is_removed(tmp_path):
    path = tmp_path / "rules.toml"
    Rules({"zip": "[0-9]{5}"}).save(path)
    assert "format = '[0-9]{5}'  # 5 digits" in path.read_text()
    Rules({"zip": "[0-9]{6}"}).save(path)
    assert "5 digits" not in path.read_text()


def test_overwrite_false_protects_existing_file(path):
    with pytest.raises(InputError, match="--force"):
        Rules({"a": "x"}).save(path, overwrite=False)
    assert path.read_bytes() == VERSION_1_PATH.read_bytes()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_windows_encodings_load(path, encoding):
    path.write_bytes("[columns]\r\n\"Straße\" = '[a-zäöü]+'\r\n".encode(encoding))
    assert Rules.load(path) == Rules({"Straße": "[a-zäöü]+"})


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version = 1", "version = 3", "line 2 .*version 3.*Upgrade regrain"),
        ("version = 1", "version = '1'", "line 2: .*must be an integer"),
        ("may_be_empty", "may_be_emtpy", "line 8, column 'zip': .*Did you mean 'may_be_empty'"),
        ("= false", "= 'no'", "line 8, column 'zip': .*true or false"),
        ("0.02", "2", "line 10, column 'zip': .*0.02 for 2%"),
        (r"'\d{5}'", r'"\d{5}"', "line 6.*single quotes"),
        (r"'\d{5}'", "'(a'", "line 6, column 'zip': At character 1 .*never closed"),
        (r"'\d{5}'", "''", "line 6, column 'zip': A format is empty"),
        ('"SW1A 1AA"', "501", "line 11, column 'zip': .*501.*quotes"),
        ('"00000"', '"SW1A 1AA"', "line 14, .*both accepted and rejected"),
        ("[columns.remark]", "[column.remark]", r"line 21: .*\[columns.NAME\]"),
        ("[columns.remark]", "[columns.a.b]", r'line 21, .*\[columns."a.b"\]'),
        ("[columns.remark]", "[columns.zip]", "line 21.*Remove one"),
        ("examples", "formats", "line 7, .*both format and formats"),
    ],
)
def test_error_names_line_and_fix(path, old, new, message):
    path.write_text(VERSION_1_PATH.read_text().replace(old, new))
    with pytest.raises(InputError, match=f"rules.toml.*{message}"):
        Rules.load(path)


@pytest.mark.parametrize("content", [b"", b"version = 1", b"a,b\n1,2", b"a = " + b"[" * 9999])
def test_file_without_rules_is_rejected(path, content):
    path.write_bytes(content)
    with pytest.raises(InputError, match=r"rules\.toml"):
        Rules.load(path)


def test_invalid_regex_in_mapping_names_column():
    with pytest.raises(InputError, match=r"column 'zip'.*lookaround"):
        Rules({"zip": r"(?!0)\d+"})


def test_error_after_long_list_has_line_number(tmp_path):
    items = "".join(f'    "v{number}",\n' for number in range(5000))
    (tmp_path / "rules.toml").write_text(f"[columns.a]\naccepted = [\n{items}]\nformt = 'x'\n")
    with pytest.raises(InputError, match="line 5004"):
        Rules.load(tmp_path / "rules.toml")
