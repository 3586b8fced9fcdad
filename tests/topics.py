"""A corpus in which it is known which words belong together."""

import numpy as np

from gensim_torch_sgns import Word2Vec

SMALL = {"vector_size": 16, "min_count": 1, "workers": 1, "sample": 0}
MODES = [{"sg": sg, **loss} for sg in (0, 1) for loss in ({}, {"hs": 1, "negative": 0}, {"hs": 1})]


def sentences(topics="abcd", count=800, length=8, seed=0):
    """Each sentence draws on the ten words of one topic: a0 to a9, b0 to b9 and so on."""
    random = np.random.default_rng(seed)
    return [
        [f"{topics[number % len(topics)]}{word}" for word in random.integers(10, size=length)]
        for number in range(count)
    ]


CORPUS = sentences()


def purity(vectors, topics="abcd"):
    """The share of these topics' words' five nearest neighbours that are of their own topic."""
    words = [word for word in vectors.index_to_key if word[0] in topics]
    return np.mean([near[0] == word[0] for word in words for near, _ in vectors.most_similar(word, topn=5)])


def trained(corpus=CORPUS, cls=Word2Vec, **parameters):
    return cls(corpus, **{**SMALL, **parameters})


def untrained(corpus=CORPUS, cls=Word2Vec, **parameters):
    model = cls(**{**SMALL, **parameters})
    model.build_vocab(corpus)
    return model


def train(model, corpus=CORPUS, **arguments):
    return model.train(corpus, **{"total_examples": len(corpus), "epochs": 5, **arguments})


def assert_same_weights(model, other):
    assert model.wv.index_to_key == other.wv.index_to_key
    np.testing.assert_array_equal(model.wv.vectors, other.wv.vectors)
    for name in ("syn1", "syn1neg", "biases"):
        np.testing.assert_array_equal(getattr(model, name, None), getattr(other, name, None))


def written(corpus, path):
    path.write_text("".join(" ".join(sentence) + "\n" for sentence in corpus), encoding="utf-8")
    return str(path)
