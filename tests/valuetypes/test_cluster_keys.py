import pytest

from regrain.valuetypes.cluster_keys import compute_spelling_keys


@pytest.mark.parametrize(
    "values",
    [
        ["St. Paul", "st paul", " ST  PAUL ", "St-Paul", "St\u200b Paul"],
        ["Café", "Cafe\u0301", "CAFE"],
        ["A-1", "a 1", "A1"],
        ["A-", "a- "],
    ],
)
def test_formatting_variants_share_key(values):
    assert len(set(compute_spelling_keys(values))) == 1


@pytest.mark.parametrize(
    "values",
    [
        ["1.0", "-1.0", "10", "1,0", "(1.0)", "1 0", ".10"],
        ["A", "A-", "A+", "-A"],
        ["C", "C#", "C++"],
        ["5'", '5"', "5"],
        ["мой", "мои"],
        ["a\0b", "a", "b"],
    ],
)
def test_significant_differences_keep_keys_distinct(values):
    assert len(set(compute_spelling_keys(values))) == len(values)
