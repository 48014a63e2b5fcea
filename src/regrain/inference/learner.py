"""`infer`: the smallest DFA consistent with a sample, or the one that describes it best."""

from collections.abc import Iterable, Mapping
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Literal

lazy import numpy as np

from regrain.display.text_formatting import escape_text, format_count
from regrain.errors import InputError
from regrain.inference.automaton import Automaton, Edge
from regrain.inference.sample import Classes, RejectedWord, Sample, Word, build_sample, quote_word
from regrain.progress import Progress, ignore_progress
from regrain.regular import ExpressionTooLargeError, to_regex
lazy from regrain.display.html import render_template
lazy from regrain.inference.search.budget import SearchBudget, StopReason
lazy from regrain.inference.search.prefix_tree import Array, Quotient, build_prefix_tree
lazy from regrain.inference.search.scheduler import search_automaton
lazy from regrain.inference.search.tolerant import search_tolerantly

type Method = Literal["auto", "greedy", "tolerant"]
type Degree = Literal["loose", "typed", "strict"]
type _Stopped = StopReason | None  # an alias defers the import; a dataclass field would not
METHODS = ("auto", "greedy", "tolerant")
DEGREES = ("loose", "typed", "strict")
DEFAULT_TIME_LIMIT = 10.0

# When an exact answer is compared with the tolerant one, and within which limits.
_MIN_COMPARED_STATES = 6
_MIN_COMPARED_WORDS = 40
_COMPARISON_BUDGET_FRACTION = 0.1
_MIN_COMPARISON_STEPS = 500_000
_MAX_SUSPECT_FRACTION = 0.3

_MAX_SHOWN_OUTLIERS = 5
_MAX_SHOWN_RULES = 40
_MAX_SHOWN_SYMBOLS = 200
_STOP_NOTES = {
    "time_limit": "The search reached its time limit, so another run may give another answer.",
    "work_limit": "The search reached its work limit.",
    "interrupt": "The search was interrupted.",
}
_MDL_NOTE = (
    "This automaton describes the sample more briefly than the smallest one found, so it should "
    "be right on more unseen words. --fewest-states (fewest_states=True) gives the smallest."
)
_UNIVERSAL_LANGUAGE_NOTE = (
    "No word is rejected, and this automaton accepts every sequence of these symbols. "
    "Add more words or rejected words, choose the degree typed or strict, or use `mine` to learn "
    "a format from good values alone."
)


@dataclass(frozen=True, repr=False)
class InferenceResult:
    """An automaton, with bounds on the minimum state count or with its outliers."""

    automaton: Automaton
    lower_bound: int | None
    """No consistent automaton has fewer states. None for the tolerant method."""
    upper_bound: int | None
    """The state count of the smallest automaton found. None for the tolerant method."""
    stopped: _Stopped
    """Why the search stopped early, or None."""
    notes: tuple[str, ...]
    name: str
    """The start symbol of the grammar."""
    outlier_counts: Mapping[tuple[str, ...], int] = field(default=frozendict(), hash=False)
    """How often each of `outliers` has the label that the automaton disagrees with."""

    @property
    def outliers(self) -> tuple[tuple[str, ...], ...]:
        """The given words whose label the automaton disagrees with, most frequent first."""
        return tuple(self.outlier_counts)

    @property
    def is_minimal(self) -> bool:
        return self.automaton.state_count == self.lower_bound

    @property
    def verdict(self) -> str:
        states = format_count(self.automaton.state_count, "state")
        if self.lower_bound is None:
            outliers = format_count(sum(self.outlier_counts.values()), "outlier")
            return f"{states} and {outliers}, chosen by description length."
        if self.is_minimal:
            return f"{states}, proven minimal."
        return f"{states}; the smallest has between {self.lower_bound:,} and {self.upper_bound:,}."

    def __repr__(self) -> str:
        return "\n".join([self.verdict, *self.notes, "", self._format_language()])

    def _repr_html_(self) -> str:
        return render_template(
            "automaton.html",
            verdict=self.verdict,
            notes=self.notes,
            diagram=self.automaton._repr_svg_(),
            language=self._format_language(),
        )

    def _format_language(self) -> str:
        """Return the regex, if it is short, and the first productions of the grammar."""
        lines = self.automaton.to_grammar(self.name).splitlines()
        if (omitted_count := len(lines) - _MAX_SHOWN_RULES) > 0:
            lines[_MAX_SHOWN_RULES:] = [f"# and {format_count(omitted_count, 'more rule')}"]
        with suppress(ExpressionTooLargeError):
            regex = to_regex(self.automaton.to_expression(_MAX_SHOWN_SYMBOLS))
            lines[:0] = [f"Regex: {regex}", ""]
        return "\n".join(map(escape_text, lines))


