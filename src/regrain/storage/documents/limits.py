"""The size limits of one document."""

from regrain.errors import InputError

MAX_DOCUMENT_LENGTH = 30_000_000
MAX_FILE_BYTES = 256 << 20
MAX_MARKUP_BYTES = 32 << 20  # a parsed tree takes up to 30 times the memory of its HTML or XML
MAX_PAGE_COUNT = 10_000
MAX_IMAGE_PIXELS = 80_000_000


def check_limit(name: str, amount: int, limit: int, unit: str) -> None:
    """Raise InputError if the document `name` has an `amount` of `unit` above `limit`."""
    if amount > limit:
        raise build_limit_error(name, limit, unit)


def build_limit_error(name: str, limit: int, unit: str) -> InputError:
    return InputError(f"{name} is too large: it has over {limit:,} {unit}. Split or reduce it.")
