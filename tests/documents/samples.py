"""Documents of known topics."""

import numpy as np
from gensim.models.doc2vec import TaggedDocument

from gensim_torch_sgns import Doc2Vec

from .. import topics


def texts(names="abcd", count=200, seed=0):
    """Three words in four are common to all topics, so a window says little that a tag could not."""
    common = topics.sentences("_", count, 60, seed + 100)
    own = topics.sentences(names, count, 20, seed)
    random = np.random.default_rng(seed)
    return [random.permutation(one + other).tolist() for one, other in zip(common, own, strict=True)]


TEXTS = texts()
LATE = [topics.sentences("_", 1, 12_000)[0] + words * 100 for words in TEXTS[:4]]  # gensim stops at 10,000
MODES = [
    {"dm": 1},
    {"dm_mean": 0},
    {"dm_concat": 1, "window": 2},
    {"dm": 0},
    {"dm": 0, "dbow_words": 1},
]


def tagged(texts=TEXTS, tags=lambda number: [number]):
    return [TaggedDocument(words, tags(number)) for number, words in enumerate(texts)]


DOCUMENTS = tagged()


def trained(documents=DOCUMENTS, cls=Doc2Vec, **parameters):
    return topics.trained(documents, cls, **parameters)


def untrained(documents=DOCUMENTS, cls=Doc2Vec, **parameters):
    return topics.untrained(documents, cls, **parameters)


def sorted_rightly(vectors, known):
    """The share of `vectors` that lie nearest the mean of their own topic's `known` ones. Both take turns."""
    means = np.array([known[topic::4].mean(0) for topic in range(4)]) - known.mean(0)
    return np.mean(((vectors - vectors.mean(0)) @ means.T).argmax(1) == np.arange(len(vectors)) % 4)


def assert_same_model(model, other):
    topics.assert_same_weights(model, other)
    assert model.dv.index_to_key == other.dv.index_to_key
    np.testing.assert_array_equal(model.dv.vectors, other.dv.vectors)
