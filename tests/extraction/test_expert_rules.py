import random

import pytest
from support.documents import generate_talks, get_slot_values, parse_tagged, train_talk_extractor

import regrain

TALK = "A talk by {} starts at 9:45 in Room 7. Coffee is served."


def extract_values(text, slot, classes=(), **rules):
    expert = {"classes": dict(classes), "slots": {slot: rules}}
    spans = regrain.train(generate_talks(12), expert=expert).extract(text)
    return [span.text for span in spans if span.slot == slot]


def test_once_keeps_best_span():
    text = TALK.format("Ann Lee") + "\n" + TALK.format("bo")
    assert len(extract_values(text, "hour")) == 2
    assert extract_values(text, "hour", once=True) == ["9:45"]
    assert extract_values(text, "speaker", once=True) == ["Ann Lee"]


def test_constraint_violation_selects_next_best_span():
    text = TALK.format("Professor Ann Lee")
    assert extract_values(text, "speaker") == ["Professor Ann Lee"]
    assert extract_values(text, "speaker", never_contains=["professor"]) == ["Ann Lee"]
    ranks = {"rank": ["Professor", "Senior Lecturer"]}
    assert extract_values(text, "speaker", ranks, never_contains=["<rank>"]) == ["Ann Lee"]


def test_never_matches_whole_spans_only():
    assert "Room 7" not in extract_values(TALK.format("Ann Lee"), "room", never=["room <number>"])
    assert extract_values(TALK.format("Ann Lee"), "room", never=["<number>"]) == ["Room 7"]


def test_never_contains_excludes_nested_slot():
    template = "<heading>Seminar on {} things</heading>\nIt starts at <hour>{}:30</hour>."
    documents = parse_tagged(
        *(template.format(word, n) for n, word in enumerate(["old", "new", "big"] * 3))
    )
    documents += parse_tagged("<heading>Seminar at <hour>9:30</hour></heading>\nCome.") * 3
    text = "Seminar at 11:30\nCome."
    assert ("heading", "Seminar at 11:30") in get_slot_values(
        regrain.train(documents).extract(text)
    )
    expert = {"slots": {"heading": {"never_contains": ["<hour>"]}}}
    fields = regrain.train(documents, expert=expert).extract(text).fields()
    assert fields["hour"] == ["11:30"]
    assert not any("11" in heading for heading in fields["heading"])


def test_certain_patterns_override_scores():
    text = TALK.format("Ann Lee") + " See you in the great hall.\nGuest: nobody"
    assert extract_values(text, "room") == ["Room 7"]
    assert "great hall" in extract_values(text, "room", certain_keywords=["Great Hall"])[1]
    assert extract_values(text, "speaker", certain_after=["guest"]) == ["Ann Lee", "nobody"]
    assert extract_values(text, "speaker", certain_after=["guest"], once=True) == ["nobody"]


def test_likely_patterns_raise_the_confidence_and_are_explained():
    text = "Lecturer: Ann Lee\nTime: 9:45"
    expert = {"slots": {"speaker": {"after": ["lecturer"]}}}
    spans = regrain.train(generate_talks(12), expert=expert).extract(text, explain=True)
    assert spans[0].confidence > train_talk_extractor().extract(text)[0].confidence
    assert str(spans.reasons[0][0]) == "it follows your likely keyword “lecturer”"


def test_word_list_generalizes_to_unseen_members():
    fruit = ["fig", "plum", "kiwi", "pear", "lime", "date", "mango"]
    tools = ["saw", "file", "drill", "vice", "awl", "rake"]
    lines = [[f"<fruit>{word}</fruit>", tool] for word, tool in zip(fruit, tools, strict=False)]
    documents = parse_tagged(*(" ".join(line[:: (-1) ** n]) for n, line in enumerate(lines)))
    extractor = regrain.train(documents, expert={"classes": {"sweet": fruit}})
    for spans in extractor.extract_all(["mango spade", "spade Mango"]):
        assert [span.text.lower() for span in spans] == ["mango"]


def test_hard_constraints_hold_in_any_text():
    rules = {
        "speaker": {"once": True, "never_contains": ["<number>", "lee"], "certain_after": ["by"]},
        "room": {"never": ["room <number>", "room"], "certain_keywords": ["room"]},
        "hour": {"once": True, "certain_keywords": ["<number> : <number>"]},
    }
    extractor = regrain.train(generate_talks(12), expert={"slots": rules})
    words, rng = [*TALK.format("Ann Lee").split(), "\n", "Speaker:", "7"], random.Random(0)
    texts = [" ".join(rng.choices(words, k=rng.randint(0, 40))) for _ in range(300)]
    for text, spans in zip(texts, extractor.extract_all(texts), strict=True):
        slots = [span.slot for span in spans]
        assert slots.count("speaker") <= 1
        assert ("9:45" in text) <= slots.count("hour") <= 1
        for slot, value in get_slot_values(spans):
            assert slot != "speaker" or not set(value) & set("0123456789L")
            assert slot != "room" or value.split() not in (["Room"], ["Room", "7"])


def test_unusual_orders_are_flagged():
    extractor = regrain.train(generate_talks(12), expert={"unusual_orders": ["..., hour, room"]})
    assert extractor.extract(TALK.format("Ann Lee")).unusual


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[slots.speakr]\nonce = true", "no labelled slot 'speakr'. Write 'speaker'"),
        ("[slots.room]\nkeyword = ['a']", r"\[slots.room\]: there is no setting 'keyword'"),
        ("[slots.room]\nnever = ['<town>']", "no class 'town'"),
        ("[slots.room]\nonce = 'yes'", "true or false"),
        ("[slots.room]\nafter = [1]", "list of strings"),
        ("[slots.room]\nafter = [' ']", "empty"),
        ("[classes]\nnumber = ['one']", "cannot name a list"),
        ("slots = 3", "must be a table"),
        ("unusual_orders = ['hour, day']", "no labelled slot 'day'"),
        ("[slots.room]\nafter = [in]", "line 2"),
        pytest.param("slots = " + "9" * 5000, "not valid TOML", id="a huge number"),
    ],
)
def test_invalid_expert_file_is_rejected(content, message, tmp_path):
    (tmp_path / "expert.toml").write_text(content)
    with pytest.raises(regrain.InputError, match=f"expert.toml.*{message}"):
        regrain.train(generate_talks(2), expert=tmp_path / "expert.toml")
