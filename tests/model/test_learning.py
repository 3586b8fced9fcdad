"""What is learned, by the parameters, the arguments of `train` and the locks."""

import re
from pathlib import Path

import numpy as np
import pytest
from gensim.models import Word2Vec as Gensim
from gensim.test.utils import lee_corpus_list

from gensim_torch_sgns import Word2Vec

from ..topics import (
    CORPUS,
    MODES,
    assert_same_weights,
    purity,
    sentences,
    train,
    trained,
    untrained,
    written,
)

in_each_mode = pytest.mark.parametrize("mode", MODES, ids=str)
on_each_engine = pytest.mark.parametrize("engine", ["numba", "torch"])


@pytest.mark.parametrize(
    "parameters",
    [
        *MODES,
        {"cbow_mean": 0},
        {"sg": 1, "window": 2},
        {"sg": 1, "window": 2, "shrink_windows": False},
        {"sg": 1, "negative": 15},
        {"sg": 1, "ns_exponent": 0},
        {"sg": 1, "ns_exponent": -0.5},
        {"sg": 1, "sample": 1e-3},
        {"sg": 1, "alpha": 0.01, "min_alpha": 0.01},
    ],
    ids=str,
)
def test_each_parameter_leads_to_gensims_loss_and_word_counts(parameters):
    results = []
    for cls in (Word2Vec, Gensim):
        model = untrained(lee_corpus_list, cls, min_count=5, **parameters)
        train(model, lee_corpus_list, epochs=3)
        # gensim's trainer measures both models, with steps too small to change them.
        judge = model.to_gensim() if cls is Word2Vec else model
        effective, _ = train(model, lee_corpus_list, epochs=1, start_alpha=1e-9, end_alpha=1e-9)
        train(judge, lee_corpus_list, epochs=1, start_alpha=1e-9, end_alpha=1e-9, compute_loss=True)
        results.append((judge.get_latest_training_loss(), effective))
    assert results[0] == pytest.approx(results[1], rel=0.03)


@on_each_engine
@in_each_mode
def test_the_reported_loss_is_gensims(mode, engine):
    ours = trained(**mode, shrink_windows=False, engine=engine, epochs=2)
    theirs = ours.to_gensim()
    for model in (ours, theirs):
        train(model, epochs=1, start_alpha=1e-9, end_alpha=1e-9, compute_loss=True)
    assert ours.get_latest_training_loss() == pytest.approx(theirs.get_latest_training_loss(), rel=0.03)


def test_the_loss_keeps_growing_past_the_precision_of_float32():
    class Large(Word2Vec):
        def _log_epoch_end(self, epoch, *counts):
            self.running_training_loss += 2.0**45 * (epoch == 0)

    expected = trained(compute_loss=True).get_latest_training_loss()
    assert trained(cls=Large, compute_loss=True).get_latest_training_loss() - 2**45 == pytest.approx(expected)


def test_the_loss_does_not_depend_on_the_workers():
    corpus = sentences(count=20_000)
    one, four = (trained(corpus, workers=workers, compute_loss=True) for workers in (1, 4))
    assert four.get_latest_training_loss() == pytest.approx(one.get_latest_training_loss(), rel=0.05)


def test_the_constructors_compute_loss_holds_for_train():
    model = untrained(compute_loss=True)
    train(model)
    assert model.get_latest_training_loss() == trained(compute_loss=True).get_latest_training_loss() > 0


@on_each_engine
@pytest.mark.parametrize("from_file", [False, True])
def test_every_token_of_a_long_sentence_trains(tmp_path, from_file, engine):
    corpus = [[f"w{number}" for number in range(25_000)]]
    source = {"corpus_file": written(corpus, tmp_path / "a")} if from_file else {"corpus_iterable": corpus}
    model = untrained(corpus, sg=1, engine=engine)
    start = model.wv.vectors.copy()
    assert model.train(**source, total_words=25_000, epochs=2) == (50_000, 50_000)
    assert (model.wv.vectors != start).any(axis=1).all()


