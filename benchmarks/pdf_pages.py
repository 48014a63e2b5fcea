"""Pages a second of `read_document_text`, beside pypdfium2's unordered text of the same files.

    python benchmarks/pdf_pages.py [FILE.pdf ...]

Without arguments, it generates invoices and two-column pages.
"""

import sys
import tempfile
import time
from pathlib import Path

import pypdfium2 as pdfium

from regrain.storage.documents import read_document_text

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.pdf_files import build_pdf, build_table_page


def read_with_pdfium(path: Path) -> str:
    with pdfium.PdfDocument(path) as document:
        return "\n".join(page.get_textpage().get_text_range() for page in document)


def compare_readers(path: Path) -> None:
    with pdfium.PdfDocument(path) as document:
        page_count = len(document)
    seconds = dict.fromkeys((read_with_pdfium, read_document_text), float("inf"))
    for _ in range(7):
        for read in seconds:
            start = time.process_time()
            read(path)
            seconds[read] = min(seconds[read], time.process_time() - start)
    baseline, ours = seconds.values()
    rates = f"{page_count / baseline:,.0f} | {page_count / ours:,.0f}"
    print(f"| {path.name} | {rates} | {ours / baseline - 1:+.0%} |")


def main() -> None:
    rows = [(f"Copper pipe, {n} mm", str(n), f"{n}.50", f"{n * n}.00") for n in range(10, 40)]
    table = build_table_page(rows)
    prose = "the buyer inspects the goods on the day of their arrival"
    pages = {
        "invoice-by-row": sorted(table, key=lambda cell: cell[1]),
        "invoice-by-column": table,
        "two-columns": [(x, 14 * line, prose) for x in (40, 360) for line in range(45)],
    }
    print("| File | pypdfium2 pages/s | regrain pages/s | Added time |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as directory:
        for name, page in pages.items() if len(sys.argv) == 1 else ():
            (path := Path(directory, f"{name}.pdf")).write_bytes(build_pdf(*[page] * 50))
            compare_readers(path)
    for argument in sys.argv[1:]:
        compare_readers(Path(argument))


if __name__ == "__main__":
    main()
