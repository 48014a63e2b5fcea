"""Parses inline tags such as `<speaker>Ann Lee</speaker>`.

A file is one document, unless it wraps several in `<document>` tags. `<reviewed/>` marks one that
correctly has no spans. Anything but a simple tag, such as `<ann@example.org>`, is text.
"""

import re
from collections.abc import Iterator
from typing import Any

from regrain.errors import InputError

_MARKUP = re.compile(r"<(/?)([^\W\d][\w-]*) ?(/?)>|&(lt|gt|amp);")
_WRAPPER = re.compile(r"<document>(?:\r\n?|\n)?|(?:\r\n?|\n)?</document>", re.IGNORECASE)
_ENTITIES = {"lt": "<", "gt": ">", "amp": "&"}
_LINE_END = re.compile(r"\r\n?|\n")
_HINT = "Put each document between <document> and </document>"


def parse_tagged_records(content: str, name: str, lines: bool) -> Iterator[dict[str, Any]]:
    """Parse the `content` of the file `name`. If `lines`, each line is a document."""
    if lines:
        parts = enumerate(_LINE_END.split(content), 1)
        documents = [(line, text) for line, text in parts if text.strip()]
    else:
        documents = list(_iter_wrapped_documents(content, name)) or [(1, content)]
    return (_parse_document(text, name, line) for line, text in documents)


def _count_line_breaks(text: str) -> int:
    return len(_LINE_END.findall(text))


def _iter_wrapped_documents(content: str, name: str) -> Iterator[tuple[int, str]]:
    """Yield the first line number and the content of each <document> element."""
    line, offset, is_open = 1, 0, False
    for wrapper in _WRAPPER.finditer(content):
        between = content[offset : wrapper.start()]
        if is_open != ("/" in wrapper[0]):
            problem = "this <document> is never closed" if is_open else "a <document> is missing"
            raise InputError(f"{name}, line {max(line - 1, 1)}: {problem}. {_HINT}.")
        if is_open:
            yield line, between
        else:
            _reject_outside_tags(between, name, line)
        line += _count_line_breaks(between + wrapper[0])
        offset, is_open = wrapper.end(), not is_open
    if is_open:
        raise InputError(
            f"{name}, line {max(line - 1, 1)}: this <document> is never closed. {_HINT}."
        )
    if offset:
        _reject_outside_tags(content[offset:], name, line)


def _reject_outside_tags(text: str, name: str, line: int) -> None:
    """Reject a tag between documents, whose label would be lost. Plain text is allowed."""
    if tag := re.search(r"</[\w-]+>", text):
        line += _count_line_breaks(text[: tag.start()])
        raise InputError(f"{name}, line {line}: {tag[0]} is outside every document. {_HINT}.")


def _parse_document(tagged: str, name: str, first_line: int) -> dict[str, Any]:
    def build_error(tag: re.Match[str], problem: str) -> InputError:
        line = first_line + _count_line_breaks(tagged[: tag.start()])
        return InputError(f"{name}, line {line}: {tag[0]} {problem}.")

    parts, labels, reviewed, length, offset = [], [], False, 0, 0
    open_tags: dict[str, tuple[int, re.Match[str]]] = {}
    for tag in _MARKUP.finditer(tagged):
        is_closing, slot, is_self_closing, entity = tag.groups()
        if is_self_closing and slot != "reviewed":
            continue
        parts.append(tagged[offset : tag.start()] + _ENTITIES.get(entity, ""))
        length, offset = length + len(parts[-1]), tag.end()
        if is_self_closing:
            reviewed = True
        elif is_closing:
            if slot not in open_tags:
                raise build_error(tag, f"closes nothing. Open it with <{slot}>")
            if (start := open_tags.pop(slot)[0]) == length:
                raise build_error(tag, "closes an empty filler. Leave out a slot that is absent")
            labels.append([start, length, slot])
        elif slot in open_tags:
            raise build_error(open_tags[slot][1], f"is not closed before the next. Add </{slot}>")
        elif not entity:
            open_tags[slot] = length, tag
    for slot, (_, tag) in open_tags.items():
        raise build_error(tag, f"is never closed. Add </{slot}>, or escape it as &lt;{slot}>")
    text, source = "".join([*parts, tagged[offset:]]), f"{name}, line {first_line}"
    return {"text": text, "label": labels, "reviewed": reviewed, "source": source}
