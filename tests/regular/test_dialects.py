"""Each dialect's regex matches the same texts in its real engine as the tree does."""

import json
import random
import re
import shutil
import subprocess

import pytest

from regrain.errors import InputError
from regrain.regular import (
    ANY,
    EMPTY,
    NOTHING,
    Matcher,
    character_ranges,
    characters,
    choice,
    literal,
    parse,
    repeat,
    sequence,
    to_regex,
)

SPECIAL_CHARACTERS = (
    "\\.^$*+?()[]{}|-&~/:=#'\" aF0\t\n\r\x0b\x1b\x85\xa0é\u200b\u2028中😀\U000e0001"
)


def generate_case(rng, depth):
    """An expression, and a text that it is likely to match."""
    kind = rng.randrange(4 if depth == 0 else 7)
    members = rng.sample(SPECIAL_CHARACTERS, rng.randint(1, 5))
    if kind == 0:
        return literal("".join(members)), "".join(members)
    if kind == 1:
        return characters(members), members[0]
    if kind == 2:
        return ~characters(members), rng.choice(SPECIAL_CHARACTERS)
    if kind == 3:
        return character_ranges([(ord(min(members)), ord(max(members)))]), members[0]
    (left, text), (right, right_text) = generate_case(rng, depth - 1), generate_case(rng, depth - 1)
    if kind == 4:
        return sequence(left, right), text + right_text
    if kind == 5:
        return choice(left, right), right_text
    return repeat(left, rng.randint(0, 2), rng.choice([2, 3, None])), text * 2


@pytest.fixture(scope="module")
def cases():
    rng = random.Random(0)
    pairs = [generate_case(rng, 2) for _ in range(300)]
    pairs += [
        (expression, c) for expression in (ANY, NOTHING, EMPTY, parse(".")) for c in "a\n\r\u2028😀"
    ]
    pairs += [(parse("a{2,600}"), "a" * 600), (parse("(a{40}b){30}"), ("a" * 40 + "b") * 30)]
    pairs += [(parse(r"[\x01-\uD900]"), "é"), (parse("[&-~]"), "&"), (parse("[+,-]"), ",")]
    return [
        (expression, variant, Matcher(expression).matches(variant))
        for expression, text in pairs
        for variant in (
            text,
            text + "\n",
            "\n" + text,
            text[1:],
            rng.choice(SPECIAL_CHARACTERS) + text[1:],
        )
    ]


def assert_engine_agrees(cases, dialect, search_all):
    pairs = [(to_regex(expression, dialect, anchored=True), text) for expression, text, _ in cases]
    results = search_all(pairs)
    assert [p for p, x, case in zip(pairs, results, cases, strict=True) if bool(x) != case[2]] == []


def run(command, text):
    if shutil.which(command[0]) is None:
        pytest.skip(f"{command[0]} is not installed")
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


@pytest.mark.filterwarnings("error")
def test_python(cases):
    assert 0.2 < sum(matches for *_, matches in cases) / len(cases) < 0.8
    assert_engine_agrees(cases, "python", lambda pairs: [re.search(*pair) for pair in pairs])


@pytest.mark.parametrize("dialect", ["python", "javascript", "java", "re2"])
def test_parser_round_trip(cases, dialect):
    assert_engine_agrees(
        cases, dialect, lambda pairs: [Matcher(parse(r)).matches(text) for r, text in pairs]
    )


def test_re2(cases):
    re2 = pytest.importorskip("re2")
    assert_engine_agrees(cases, "re2", lambda pairs: [re2.search(*pair) for pair in pairs])


def test_polars(cases):
    import polars as pl

    def search_all(pairs):
        regexes, texts = map(pl.Series, zip(*pairs, strict=True))
        return texts.str.contains(regexes)

    assert_engine_agrees(cases, "re2", search_all)


def test_duckdb(cases):
    duckdb = pytest.importorskip("duckdb")

    def search_all(pairs):
        query = "SELECT regexp_matches(t, r) FROM (SELECT unnest(?) AS r, unnest(?) AS t)"
        return [x for (x,) in duckdb.execute(query, list(zip(*pairs, strict=True))).fetchall()]

    assert_engine_agrees(cases, "re2", search_all)


def test_postgresql(cases, postgres_url):
    import psycopg

    def search_all(pairs):
        with psycopg.connect(postgres_url) as database:
            return [database.execute("SELECT %s ~ %s", p[::-1]).fetchone()[0] for p in pairs]

    assert_engine_agrees(cases, "postgresql", search_all)


def test_javascript(cases):
    if int(run(["node", "--print", "parseInt(process.versions.node)"], "")) < 26:
        pytest.skip("Node.js 26 is not installed")
    program = """const pairs = JSON.parse(require("fs").readFileSync(0, "utf8"));
        console.log(JSON.stringify(pairs.map(([regex, text]) => RegExp(regex, "u").test(text))));"""
    assert_engine_agrees(
        cases, "javascript", lambda p: json.loads(run(["node", "-e", program], json.dumps(p)))
    )


def test_java(cases, tmp_path):
    source = tmp_path / "Search.java"
    source.write_text(
        """import java.util.*;
        class Search {
            static String text(String hex) throws Exception {
                return new String(HexFormat.of().parseHex(hex), "UTF-8");
            }
            public static void main(String[] arguments) throws Exception {
                for (var in = new Scanner(System.in); in.hasNextLine();) {
                    var pattern = java.util.regex.Pattern.compile(text(in.nextLine()));
                    System.out.println(pattern.matcher(text(in.nextLine())).find());
                }
            }
        }"""
    )

    def search_all(pairs):
        lines = "".join(f"{text.encode().hex()}\n" for pair in pairs for text in pair)
        return [line == "true" for line in run(["java", source], lines).split()]

    assert_engine_agrees(cases, "java", search_all)


def test_unknown_dialect_is_rejected():
    with pytest.raises(InputError, match="python, javascript"):
        to_regex(EMPTY, "perl")
