"""Copies, files, subclasses and other processes."""

import copy
import multiprocessing
import pickle
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from gensim.models import Doc2Vec, FastText, KeyedVectors
from gensim.models import Word2Vec as Gensim
from gensim.models.callbacks import CallbackAny2Vec
from gensim.test.utils import datapath

from gensim_torch_sgns import Word2Vec
from gensim_torch_sgns.callbacks import Checkpoint

from ..topics import (
    CORPUS,
    MODES,
    assert_same_weights,
    purity,
    sentences,
    train,
    trained,
    untrained,
)

in_each_mode = pytest.mark.parametrize("mode", MODES, ids=str)


def through_a_file(model, folder, mmap=None):
    model.save(folder / "model", sep_limit=0)
    return type(model).load(folder / "model", mmap=mmap)


COPIES = {
    "pickle": lambda model, folder: pickle.loads(pickle.dumps(model)),
    "deepcopy": lambda model, folder: copy.deepcopy(model),
    "gensim": lambda model, folder: Word2Vec.from_gensim(model.to_gensim()),
    "file": through_a_file,
    "read-only map": lambda model, folder: through_a_file(model, folder, "r"),
    "private map": lambda model, folder: through_a_file(model, folder, "c"),
}


@pytest.mark.parametrize("way", COPIES)
def test_a_copy_is_independent_and_trains_on_as_the_original(tmp_path, way):
    model = trained(sg=1, cache_corpus=True)
    twin = COPIES[way](model, tmp_path)
    files = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert type(twin) is Word2Vec
    train(twin)
    assert_same_weights(model, trained(sg=1))
    train(model)
    assert_same_weights(twin, model)
    assert files == {path: path.read_bytes() for path in tmp_path.iterdir()}


@in_each_mode
def test_each_class_trains_on_from_the_other(mode):
    theirs = trained(**mode, epochs=1).to_gensim()
    assert type(theirs) is Gensim
    train(theirs)
    ours = Word2Vec.from_gensim(trained(cls=Gensim, **mode, epochs=1))
    train(ours)
    assert purity(ours.wv) == purity(theirs.wv) == 1


def test_from_gensim_refuses_other_models():
    for other in (FastText(bucket=10), Doc2Vec(), KeyedVectors(16)):
        with pytest.raises(TypeError, match=type(other).__name__):
            Word2Vec.from_gensim(other)


def test_a_saved_model_trains_on_in_plain_gensim(tmp_path):
    model = trained(hs=1, objective="nce", compute_loss=True, cache_corpus=True, deterministic=True)
    model.build_vocab([["new", "words"]], update=True)
    model.save(tmp_path / "model")
    script = (
        "import sys; sys.modules.update(gensim_torch_sgns=None, numba=None)\n"
        "from gensim.models import Word2Vec\n"
        "model = Word2Vec.load('model')\n"
        "print(model.train([['a0', 'new']], total_examples=1, epochs=1))\n"
        "print(model.wv.most_similar('b0')[0][0][0])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True) == "(2, 2)\nb\n"


@pytest.mark.parametrize(
    "name",
    [f"old_w2v_models/w2v_3.{minor}.0.mdl" for minor in range(5)]
    + ["word2vec_3.3", "model-from-gensim-3.8.0.w2v", "word2vec_old", "word2vec_old_sep"],
)
def test_gensims_old_models_load_and_train_on(name):
    ours, theirs = (cls.load(datapath(name)) for cls in (Word2Vec, Gensim))
    assert type(ours) is Word2Vec
    assert_same_weights(ours, theirs)
    start = ours.wv.vectors.copy()
    train(ours, [ours.wv.index_to_key] * 200)
    assert (ours.wv.vectors != start).any()
    for model in (ours, theirs):
        model.build_vocab(CORPUS, update=True)
        train(model, CORPUS * 5)
    assert ours.wv.index_to_key == theirs.wv.index_to_key
    assert purity(ours.wv) >= purity(theirs.wv) - 0.1


class Lowercasing(Word2Vec):
    def __init__(self, *args, label="mine", **kwargs):
        self.label = label
        super().__init__(*args, **kwargs)

    def build_vocab(self, corpus_iterable, **kwargs):
        super().build_vocab(self._lowered(corpus_iterable), **kwargs)

    def train(self, corpus_iterable, **kwargs):
        return super().train(self._lowered(corpus_iterable), **kwargs)

    def _lowered(self, corpus):
        return [[word.lower() for word in sentence] for sentence in corpus]


def test_a_subclass_has_its_methods_called_and_keeps_its_class(tmp_path):
    model = trained([[word.upper() for word in sentence] for sentence in CORPUS], Lowercasing, label="x")
    for twin in (model, through_a_file(model, tmp_path), pickle.loads(pickle.dumps(model))):
        assert (type(twin), twin.label) == (Lowercasing, "x")
        assert_same_weights(twin, trained())


def test_a_subclass_may_define_equality():
    class Comparable(Word2Vec):
        def __eq__(self, other):
            return self.wv.index_to_key == other.wv.index_to_key

    assert_same_weights(trained(cls=Comparable, cache_corpus=True), trained())


# Processes, and reading once


def deterministic_models(seed):
    corpus = sentences(count=20_000)
    return [
        trained(corpus, workers=4, deterministic=True, seed=seed, epochs=5, **mode) for mode in MODES[::5]
    ]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", sorted({"fork", "spawn"} & {*multiprocessing.get_all_start_methods()}))
def test_deterministic_runs_are_identical_across_processes(monkeypatch, method):
    monkeypatch.setenv("PYTHONHASHSEED", "123")
    here = deterministic_models(1)
    with multiprocessing.get_context(method).Pool(1) as pool:
        same, other = pool.map_async(deterministic_models, [1, 2]).get(120)
    for model, twin, stranger in zip(here, same, other, strict=True):
        assert_same_weights(model, twin)
        assert not np.array_equal(model.wv.vectors, stranger.wv.vectors)


@pytest.mark.parametrize("parameters", [{}, {"max_vocab_size": 1000}], ids=str)
def test_cache_corpus_trains_every_epoch_from_a_generator(parameters):
    expected = trained(**parameters)
    assert_same_weights(trained(iter(CORPUS), cache_corpus=True, **parameters), expected)
    generator = (sentence for sentence in CORPUS)
    model = untrained(generator, cache_corpus=True, **parameters)
    model.train(generator, total_examples=model.corpus_count, epochs=5)
    assert_same_weights(model, expected)


@pytest.mark.parametrize(("cache_corpus", "passes"), [(True, 1), (False, 8)])
def test_how_often_an_iterable_is_read(cache_corpus, passes):
    class Counting:
        passes = 0

        def __iter__(self):
            self.passes += 1
            return iter(CORPUS)

    corpus = Counting()
    model = trained(corpus, cache_corpus=cache_corpus)
    assert model.train(corpus, total_examples=800, epochs=2) == (12_800, 12_800)
    assert corpus.passes == passes


def test_a_subclass_may_mix_in_another_of_gensims_classes():
    class Watching(CallbackAny2Vec, Word2Vec):
        pass

    plain = trained(cls=Watching).to_gensim()
    assert type(plain) is Gensim and type(Watching.from_gensim(plain)) is Watching


def test_saving_beside_a_torch_that_was_built_without_distributed(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch.distributed", SimpleNamespace(is_available=lambda: False))
    trained(callbacks=[Checkpoint(tmp_path / "model")])
    assert len(Word2Vec.load(tmp_path / "model").wv) == 40
