import gzip

import pytest

from regrain import InputError, infer
from regrain.inference import read_classes, read_sample

EQUIVALENT_FILES = {
    "abbadingo.txt": "3 2\n1 2 a b\n1 0\n0 1 a\n",
    "spaced.dat": "\n 3  2\n\n1 2\ta b \n1 0 \n0 1 a\n\n",
    "words.jsonl": '{"word": "ab", "accept": true}\n{"word": [], "label": 1}\n\n'
    '{"word": ["a"], "accept": false}\n',
    "records.txt": '{"word": "ab", "accept": true}\n{"word": "", "accept": true}\n'
    '{"word": "a", "accept": false}\n',
    "plain.rules": "w <- a, b\nw <- ()\nnot w <- a\n",
    "paper.txt": "# A title\nr1 : w ← \"a\",  # goes on\n   'b'.\nw ←\nNOT w<-“a”. # ends\n",
}


@pytest.fixture
def write_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return write


@pytest.mark.parametrize("name", EQUIVALENT_FILES)
@pytest.mark.parametrize(
    "encode",
    [
        str.encode,
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: gzip.compress(text.encode()),
    ],
    ids=["plain", "windows", "utf-16", "gzip"],
)
def test_all_formats_yield_same_sample(write_file, name, encode):
    sample = read_sample(write_file(name, encode(EQUIVALENT_FILES[name])))
    assert (set(sample.accepted), set(sample.rejected)) == ({("a", "b"), ()}, {("a",)})


@pytest.mark.parametrize(
    ("text", "separator", "expected_word", "expected_separator"),
    [
        (" ab \nc\n", None, ("a", "b"), ""),
        ("open  close\nopen\n", None, ("open", "close"), " "),
        ("open, close\nopen\n", None, ("open", "close"), ", "),
        ("log in;out\n", ";", ("log in", "out"), ";"),
        ("register request,check ticket\n", None, ("register request", "check ticket"), ","),
        ("open file, save all\n", None, ("open file", "save all"), ", "),
        ("open file\tclose file\n", None, ("open file", "close file"), "\t"),
        ("A 1 \n", "", ("A", " ", "1", " "), ""),
        ("ε\na\n", None, (), ""),
        ("1 2\n1 2 3 4 5\n", None, ("1", "2"), " "),
        ("{}\n[]\n", None, ("{", "}"), ""),
    ],
)
def test_separator_detection(write_file, text, separator, expected_word, expected_separator):
    sample = read_sample(write_file("words.txt", text), separator=separator)
    assert (expected_word in sample.accepted, sample.separator) == (True, expected_separator)


def test_pautomac_lengths_are_not_symbols(write_file):
    sample = read_sample(write_file("1.train", "4 3\n2 0 1\n0\n3 2 2 1\n2 0 1\n"))
    assert sample.accepted == (("0", "1"), (), ("2", "2", "1"))
    assert sample.word_counts == (2, 1, 1)


def test_files_share_separator_and_notes_report_it(write_file):
    result = infer(read_sample(write_file("a.txt", "open\n\n"), write_file("r.txt", "open open\n")))
    assert result.automaton.symbols == ("open",)
    assert "a.txt: skipped 1 blank line" in str(result)
    assert "tokens between spaces" in str(result)


def test_productions_set_name_and_gap_patterns(write_file):
    path = write_file("x.rules", "heading <- title\nnot heading <- ..., hour, …\nplace <- room\n")
    sample = read_sample(path, head="heading")
    assert (sample.name, sample.accepted) == ("heading", (("title",),))
    assert sample.gap_patterns == ((..., "hour", ...),)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("x.txt", "3 2\n1 1 a\n0 1 b\n0 1 a\n", r"'a' is both .*x.txt, line 2.*x.txt, line 4"),
        ("x.txt", "3 2\n1 1 a\n0 1 b\n0 3 a\n", "line 4: '0 3 a' is not a label"),
        ("x.txt", "5 2\n1 1 a\n0 1 b\n", "declares 5 words, but 2"),
        ("x.txt", "2 2\n1 1 a\n-1 1 b\n", "line 3 has no label"),
        ("x.txt", "4 2\n2 0 1\n3 0 0 1\n3 1\n0\n", "line 4: .* not a length"),
        ("x.csv", "word,ok\nab,1\n", "looks like a table"),
        ("x.txt", '[\n{"word": "a"}\n]\n', "is one JSON list"),
        ("x.txt", "\n\n", "has no words"),
        ("x.jsonl", '{"word": "a"}\n{"word": \n', "line 2 is not valid JSON"),
        ("x.jsonl", '{"word": 12}\n', "line 1 has no `word`"),
        ("x.jsonl", '{"word": "a", "accept": "no"}\n', "line 1: the label 'no'"),
        ("x.jsonl", '{"word": "a", "valid": false}\n', "line 1 has no label"),
        ("x.jsonl", '{"word": "a", "accept": true}\n{"word": "b"}\n', "line 2 has no label"),
        ("x.txt", "w <- a\nw a, b\n", "line 2: expected `name <-`"),
        ("x.txt", "w <- a b\n", "line 1: expected a comma, got 'b'"),
        ("x.txt", "w <- a,\nw <- b\n", "line 1: expected a symbol after the comma"),
        ("x.txt", 'w <- a, "b\n', "line 1: expected a name"),
        ("x.txt", "w <- a, ...\n", "line 1 contains `...`"),
        ("x.txt", "w <- a\nv <- b\n", "'v', 'w'. Choose one with --head"),
        ("x.txt", "w <- a, b\n\nnot w <- ..., b\n", "line 1.* matches .*line 3"),
    ],
)
def test_invalid_file_error_names_line(write_file, name, text, message):
    with pytest.raises(InputError, match=message):
        read_sample(write_file(name, text))


def test_accepted_word_in_reject_file_raises(write_file):
    with pytest.raises(InputError, match="line 2 is marked accepted"):
        read_sample(write_file("a.txt", "b\n"), write_file("r.txt", "1 1\n1 1 a\n"))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("c.rules", 'City <- Lyon\nCity <- "Le Mans"\n'),
        ("c.json", '{"Lyon": "City", "Le Mans": "City"}'),
        ("c.toml", 'City = ["Lyon", "Le Mans"]'),
    ],
)
def test_read_classes(write_file, name, text):
    assert read_classes(write_file(name, text)) == {"Lyon": "City", "Le Mans": "City"}


def test_duplicate_class_member_error_names_line(write_file):
    with pytest.raises(InputError, match="line 2: 'Nice' is already in the class 'City'"):
        read_classes(write_file("c.txt", "City <- Nice\nMood <- Nice\n"))
