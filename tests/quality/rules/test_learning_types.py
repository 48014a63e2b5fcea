"""The learned type of a column lets later valid rows pass, and reveals no sensitive cell."""

from regrain import check, profile


def test_times_of_one_morning_generalize_to_earlier_hours():
    rules = profile({"logged": [f"11:{minute:02}:11" for minute in range(60)]}).rules
    assert check({"logged": [f"9:{minute:02}:00" for minute in range(60)]}, rules).passed


def test_recurring_text_in_sensitive_number_column_is_not_saved():
    passwords = [*(str(number * 7919 % 100_000) for number in range(1, 200)), *["letmein"] * 8]
    assert "letmein" not in str(profile({"password": passwords}).rules)
