import random

import pytest
from support.processes import is_valid_run, simulate_corrupted_run, simulate_log, simulate_run
from support.words import enumerate_words

from regrain import InputError, infer
from regrain.inference.sample import build_sample


def has_valid_count(word):
    return word.count("a") % 3 == 0


def generate_noisy_sample(flip_count):
    rng = random.Random(0)
    words = rng.sample(list(enumerate_words("ab", 9)), 300)
    flipped = set(words[:flip_count])
    accepted = [word for word in words if has_valid_count(word) != (word in flipped)]
    return accepted, [word for word in words if word not in accepted], flipped


@pytest.mark.parametrize("case_count", [200, 5000])
@pytest.mark.parametrize("options", [{}, {"edits": ["skip"]}, {"edits": ["swap"]}])
def test_process_is_recovered_from_a_log_with_corrupted_cases(case_count, options):
    log, rng = simulate_log(case_count, **options), random.Random(1)
    result = infer(log, time_limit=None)
    assert set(result.outliers) == {run for run in log if not is_valid_run(run)}
    assert sum(result.outlier_counts.values()) == case_count // 10
    assert all(result.automaton.accepts(simulate_run(rng)) for _ in range(1000))
    assert sum(result.automaton.accepts(simulate_corrupted_run(rng)) for _ in range(1000)) <= 100
    assert (result.automaton.state_count, result.is_minimal) == (16, False)


def test_rare_branch_of_a_clean_log_is_kept():
    rng = random.Random(0)
    log = [simulate_run(rng) for _ in range(1000)] + [("register claim", "withdraw", "close")] * 10
    assert infer(log, time_limit=None).outliers == ()


def test_single_use_branches_are_kept_if_rare_branches_are_common():
    log = [("open", "check", "approve", "pay", "close")] * 170
    for index, counts in enumerate([(14, 9, 3, 1), (12, 4, 2), (15, 10, 1), (11, 5)], 1):
        for variant, count in enumerate(counts):
            log += [(*log[0][:index], f"variant {variant}", *log[0][index + 1 :])] * count
    assert infer(log, time_limit=None).outliers == ()


def test_states_that_differ_before_a_long_common_suffix_stay_distinct():
    rng = random.Random(0)
    starts = rng.choices(["ax", "ay", "bx"], k=600)
    log = [start + "".join(rng.sample("cde", 3) + rng.sample("fgh", 3)) for start in starts]
    automaton = infer(log, time_limit=None).automaton
    assert automaton.accepts("aycdefgh")
    assert not automaton.accepts("bycdefgh")


def test_flipped_labels_are_the_outliers():
    accepted, rejected, flipped = generate_noisy_sample(15)
    result = infer(accepted, rejected, method="tolerant", time_limit=None)
    assert set(result.outliers) == flipped
    assert all(result.automaton.accepts(w) == has_valid_count(w) for w in enumerate_words("ab", 10))
    assert (result.automaton.state_count, result.lower_bound) == (3, None)


def test_exact_summary_names_suspect_labels():
    accepted, rejected, flipped = generate_noisy_sample(3)
    summary = str(infer(accepted, rejected, time_limit=None, work_limit=3_000_000))
    assert "3 states agrees with all but 3 labels" in summary
    assert all(repr("".join(word)) in summary for word in flipped)


def test_result_is_independent_of_word_order():
    log = simulate_log(300)
    assert infer(log, time_limit=None) == infer(log[::-1], time_limit=None)


def test_gap_patterns_and_degree_remain_constraints():
    log = ["a" * count + "b" for count in range(1, 4)] * 3
    automaton = infer(log, [(..., *"aaaa", ...)], method="tolerant", degree="strict").automaton
    assert all(map(automaton.accepts, log))
    assert not automaton.accepts("aaaab")
    incoming = {(edge.target, edge.symbol) for edge in automaton.edges}
    assert sorted(target for target, _ in incoming) == list(range(1, automaton.state_count))


def test_degree_selects_the_exact_method():
    assert infer(simulate_log(50), degree="loose").verdict == "1 state, proven minimal."


@pytest.mark.parametrize("limit", [{"time_limit": 0}, {"work_limit": 0}])
def test_stopped_search_reports_its_outliers(limit):
    log = simulate_log(1000)
    result = infer(log, **limit)
    assert result.stopped in limit
    assert set(result.outliers) == {run for run in log if not result.automaton.accepts(run)}


@pytest.mark.parametrize(
    ("accepted", "rejected"), [([""], []), ([], [""]), ([], ["a"]), (["a"], ["a"]), (["a"], [])]
)
def test_degenerate_samples(accepted, rejected):
    result = infer(accepted, rejected, method="tolerant")
    accepts = result.automaton.accepts
    expected = [w for w in accepted if not accepts(w)] + [w for w in rejected if accepts(w)]
    assert result.outliers == tuple(map(tuple, expected))
    assert "description length" in str(result)


def test_exact_method_refuses_a_sample_with_conflicts():
    with pytest.raises(InputError, match="both labels"):
        infer(build_sample(["a"], ["a"], allow_conflicts=True))
