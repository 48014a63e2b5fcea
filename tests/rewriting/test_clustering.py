from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regrain import InputError, cluster_values


def collect_merges(values, requires_approval):
    return {
        variant: cluster.canonical_value
        for cluster in cluster_values(values)
        if cluster.requires_approval == requires_approval
        for variant in cluster.values[1:]
    }


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ({"São Paulo": 5, "sao paulo": 2}, {"sao paulo": "São Paulo"}),
        ({"LEEDS": 1, "Leeds": 1, "Leeds ": 9}, {"LEEDS": "Leeds", "Leeds ": "Leeds"}),
        ({"TX": 9, "Texas": 1, "OH": 1, "Ohio": 2}, {"Texas": "TX", "Ohio": "OH"}),
        ({"CA": 1, "Canada": 5, "France": 4, "FRA": 1}, {"CA": "Canada", "FRA": "France"}),
        ({"CA": 1, "California": 5, "Nevada": 4}, {"CA": "California"}),
    ],
)
def test_automatic_merges(counts, expected):
    assert collect_merges(counts, requires_approval=False) == expected


@pytest.mark.parametrize(
    ("canonical_value", "variant", "reason"),
    [
        ("Electrician", "Electrcian", "rare spelling"),
        ("Head of Sales", "Head fo Sales", "rare spelling"),
        ("Red/Green", "Green & Red", "reordered"),
        ("12 Mill Road", "12 Mill Rd.", "abbreviated"),
        ("Acme Tools", "Acme Tools, Inc.", "legal form"),
        ("Battery", "Batteries", "plural"),
        ("Chief Financial Officer", "CFO", "acronym"),
        ("Female", "F", "abbreviation"),
        ("Quarter", "qtr", "abbreviation"),
        ("Regional Water Authority", "Regional Water Autho", "truncated"),
        ("N/A", "---", "placeholders"),
        ("B-12", "B12", "code"),
        ("5 mW", "5 MW", "unit"),
    ],
)
def test_proposed_merge_states_reason(canonical_value, variant, reason):
    (cluster,) = cluster_values({canonical_value: 40, variant: 1, "Other": 10})
    assert (cluster.values, cluster.counts) == ((canonical_value, variant), (40, 1))
    assert cluster.requires_approval
    assert reason in cluster.reason
    assert reason in str(cluster)


@pytest.mark.parametrize(
    "pair",
    [
        ("Iceland", "Ireland"),
        ("Austria", "Australia"),
        ("Portland", "Cortland"),
        ("Terminal 12", "Terminal 13"),
        ("1 2", "12"),
        ("-1.0", "1.0"),
        ("Grade A", "Grade A-"),
        ("Category II", "Category III"),
        ("Paris to Rome", "Rome to Paris"),
        ("Acme Inc", "Acme Ltd"),
        ("Male", "Female"),
    ],
)
def test_distinct_entities_stay_apart(pair):
    assert cluster_values(dict(zip(pair, (100, 1), strict=True))) == []


def test_proposal_does_not_absorb_automatic_merges():
    counts = {"Plumber": 50, "PLUMBER": 5, "Plumbre": 2, "plumbre": 1}
    assert collect_merges(counts, False) == {"PLUMBER": "Plumber", "plumbre": "Plumbre"}
    assert collect_merges(counts, True) == {"Plumbre": "Plumber"}


def test_identifier_merge_requires_approval():
    values = [f"k{number}X" for number in range(40)] + ["k7x"]
    assert [cluster.requires_approval for cluster in cluster_values(values)] == [True]


def test_town_with_zip_code_is_proposed_within_its_state():
    counts = {"Salem, OR": 5, "Salem, OR 97301": 1, "Salem, MA 01970": 1, "Reno, NV": 2}
    assert collect_merges(counts, True) == {"Salem, OR 97301": "Salem, OR"}


def test_nulls_and_blanks_are_ignored():
    assert cluster_values([None, float("nan"), "", " ", "a"]) == []
    assert cluster_values([]) == []


@pytest.mark.parametrize(
    ("values", "message"), [("abc", "single string"), ([1], "got 1"), ({"a": -1}, "count of 'a'")]
)
def test_invalid_input_is_rejected(values, message):
    with pytest.raises(InputError, match=message):
        cluster_values(values)


FRAGMENTS = [
    "TX",
    "Texas",
    "the",
    "Mill",
    "mills",
    "Rd",
    "road",
    "é",
    "E",
    "1",
    "-",
    " ",
    ".",
    "\0",
]


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.lists(st.sampled_from(FRAGMENTS), max_size=3).map("".join), max_size=25))
def test_merging_is_idempotent_and_independent_of_row_order(values):
    clusters = cluster_values(values)
    assert clusters == cluster_values(values[::-1])
    variant_counts = Counter(variant for cluster in clusters for variant in cluster.values[1:])
    assert set(variant_counts.values()) <= {1}
    merges = collect_merges(values, False)
    assert collect_merges([merges.get(value, value) for value in values], False) == {}
