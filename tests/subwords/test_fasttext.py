"""The class, beside gensim's."""

import copy
import inspect

import numpy as np
import pytest
from gensim.models import fasttext as gensim
from gensim.models.callbacks import CallbackAny2Vec
from gensim.test.utils import datapath

from gensim_torch_sgns import FastText, patch_gensim
from gensim_torch_sgns.callbacks import Checkpoint
from gensim_torch_sgns.engines.contract import DeviceError
from gensim_torch_sgns.engines.gpu import choice
from gensim_torch_sgns.engines.gpu.torch_engine import TorchEngine
from gensim_torch_sgns.fasttext import load_facebook_model, save_facebook_model

from .. import topics
from ..engines.backends import needs_no_gpu
from ..engines.simulated_cuda import simulation
from ..topics import MODES, assert_same_weights, purity, train

STEMS = {"a": "apple", "b": "bridge", "c": "cloud", "d": "dwarf", "e": "eagle"}


def sentences(*args):
    return [[STEMS[word[0]] + word[1] for word in sentence] for sentence in topics.sentences(*args)]


CORPUS = sentences()


def trained(cls=FastText, **parameters):
    return topics.trained(CORPUS, cls, **{"bucket": 2000} | parameters)


def untrained(cls=FastText, **parameters):
    return topics.untrained(CORPUS, cls, **{"bucket": 2000} | parameters)


def assert_adjusted(model):
    plain = copy.deepcopy(model.wv)
    plain.adjust_vectors()
    np.testing.assert_array_equal(model.wv.vectors, plain.vectors)


def test_the_parameters_and_the_untrained_model_are_gensims():
    theirs = list(inspect.signature(gensim.FastText).parameters.values())
    ours = list(inspect.signature(FastText).parameters.values())[: len(theirs)]
    assert [(p.name, p.default) for p in ours] == [(p.name, p.default) for p in theirs]
    ours, theirs = untrained(hs=1), untrained(gensim.FastText, hs=1)
    assert type(ours.wv) is type(theirs.wv) and vars(ours.wv).keys() == vars(theirs.wv).keys()
    assert ours.estimate_memory() == theirs.estimate_memory()
    for name in "vectors", "vectors_vocab", "vectors_ngrams":
        np.testing.assert_array_equal(getattr(ours.wv, name), getattr(theirs.wv, name))


@pytest.mark.parametrize(
    "parameters",
    [
        *MODES,
        {"cbow_mean": 0},
        {"objective": "nce"},
        {"bucket": 50},
        {"engine": "torch", "sg": 1, "epochs": 2},
    ],
    ids=str,
)
def test_it_learns_and_places_an_unseen_word(parameters):
    model = trained(**parameters)
    assert purity(model.wv) > 0.95 and model.wv.most_similar("bridges", topn=1)[0][0][0] == "b"
    assert_adjusted(model)


def test_with_no_ngrams_it_is_word2vec():
    model = trained(max_n=0)
    assert model.wv.vectors is model.wv.vectors_vocab
    assert_same_weights(model, topics.trained(CORPUS))


def test_locked_rows_keep_every_bit_through_an_update():
    model = trained()
    model.wv.vectors_vocab_lockf, model.wv.vectors_ngrams_lockf = np.arange(40) % 2, np.arange(2000) % 2
    before = model.wv.vectors_vocab.copy(), model.wv.vectors_ngrams.copy()
    model.build_vocab(more := sentences("abcde"), update=True)
    train(model, more)
    for old, new in zip(before, (model.wv.vectors_vocab[:40], model.wv.vectors_ngrams), strict=True):
        assert old[::2].tobytes() == new[::2].tobytes() and (old[1::2] != new[1::2]).any()
    assert purity(model.wv, "abcde") > 0.95


def test_a_new_vocabulary_starts_anew():
    model, borrowing = trained(), FastText(**topics.SMALL, bucket=2000)
    borrowing.reset_from(model)
    model.build_vocab(CORPUS)
    for other in model, borrowing:
        train(other, CORPUS)
        assert_same_weights(other, trained())


@pytest.mark.usefixtures("replicas_on_short_runs")
def test_several_workers_give_the_same_vectors_when_asked():
    models = [
        topics.trained(CORPUS * 200, FastText, bucket=99, workers=2, deterministic=True) for _ in range(2)
    ]
    assert_same_weights(*models)


