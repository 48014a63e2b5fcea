"""Refits the table in `regrain/extraction/crf/initial_weights.py`, and prints its rows.

    python benchmarks/extraction_initial_weights.py DIRECTORY

DIRECTORY holds corpora as doccano JSON Lines. Each episode trains on ten documents of one training
pool, starting from the previous episode's weights. The result averages the later episodes.
"""

import random
import sys
from pathlib import Path

import numpy as np

from regrain.extraction.corpus import align_labels, read_corpus
from regrain.extraction.crf.linear_chain import CrfTrainer, partition_slots
from regrain.extraction.features.feature_index import FeatureIndex
from regrain.extraction.features.lexicon import ClassifiedTokens, Lexicon

ROUND_COUNT, DOCUMENT_COUNT = 60, 10


def main() -> None:
    sys.path.insert(0, str(Path(__file__).with_name("scorers")))
    from documents import split_corpus

    pools = [split_corpus(path)[0] for path in sorted(Path(sys.argv[1]).glob("*.jsonl"))]
    rng, history = random.Random(0), []
    for pool in pools * ROUND_COUNT:
        corpus = read_corpus(rng.sample(pool, DOCUMENT_COUNT))
        batch = ClassifiedTokens([example.text for example in corpus.examples], Lexicon({}))
        labels = align_labels(corpus, batch.tokens)
        slots = partition_slots(labels, len(corpus.slots))[0]
        trainer = CrfTrainer(batch.tokens, FeatureIndex(batch), labels, slots, True)
        if history:
            trainer.initial_weights.bayes[:] = history[-1]
        history.append(trainer.fit_weights().bayes)
    for weights in np.mean(history[len(history) // 2 :], axis=0):
        print(f"    ({', '.join(f'{weight:.3f}' for weight in weights.T.ravel())}),")


if __name__ == "__main__":
    main()
