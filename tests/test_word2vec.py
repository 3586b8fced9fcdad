"""The class, beside gensim's."""

import copy
import inspect
import logging
import re

import numpy as np
import pytest
from gensim.models import KeyedVectors, Phrases, word2vec
from gensim.models import Word2Vec as Gensim

from gensim_torch_sgns import Word2Vec

from .topics import (
    CORPUS,
    MODES,
    SMALL,
    assert_same_weights,
    purity,
    sentences,
    trained,
    untrained,
    written,
)

in_each_mode = pytest.mark.parametrize("mode", MODES, ids=str)


def positional_parameters(function):
    parameters = inspect.signature(function).parameters.values()
    return [(each.name, each.default) for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD]


@pytest.mark.parametrize(
    "method", ["__init__", "scan_vocab", "make_cum_table", "reset_from", "predict_output_word", "train"]
)
def test_the_parameters_order_and_defaults_are_gensims(method):
    expected = positional_parameters(getattr(Gensim, method))
    if method == "train":
        expected[expected.index(("compute_loss", False))] = ("compute_loss", None)
    assert positional_parameters(getattr(Word2Vec, method)) == expected


def test_a_trained_model_has_gensims_attributes():
    ours, theirs = trained(hs=1), trained(cls=Gensim, hs=1)
    assert isinstance(ours, Gensim)
    assert type(ours.wv) is KeyedVectors
    assert vars(ours.wv).keys() == vars(theirs.wv).keys()
    for name, value in vars(theirs).items():
        assert type(getattr(ours, name)) is type(value), name
        if isinstance(value, int | float) and name not in ("total_train_time", "min_alpha_yet_reached"):
            assert getattr(ours, name) == value, name
    assert str(ours) == str(theirs)


@in_each_mode
def test_gensims_trainer_is_never_called(tmp_path, monkeypatch, mode):
    calls = []
    for name in ("train_batch_sg", "train_batch_cbow", "train_epoch_sg", "train_epoch_cbow"):
        monkeypatch.setattr(word2vec, name, lambda *args: calls.append(args) or 0)
    assert purity(trained(**mode).wv) == 1
    assert purity(trained(None, corpus_file=written(CORPUS, tmp_path / "corpus"), **mode).wv) == 1
    assert not calls
    trained(cls=Gensim, **mode)
    assert calls


def test_log_lines_and_lifecycle_events_are_gensims(caplog):
    def told_by(cls):
        caplog.clear()
        with caplog.at_level(logging.INFO):
            model = trained(cls=cls, hs=1, epochs=2)
        lines = [(each.name, each.levelname, each.getMessage().split("{")[0]) for each in caplog.records]
        lines += [("", each["event"], each.get("msg", "")) for each in model.lifecycle_events]
        return [
            (*line[:2], re.split(" took |, keeping ", line[2])[0])
            for line in lines
            if " - PROGRESS" not in line[2]
        ]

    assert told_by(Word2Vec) == told_by(Gensim)


@pytest.mark.parametrize("sg", [0, 1])
def test_score_prefers_sentences_like_the_corpus(sg):
    model = trained(sg=sg, hs=1, negative=0)
    likely, unlikely = model.score([["a0", "a1", "a2", "a3"], ["a0", "b1", "c2", "d3"]], 2)
    assert likely > unlikely + 5


def test_predict_output_word():
    assert {word[0] for word, _ in trained().predict_output_word(["b0", "b1"], topn=8)} == {"b"}


@in_each_mode
@pytest.mark.parametrize("cls", [Word2Vec, Gensim])
def test_reset_from_trains_and_leaves_the_other_model_alone(mode, cls):
    other, model = trained(cls=cls), Word2Vec(**SMALL, **mode)
    before = copy.deepcopy(other)
    model.reset_from(other)
    model.train(CORPUS, total_examples=model.corpus_count, epochs=5)
    assert_same_weights(model, trained(**mode))
    model.build_vocab(sentences("az"), update=True)
    assert_same_weights(other, before)
    np.testing.assert_equal(other.wv.expandos, before.wv.expandos)


def test_a_phrases_corpus():
    corpus = [[*sentence, "new", "york"] if sentence[0][0] == "a" else sentence for sentence in CORPUS]
    phrases = Phrases(corpus, threshold=0.9, scoring="npmi")
    for phrased in (phrases[corpus], phrases.freeze()[corpus]):
        model = trained(phrased)
        assert model.wv.index_to_key == untrained(phrased, Gensim).wv.index_to_key
        assert model.wv.most_similar("new_york")[0][0][0] == "a"
