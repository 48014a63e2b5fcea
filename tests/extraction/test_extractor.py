import copy
import itertools
import pickle
import tracemalloc
import unicodedata

import pandas as pd
import polars as pl
import pytest
from support.documents import (
    DOCUMENTS_DIRECTORY,
    generate_talks,
    get_slot_values,
    parse_tagged,
    train_example_extractor,
    train_talk_extractor,
)

import regrain
from regrain.extraction.windows import WINDOW_CHARACTERS

TEXT = "A talk by Ann Lee starts at 9:45 in Room 7. Coffee is served."
EXPECTED_VALUES = [("speaker", "Ann Lee"), ("hour", "9:45"), ("room", "Room 7")]


def test_seminar_announcement_fields():
    text = (DOCUMENTS_DIRECTORY / "seminars-new/lyon.txt").read_text(encoding="utf-8")
    assert train_example_extractor("seminars.txt").extract(text).fields() == {
        "organiser": ["Institut de Physique des Plasmas de Lyon"],
        "subject": ["Le problème de la diffusion des ondes"],
        "speaker": ["Anne Morel de Brissac"],
        "affiliation": ["Institut Néel Grenoble"],
        "date": [],
        "hour": ["14:30 H"],
        "place": ["Salle 27 Bâtiment Louis Pasteur"],
    }


def test_repeated_slot_has_confidence_per_span():
    text = "Join Acme as a Data Analyst in Bath. You will work with Rust and Kafka."
    skills = [s for s in train_example_extractor("jobs.jsonl").extract(text) if s.slot == "skill"]
    assert [span.text for span in skills] == ["Rust", "Kafka"]
    assert all(0.5 < span.confidence < 1 for span in skills)


def test_nested_slots():
    names = ["Ann", "Bo", "Cyril", "Dara", "Emil", "Fay"]
    heading = "<heading>Seminar of the <lab>{} Institute</lab> today</heading>\nAll are welcome."
    extractor = regrain.train(parse_tagged(*map(heading.format, names)))
    assert get_slot_values(
        extractor.extract("Seminar of the Gauss Institute today\nAll are welcome.")
    ) == [
        ("heading", "Seminar of the Gauss Institute today"),
        ("lab", "Gauss Institute"),
    ]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_offsets_with_line_ends_accents_and_emoji(line_end, form):
    name = unicodedata.normalize(form, "Zoé André")
    lines = ["🎉👩‍🔬", f"Speaker: {name}", "Time: 9:45", "Place: Room 7", "Host: Al Bo"]
    text = line_end.join(lines)
    spans = train_talk_extractor().extract(text)
    assert [text[span.start : span.end] for span in spans] == [name, "9:45", "Room 7"]


def test_result_is_independent_of_batch():
    extractor = train_example_extractor("jobs.jsonl")
    texts = [talk["text"] for talk in generate_talks(300, seed=1)]
    texts[3:9] = ["", " \n", ".", "\ud800", "\u0301", "12"]
    batched = extractor.extract_all(texts)
    for text, spans in list(zip(texts, batched, strict=True))[:25]:
        single = extractor.extract(text)
        assert (single, single.uncertainty) == (spans, spans.uncertainty)


