"""Functional dependencies between columns."""

import random

from support.columns import CITIES, generate_column

import regrain


def build_addresses(size=400):
    cities = generate_column("city", size)
    return {
        "postcode": [CITIES[city] for city in cities],
        "city": cities,
        "x": generate_column("hex", size),
    }


def test_violation_is_suspect_and_names_dependency():
    table = build_addresses()
    row = table["city"].index("Lyon")
    table["city"][row] = "Porto"
    findings = regrain.profile(table).findings
    assert set(findings["row"]) == {row}
    (finding,) = findings.filter(column="city").to_dicts()
    assert finding["kind"] == "suspect"
    assert "rows with postcode “69001” have “Lyon”" in finding["reason"]
    assert finding["suggestion"] is None  # Porto is a valid city


def test_dependency_proposes_a_digit():
    table = build_addresses()
    table["postcode"][table["city"].index("Lyon")] = "6x001"
    result = regrain.fix(table)
    assert result.changes.is_empty()
    assert result.left.select("value", "proposal").rows() == [("6x001", "69001")]


def test_refinement_is_not_a_dependency():
    rng = random.Random(0)
    cities = [f"{city} {side}" for city in CITIES for side in ("North", "South", "East")] * 40
    prefixes = {city: 1000 + 37 * index for index, city in enumerate(dict.fromkeys(cities))}
    postcodes = [f"{prefixes[city]}{rng.choice('1112')}" for city in cities]
    assert regrain.profile({"city": cities, "postcode": postcodes}).findings.is_empty()


def test_frequent_value_is_not_a_dependency():
    rng = random.Random(0)
    products = sorted(set(generate_column("hex", 80)))
    customers = [rng.randrange(80) for _ in range(1500)]
    purchases = [
        products[index] if rng.random() < 0.6 else rng.choice(products) for index in customers
    ]
    table = {"customer": [f"C{index:03}" for index in customers], "product": purchases}
    assert regrain.profile(table).findings.is_empty()


def test_unrelated_columns_have_no_dependency():
    table = {f"c{seed}": generate_column("city", 60, seed) for seed in range(60)}
    assert all(view.dependency is None for view in regrain.profile(table).to_view().columns)


def test_table_error_model_resolves_ambiguous_values():
    def corrupt_values(values, seed):
        rng = random.Random(seed)
        for row in rng.sample(range(len(values)), 30):
            index = rng.randrange(len(values[row]))
            values[row] = values[row][:index] + "q" + values[row][index + 1 :]
        return values

    ambiguous = ["on"] * 960 + ["no"] * 28 + ["qn"] * 12
    others = {
        f"c{seed}": corrupt_values(generate_column("city", 1000, seed), seed) for seed in range(5)
    }
    assert regrain.profile({"state": ambiguous}).findings.is_empty()
    findings = regrain.profile({"state": ambiguous, **others}).findings.filter(column="state")
    assert findings["value"].to_list() == ["qn"] * 12


def test_dependency_does_not_overwrite_other_valid_value():
    items = [f"P{row % 20:03}" for row in range(400)] + ["P001"] * 3
    prices = [f"{row % 20 * 3 + 10}.99" for row in range(400)] + ["free", "-13.99", "9.5"]
    assert regrain.fix({"item": items, "price": prices}).changes.is_empty()


def test_mutual_dependency_proposes_a_value_for_one_column():
    cities = ["Boston", "Denver", "Austin", "Seattle", "Chicago", "Atlanta", "Dallas", "Miami"]
    table = {"zip": [f"{n}0{n}14" for n in range(1, 9)] * 30, "city": cities * 30}
    table["city"][0] = "Denver"
    proposals = regrain.profile(table).findings.select("column", "proposal").rows()
    assert dict(proposals) == {"zip": None, "city": "Boston"}
