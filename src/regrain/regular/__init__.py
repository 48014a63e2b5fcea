"""Regular languages: one expression tree, with its parser, printer, matcher and rewrites.

Regexes are built as trees and become text only in the printer. Only the standard library is used.
"""

from regrain.regular.ambiguity import unambiguous
from regrain.regular.description import describe, describe_characters
from regrain.regular.matcher import Matcher, Mismatch
from regrain.regular.parser import parse
from regrain.regular.printer import DIALECTS, Dialect, is_visible, to_regex
from regrain.regular.simplifier import simplify
from regrain.regular.state_elimination import eliminate_states, find_reachable
from regrain.regular.syntax_tree import (
    ANY,
    EMPTY,
    NOTHING,
    Characters,
    Choice,
    Expression,
    ExpressionTooLargeError,
    Repeat,
    Sequence,
    character_ranges,
    characters,
    choice,
    get_literal_text,
    literal,
    optional,
    repeat,
    sequence,
)
from regrain.regular.word_exclusion import exclude_words

__all__ = [
    "ANY",
    "DIALECTS",
    "EMPTY",
    "NOTHING",
    "Characters",
    "Choice",
    "Dialect",
    "Expression",
    "ExpressionTooLargeError",
    "Matcher",
    "Mismatch",
    "Repeat",
    "Sequence",
    "character_ranges",
    "characters",
    "choice",
    "describe",
    "describe_characters",
    "eliminate_states",
    "exclude_words",
    "find_reachable",
    "get_literal_text",
    "is_visible",
    "literal",
    "optional",
    "parse",
    "repeat",
    "sequence",
    "simplify",
    "to_regex",
    "unambiguous",
]