def test_training_is_independent_of_document_order(tmp_path):
    regrain.train(generate_talks(8)).save(tmp_path / "a")
    regrain.train(reversed(generate_talks(8))).save(tmp_path / "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_training_on_one_document():
    [document] = parse_tagged("Speaker: <speaker>Ann Lee</speaker>\nWelcome")
    assert get_slot_values(regrain.train([document]).extract(document["text"])) == [
        ("speaker", "Ann Lee")
    ]


def test_confidence_is_calibrated():
    spans = regrain.train(generate_talks(120, noise=0.4)).extract(TEXT)
    confidence = {span.slot: span.confidence for span in spans}
    assert confidence["speaker"] > 0.9
    assert 0.4 < confidence["room"] < 0.8


def test_atypical_document_has_higher_uncertainty():
    typical, atypical = train_talk_extractor().extract_all(
        [TEXT, "Dr Ann B. Lee, 9.45 or 10:00, Room B"]
    )
    assert typical.uncertainty < atypical.uncertainty


def test_an_unseen_order_of_slots_is_unusual():
    extractor = train_talk_extractor()
    reordered = extractor.extract("Time: 9:45\nSpeaker: Kilo Mada\nPlace: Room 7\nHost: Al Bo")
    assert [span.slot for span in reordered] == ["hour", "speaker", "room"]
    assert reordered.unusual and not extractor.extract(TEXT).unusual
    assert extractor.to_view().structure.splitlines() == [
        "document <- speaker, after_speaker",
        "after_speaker <- hour, after_hour",
        "after_hour <- room",
    ]


def test_slot_grammar_accepts_values_and_rejects_near_misses():
    hour = train_talk_extractor().grammars["hour"]
    assert hour.accepts(["<number>", ":", "<number>"])
    assert not hour.accepts(["<number>", ":"])
    assert not hour.accepts(["<link>", "<number>", ":", "<number>"])


def test_explanations_name_the_context_and_the_grammar():
    spans = train_talk_extractor().extract(TEXT, explain=True)
    assert spans == train_talk_extractor().extract(TEXT)
    reasons = {reason.text: reason.weight for reason in spans.reasons[0]}
    assert reasons["it comes after “by”"] > 0
    assert reasons["the slot's grammar accepts <Word> <Word>"] > 0


def test_long_document_is_fully_decoded():
    spans = train_talk_extractor().extract("\n\n".join([TEXT] * 2500))
    assert get_slot_values(spans) == EXPECTED_VALUES * 2500


def test_windowing_keeps_all_spans_in_bounded_memory():
    def measure_peak_bytes(window_count):
        count = window_count * WINDOW_CHARACTERS // len(TEXT)
        text = "\r\n\r\n".join([TEXT] * count)
        tracemalloc.start()
        before, spans, after = train_talk_extractor().extract_all([TEXT, text, TEXT])
        retained, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert get_slot_values(before) == get_slot_values(after) == EXPECTED_VALUES
        assert get_slot_values(spans) == EXPECTED_VALUES * count
        assert all(text[span.start : span.end] == span.text for span in spans)
        return peak - retained  # the spans themselves must grow with the text

    assert measure_peak_bytes(6) < 1.3 * measure_peak_bytes(2)


def test_training_memory_is_linear_in_text_length():
    def measure_bytes_per_character(count):
        documents = generate_talks(count)
        tracemalloc.start()
        regrain.train(documents)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return peak / sum(len(document["text"]) for document in documents)

    train_talk_extractor()  # starts Numba
    assert measure_bytes_per_character(2000) <= measure_bytes_per_character(500) < 700


def test_once_applies_across_windows():
    extractor = regrain.train(generate_talks(12), expert={"slots": {"speaker": {"once": True}}})
    spans = extractor.extract((TEXT + "\n" * 5000) * 100, explain=True)
    assert [span.slot for span in spans].count("speaker") == 1
    assert len(spans.reasons) == len(spans) == 201


@pytest.mark.parametrize(
    "texts", [pl.DataFrame({"a": [TEXT]}), {"text": TEXT}, DOCUMENTS_DIRECTORY]
)
def test_invalid_texts_type_is_rejected(texts):
    with pytest.raises(regrain.InputError, match="list of texts"):
        train_talk_extractor().extract_all(texts)


@pytest.mark.parametrize(
    "convert",
    [
        pd.DataFrame,
        lambda records: [{"text": r["text"], "entities": r["label"]} for r in records],
        lambda records: [
            r | {"label": [[float(a), float(b), slot] for a, b, slot in r["label"]]}
            for r in records
        ],
        lambda records: [
            records[0] | {"label": [[a, b, slot.upper()] for a, b, slot in records[0]["label"]]},
            *records[1:],
        ],
        lambda records: pl.DataFrame(
            [{"text": r["text"]} | {s: r["text"][a:b] for a, b, s in r["label"]} for r in records]
        ),
    ],
)
def test_equivalent_label_formats_give_same_model(convert):
    assert regrain.train(convert(generate_talks(12))).to_view() == train_talk_extractor().to_view()


def test_labels_may_be_several_paths():
    extractor = regrain.train(
        [DOCUMENTS_DIRECTORY / "jobs.jsonl", str(DOCUMENTS_DIRECTORY / "seminars.txt")]
    )
    assert {"company", "speaker"} <= set(extractor.slots)


def test_extractor_is_picklable():
    assert (
        get_slot_values(pickle.loads(pickle.dumps(train_talk_extractor())).extract(TEXT))
        == EXPECTED_VALUES
    )


def test_stream_memory_is_bounded():
    def measure_peak_bytes(count):
        tracemalloc.start()
        span_count = sum(map(len, train_talk_extractor().stream(itertools.repeat(TEXT, count))))
        retained, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert span_count == 3 * count
        return peak - retained  # the spans themselves must grow with the text

    measure_peak_bytes(2000)
    assert measure_peak_bytes(12_000) < 1.2 * measure_peak_bytes(3000)


def test_missing_texts_have_no_spans():
    assert train_talk_extractor().extract_all([None, float("nan"), ""]) == [[], [], []]
    with pytest.raises(regrain.InputError, match="Document 2 is a bytes"):
        train_talk_extractor().extract_all([TEXT, b"text"])
    with pytest.raises(regrain.InputError, match="call `extract`"):
        train_talk_extractor().extract_all(TEXT)


def test_spans_can_be_copied():
    assert get_slot_values(copy.deepcopy(train_talk_extractor().extract(TEXT))) == EXPECTED_VALUES


def test_unlabelled_documents_are_skipped_unless_reviewed():
    unlabelled = {"text": TEXT, "label": []}
    view = regrain.train(
        [*generate_talks(4), unlabelled, unlabelled, unlabelled | {"reviewed": True}]
    ).to_view()
    assert (view.documents, view.unlabelled) == (5, 2)


def test_rare_slot_is_reported():
    view = regrain.train(generate_talks(12) + parse_tagged("Fee: <fee>5 euros</fee>")).to_view()
    assert [slot.name for slot in view.slots if slot.needs_more] == ["fee"]


def test_labels_are_trimmed_and_widened_to_whole_words():
    documents = [{"text": f"by {name} now", "label": [[2, 5, "who"]]} for name in ("Anna", "Omar")]
    assert get_slot_values(regrain.train(documents).extract("by Ines now")) == [("who", "Ines")]


@pytest.mark.parametrize(
    ("label", "message"),
    [
        ([[4, 99, "a"]], "Document 2: the span 4 to 99 of 'a' is empty or outside the text"),
        ([[-1, 2, "a"]], "outside the text"),
        ([[4, 9, "a"], [8, 13, "a"]], "Document 2: two spans of 'a' overlap in line 2"),
        ([[4, 9, "a"], [8, 13, "A"]], "two spans of 'A' overlap"),
        ([[4, 9, "é"], [8, 13, "e\u0301"]], "overlap"),
        ([[3, 4, "a"]], "blank"),
        ([["0", 3, "a"]], r"is not \[start, end, slot\]"),
        ("speaker", "not a list of spans"),
    ],
)
def test_invalid_spans_are_rejected(label, message):
    with pytest.raises(regrain.InputError, match=message):
        regrain.train([*generate_talks(1), {"text": "one\ntwo three", "label": label}])


@pytest.mark.parametrize("documents", [[], [{"text": "no spans"}], ["text"], {"text": "a"}, 3])
def test_corpus_without_labels_is_rejected(documents):
    with pytest.raises(regrain.InputError):
        regrain.train(documents)


def test_oversized_corpus_is_rejected():
    with pytest.raises(regrain.InputError, match="limit is 10,000,000"):
        regrain.train([{"text": "word " * 200_001, "label": [[0, 4, "first"]]}] * 10)
