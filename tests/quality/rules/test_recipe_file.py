import pickle
import re
from pathlib import Path

import pytest

from regrain import InputError, Rules, clean_table
from regrain.quality.rules.recipe import MergeStep

CUSTOMERS = Path(__file__).parents[3] / "examples" / "customers.csv"


def test_a_recipe_survives_saving_and_keeps_comments(tmp_path):
    path = tmp_path / "rules.toml"
    result = clean_table(CUSTOMERS, examples={"customer": {"C-1001": '"1001"\n'}})
    result.rules.save(path)
    assert (
        Rules.load(path).recipe == result.recipe == pickle.loads(pickle.dumps(result.rules)).recipe
    )
    text = path.read_text().replace(
        'values = ["Saint Louis"]', '# ask sales\nvalues = ["Saint Louis"]'
    )
    path.write_text(text.replace('action = "trim"', 'action = "trim"  # always'))
    edited_text = path.read_text()
    Rules.load(path).save(path)
    assert path.read_text() == edited_text
    approved = result.approve(*result.proposals["step"]).rules
    approved.save(path)
    assert Rules.load(path).recipe == approved.recipe
    assert "# ask sales" in path.read_text()
    assert "# always" in path.read_text()


def test_a_file_may_hold_only_steps(tmp_path):
    path = tmp_path / "rules.toml"
    path.write_text('[[steps]]\naction = "merge"\ncolumn = "a"\nvalues = "x"\nnew = "y"\n')
    rules = Rules.load(path)
    assert rules.recipe.steps == (MergeStep(column="a", values=("x",), new="y"),)
    rules.save(path)
    assert Rules.load(path) == rules


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ('action = "merg"', "line 3: A recipe has no action 'merg'. Did you mean 'merge'?"),
        ('column = "a"', "requires an action"),
        ('action = "merge"\ncolumn = "a"\nnew = "y"', "requires values"),
        ('action = "split"\ndelimiter = ","', "requires column"),
        ('action = "trim"\naproved = true', "Did you mean 'approved'?"),
        ('action = "trim"\napproved = "yes"', "approved must be true or false"),
        ('action = "trim"', 'has 2 approved steps with action = "trim"'),
        ('action = "pad"\ncolumn = "a"\nwidth = 1000000', "width must be at most 100"),
        ('action = "convert"\ncolumn = "a"\ntype = "text"\nscale = 2', "require a numeric type"),
        ('action = "correct"\ncolumn = "a"\nold = ""\nnew = ""', "either key or fingerprint"),
        ('action = "rewrite"\ncolumn = "a"\nprogram = 3', "line 3"),
    ],
)
def test_an_invalid_step_is_located(tmp_path, settings, message):
    path = tmp_path / "rules.toml"
    path.write_text(f'[[steps]]\naction = "trim"\n[[steps]]\n{settings}\n')
    with pytest.raises(InputError, match=re.escape(message)):
        Rules.load(path)
