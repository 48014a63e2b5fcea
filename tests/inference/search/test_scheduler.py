import signal
import threading
import tracemalloc

import pytest
from support.words import (
    generate_dfa_sample,
    generate_noise_sample,
    generate_walk_sample,
    is_consistent,
)

from regrain import infer

HARD_SAMPLE = generate_noise_sample(2, 400, 14)


@pytest.fixture(autouse=True)
def default_sigint_handler():
    """A shell starts a background job with SIGINT ignored."""
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous_handler)


def compute_held_out_accuracy(sample, **options):
    accepted, rejected = sample
    training = [word for i, word in enumerate(accepted) if i % 5], rejected[len(rejected) // 5 :]
    result = infer(*training, time_limit=None, **options)
    assert is_consistent(result.automaton, *training)
    correct = [result.automaton.accepts(word) for word in accepted[::5]]
    correct += [not result.automaton.accepts(word) for word in rejected[: len(rejected) // 5]]
    return sum(correct) / len(correct)


def test_proves_minimality_of_twenty_state_target():
    result = infer(*generate_dfa_sample(24, 2, 1500, 12), time_limit=None, work_limit=300_000_000)
    assert result.is_minimal
    assert 16 <= result.lower_bound <= 24


def test_proves_minimality_on_large_sparse_alphabet():
    result = infer(*generate_dfa_sample(3, 25, 70, 6), time_limit=None, work_limit=300_000_000)
    assert result.is_minimal
    assert result.lower_bound <= 3


def test_edsm_identifies_large_dfa():
    assert (
        compute_held_out_accuracy(generate_dfa_sample(100, 2, 20_000, 17), method="greedy") > 0.99
    )


def test_local_search_outperforms_edsm_on_walks():
    sample = generate_walk_sample(30, 8, 1500)
    assert compute_held_out_accuracy(sample, method="greedy") < 0.95
    assert compute_held_out_accuracy(sample, work_limit=60_000_000) > 0.98


def test_fewest_states_overrides_mdl_selection():
    sample, limits = (
        generate_walk_sample(30, 30, 1200),
        {"time_limit": None, "work_limit": 20_000_000},
    )
    mdl_best, smallest = infer(*sample, **limits), infer(*sample, **limits, fewest_states=True)
    assert mdl_best.automaton.state_count > mdl_best.upper_bound
    assert "--fewest-states" in str(mdl_best)
    assert smallest.automaton.state_count == smallest.upper_bound
    assert is_consistent(smallest.automaton, *sample)


@pytest.mark.parametrize("method", ["auto", "greedy"])
def test_time_limit_in_first_pass_returns_consistent_automaton(method):
    result = infer(*HARD_SAMPLE, method=method, time_limit=0)
    assert (result.stopped, result.is_minimal) == ("time_limit", False)
    assert result.automaton.state_count > infer(*HARD_SAMPLE, method="greedy").automaton.state_count
    assert is_consistent(result.automaton, *HARD_SAMPLE)
    assert "time limit" in str(result)


def test_time_limit_stops_exact_search():
    result = infer(*HARD_SAMPLE, time_limit=0.5)
    assert result.stopped == "time_limit"
    assert is_consistent(result.automaton, *HARD_SAMPLE)


def test_progress_reports_converging_bounds():
    tasks = []
    result = infer(
        *HARD_SAMPLE, time_limit=None, work_limit=5_000_000, progress=lambda t, *_: tasks.append(t)
    )
    bounds = [tuple(map(int, task.split()[1:4:2])) for task in tasks if task.startswith("Between")]
    lowers, uppers = map(list, zip(*bounds, strict=True))
    assert (lowers, uppers) == (sorted(lowers), sorted(uppers, reverse=True))
    assert lowers[0] < lowers[-1] == result.lower_bound < result.upper_bound == uppers[-1]
    assert result.stopped == "work_limit"


@pytest.mark.parametrize(
    "sample", [HARD_SAMPLE, generate_noise_sample(25, 400, 5)], ids=["narrow", "wide"]
)
def test_sigint_returns_best_solution(sample):
    timer = threading.Timer(0.5, signal.raise_signal, [signal.SIGINT])

    def start_timer(*_):
        if timer.ident is None:
            timer.start()

    result = infer(*sample, time_limit=None, progress=start_timer)
    assert result.stopped == "interrupt"
    assert is_consistent(result.automaton, *sample)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_sigint_raises_without_catch_interrupt():
    with pytest.raises(KeyboardInterrupt):
        infer(
            *HARD_SAMPLE,
            catch_interrupt=False,
            progress=lambda *_: signal.raise_signal(signal.SIGINT),
        )


def test_memory_scales_with_edges_not_alphabet_size():
    def measure_peak_memory(alphabet_size):
        sample = generate_noise_sample(alphabet_size, 3000, 10)
        tracemalloc.start()
        infer(*sample, time_limit=0)
        _, peak_bytes = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return peak_bytes

    infer(*HARD_SAMPLE, method="greedy")
    assert measure_peak_memory(5000) < 2 * measure_peak_memory(50)
