"""Explains each selected span by the feature contributions to its score."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from regrain.display.text_formatting import truncate_text
from regrain.display.view_models import Reason
from regrain.extraction.confidence import CONFIDENCE_FEATURES
from regrain.extraction.crf.forward_backward import BEGINS, CONTINUES, ENDS, INSIDE
from regrain.extraction.features import tokenizer
from regrain.extraction.features.token_features import iter_features
from regrain.extraction.features.tokenizer import BOUNDARY, LINE, PUNCTUATION, Array, Tokens
from regrain.extraction.model import DecodedBatch, Model

_MIN_CONTRIBUTION, _MAX_GROUPS = 0.3, 4
_GROUP_REASONS = frozendict(
    words="its words and their spelling",
    lists="your word lists",
    before="it comes {before}",
    end="it ends {after}",
    shape="its capitals, digits and marks",
    layout="its place in the line and the document",
    repeats="how its words recur in the document",
)


def explain_spans(model: Model, decoded: DecodedBatch) -> Iterator[tuple[Reason, ...]]:
    """Yield the reasons for each span that `model` selected in `decoded`."""
    tokens, candidates = decoded.batch.tokens, decoded.candidates
    contributions = _compute_contributions(model, decoded)
    pattern_reasons, alternatives = _explain_patterns(model, decoded), _find_alternatives(decoded)
    for index, candidate in enumerate(decoded.selected.tolist()):
        start, end = candidates.start[candidate], candidates.end[candidate]
        context = {"before": _describe_start(tokens, start), "after": _describe_end(tokens, end)}
        group_reasons = _rank_reasons(
            (_GROUP_REASONS[group].format(**context), float(weights[index]))
            for group, weights in contributions.items()
        )
        reasons = [*pattern_reasons[index], *group_reasons[:_MAX_GROUPS]]
        features, grammar = decoded.features[:, candidate], [*CONFIDENCE_FEATURES].index("grammar")
        effects, is_accepted = (features * model.confidence_weights).tolist(), features[grammar]
        symbols = decoded.batch.get_symbols(start, end)
        word = " ".join(symbols[:10]) + " …" * (len(symbols) > 10)
        text = f"the slot's grammar {'accepts' if is_accepted else 'does not know'} {word}"
        reasons.append(Reason(text, round(effects[grammar], 1) if is_accepted else None))
        texts = (feature.reason for feature in CONFIDENCE_FEATURES.values())
        reasons += _rank_reasons(zip(texts, effects, strict=True))
        if (other := alternatives[index]) >= 0:
            text = _quote_tokens(tokens, candidates.start[other], candidates.end[other])
            slot, confidence = model.slots[candidates.slot[other]], candidates.probability[other]
            reasons.append(Reason(f"next best: {text} as {slot}, {confidence:.0%}"))
        yield tuple(reasons)


def _rank_reasons(weighted_texts: Iterable[tuple[str, float]]) -> list[Reason]:
    ranked = sorted((-abs(weight), text, weight) for text, weight in weighted_texts if text)
    return [Reason(text, round(w, 1)) for _, text, w in ranked if abs(w) >= _MIN_CONTRIBUTION]


def _compute_contributions(model: Model, decoded: DecodedBatch) -> dict[str, Array]:
    """Return each feature group's contribution to each span's score, relative to background."""
    spans = decoded.candidates.select(decoded.selected)
    totals: dict[str, Array] = defaultdict(lambda: np.zeros(spans.size))
    for template, ((group, _), values) in enumerate(iter_features(decoded.batch)):
        if group == "bias":
            continue
        body_group = {"before": "words", "after": "words", "spacing": "shape"}.get(group, group)
        start_group = group if group == "before" else body_group
        for crf in model.crfs:
            rows = crf.keys[template].find_keys(values)
            table = crf.tables[template].reshape(-1, 4, len(crf.transitions))
            for column, slot in enumerate(crf.slots.tolist(), 1):
                in_slot = spans.slot == slot
                start, end = spans.start[in_slot], spans.end[in_slot]
                scores = (table[rows, :, column] + table[rows, :, 0] * (-1, 1, 1, 1)).T
                body_scores = tokenizer.sum_ranges(
                    scores[INSIDE] + scores[CONTINUES], start + 1, end
                )
                totals[start_group][in_slot] += (scores[INSIDE] + scores[BEGINS])[start]
                totals[body_group][in_slot] += body_scores
                totals["end"][in_slot] += scores[ENDS, end]
    return totals


def _explain_patterns(model: Model, decoded: DecodedBatch) -> list[list[Reason]]:
    spans, batch = decoded.candidates.select(decoded.selected), decoded.batch
    reasons: list[list[Reason]] = [[] for _ in range(spans.size)]
    for slot, rules in model.expert.slots.items():
        for strength, relation, patterns in (
            ("certain", "holds", rules.certain_keywords),
            ("certain", "follows", rules.certain_after),
            ("likely", "holds", rules.keywords),
            ("likely", "follows", rules.after),
        ):
            for pattern in patterns:
                if relation == "holds":
                    matches = spans.contains_any(*batch.find_patterns([pattern]))
                else:
                    matches = np.isin(spans.start, batch.find_next_tokens([pattern]))
                reason = Reason(f"it {relation} your {strength} keyword “{pattern}”")
                for index in np.flatnonzero(matches & (spans.slot == model.slots.index(slot))):
                    reasons[index].append(reason)
    return reasons


def _find_alternatives(decoded: DecodedBatch) -> list[int]:
    """Return the best unselected candidate that overlaps each selected span, or -1."""
    start, end, _, confidence = decoded.candidates
    unselected = np.setdiff1d(np.flatnonzero(confidence >= 0.05), decoded.selected)
    unselected = unselected[np.argsort(confidence[unselected], kind="stable")]
    best_rank = np.full(len(decoded.batch.tokens), -1)
    for rank, index in enumerate(unselected):
        best_rank[start[index] : end[index]] = rank
    ranks = [best_rank[start[index] : end[index]].max() for index in decoded.selected]
    return [int(unselected[rank]) if rank >= 0 else -1 for rank in ranks]


def _describe_start(tokens: Tokens, start: int) -> str:
    if tokens.kind[start - 1] == BOUNDARY:
        return "first in the document"
    skips_token = tokens.kind[start - 1] == PUNCTUATION and tokens.kind[start - 2] != BOUNDARY
    relation = "on the line after" if tokens.gap[start] >= LINE else "after"
    return f"{relation} {_quote_tokens(tokens, start - 1 - int(skips_token), start)}"


def _describe_end(tokens: Tokens, end: int) -> str:
    if tokens.gap[end] >= LINE:
        return "with the document" if tokens.kind[end] == BOUNDARY else "with its line"
    return f"before {_quote_tokens(tokens, end, end + 1)}"


def _quote_tokens(tokens: Tokens, start: int, end: int) -> str:
    return f"“{truncate_text(tokens.get_text(start, end), 50)}”"
