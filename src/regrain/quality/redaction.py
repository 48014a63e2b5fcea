"""Removes the valid cells of sensitive columns from views, because reports get shared."""

import math
import re
from collections.abc import Collection, Container, Mapping
from dataclasses import replace

from regrain.display.view_models import ColumnView, FindingView, VariantView
from regrain.regular import (
    Characters,
    Choice,
    Expression,
    Repeat,
    Sequence,
    choice,
    describe,
    repeat,
    sequence,
    simplify,
    to_regex,
)
from regrain.regular.examples import generate_examples
from regrain.regular.syntax_tree import get_options
from regrain.valuetypes.masks import expand_classes

_MIN_BRANCH_SIZE = 26  # a branch of an expression that matches fewer strings lists cells
_QUOTE = re.compile(r"“(.*?)”(?![^\s,;.:)])", re.DOTALL)


def redact_column(column: ColumnView, sensitive_values: Mapping[str, Container[str]]) -> ColumnView:
    """Return `column` without valid cells of the columns in `sensitive_values`.

    `sensitive_values` maps the name of each sensitive column to its known values.
    """
    is_sensitive = column.name in sensitive_values

    def redact_sentence(sentence: str, exempt_texts: Collection[str] = ()) -> str:
        if "“" not in sentence or not (
            is_sensitive or any(f" {name} " in f" {sentence}" for name in sensitive_values)
        ):
            return sentence
        return _QUOTE.sub(
            lambda quote: quote[0] if _is_exempt(quote[1], exempt_texts) else "“…”", sentence
        )

    def redact_finding(finding: FindingView) -> FindingView:
        reason = redact_sentence(finding.reason, (finding.value, finding.replacement or ""))
        return finding if reason == finding.reason else replace(finding, reason=reason)

    variants = column.variants
    if is_sensitive:
        variants = tuple(_redact_variant(v, sensitive_values[column.name]) for v in variants)
    return replace(
        column,
        variants=variants,
        findings=tuple(map(redact_finding, column.findings)),
        remarks=tuple(map(redact_sentence, column.remarks)),
        is_redacted=is_sensitive,
    )


def _is_exempt(quoted_text: str, exempt_texts: Collection[str]) -> bool:
    return len(quoted_text) < 2 or any(quoted_text.rstrip("…") in text for text in exempt_texts)


def _redact_variant(variant: VariantView, values: Container[str]) -> VariantView:
    expression = hide_enumerated_values(variant.expression)
    if expression != variant.expression:
        variant = VariantView(
            expression, to_regex(expression), describe(expression), variant.fraction
        )
    return replace(variant, examples=generate_examples(expression, excluded=values))


def hide_enumerated_values(expression: Expression) -> Expression:
    """Return a superset of `expression` in which no branch spells out whole values.

    `Ann|Bob` becomes `[A-Z][a-z]{2}`. A constant prefix, as in `ORD-[0-9]{5}`, is kept.
    """
    if _count_smallest_branch(expression) >= _MIN_BRANCH_SIZE:
        return expression
    options = [
        option if _count_smallest_branch(option) >= _MIN_BRANCH_SIZE else _expand_literals(option)
        for option in get_options(expression)
    ]
    widened = choice(*options)
    return expression if widened == expression else simplify(widened)


def _count_smallest_branch(expression: Expression) -> int:
    """Return how many strings the most specific non-empty path through `expression` matches."""
    match expression:
        case Characters():
            count = expression.count
        case Sequence(parts=parts):
            count = math.prod(1 if p.nullable else _count_smallest_branch(p) for p in parts)
        case Choice(options=options):
            count = min(map(_count_smallest_branch, options))
        case Repeat(body=body):
            is_open = isinstance(body, Characters) and expression.max_count is None
            exponent = _MIN_BRANCH_SIZE if is_open else max(1, expression.min_count)
            count = _count_smallest_branch(body) ** min(exponent, _MIN_BRANCH_SIZE)
    return min(count, _MIN_BRANCH_SIZE)


def _expand_literals(expression: Expression) -> Expression:
    """Replace each letter and digit in a small set of `expression` by its character class."""
    match expression:
        case Characters(ranges=ranges):
            if expression.count >= _MIN_BRANCH_SIZE:
                return expression
            return expand_classes(chr(c) for low, high in ranges for c in range(low, high + 1))
        case Sequence(parts=parts):
            return sequence(*map(_expand_literals, parts))
        case Choice(options=options):
            return choice(*map(_expand_literals, options))
        case Repeat(body=body):
            return repeat(_expand_literals(body), expression.min_count, expression.max_count)