@pytest.mark.usefixtures("replicas_on_short_runs")
def test_several_workers_train_each_word_of_a_file_once(tmp_path):
    corpus = [[f"{line}a", f"{line}b"] for line in range(30_000)]
    model = untrained(corpus, sg=1, workers=4, negative=1, alpha=0.01, min_alpha=0.01)
    # With one negative for all, a word's output vector is half a step along its neighbour for each visit.
    model.wv.vectors[:], model.wv.vectors_lockf = 1, np.zeros(1)
    model.cum_table[:], model.syn1neg[:] = 2**31 - 1, 0
    model.train(corpus_file=written(corpus, tmp_path / "corpus"), total_words=60_000, epochs=1)
    np.testing.assert_allclose(model.syn1neg[1:], 0.005, rtol=0.1)


# The arguments of train


def test_train_returns_effective_and_raw_words():
    corpus = [[*sentence, "unknown"] for sentence in CORPUS]
    assert train(untrained(), corpus, epochs=3) == train(untrained(cls=Gensim), corpus, epochs=3)


@pytest.mark.parametrize("total", [{"total_examples": 40_000}, {"total_words": 320_000}], ids=str)
def test_the_rate_falls_evenly_from_start_alpha_to_an_end_alpha_of_zero(total):
    rates = []

    class Watched(Word2Vec):
        def _get_next_alpha(self, progress, epoch):
            rates.append(super()._get_next_alpha(progress, epoch))
            return rates[-1]

    model = untrained(cls=Watched, min_alpha=0.02)
    model.train(CORPUS * 50, epochs=3, start_alpha=0.03, end_alpha=0, **total)
    assert (model.alpha, model.min_alpha, model.epochs, model.train_count) == (0.03, 0, 3, 1)
    assert rates == pytest.approx(np.linspace(0.03, 0, len(rates), endpoint=False), abs=0.002)
    assert model.min_alpha_yet_reached < 0.002


def test_arguments_that_only_tune_gensims_queue_change_nothing():
    model = untrained(batch_words=4)
    train(model, word_count=0, queue_factor=1, report_delay=0.0)
    assert_same_weights(model, trained())


def test_each_call_makes_new_random_choices():
    model = untrained(sample=1e-3)
    assert len({train(model, epochs=1)[0] for _ in range(4)}) > 1


def test_training_clears_the_norms():
    model = untrained()
    model.wv.fill_norms()
    train(model)
    assert np.linalg.norm(model.wv.get_normed_vectors(), axis=1) == pytest.approx(1, abs=1e-5)


# Locks


@on_each_engine
@in_each_mode
def test_locked_rows_stay_bit_identical_through_an_update(mode, engine):
    model, more = untrained(**mode, engine=engine), CORPUS + sentences("ef", 100)
    model.wv.vectors_lockf = np.arange(40.0) % 2  # float64
    model.build_vocab(more, update=True)
    start = model.wv.vectors.copy()
    train(model, more, epochs=2)
    assert list((model.wv.vectors != start).any(axis=1)) == [False, True] * 20 + [True] * 20


def test_a_lock_scales_the_step():
    def step(lock):
        model = trained(sg=1)
        start, model.wv.vectors_lockf = model.wv.vectors.copy(), np.array([lock], np.float32)
        train(model, CORPUS[:20], epochs=1, start_alpha=1e-4, end_alpha=1e-4)
        return np.linalg.norm(model.wv.vectors - start)

    assert step(0) == 0
    assert step(0.5) == pytest.approx(step(1) / 2, rel=0.05)


def test_intersect_word2vec_format_freezes_words_once_each_has_a_lock(tmp_path):
    pretrained = trained(sentences("ab"), seed=2).wv
    pretrained.save_word2vec_format(str(tmp_path / "vectors"))
    model = untrained()
    model.wv.vectors_lockf = np.ones(len(model.wv), np.float32)
    model.wv.intersect_word2vec_format(str(tmp_path / "vectors"), lockf=0)
    train(model)
    np.testing.assert_array_equal(model.wv[pretrained.index_to_key], pretrained.vectors)


def test_the_manuals_way_to_freeze_pretrained_vectors():
    page = (Path(__file__).parents[2] / "docs/differences.md").read_text(encoding="utf-8")
    (code,) = re.findall(r"```python\n(.*?)```", page.split("## Pretrained vectors")[1], re.S)
    pretrained = trained(sentences("abz"), seed=2).wv
    names = {"sentences": sentences(count=8000), "pretrained": pretrained}
    exec(code, names)
    shared = [word for word in pretrained.index_to_key if word[0] != "z"]
    np.testing.assert_array_equal(names["model"].wv[shared], pretrained[shared])
    assert purity(names["model"].wv, "cd") == 1
