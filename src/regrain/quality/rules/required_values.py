"""What a required column without a format rejects, in `check` and in every export."""

from dataclasses import replace

from regrain.quality.rules.rule import NULL_LITERALS, Rule
from regrain.regular import Expression, choice, literal, parse, sequence

_SPACES = r"\t-\r \xA0\u2000-\u200A\u202F\u3000"
_NOT_BLANK = rf"[{_SPACES}]*[^{_SPACES}][\s\S]*"


def expand_required_rule(rule: Rule) -> Rule:
    """Return `rule`, also failing white space and `NULL_LITERALS` if it requires any text."""
    if rule.formats or rule.allows_empty or (rule.value_type and not rule.value_type.is_open):
        return rule
    return replace(rule, formats=(_NOT_BLANK,), placeholders=(*rule.placeholders, *NULL_LITERALS))


def build_padded_null_expression(rule: Rule) -> Expression | None:
    """Return the null values of `rule`, with any white space around them, if they fail."""
    if rule.allows_empty or not (null_values := rule.null_values - rule.passing_values):
        return None
    padding = parse(f"[{_SPACES}]*")
    return sequence(padding, choice(*map(literal, sorted(null_values))), padding)
