"""An engine that keeps its batches and trains nothing, and corpora to feed it."""

import itertools
from contextlib import contextmanager
from unittest import mock

import numpy as np

from gensim_torch_sgns import Word2Vec
from gensim_torch_sgns.engines.contract import Layout
from gensim_torch_sgns.training import loop

QUICK = {"vector_size": 16, "min_count": 1, "workers": 1, "epochs": 2}


@contextmanager
def spying(batch_words=10_000):
    """Yields a list that gets each epoch's batches."""
    epochs = []

    class Spy:
        def __init__(self, task, *others):
            self.layout = Layout(batch_words, task.negative, 4, 2)

        def train(self, makers):
            epochs.append([])
            for make in makers:
                epochs[-1].append(make())
                yield 0.0

        def close(self):
            pass

    with mock.patch.object(loop, "open_engine", Spy):
        yield epochs


def trained_sentences(*args, **kwargs):
    """What one epoch hands to the engine, sorted: a huge window spans exactly its sentence."""
    settings = {**QUICK, "epochs": 1, "sample": 0, "window": 10**6, "shrink_windows": False, **kwargs}
    with spying() as epochs:
        keys = Word2Vec(*args, **settings).wv.index_to_key
    return sorted(
        [keys[row] for row in batch.words[start:stop]]
        for batch in epochs[0]
        for start, stop in set(zip(batch.starts.tolist(), batch.stops.tolist(), strict=True))
    )


def zipf_sentences(count, vocabulary=300, longest=20, seed=0):
    random = np.random.default_rng(seed)
    bounds = np.cumsum([0, *random.integers(1, longest + 1, count)])
    words = [f"w{rank}" for rank in (vocabulary ** random.random(bounds[-1])).astype(int).tolist()]
    return [words[start:stop] for start, stop in itertools.pairwise(bounds)]


def text_of(sentences, space=" ", end="\n"):
    return "".join(space.join(sentence) + end for sentence in sentences)


class Stream:
    """A user's restartable iterable, which counts its passes."""

    def __init__(self, sentences):
        self.sentences, self.passes = sentences, 0

    def __iter__(self):
        self.passes += 1
        yield from self.sentences