def infer(
    accept: Iterable[Word] | Sample,
    reject: Iterable[RejectedWord] = (),
    *,
    method: Method = "auto",
    degree: Degree | None = None,
    enrich: bool = True,
    classes: Classes | None = None,
    time_limit: float | None = DEFAULT_TIME_LIMIT,
    work_limit: int | None = None,
    fewest_states: bool = False,
    catch_interrupt: bool = True,
    progress: Progress = ignore_progress,
) -> InferenceResult:
    """Return a DFA that accepts the words of `accept` and rejects those of `reject`.

    A word is a str of characters or a sequence of tokens. A rejected word with `...` gaps, such as
    `(..., "hour", ...)`, rejects every match. `accept` may be the result of `read_sample`.

    Args:
        method: "auto" searches for the smallest consistent DFA, and "greedy" stops after its first
            EDSM pass. "tolerant" minimises the description length, counts repeated words and may
            disagree with some words, its `outliers`. "auto" means "tolerant" if no word is
            rejected and neither `degree` nor `fewest_states` is given.
        degree: "loose" (the default) adds no constraint; "typed" gives each state one incoming
            symbol; "strict" also gives state 0 none.
        enrich: whether a word may use the edges that only rejected words use.
        classes: symbols to treat as one, as `{"Lyon": "City"}` or `{"City": ["Lyon"]}`.
        time_limit: seconds until the best solution so far is returned; None for no limit.
        work_limit: the same limit in steps after the first pass, which is deterministic.
        fewest_states: without a proof, return the smallest automaton found instead of the one with
            the minimum description length, which usually generalises better.
        catch_interrupt: whether SIGINT returns the best solution so far instead of raising.
        progress: called with the task name, the elapsed seconds and `time_limit`.
    """
    needs_exact_method = degree is not None or fewest_states
    degree = "loose" if degree is None else degree
    for name, value, choices in ("method", method, METHODS), ("degree", degree, DEGREES):
        if value not in choices:
            raise InputError(f"`{name}` must be one of {', '.join(choices)}, got {value!r}.")
    for name, limit in ("time_limit", time_limit), ("work_limit", work_limit):
        if limit is not None and not (isinstance(limit, Real) and limit >= 0):
            raise InputError(f"`{name}` must be a non-negative number or None, got {limit!r}.")
    budget = SearchBudget(time_limit, work_limit)
    if isinstance(accept, Sample) and (reject or classes):
        raise InputError("`accept` is a Sample, so pass `reject` and `classes` to `read_sample`.")
    if isinstance(accept, Sample):
        sample = accept
    else:
        sample = build_sample(accept, reject, classes, allow_conflicts=method == "tolerant")
    if sample.has_conflicts and method != "tolerant":
        raise InputError('A word of the sample has both labels, which needs method="tolerant".')
    has_rejections = bool(sample.rejected or sample.gap_patterns)
    is_tolerant_default = method == "auto" and not has_rejections and not needs_exact_method

    with budget.capture_interrupt() if catch_interrupt else nullcontext():
        if method == "tolerant" or is_tolerant_default:
            result = _infer_tolerantly(sample, degree, enrich, budget, progress)
            if is_tolerant_default and result.automaton.state_count == 1 and not result.outliers:
                result = replace(result, lower_bound=1, upper_bound=1)  # also the exact answer
            notes = _describe_outliers(result)
        else:
            result = _infer_exactly(sample, degree, enrich, budget, progress, method, fewest_states)
            notes = list(result.notes)
            if method == "auto":
                notes += _describe_suspect_labels(result.automaton, sample, degree, budget)
    if result.stopped:
        notes.insert(0, _STOP_NOTES[result.stopped])
    if not has_rejections and result.automaton.state_count == 1 and degree == "loose":
        notes.insert(0, _UNIVERSAL_LANGUAGE_NOTE)
    return replace(result, notes=(*sample.notes, *notes))


