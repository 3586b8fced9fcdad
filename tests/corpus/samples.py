"""One small corpus, and ways to train on it."""

import numpy as np
from gensim.models.callbacks import CallbackAny2Vec

from gensim_torch_sgns import Word2Vec

from ..spy import QUICK, text_of, zipf_sentences

S = zipf_sentences(3000)

WORDS = sum(map(len, S))

TEXT = text_of(S)


def train(*args, **kwargs):
    return Word2Vec(*args, **{**QUICK, **kwargs})


def assert_same(model, expected):
    assert list(map(str, model.wv.index_to_key)) == expected.wv.index_to_key
    assert (model.corpus_count, model.corpus_total_words) == (len(S), WORDS)
    np.testing.assert_array_equal(model.wv.vectors, expected.wv.vectors)


def counts(model):
    return [(word, model.wv.get_vecattr(word, "count")) for word in model.wv.index_to_key]


class EachEpoch(CallbackAny2Vec):
    def __init__(self, action):
        self.on_epoch_end = lambda model: action()
