"""Documents that are converted in parallel keep their order."""

from support.pdf_files import build_encrypted_pdf, build_pdf, scan_page

from regrain.storage.documents import DocumentReader


def test_documents_pages_and_errors_are_in_input_order(tmp_path):
    words = ["Apple", "Banana", "Cherry"]
    first, *others = [scan_page([(50, 60, f"{word} invoice")]) for word in words]
    first.save(tmp_path / "0.pdf", resolution=180, save_all=True, append_images=others)
    (tmp_path / "1.pdf").write_bytes(build_encrypted_pdf())
    for number in range(2, 10):
        (tmp_path / f"{number}.pdf").write_bytes(build_pdf([(50, 60, f"Invoice {number}")]))
    events = []
    for document in DocumentReader(sorted(tmp_path.iterdir()), on_error=events.append):
        events.append(document.text)
    assert events[0] == "\n\n".join(f"{word} invoice" for word in words)
    assert "1.pdf is encrypted" in str(events[1])
    assert events[2:] == [f"Invoice {number}" for number in range(2, 10)]


def test_hidden_files_of_windows_are_skipped(tmp_path):
    for name in "a.txt", "Thumbs.db", "desktop.ini", "~$letter.docx":
        (tmp_path / name).write_text(name)
    assert [document.text for document in DocumentReader([tmp_path])] == ["a.txt"]
