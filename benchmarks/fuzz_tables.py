"""Fuzzes the regex parser, the rules file, a value type or a table reader, with Hypothesis.

    python benchmarks/fuzz_tables.py csv --examples 5000

Any exception other than InputError is a failure, and so is a mismatch with an oracle.
"""

import json
import re
import warnings
from collections import Counter

import polars as pl
from fuzzing import run_fuzzer

from regrain import InputError, Rules, check, clean_table, fix
from regrain.quality.rules.model import Rule
from regrain.regular import DIALECTS, Matcher, describe, parse, simplify, to_regex
from regrain.storage.labels import read_labels
from regrain.storage.sources import open_table
from regrain.valuetypes.registry import VALUE_TYPES, detect_value_type, load_value_type

REGEX = r"a b é ( ) (?: (?i) (?s) [ [^ ] - | * + ? {2} {0} {,2} {1,} . ^ $ \d \W \p{Lu} \ & ~ #"
KEYS = "version format formats accepted rejected repairs kept placeholders allowed_failures a"
VALUES = "'a' '(' '' 1 nan true [] ['a'] [1] [[]] {a='b'} {a=1} {} 2020-01-01"
JSON = r'"a": "b": "": null true NaN 1.10 -0 1e999 [1] {"a":1} \ud800 \u0000 \"'
RECIPE_KEYS = """type min max max_age max_empty unique determined_by not_before allowed_values key
    severity date_format decimal_separator group_separator prefixes labels country action column
    values new scale is_float unit_column approved width delimiter"""
RECIPE_VALUES = """0 -1 1e400 31 0.5 10:00:00 0001-01-01T00:00:00+23:00 '%Y' '%d%d' '%z' ',' '.' 'b'
    'ignore' 'split' 'merge' 'trim' ['b'] ['']"""
CELL = "0 00 1e999 - + − . , ( ) $ € % : / T Z +02:00 24 60 9999 PM Feb kg @ ² ٣ x"
TABLE = {
    "a": ["$1,234.50", "007", "", "N/A", "(2)", "1e999"],
    "b": ["2024-02-29", "0001-01-01", "31/12/99", "x", "9999-12-31", " 2024-02-29"],
    "c": ["5 kg", "500 g", "a; b", "501", "5 kg", None],
}
TOKENS = {
    "recipe": [
        *(f"\n{key}={value}" for key in RECIPE_KEYS.split() for value in ("1", "'b'", "true")),
        *map(repr, VALUE_TYPES),
        *(VALUES + " " + RECIPE_VALUES).split(),
    ],
    "value_types": [*CELL.split(), " ", "\n", "\0", "\xa0", "9" * 40],
    "regex": [*REGEX.split(), r"\x00", r"\ud800", r"\U0001F600", "[:alpha:]", r"\n"],
    "rules": [
        *(f"\n{key}=" for key in [*KEYS.split(), "note", "examples", "may_be_empty"]),
        *("\n[columns.a]", "\n[columns]", "\n", "\r\n", *VALUES.split()),
    ],
    "csv": [*',,,;\t|""\n\n\n\r é\0\ufeff\x1f', "\r\n", "a", "zip", "12", "sep=", ", "],
    "json_lines": [*'{}[]:,"\n\n\r\t é\ufeff\u2028', *JSON.split()],
    "table_labels": [*",,\"|\n\n '’éİß\u0301\xa0", "Ann", "12", "text", "reviewed"],
}
SEEDS = {
    "recipe": [
        "key = ['a']\n[columns.a]\ntype = 'amount'\nprefixes = ['$']\nmin = 0\nunique = true\n"
        "[columns.b]\ntype = 'date'\ndate_format = '%Y-%m-%d'\nmax_age = '2 days'\n"
        "max = 2025-01-01\n[columns.c]\ndetermined_by = 'b'\nallowed_values = ['501']\n",
        "[[steps]]\naction = 'pad'\ncolumn = 'c'\nwidth = 5\n[[steps]]\naction = 'convert'\n"
        "column = 'a'\ntype = { type = 'amount', prefixes = ['$'] }\nscale = 2\n[[steps]]\n"
        "action = 'convert'\ncolumn = 'b'\ntype = { type = 'date', date_format = '%Y-%m-%d' }\n",
        "[[steps]]\naction = 'convert'\ncolumn = 'c'\nunit_column = 'u'\n"
        "type = { type = 'quantity', suffixes = [' kg', ' g'] }\n[[steps]]\n"
        "action = 'convert_units'\ncolumn = 'c'\nunit = 'kg'\nfactors = { g = '0.001' }\n",
    ],
    "value_types": [
        "\n".join(template.format(number) for number in range(10, 22))
        for template in (
            *("$1,0{}.50", "-{},5", "{}.5%", "{} kg", "1.{}e-3", "03/{}/2024", "{}-Feb-24"),
            *("2024-03-{}T10:00:00+01:00", "{}:05:00", "(503) 555-01{}", "u{}@example.com"),
        )
    ],
    "regex": [r"(ab|[0-9]{2,3})+\.?"],
    "rules": [
        "format = '[0-9]+'  # digits\nkept = ['a']\n\n# why\n[columns.b]\nrepairs = { a = 'b' }\n",
        "formats = [\n'a', # one\n'b',\n]\n[columns.z.repairs]\nx = 'y'\n[columns]\nc = 'a'\n",
    ],
    "csv": [
        'zip,name\n00501,"Lee, Ann"\n10001,"5"" nail"\n',
        "Sales of March\n\na;b;\n1,5;2;\n\n3;4;\n\nend",
        'sep=|\na| b\n1| "x"\n',
        "sum\n1,200\n\n3,400\n",
    ],
    "json_lines": ['{"a": "x", "b": 1.10}\n\n{"c": [true, {"d": null}], "a": 7, "b": "y"}\n'],
    "table_labels": ['text,who,at,reviewed\n"Ann, Bo at 12",Ann|Bo,12,\nNo one,,,yes\n'],
}


