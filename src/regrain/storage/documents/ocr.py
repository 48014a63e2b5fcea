"""Recognizes the text of images with the Tesseract program.

Tesseract receives only pixels that were decoded here: it would read any other input as a list of
paths and URLs to open.
"""

import io
import os
import re
import shutil
import subprocess
import threading
import warnings
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from statistics import fmean
from typing import NamedTuple

from PIL import Image, ImageOps, ImageSequence

from regrain.errors import InputError
from regrain.storage.documents import limits
from regrain.storage.documents.page_layout import MIN_GUTTER_WIDTH, Segment, arrange_segments

_IMAGE_FORMATS = "PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP"
_TIMEOUT_SECONDS = 300
_MIN_UPRIGHT_CONFIDENCE = 60  # mean word confidence in percent; below it, rotations are tried
_LINE_LEVEL, _WORD_LEVEL = "4", "5"  # in the first column of Tesseract's TSV
_PROCESS_COUNT = os.process_cpu_count() or 1
_EXECUTOR = ThreadPoolExecutor(_PROCESS_COUNT)
_PAGE_SEMAPHORE = threading.Semaphore(_PROCESS_COUNT + 1)  # bounds the images in memory
_WARNINGS_LOCK = threading.Lock()  # `catch_warnings` is not thread-safe


class _Recognition(NamedTuple):
    confidence: float
    segments: list[Segment]


def read_image_text(content: bytes, name: str) -> str:
    """Return the text of the image file `content`, with all its pages. Errors cite `name`."""
    futures = [submit_page(page, name) for page in _iter_pages(content, name)]
    return "\n\n".join(future.result() for future in futures)


def submit_page(image: Image.Image, location: str) -> Future[str]:
    """Start to recognize the grayscale `image`, once a core is free. Errors cite `location`."""
    if not shutil.which("tesseract"):
        raise InputError(
            f"{location} is an image, and reading it requires Tesseract on the PATH. Install it "
            "with `apt install tesseract-ocr`, `brew install tesseract` or "
            "`winget install UB-Mannheim.TesseractOCR`."
        )
    _PAGE_SEMAPHORE.acquire()
    future = _EXECUTOR.submit(_recognize_page, image, location)
    future.add_done_callback(lambda _: _PAGE_SEMAPHORE.release())
    return future


def _recognize_page(image: Image.Image, location: str) -> str:
    best = _recognize_segments(image, location)
    for angle in 90, 270, 180:
        if best.confidence >= _MIN_UPRIGHT_CONFIDENCE or not best.segments:
            break
        rotated = _recognize_segments(image.rotate(angle, expand=True), location)
        if rotated.confidence >= _MIN_UPRIGHT_CONFIDENCE:
            best = rotated
    return arrange_segments(best.segments)


def _iter_pages(content: bytes, name: str) -> Iterator[Image.Image]:
    try:
        with _WARNINGS_LOCK, warnings.catch_warnings(action="ignore"):  # about size or metadata
            image = Image.open(io.BytesIO(content), formats=_IMAGE_FORMATS)
        frames = ImageSequence.Iterator(image) if image.format == "TIFF" else [image]
        for number, frame in enumerate(frames, 1):
            limits.check_limit(name, number, limits.MAX_PAGE_COUNT, "pages")
            limits.check_limit(name, frame.width * frame.height, limits.MAX_IMAGE_PIXELS, "pixels")
            yield _convert_to_grayscale(ImageOps.exif_transpose(frame))
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise limits.build_limit_error(name, limits.MAX_IMAGE_PIXELS, "pixels") from None
    except OSError, ValueError, SyntaxError, EOFError, TypeError:
        raise InputError(f"{name} is a damaged image. Scan or download it again.") from None


def _convert_to_grayscale(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I;16"):  # `convert` would clip the values at 255
        image = image.convert("I").point(lambda value: value / 256)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("L")


def _recognize_segments(image: Image.Image, location: str) -> _Recognition:
    """Split Tesseract's lines at wide gaps. The parts share one `y`, so skew breaks no row."""
    segments: list[Segment] = []
    confidences, y, line_height, is_line_start = [], 0.0, 0.0, True
    for row in re.split(r"\r?\n", _run_tesseract(image, location).rstrip("\r\n"))[1:]:
        level, *_, left, top, width, height, confidence, text = row.split("\t")
        if level == _LINE_LEVEL:
            y, line_height, is_line_start = int(top) + int(height) / 2, int(height), True
        elif level == _WORD_LEVEL and text.strip():
            confidences.append(float(confidence))
            word = Segment(int(left), int(left) + int(width), y, line_height, text.strip())
            if (
                not is_line_start
                and word.left - segments[-1].right < MIN_GUTTER_WIDTH * line_height
            ):
                previous = segments.pop()
                word = word._replace(left=previous.left, text=f"{previous.text} {word.text}")
            segments.append(word)
            is_line_start = False
    return _Recognition(fmean(confidences or [0]), segments)


def _run_tesseract(image: Image.Image, location: str) -> str:
    image.save(pixels := io.BytesIO(), "PPM")
    language = os.environ.get("REGRAIN_OCR_LANGUAGE") or "eng"
    # Page segmentation mode 6 reads the page as one block, which keeps table rows together.
    options = ["-l", language, "--psm", "6", "-c", "tessedit_create_tsv=1"]
    try:
        process = subprocess.run(
            ["tesseract", "stdin", "stdout", *options],
            input=pixels.getvalue(),
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
            env={"OMP_THREAD_LIMIT": "1", **os.environ},  # its threads busy-wait on shared cores
        )
    except subprocess.TimeoutExpired:
        raise InputError(
            f"{location}: Tesseract exceeded the {_TIMEOUT_SECONDS} s timeout. Reduce the image."
        ) from None
    if process.returncode:
        cause = " ".join(process.stderr.decode(errors="replace").split())
        raise InputError(f"{location}: Tesseract failed with language {language!r}: {cause}")
    return process.stdout.decode()
