"""Fuzzes a reader of `infer`, `train` or `extract`, rewrite settings, or the regex parser.

    python benchmarks/fuzz_learning.py rules --examples 5000

Inputs are mutations of a valid file, so most pass the first validation. The parsed object is then
used, since a defect may appear only there. Any exception other than InputError is a failure.
"""

import json
import re
import tomllib
import zipfile
from pathlib import Path

from fuzzing import run_fuzzer

from regrain import Automaton, Extractor, Rewrite, infer, train
from regrain.extraction.corpus import read_corpus
from regrain.inference import read_classes, read_sample
from regrain.regular import Matcher, describe, exclude_words, parse, simplify, to_regex, unambiguous

ROOT = Path(__file__).parent.parent
MODEL = ROOT / "tests/fixtures/extractor-version-1.model"
JOBS = ROOT / "examples/documents/jobs.jsonl"
JOB_TEXT = json.loads(JOBS.read_bytes().splitlines()[0])["text"]
TOKENS = [
    *"\"'\\,.<>/[]{}#\n\r\0 0é😀",
    *('""', "...", "not ", "<-", "()", "-1", "1e999", "NaN", "null", "true", "[]", "{}", "[[]]"),
    *("\\ud800", "\\u0000", "9" * 30, "9" * 5000, "[" * 5000, "<number>", "</document>", "&lt;"),
    *("(", ")", "|", "*", "+", "?", "{2}", "{0,300}", "^", "$", "-", "\\d", "\\p{Lu}", "[^\\s\\S]"),
    *("1000", "-1000", "%", '"%-"', '"-0.1"', '"after"', "&#10;", "&a;", "<trace>", "<event/>"),
]


def check_regex(path):
    """Every rewrite preserves the language, and `re` gives the same matches."""
    expression = parse(path.read_text(errors="replace"))
    describe(expression).encode()
    expected = list(map(Matcher(expression).matches, TEXTS))
    rewritten = unambiguous(expression)
    assert [bool(re.fullmatch(to_regex(rewritten), text)) for text in TEXTS] == expected
    assert list(map(Matcher(simplify(expression)).matches, TEXTS)) == expected
    narrowed = Matcher(exclude_words(expression, TEXTS[:3]))
    assert list(map(narrowed.matches, TEXTS)) == [False] * 3 + expected[3:]


def check_automaton(automaton):
    for serialize in automaton.to_json, automaton.to_grammar, automaton.to_dot, automaton.to_svg:
        serialize().encode()
    automaton.to_regex().encode()


def check_sample(path):
    sample = read_sample(path)
    result = infer(sample, method="greedy", catch_interrupt=False)
    assert all(map(result.automaton.accepts, sample.accepted))
    assert not any(map(result.automaton.accepts, sample.rejected))
    path.write_bytes(result.automaton.to_json().encode())
    assert Automaton.load(path) == result.automaton
    (str(result) + result._repr_html_()).encode()
    check_automaton(result.automaton)


def check_xes(path):
    check_sample(path)
    result = infer(read_sample(path, time="time:timestamp"), catch_interrupt=False)
    str(result).encode()


def check_rewrite(path):
    try:
        settings = tomllib.loads(path.read_text())
    except ValueError, RecursionError:
        return
    rewrite = Rewrite.from_settings(settings.get("rewrite"))
    assert Rewrite.from_settings(rewrite.to_settings()) == rewrite
    rewrite.description.encode()
    rewrite.apply([*TEXTS, *REWRITE_VALUES])
    for branch in rewrite.to_settings():  # a part without a result would hide the later ones
        for part in branch["write"]:
            Rewrite.from_settings([{"write": [part]}]).apply([*TEXTS, *REWRITE_VALUES])


def check_labels(path):
    for read_example in read_corpus(path).examples:
        assert all(read_example.text[start:end].strip() for start, end, _ in read_example.labels)


def check_expert_rules(path):
    check_extractor(train(JOBS, expert=path))


def check_extractor(extractor):
    spans = extractor.extract(JOB_TEXT, explain=True)
    for displayable in extractor, spans:
        (str(displayable) + displayable._repr_html_()).encode()


