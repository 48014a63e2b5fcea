from support.documents import generate_talks, train_talk_extractor

import regrain
from regrain.display.extraction_summary import format_summary
from regrain.display.html import render_view
from regrain.display.view_models import DocumentView, Reason
from regrain.extraction import Span


def test_document_text_is_escaped():
    text = "<script>\x1b[2J [red]Ann"
    spans = (Span(0, len(text), "<b>", text, 0.5),)
    view = DocumentView("\x07", text, ("<b>", "<i>"), spans, True, ((Reason(text, 1.0),),))
    page, summary = render_view(view), format_summary(view)
    assert not any(raw in page for raw in ("<script>", "<b>", "<i>", "\x1b"))
    assert "‹ESC›[2J [red]Ann" in summary
    assert "\x1b" not in summary and "\x07" not in summary


def test_segments_handle_nested_spans_and_truncate_long_text():
    text = "one two three" + " etc" * 500
    spans = (Span(0, 13, "outer", text[:13], 0.9), Span(4, 7, "inner", "two", 0.9))
    *segments, rest = DocumentView("", text, ("outer", "inner"), spans, False).iter_segments()
    assert segments == [
        ("one ", "outer", ()),
        ("two", "inner", spans[1:]),
        (" three", "outer", spans[:1]),
    ]
    assert "[…]" in rest.text and len(rest.text) < 300


def test_results_render_in_a_notebook():
    extractor = train_talk_extractor()
    assert "Ann Lee</mark>" in extractor.extract("Speaker: Ann Lee\nTime: 9:45")._repr_html_()
    assert "Learned 3 slots from 12 documents" in extractor._repr_html_()
    assert "Label more" in regrain.evaluate(generate_talks(3))._repr_html_()
