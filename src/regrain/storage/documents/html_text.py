"""Converts HTML to the text that a browser shows. Nothing that it links to is loaded."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from regrain.storage.documents import limits

_INVISIBLE_TAGS = {"head", "script", "style", "template", "iframe", "datalist", "title"}
_BLOCK_TAGS = {
    *("address", "article", "aside", "blockquote", "caption", "center", "dd", "details", "div"),
    *("dl", "dt", "fieldset", "figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4"),
    *("h5", "h6", "header", "hr", "legend", "li", "main", "nav", "ol", "p", "pre", "section"),
    *("summary", "table", "ul", "br", "tr"),
}
_HIDDEN_STYLE = re.compile(r"(?<![\w-])display\s*:\s*none", re.IGNORECASE)
_WHITESPACE = re.compile(r"[ \t\r\n\f]+")

type _Context = tuple[str, bool]  # the separator of blocks, and whether line breaks are kept


def read_html_text(content: bytes | str, name: str) -> str:
    """Return a line for each block and table row of `content`. Errors cite `name`.

    Bytes are decoded by their byte order mark or <meta> declaration, or else as UTF-8.
    """
    limits.check_limit(name, len(content), limits.MAX_MARKUP_BYTES, "bytes of HTML")
    body = LexborHTMLParser(content, encoding=True).body
    parts: list[str] = []
    stack: list[tuple[LexborNode | str, _Context]] = [(body, ("\n", False))] if body else []
    while stack:
        node, context = stack.pop()
        if isinstance(node, str):
            parts.append(node)
        elif node.is_text_node:
            text = node.text_content or ""
            parts.append(text if context[1] else _WHITESPACE.sub(" ", text))
        elif node.is_element_node and _is_visible(node):
            separator = context[0] if node.tag in _BLOCK_TAGS else " " * (node.tag in ("td", "th"))
            children = list(node.iter(include_text=True))
            if node.tag == "tr" and _is_data_row(children):
                context = " ", False
            elif node.tag == "pre":
                context = context[0], True
            parts.append(separator)
            stack.append((separator, context))
            stack += [(child, context) for child in reversed(children)]
    lines = (_WHITESPACE.sub(" ", line).strip() for line in "".join(parts).split("\n"))
    return "\n".join(filter(None, lines))


def _is_visible(element: LexborNode) -> bool:
    attributes = element.attributes
    return not (
        element.tag in _INVISIBLE_TAGS
        or "hidden" in attributes
        or _HIDDEN_STYLE.search(attributes.get("style") or "")
    )


def _is_data_row(children: list[LexborNode]) -> bool:
    """Return whether a row with `children` is one line. A row that lays out a page is not."""
    cells = [child for child in children if child.is_element_node]
    if len(cells) < 2 or any(cell.css_first("table") for cell in cells):
        return False
    return sum(bool(cell.text().strip()) for cell in cells) > 1
