import random

import pytest
from support.documents import generate_talks, parse_tagged

import regrain


def test_templated_corpus_saturates_learning_curve():
    result = regrain.evaluate(generate_talks(40), folds=3)
    assert {slot: score.labelled for slot, score in result.slots.items()} == dict.fromkeys(
        ["speaker", "hour", "room"], 40
    )
    assert result.overall.f > 0.97
    assert [size for size, _ in result.curve] == [3, 6, 13, 26]
    assert result.curve[-1][1] == result.overall.f
    assert result.advice.startswith("More labels will add little")


def test_missing_labels_lower_precision_not_recall():
    score = regrain.evaluate(generate_talks(40, noise=0.2), folds=2).slots["room"]
    assert score.precision < 0.8 < score.recall
    assert score.f == pytest.approx(2 / (1 / score.precision + 1 / score.recall))


def test_duplicates_do_not_leak_between_folds():
    rng, texts = random.Random(0), []
    for _ in range(12):
        words = ["".join(rng.choices("abcdefgh", k=5)) for _ in range(12)]
        index = rng.randrange(12)
        words[index] = f"<x>{words[index]}</x>"
        texts += [" ".join(words)] * 4
    assert regrain.evaluate(parse_tagged(*texts), folds=3).overall.f < 0.4


def test_fold_count_is_capped_at_document_count():
    result = regrain.evaluate(generate_talks(3))
    assert result.folds == 3
    assert result.advice.startswith("Label more")


@pytest.mark.parametrize(("count", "folds"), [(1, 10), (5, 1)])
def test_too_few_documents_or_folds_are_rejected(count, folds):
    with pytest.raises(regrain.InputError, match="2 "):
        regrain.evaluate(generate_talks(count), folds=folds)


def test_perfect_score_advises_no_more_labels():
    result = regrain.evaluate(generate_talks(6))
    assert result.overall.f == 1
    assert result.curve[-2][1] < 0.99
    assert result.advice.startswith("More labels will add little")
