"""Tests of how a change of formats affects the rest of a rule."""

import regrain
from regrain.quality import Rule
from regrain.quality.review.format_learning import replace_formats


def test_new_format_removes_generated_note():
    rule = regrain.profile({"zip": ["12345"]}).rules.columns["zip"]
    assert rule.note == "no format: too few values"
    assert replace_formats(rule, ("[0-9]{5}",)).note == ""


def test_new_format_keeps_user_note():
    rule = Rule(note="no format was agreed before 2020")
    assert replace_formats(rule, ("[0-9]{5}",)).note == rule.note
