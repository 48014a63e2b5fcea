from collections import Counter
from datetime import date, timedelta

import pytest

from regrain.quality.distributions import TypedValues, build_distribution
from regrain.valuetypes.numbers import NumberType
from regrain.valuetypes.registry import detect_value_type


def build_chart(values, column_name="x"):
    """Return the chart of `values` as a mapping from label to fraction."""
    counts = Counter(values)
    chart = build_distribution(TypedValues(counts, detect_value_type(counts, column_name)))
    return chart and dict(zip(chart.labels, chart.series[0].fractions, strict=True))


def test_categories_are_ranked_and_the_rest_are_summed():
    colours = ["red", "green", "blue", "black", "white", "grey", "pink", "brown"]
    values = [colour for index, colour in enumerate(colours) for _ in range(80 - 10 * index)]
    chart = build_chart([*values, *[""] * 50])
    assert list(chart) == [*colours[:5], "(3 others)"]
    assert (chart["red"], chart["(3 others)"]) == (80 / 360, 60 / 360)


def test_numbers_fall_into_round_bins():
    chart = build_chart(f"{number / 10:.1f}" for number in range(100))
    assert chart == {f"{index / 2:g}": 0.05 for index in range(20)}


def test_an_outlier_does_not_flatten_the_histogram():
    chart = build_chart([*(f"{number}.5" for number in range(99)), "1000000.5"])
    assert chart["0"] == 0.05
    assert list(chart.items())[-1] == ("> 95", 0.01)


@pytest.mark.parametrize(
    ("day_count", "label", "label_count"),
    [(10, "2024-01-01", 1), (366, "2024-01", 31), (7000, "2024", 366)],
)
def test_dates_fall_into_calendar_bins(day_count, label, label_count):
    days = (date(2024, 1, 1) + timedelta(offset) for offset in range(day_count))
    chart = build_chart(day.isoformat() for day in days)
    assert next(iter(chart.items())) == (label, pytest.approx(label_count / day_count, rel=0.05))


def test_times_fall_into_hours():
    chart = build_chart(f"{hour:02}:{minute}" for hour in range(8, 18) for minute in (15, 45))
    assert chart == {f"{hour:02}:00": 0.1 for hour in range(8, 18)}


def test_a_sensitive_column_shows_only_masks():
    phones = ["617-253-1000", "212-736-5000", "415-362-7700", "(312) 744-5000"] * 20
    assert build_chart(phones, "phone") == {"###-###-####": 0.75, "(###) ###-####": 0.25}


def test_the_number_of_parsed_values_is_bounded():
    parsed = []

    class RecordingType(NumberType):
        def to_number(self, text):
            parsed.append(text)
            return float(text)

    counts = {"0": 100_000} | {str(number): 1 for number in range(1, 100_001)}
    chart = build_distribution(TypedValues(counts, RecordingType()))
    assert len(parsed) <= 1000
    assert chart.series[0].fractions[0] == pytest.approx(0.525, abs=0.01)