def test_callbacks_see_current_vectors_and_a_checkpoint_resumes(tmp_path):
    class Watch(CallbackAny2Vec):
        seen = ()

        def on_epoch_end(self, model):
            self.seen += (model.wv["apple1"].tobytes(),)
            if len(self.seen) == 2:
                model.save(tmp_path / "halfway")

    model = trained(callbacks=[watch := Watch(), Checkpoint(tmp_path / "run")], compute_loss=True)
    assert len(set(watch.seen)) == 5 and model.epoch_losses[0] > model.epoch_losses[-1] > 0
    resumed = FastText.load(tmp_path / "halfway")
    resumed.resume(CORPUS)
    assert_same_weights(resumed, model)


def test_files_open_both_ways(tmp_path):
    model, path = trained(), str(tmp_path / "model")
    model.save(path, sep_limit=100)
    plain = gensim.FastText.load(path)
    assert type(plain) is gensim.FastText
    assert_same_weights(plain, model)
    plain.save(path, sep_limit=100)
    loaded = FastText.load(path, mmap="r")
    assert type(loaded) is FastText and isinstance(loaded.wv.vectors_ngrams, np.memmap)
    assert train(loaded, CORPUS) == train(model, CORPUS)
    assert_same_weights(loaded, model)
    save_facebook_model(model, path)
    np.testing.assert_array_equal(gensim.load_facebook_vectors(path)["unseen"], model.wv["unseen"])


@pytest.mark.filterwarnings("ignore:.*imported gensim's classes already")
def test_a_facebook_model_with_both_losses_trains_on(tmp_path):
    save_facebook_model(trained(hs=1), path := str(tmp_path / "model.bin"))
    model = load_facebook_model(path)
    assert model.syn1 is model.syn1neg
    train(model, CORPUS)
    assert purity(model.wv) == 1
    with patch_gensim():
        assert type(gensim.load_facebook_model(datapath("toy-model.bin"))) is gensim.FastText is FastText


def test_a_rate_that_diverges_is_an_error():
    with pytest.raises(FloatingPointError):
        trained(alpha=50, sg=1)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("vectors_ngrams", np.zeros((5, 16))),
        ("vectors_ngrams_lockf", np.ones(7)),
        ("buckets_word", [[2000]] * 40),
    ],
)
def test_arrays_that_do_not_fit_are_refused(name, value):
    model = untrained()
    setattr(model.wv, name, value)
    with pytest.raises(ValueError, match=name):
        train(model, CORPUS)


@needs_no_gpu
def test_a_simulated_gpu_trains_as_the_cpu_does_and_its_failure_loses_nothing(monkeypatch):
    expected, model = (untrained(engine="torch", device="cpu") for _ in range(2))
    train(expected, CORPUS[:40], epochs=2)
    monkeypatch.setattr(choice, "fault", lambda *_: None)
    with simulation(monkeypatch):
        model.device = "cuda"
        train(model, CORPUS[:40], epochs=2)
        np.testing.assert_allclose(model.wv.vectors, expected.wv.vectors, atol=1e-6)
        before, apply, calls = copy.deepcopy(model), TorchEngine.apply, []
        monkeypatch.setattr(
            TorchEngine, "apply", lambda *args: 1 / 0 if calls else calls.append(apply(*args))
        )
        with pytest.raises(DeviceError):
            train(model, CORPUS[:40], epochs=2)
    assert_same_weights(model, before)


@pytest.mark.parametrize("sg", [0, 1])
def test_words_with_a_long_common_prefix(sg):
    random = np.random.default_rng(0)
    groups = random.permutation(1000).reshape(20, -1)
    baskets = [
        [f"product_{item:06}" for item in random.choice(random.choice(groups), 10)] for _ in range(10_000)
    ]
    model = FastText(baskets, sg=sg, epochs=5 if sg else 20, vector_size=32, bucket=50_000, workers=1)
    unit = np.array([model.wv.get_vector(f"product_{item:06}", norm=True) for item in groups.flat])
    nearest = (unit @ unit.T - np.eye(1000)).argmax(1)
    assert np.mean(nearest // 50 == np.arange(1000) // 50) > 0.92  # gensim's CBOW


def test_a_model_with_no_vocabulary_loads_and_trains(tmp_path):
    FastText(bucket=2000, workers=1).save(tmp_path / "model")
    model = FastText.load(tmp_path / "model")
    model.build_vocab(CORPUS)
    train(model, CORPUS)
    assert_same_weights(model, FastText(CORPUS, bucket=2000, workers=1))


def test_a_vector_that_is_held_stays_as_it_was():
    model = untrained()
    held = model.wv["apple1"]
    before = held.copy()
    train(model, CORPUS)
    assert np.array_equal(held, before) and not np.array_equal(model.wv["apple1"], before)


def test_a_tuple_is_no_word():
    with pytest.raises(TypeError, match="a tuple has no n-grams"):
        FastText([[("a", 1)] * 10], bucket=10)
