import numpy as np
import pytest

from regrain.extraction.features.hash_index import factorize_keys


@pytest.mark.parametrize("key_count", [0, 1, 300, 9_000])
def test_ids_follow_first_appearance(key_count):
    rng = np.random.default_rng(0)
    keys = rng.choice(rng.integers(-(2**62), 2**62, 200), key_count)
    distinct = list(dict.fromkeys(keys.tolist()))
    ids, first_indices = factorize_keys(keys)
    assert ids.tolist() == [distinct.index(key) for key in keys.tolist()]
    assert first_indices.tolist() == [keys.tolist().index(key) for key in distinct]
