"""Writes small PDF files and scans for tests."""

import pypdfium2 as pdfium


def build_pdf(*pages, matrix="1 0 0 1 0 0", trailer="", catalog_entries="", page_entries=""):
    """Return a PDF. Each page is a list of (x, y, text) in drawing order, with y from the top."""
    page_references = " ".join(f"{4 + 2 * index} 0 R" for index in range(len(pages)))
    objects = [
        f"<</Type/Catalog/Pages 2 0 R{catalog_entries}>>",
        f"<</Type/Pages/Count {len(pages)}/Kids[{page_references}]>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
    ]
    for page in pages:
        commands = (
            f"BT /F 11 Tf {x} {700 - y} Td <{t.encode('cp1252').hex()}> Tj ET" for x, y, t in page
        )
        stream = "\n".join([f"{matrix} cm", *commands])
        objects += [
            "<</Type/Page/Parent 2 0 R/MediaBox[0 0 700 700]/Resources<</Font<</F 3 0 R>>>>"
            f"/Contents {len(objects) + 2} 0 R{page_entries}>>",
            f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream",
        ]
    body, xref = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        xref += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    trailer = f"trailer\n<</Size {len(objects) + 1}/Root 1 0 R{trailer}>>"
    return f"{body}{xref}{trailer}\nstartxref\n{len(body)}\n%%EOF\n".encode()


def build_encrypted_pdf():
    """Return a PDF whose user password is not empty."""
    keys = f"/O<{'ab' * 32}>/U<{'cd' * 32}>"
    return build_pdf([], trailer=f"/ID[<01><01>]/Encrypt<</Filter/Standard/V 1/R 2/P -4{keys}>>")


def build_table_page(rows, columns=(50, 300, 380, 480)):
    """Return a page of `rows`, drawn column by column."""
    cells = [
        (x, 60 + 18 * index, text)
        for index, row in enumerate(rows)
        for x, text in zip(columns, row, strict=False)
    ]
    return sorted(cell for cell in cells if cell[2])


def scan_page(page):
    """Return `page` as a grayscale Pillow image at 180 dots per inch."""
    return pdfium.PdfDocument(build_pdf(page))[0].render(2.5, grayscale=True).to_pil().copy()
