import io
import textwrap
import zipfile
from email.message import EmailMessage

import docx
import pytest
from PIL import Image
from support.pdf_files import build_encrypted_pdf, build_pdf, build_table_page, scan_page

from regrain.errors import InputError
from regrain.storage.documents import DocumentReader, read_document_text

ROWS = [
    ("Description", "Quantity", "Price", "Amount"),
    ("Copper pipe", "2", "14.50", "29.00"),
    ("Brass valve", "12", "30.25", "363.00"),
    ("Total", "", "", "392.00"),
]
TABLE = build_table_page(ROWS)
TABLE_TEXT = "\n".join(" ".join(filter(None, row)) for row in ROWS)
PROSE = textwrap.wrap(
    "The supplier delivers the goods to the address that the buyer names in the order, and the "
    "buyer inspects them on the day of their arrival. A defect that is reported within a week "
    "is repaired at the cost of the supplier, who may choose to replace the goods instead. "
    "Payment is due at the end of the month that follows the delivery, unless both parties have "
    "agreed on another date in writing before the order was placed.",
    44,
)
COLUMNS = [(50 + 290 * (i // 5), 90 + 15 * (i % 5), line) for i, line in enumerate(PROSE)]


@pytest.fixture
def read_content(tmp_path):
    def write_and_read(name, content):
        (tmp_path / name).write_bytes(content)
        return read_document_text(tmp_path / name)

    return write_and_read


def encode_image(image, image_format, **options):
    image.save(content := io.BytesIO(), image_format, **options)
    return content.getvalue()


def build_email(attachment):
    message = EmailMessage()
    message["From"], message["Subject"] = "Zoé <zoe@example.org>", "Reçu 12"
    message.set_content("See the HTML version.")
    message.add_alternative("<p>Payé: <b>12</b>,50</p>", subtype="html", cte="base64")
    message.add_attachment(attachment, "application", "octet-stream", filename="a.pdf")
    return message.as_bytes()


@pytest.mark.parametrize(
    "matrix", ["1 0 0 1 0 0", "0 1 -1 0 700 0", "-1 0 0 -1 700 700", "0 -1 1 0 0 700"]
)
def test_pdf_table_row_is_one_line_in_any_orientation(matrix, read_content):
    assert read_content("a.pdf", build_pdf(TABLE, matrix=matrix)) == TABLE_TEXT


def test_pdf_values_drawn_after_their_form_are_interleaved(read_content):
    page = [(50, 60, "Date:"), (300, 60, "Total:"), (50, 75, "Café"), (100, 60, "3 May")]
    assert read_content("no-extension", build_pdf(page, [], [(50, 60, "End")])) == (
        "Date: 3 May Total:\nCafé\n\nEnd"
    )


def test_pdf_one_character_cells_stay_in_their_rows(read_content):
    page = build_table_page([("Item", "Qty"), ("pipe", "2"), ("valve", "3"), ("nut", "4")])
    assert read_content("a.pdf", build_pdf(page)) == "Item Qty\npipe 2\nvalve 3\nnut 4"


def test_pdf_form_field_value_is_read(read_content):
    field = "<</Type/Annot/Subtype/Widget/FT/Tx/T(a)/V(Ann Lee)/F 4/Rect[100 635 200 653]>>"
    form = "/AcroForm<</Fields[]/NeedAppearances true/DA(/F 11 Tf)/DR<</Font<</F 3 0 R>>>>>>"
    content = build_pdf([(50, 60, "Name:")], catalog_entries=form, page_entries=f"/Annots[{field}]")
    assert read_content("a.pdf", content) == "Name: Ann Lee"


def test_pdf_hyphen_at_line_end_is_kept(read_content):
    page = [(50, 60, "Paid to Rolls-"), (50, 75, "Royce in May"), (50, 90, "End")]
    assert read_content("a.pdf", build_pdf(page)) == "Paid to Rolls-\nRoyce in May\nEnd"


@pytest.mark.parametrize("key", [lambda cell: cell[0], lambda cell: cell[1]])
def test_pdf_columns_are_read_in_turn(key, read_content):
    title = (200, 60, "General terms and conditions of sale")
    text = read_content("a.pdf", build_pdf([title, *sorted(COLUMNS, key=key)]))
    assert list(filter(None, text.split("\n"))) == [title[2], *PROSE]


def test_pdf_table_of_long_texts_is_not_read_as_columns(read_content):
    rows = [(f"Replacement of the {n} window", f"Approved by the {n} office") for n in "ABCDEF"]
    text = read_content("a.pdf", build_pdf(build_table_page(rows)))
    assert text.split("\n") == [" ".join(row) for row in rows]


@pytest.mark.parametrize(("image_format", "angle"), [("PNG", 0), ("PDF", 1), ("JPEG", 270)])
def test_scan_is_recognized(image_format, angle, read_content):
    image = scan_page(TABLE).rotate(angle, Image.Resampling.BICUBIC, fillcolor=255)
    text = read_content("scan", encode_image(image, image_format, resolution=300))
    assert text.replace("\n\n", "\n") == TABLE_TEXT


def test_scanned_columns_are_read_in_turn(read_content):
    text = read_content("a.tif", encode_image(scan_page(COLUMNS), "TIFF"))
    assert text.split() == " ".join(PROSE).split()


def test_missing_tesseract_error_says_how_to_install_it(read_content, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match=r"a\.png .*apt install tesseract-ocr"):
        read_content("a.png", encode_image(Image.new("L", (9, 9)), "PNG"))


def test_word_header_paragraphs_and_table_are_in_order(read_content):
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Acme Ltd"
    document.add_paragraph("Invoice\t12")
    table = document.add_table(0, 4)
    for row in ROWS:
        for cell, text in zip(table.add_row().cells, row, strict=True):
            cell.text = text
    document.add_paragraph("Thanks")
    document.save(content := io.BytesIO())
    expected = f"Acme Ltd\nInvoice\t12\n{TABLE_TEXT}\nThanks"
    assert read_content("a.docx", content.getvalue()) == expected


@pytest.mark.parametrize("declaration", ["", '<meta charset="windows-1252">'])
def test_html_gives_visible_text(declaration, read_content):
    html = (
        f"<html>{declaration}<style>p {{}}</style><p style='display: none'>Preview</p>"
        "<table><tr><td></td><td><h1>Café &amp; thé</h1>Reçu à\n Besançon<br>N° <b>1</b>2"
        "<table><tr><td><p>Thé</p><td><div>2</div></table></table><script>x</script><pre>a\nb</pre>"
    )
    expected = "Café & thé\nReçu à Besançon\nN° 12\nThé 2\na\nb"
    assert read_content("a.html", html.encode("cp1252")) == expected


def test_html_does_not_load_linked_files(read_content, tmp_path):
    (linked := tmp_path / "linked.html").write_text("linked text")
    html = f'<iframe src="{linked.as_uri()}"></iframe><img src="{linked.as_uri()}">Total'
    assert read_content("a.html", html.encode()) == "Total"


@pytest.mark.parametrize("name", ["a.eml", "1700000000.host"])
def test_email_gives_headers_body_and_attachments(name, read_content):
    assert read_content(name, build_email(build_pdf(TABLE))) == (
        "From: Zoé <zoe@example.org>\nSubject: Reçu 12\n\nPayé: 12,50\n\n"
        f"Attachment: a.pdf\n\n{TABLE_TEXT}"
    )


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_email_without_charset_is_decoded(encoding, read_content):
    text = "Subject: Order\n\nLe café est livré à Besançon en février."
    assert read_content("a.eml", text.encode(encoding)) == text


def test_text_file_is_unchanged(read_content):
    text = "<html>\r\n<b>BMW</b>  =41\r\n"
    assert read_content("a.txt", text.encode()) == text


def build_oversized_word_file():
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", b" " * (33 << 20))
    return content.getvalue()


@pytest.mark.parametrize(
    ("name", "build_content", "message"),
    [
        ("a.pdf", build_encrypted_pdf, " is encrypted"),
        ("a.pdf", lambda: build_pdf(TABLE)[:60], " is a damaged PDF"),
        ("a.pdf", lambda: b"", " is a damaged PDF"),
        ("a.pdf", lambda: build_pdf(*[[]] * 10_001), " is too large"),
        ("a.docx", lambda: b"PK\x03\x04", " is a damaged Word"),
        ("a.docx", build_oversized_word_file, " is too large"),
        ("a.doc", lambda: b"\xd0\xcf\x11\xe0", " is a Word 97"),
        ("a.png", lambda: b"other.png\n", " is a damaged image"),
        ("a.png", lambda: encode_image(Image.new("1", (10_000, 9_000)), "PNG"), " is too large"),
        ("a.eml", lambda: build_email(b"x" * 999)[:-200], " is a damaged e-mail"),
        ("a.eml", lambda: build_email(build_encrypted_pdf()), ", attachment 'a.pdf' is encrypted"),
    ],
)
def test_unreadable_document_is_reported_and_the_next_is_read(
    name, build_content, message, tmp_path
):
    (tmp_path / name).write_bytes(build_content())
    (tmp_path / "b.pdf").write_bytes(build_pdf(TABLE))
    errors = []
    documents = list(DocumentReader([tmp_path], on_error=errors.append))
    assert [document.text for document in documents] == [TABLE_TEXT]
    assert len(errors) == 1
    assert name + message in str(errors[0])