def _infer_exactly(
    sample: Sample,
    degree: Degree,
    enrich: bool,
    budget: SearchBudget,
    progress: Progress,
    method: Method,
    fewest_states: bool,
) -> InferenceResult:
    tree = build_prefix_tree(sample, degree)
    dfa, lower_bound, upper_bound, stopped = search_automaton(
        tree, budget, progress, method == "auto", fewest_states
    )
    edge_counts = dfa.sum_by_edge(tree.paths.count_visits(np.array(sample.word_counts)))
    automaton = _build_automaton(dfa, edge_counts, sample, enrich)
    notes = (_MDL_NOTE,) if dfa.state_count > upper_bound else ()
    return InferenceResult(automaton, lower_bound, upper_bound, stopped, notes, sample.name)


def _infer_tolerantly(
    sample: Sample, degree: Degree, enrich: bool, budget: SearchBudget, progress: Progress
) -> InferenceResult:
    dfa, outlier_indices, stopped = search_tolerantly(sample, degree, budget, progress)
    automaton = _build_automaton(dfa, dfa.accepted_uses + dfa.rejected_uses, sample, enrich)
    words = sample.accepted + sample.rejected
    ranked = sorted((-sample.word_counts[index], words[index]) for index in outlier_indices)
    outlier_counts = frozendict((word, -negated_count) for negated_count, word in ranked)
    return InferenceResult(automaton, None, None, stopped, (), sample.name, outlier_counts)


def _describe_outliers(result: InferenceResult) -> list[str]:
    """Return a line for each of the most frequent outliers of `result`."""
    lines, automaton = [], result.automaton
    for word in result.outliers[:_MAX_SHOWN_OUTLIERS]:
        count, deviation = result.outlier_counts[word], automaton.find_deviation(word)
        reason = "is labelled rejected, but fits the automaton"
        if deviation:
            reason = f"deviates at step {deviation.index + 1}: {deviation.describe()}"
        repeats = f" ({count:,} times)" if count > 1 else ""
        lines.append(f"Outlier {quote_word(word, automaton.separator)}{repeats} {reason}.")
    if (omitted_count := len(result.outlier_counts) - len(lines)) > 0:
        omitted = format_count(omitted_count, "more distinct outlier")
        lines.append(f"And {omitted}; --json (`outliers`) lists all.")
    return lines


def _describe_suspect_labels(
    exact: Automaton, sample: Sample, degree: Degree, exact_budget: SearchBudget
) -> list[str]:
    """Return a note if a few exceptions at least halve the state count of `exact`."""
    word_count, time_limit = len(sample.word_counts), exact_budget.time_limit
    is_small = exact.state_count < _MIN_COMPARED_STATES or word_count < _MIN_COMPARED_WORDS
    if is_small or not sample.rejected or exact_budget.interrupted or time_limit == 0:
        return []
    work_limit = max(int(exact_budget.steps * _COMPARISON_BUDGET_FRACTION), _MIN_COMPARISON_STEPS)
    budget = SearchBudget(time_limit and time_limit * _COMPARISON_BUDGET_FRACTION, work_limit)
    result = _infer_tolerantly(sample, degree, exact.enrich, budget, ignore_progress)
    state_count, suspects = result.automaton.state_count, result.outliers
    # Relative to the rarer label, so that ignoring that label altogether does not qualify.
    max_count = _MAX_SUSPECT_FRACTION * min(len(sample.accepted), len(sample.rejected))
    if 2 * state_count > exact.state_count or not 0 < len(suspects) <= max_count:
        return []
    names = [quote_word(word, sample.separator) for word in suspects[:_MAX_SHOWN_OUTLIERS]]
    if len(suspects) > len(names):
        names.append(f"and {len(suspects) - len(names):,} more")
    return [
        f"An automaton of {format_count(state_count, 'state')} agrees with all but "
        f"{format_count(len(suspects), 'label')}, which may be wrong: {', '.join(names)}. "
        '--method tolerant (method="tolerant") allows such outliers.'
    ]


def _build_automaton(dfa: Quotient, edge_counts: Array, sample: Sample, enrich: bool) -> Automaton:
    symbols = map(sample.symbols.__getitem__, dfa.symbol.tolist())
    tag_indices = (dfa.accepted_uses > 0) + 2 * (dfa.rejected_uses > 0)
    tags = map(("", "s", "f", "sf").__getitem__, tag_indices.tolist())
    edges = tuple(map(Edge, dfa.source.tolist(), symbols, dfa.target.tolist(), tags, strict=True))
    accepting = frozenset(dfa.accepted_ends.nonzero()[0].tolist())
    options = sample.classes, enrich, sample.separator
    return Automaton(dfa.state_count, accepting, edges, *options, tuple(edge_counts.tolist()))
