"""The ways in which packages built on gensim call it, each beside gensim's own result."""

import json
import pickle

import numpy as np
import pytest
from gensim.models import Word2Vec as Gensim
from gensim.models.callbacks import CallbackAny2Vec

from gensim_torch_sgns import Word2Vec

from .topics import CORPUS, assert_same_weights, purity, sentences


def walks(count=300, length=30):
    """On four cliques of ten nodes, a0 to d9, with a rare step from one clique to the next."""
    random = np.random.default_rng(0)
    cliques = (np.arange(count)[:, None] + (random.random((count, length)) < 0.03).cumsum(axis=1)) % 4
    return [[f"{'abcd'[clique]}{random.integers(10)}" for clique in walk] for walk in cliques]


class Document:
    """As spec2vec's: an iterator over its words, with a length, that rewinds when it runs out."""

    def __init__(self, words):
        self.words, self.place = words, 0

    def __len__(self):
        return len(self.words)

    def __iter__(self):
        return self

    def __next__(self):
        self.place = (self.place + 1) % (len(self.words) + 1)
        if not self.place:
            raise StopIteration
        return self.words[self.place - 1]


class LossAndSave(CallbackAny2Vec):
    def __init__(self, path):
        self.path, self.totals = str(path), []

    def on_epoch_end(self, model):
        self.totals.append(model.get_latest_training_loss())
        model.save(self.path)


def test_spec2vec(tmp_path):
    documents = [Document(words) for words in sentences(count=400, length=50)]
    parameters = {"window": 500, "vector_size": 100, "min_count": 1, "min_alpha": 0, "compute_loss": True}
    ours, theirs = LossAndSave(tmp_path / "ours"), LossAndSave(tmp_path / "theirs")
    model = Word2Vec(documents, callbacks=[ours], workers=4, epochs=10, **parameters)
    Gensim(documents, callbacks=[theirs], workers=1, epochs=10, **parameters)
    assert (np.diff(ours.totals) > 0).all()
    assert ours.totals[-1] == pytest.approx(theirs.totals[-1], rel=0.1)
    assert purity(Gensim.load(ours.path).wv) == 1
    # Its export writes the attributes of `wv`, but for these, as JSON.
    exported = {k: v for k, v in vars(model.wv).items() if k not in ("vectors", "vectors_lockf", "expandos")}
    assert json.loads(json.dumps(exported)) == exported


def test_pyrdf2vec():
    def fit_twice():
        model = Word2Vec(min_count=0, workers=1, epochs=20)
        for update, corpus in enumerate([CORPUS, sentences("de")]):
            corpus = [tuple(walk) for walk in corpus]
            model.build_vocab(corpus, update=bool(update))
            model.train(corpus, total_examples=model.corpus_count, epochs=model.epochs)
            model = pickle.loads(pickle.dumps(model))
        return model

    model = fit_twice()
    assert purity(model.wv, "abcde") == 1
    assert_same_weights(model, fit_twice())


@pytest.mark.parametrize(
    "parameters",
    [
        pytest.param(
            {"hs": 1, "alpha": 0.05, "epochs": 1, "min_count": 1, "seed": 42}, id="karateclub DeepWalk"
        ),
        pytest.param({"window": 1, "alpha": 0.05, "epochs": 1, "min_count": 1}, id="karateclub Walklets"),
        pytest.param({"sg": 1, "window": 10, "min_count": 1, "batch_words": 4}, id="node2vec"),
        pytest.param({"sg": 1, "window": 10, "min_count": 0, "epochs": 1, "seed": None}, id="PecanPy"),
    ],
)
def test_random_walks(parameters):
    corpus = walks(3000 if "batch_words" not in parameters else 600)
    ours, theirs = (cls(corpus, vector_size=16, workers=4, **parameters) for cls in (Word2Vec, Gensim))
    assert ours.wv.index_to_key == theirs.wv.index_to_key
    assert purity(ours.wv) == purity(theirs.wv) == 1
