import json
import re
import shutil
from pathlib import Path

import pytest
from support.commands import run_command, run_expecting_error

PAIRS = "infer", "accept.txt", "--reject", "reject.txt"


@pytest.fixture(autouse=True)
def examples(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).parents[2] / "examples/automata", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def test_summary_has_the_status_regex_and_grammar():
    summary = run_command("infer", "reports.rules", "--degree", "strict").stdout
    assert "6 states, proven minimal." in summary
    assert "Regex: abstract " in summary
    assert "report <- abstract, report_1" in summary


def test_to_option_prints_only_that_format():
    result = run_command(*PAIRS, "--degree", "strict", "--no-enrich", "--to", "regex")
    assert re.fullmatch(result.stdout.removesuffix("\n"), "aaab")
    assert not re.fullmatch(result.stdout.removesuffix("\n"), "bb")
    assert result.stderr == "5 states, proven minimal.\n"


@pytest.mark.parametrize(
    ("name", "start"),
    [("a.json", "{"), ("a.DOT", "digraph"), ("a.svg", "<svg"), ("a.rules", "word <-")],
)
def test_extension_selects_the_format(name, start):
    run_command(*PAIRS, "--output", name)
    assert Path(name).read_text().startswith(start)


def test_json_has_the_bounds():
    result = json.loads(run_command(*PAIRS, "--json").stdout)
    assert (result["states"], result["lower_bound"], result["is_minimal"]) == (2, 2, True)


def test_a_saved_automaton_classifies_with_its_classes_and_separator():
    options = "--classes", "cities.rules", "--degree", "strict", "--output", "trips.json"
    run_command("infer", "trips.jsonl", *options)
    words = "from Nice to Dijon\nfrom Rome to Nice\n\x1b[2J\n"
    result = run_command("classify", "trips.json", "-", stdin=words)
    assert result.stdout.splitlines() == [
        "accept\tfrom Nice to Dijon",
        "reject\tfrom Rome to Nice\t2\tRome\tCity",
        "reject\t‹ESC›[2J\t1\t‹ESC›[2J\tfrom",
    ]
    result = run_command("classify", "trips.json", "trips.jsonl", "--json")
    last = json.loads(result.stdout.splitlines()[3])
    deviation = {"index": 2, "symbol": None, "expected_symbols": ["to", "via"], "can_end": False}
    assert last == {"line": 4, "word": ["from", "Nice"], "accept": False, "deviation": deviation}
    assert result.stderr.startswith("Accepted 3 of 6 words. Agrees with 6 of 6 labels.\n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("infer", "accept.txt", "--reject", "accept.txt"), "'ab' is both accepted"),
        (("infer", "none.txt"), "no such file"),
        ((*PAIRS, "--to", "json", "--output", "./reject.txt"), "also an input"),
        ((*PAIRS, "--output", "a.png"), "--to"),
        ((*PAIRS, "--to", "dot", "--json"), "Choose one"),
        (("classify", "accept.txt", "accept.txt"), "not a saved automaton"),
    ],
)
def test_invalid_arguments_exit_2_and_write_nothing(arguments, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in run_command(*arguments, status=2).stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_unspaced_commas_suggest_the_separator_option():
    Path("logs.txt").write_text("up,go,on\nup,on\n")
    assert "--separator ','" in run_command("infer", "logs.txt").stdout
    assert "--separator" not in run_command(*PAIRS).stdout


def test_classify_reports_an_unknown_symbol():
    run_command(*PAIRS, "-o", "pairs.json")
    summary = run_command("classify", "pairs.json", "-", stdin="ab\naBb\n").stderr
    assert "Rejected 1 for a symbol that the automaton lacks, such as 'B' in line 2" in summary


def test_classify_locates_and_counts_the_deviations_of_an_event_log():
    run_command("infer", "orders.csv", "-o", "orders.json")
    rows = "id,step\n7,place order\n8,place order\n7,ship\n9,ship\n8,ship\n"
    arguments = "classify", "orders.json", "-", "--case", "id", "--activity", "step"
    result = run_command(*arguments, "--fail-on-reject", stdin=rows, status=1)
    assert [line.split("\t") for line in result.stdout.splitlines()] == [
        ["reject", "place order, ship", "2", "ship", "check credit, check stock", "7"],
        ["reject", "place order, ship", "2", "ship", "check credit, check stock", "8"],
        ["reject", "ship", "1", "ship", "place order", "9"],
    ]
    assert (
        "2  found 'ship', expected 'check credit' or 'check stock' (first in case '7')"
        in result.stderr
    )
    assert (
        json.loads(run_command(*arguments, "--json", stdin=rows).stdout.split("\n")[0])["case"]
        == "7"
    )


def test_fail_on_reject_exits_0_if_every_word_is_accepted():
    run_command(*PAIRS, "-o", "pairs.json")
    result = run_command("classify", "pairs.json", "accept.txt", "--fail-on-reject")
    assert "deviations" not in result.stderr


def test_tolerant_method_allows_conflicts_and_lists_outliers():
    Path("yes.txt").write_text("ab\n" * 9 + "abab\n" * 5)
    Path("no.txt").write_text("ab\n" + "a\nb\nba\naba\n" * 5)
    arguments = "infer", "yes.txt", "--reject", "no.txt", "--method", "tolerant", "--json"
    result = json.loads(run_command(*arguments).stdout)
    assert (result["outliers"], result["is_minimal"]) == ([{"word": ["a", "b"], "count": 1}], False)


def test_output_cannot_replace_a_file_of_a_glob():
    before = Path("orders.csv").read_bytes()
    arguments = "infer", "order*.csv", "--to", "dot", "-o", "orders.csv"
    assert "also an input" in run_command(*arguments, status=2).stderr
    assert Path("orders.csv").read_bytes() == before


def test_a_dash_is_standard_output():
    assert (
        run_command(*PAIRS, "--to", "regex", "-o", "-").stdout
        == run_command(*PAIRS, "--to", "regex").stdout
    )


def test_empty_classes_file_is_rejected():
    Path("none.rules").touch()
    assert "has no classes" in run_command(*PAIRS, "--classes", "none.rules", status=2).stderr


def test_lone_surrogate_round_trips():
    Path("half.jsonl").write_text('{"word": ["a\\ud83d", "b"], "accept": true}')
    run_command("infer", "half.jsonl", "-o", "half.json")
    assert "Agrees with 1 of 1" in run_command("classify", "half.json", "half.jsonl").stderr


def test_event_log_with_dropped_rows_is_refused():
    rows = "".join(f"C{number},open,2024-01-{number}\n" for number in range(10, 20))
    Path("short.csv").write_text(f"case,activity,time\n{rows}\nC19,close\n")
    arguments = "--case", "case", "--activity", "activity"
    assert "Row 13 has fewer cells" in run_expecting_error("infer", "short.csv", *arguments)
