"""Links the different placeholders for a missing value."""

import re
from collections.abc import Iterator

from regrain.rewriting.clustering.links import Link, Spellings
from regrain.valuetypes.null_values import find_placeholders

_PADDING = re.compile(r"^\s*[(\[]|[)\]]\s*$|(?<=--)-+")
_MAX_PLACEHOLDER_LENGTH = 9


def link_placeholders(spellings: Spellings) -> Iterator[Link]:
    texts = [
        _PADDING.sub("", value)
        if len(value) <= _MAX_PLACEHOLDER_LENGTH and not value.isalnum()
        else value
        for value in spellings.values
    ]
    placeholders = find_placeholders(dict(zip(texts, spellings.counts, strict=True)))
    indices = [index for index, text in enumerate(texts) if text in placeholders]
    for index in indices[1:]:
        yield Link(index, indices[0], "placeholders for a missing value")