def check_model_member(path):
    """Mutate one member, since a mutation of the archive rarely passes its checksums."""
    mutated_path = path.with_suffix(".model")
    with zipfile.ZipFile(MODEL) as original, zipfile.ZipFile(mutated_path, "w") as archive:
        for name in original.namelist():
            archive.writestr(name, path.read_bytes() if name == path.name else original.read(name))
    check_extractor(Extractor.load(mutated_path))


def read_example(path):
    return Path(path).name, (ROOT / path).read_bytes()[:2000]


def read_model_member(name):
    with zipfile.ZipFile(MODEL) as original:
        return name, original.read(name)


REGEX = rb"(?i)^(?:\$[0-9]{1,3}(,\d{3})*(\.\d\d)?|(ab|a)+ ?[^b-y]|[[:alpha:]_-]\x41*)?$"
TEXTS = ["", "$1,000", "ab a", "$12.50", "abab0", "aA", "_", "$", "a\n", "é", "ab", "$1,00"]
SPAN = {"type": "labels", "value": {"start": 2, "end": 5, "text": "Ann", "labels": ["who"]}}
TASK = {"data": {"text": "😀 Ann"}, "annotations": [{"result": [SPAN], "updated_at": "2024"}]}
XES = b"""<?xml version="1.0" encoding="UTF-8"?>
<log xmlns="http://www.xes-standard.org/">
<trace> <string key="concept:name" value="1"/>
<event> <string key="concept:name" value="open, new &amp; old"/>
<string key="lifecycle:transition" value="start"/>
<date key="time:timestamp" value="2026-01-02T10:00:00.000+01:00"/> </event>
<event> <string key="concept:name" value="close"/>
<date key="time:timestamp" value="0001-01-01T00:00:00"/> </event> </trace>
<trace/>
</log>"""
REWRITE = b"""[[rewrite]]
if_contains = [","]
if_has = [{step = "find", token = "letters", index = -1}]
write = [[{step = "split", text = ",", index = 2}, {step = "case", to = "title"}], " ",
 [{step = "slice", start = 1, end = -2}, {step = "replace", old = "a", new = "b"}],
 [{step = "keep", token = "name", initials = true}, {step = "pad", width = 5, fill = "0"}],
 [{step = "parse_number", point = "."}, {step = "multiply", by = "100"},
  {step = "round", by = "0.5"}, {step = "format_number", decimals = 2, digits = 1, group = ","}],
 [{step = "date", format = "%-d %b %Y %H:%M", order = "dmy", round_minutes = 15, add_minutes = 0}]]
"""
REWRITE_VALUES = ["Lee, Ann", "-1,234.5", "9" * 40, "31/12/9999 23:59", "1 mai 2020", "(", "7-"]
TARGETS = {
    "xes": (check_xes, "log.xes", XES),
    "rewrite": (check_rewrite, "rewrite.toml", REWRITE),
    "regex": (check_regex, "regex", REGEX),
    "lines": (check_sample, "words.txt", "open read close\nopen, close\nε\n\nab\n".encode()),
    "rules": (check_sample, *read_example("examples/automata/reports.rules")),
    "jsonl": (check_sample, *read_example("examples/automata/trips.jsonl")),
    "abbadingo": (check_sample, "sample", b"3 2\n1 2 a b\n0 1 a\n1 0\n"),
    "classes": (read_classes, *read_example("examples/automata/cities.rules")),
    "automaton": (
        lambda path: check_automaton(Automaton.load(path)),
        *read_example("tests/fixtures/automaton-1.json"),
    ),
    "tags": (
        check_labels,
        "tags.txt",
        b"<document>\n<a>x <b>y</b></a> &lt;<reviewed/>\n</document>",
    ),
    "doccano": (check_labels, "spans.jsonl", b'{"text": "Ann spoke", "label": [[0, 3, "who"]]}\n'),
    "label-studio": (check_labels, "tasks.json", json.dumps([TASK]).encode()),
    "expert": (check_expert_rules, *read_example("examples/documents/jobs.toml")),
    "model": (lambda path: check_extractor(Extractor.load(path)), MODEL.name, MODEL.read_bytes()),
    "model-header": (check_model_member, *read_model_member("model.json")),
    "model-array": (check_model_member, *read_model_member("habits.npy")),
}


if __name__ == "__main__":
    run_fuzzer(
        {name: (check, file, [seed], TOKENS) for name, (check, file, seed) in TARGETS.items()}
    )