def check_regex(path):
    text = path.read_text(errors="replace")
    expression = parse(text)
    regex_by_dialect = {
        dialect: to_regex(expression, dialect, anchored=True) for dialect in DIALECTS
    }
    describe(expression)
    words = ["", "a", "ab", "aa", "A", "é", "1", "-", "\n", "&", text[:6]]
    expected = list(map(Matcher(expression).matches, words))
    assert list(map(Matcher(parse(to_regex(simplify(expression)))).matches, words)) == expected
    assert [bool(re.search(regex_by_dialect["python"], word)) for word in words] == expected
    assert pl.Series(words).str.contains(regex_by_dialect["re2"]).to_list() == expected


def check_rules(path):
    """Rules round-trip, whether saved to a new file or over the original."""
    path.write_bytes(content := b"[columns.z]\n" + path.read_bytes())
    loaded = Rules.load(path)
    other = Rule(("a+", "b"), kept=("b", "c"), repairs={"x": "z"}, may_be_empty=False)
    for changed in {**loaded.columns, "z": other, "new": "a"}, {"z": "[a-z]"}:
        path.write_bytes(content)
        Rules(changed).save(path)
        assert Rules.load(path) == Rules(changed)
    path.write_bytes(str(loaded).encode())
    assert Rules.load(path) == loaded


def check_recipe(path):
    """Version 2 rules round-trip, check a table, and clean it without dropping a row."""
    rules = Rules.load(path)
    rules.save(path)
    assert Rules.load(path) == rules
    if rules.recipe:
        assert len(clean_table(TABLE, rules).table["_unparsed"]) == len(TABLE["a"])
    if rules.columns:
        result = check(TABLE, rules)
        assert len(result.valid_rows) + len(result.invalid_rows) == len(TABLE["a"])


def check_value_types(path):
    """A detected type round-trips, and converts a series as it parses each text."""
    texts = path.read_text(errors="replace").split("\n")
    value_type = detect_value_type(Counter(texts))
    assert load_value_type(value_type.to_settings()) == value_type
    expected = {text for text in texts if value_type.validate_value(text)}
    assert value_type.find_violations(texts).keys() == expected
    values = value_type.convert_series(pl.Series(texts))
    if value_type.is_numeric or value_type.is_temporal:
        for text, value in zip(texts, values, strict=True):
            parsed = value_type.parse_value(text)
            parsed = parsed[0] if isinstance(parsed, tuple) else parsed  # a Quantity
            assert value is None or value == parsed, text


def check_csv(path):
    if repaired := repair_last_value(path):
        content, repair_count = repaired
        assert content.count(b"NEW") == repair_count


def check_json_lines(path):
    if repaired := repair_last_value(path):
        lines = repaired[0].decode("utf-8-sig").encode().splitlines()
        records = [json.loads(line) for line in lines if line.decode().strip()]
        assert sum("NEW" in record.values() for record in records) == repaired[1]


def check_table_labels(path):
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        records = read_labels([path], encoding="utf-8")
    for record in records:
        assert all(0 <= start < end <= len(record["text"]) for start, end, _ in record["label"])


def repair_last_value(path):
    """Replace the last cell's value by NEW. Return the output bytes and the repair count."""
    column = open_table(path, encoding="utf-8").columns[-1]
    unchanged = fix(path, Rules({column.name: Rule()}), encoding="utf-8")
    values = unchanged.table[column.name].drop_nulls()
    output_path = path.with_stem("output")
    try:
        unchanged.write(output_path)
        assert len(unchanged.changes) or output_path.read_bytes() == path.read_bytes()
        if len(unchanged.changes) or column.native or values.is_empty():
            return None
        rules = Rules({column.name: Rule(repairs={str(values[-1]): "NEW"})})
        fix(path, rules, encoding="utf-8").write(output_path)
    except InputError as error:
        raise AssertionError("a readable table cannot be copied") from error
    return output_path.read_bytes(), (values == values[-1]).sum()


TARGETS = {
    "regex": (check_regex, "regex.txt"),
    "rules": (check_rules, "rules.toml"),
    "recipe": (check_recipe, "rules.toml"),
    "value_types": (check_value_types, "values.txt"),
    "csv": (check_csv, "input.csv"),
    "json_lines": (check_json_lines, "input.jsonl"),
    "table_labels": (check_table_labels, "labels.csv"),
}

if __name__ == "__main__":
    warnings.simplefilter("error")
    run_fuzzer(
        {
            name: (check, file_name, list(map(str.encode, SEEDS[name])), TOKENS[name])
            for name, (check, file_name) in TARGETS.items()
        }
    )
