"""gensim's interface: each parameter and method has the effect that it has there."""

import copy
import inspect
import logging
import multiprocessing
import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from gensim.models import Doc2Vec, FastText, KeyedVectors, Phrases, word2vec
from gensim.models import Word2Vec as Gensim
from gensim.test.utils import datapath, lee_corpus_list

from gensim_torch_sgns import Word2Vec
from gensim_torch_sgns.threads import usable_cores

from .topics import (
    CORPUS,
    MODES,
    SMALL,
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


# What is learned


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
    page = (Path(__file__).parents[1] / "docs/differences.md").read_text(encoding="utf-8")
    (code,) = re.findall(r"```python\n(.*?)```", page.split("## Pretrained vectors")[1], re.S)
    pretrained = trained(sentences("abz"), seed=2).wv
    names = {"sentences": sentences(count=8000), "pretrained": pretrained}
    exec(code, names)
    shared = [word for word in pretrained.index_to_key if word[0] != "z"]
    np.testing.assert_array_equal(names["model"].wv[shared], pretrained[shared])
    assert purity(names["model"].wv, "cd") == 1


# Other methods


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


# Copies and files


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


# Bad parameters and weights

BAD_VALUES = {
    "vector_size": [0, -1, 1.5, None, 65_537],
    "window": [0, -1, "wide", 2**31],
    "negative": [-1, 10_001],
    "epochs": [0, -1, 2.5],
    "workers": [0, -2, None],
    "alpha": [-0.1, float("nan"), float("inf")],
    "min_alpha": [-0.1],
    "sample": [-1, "1e-3"],
    "min_count": [None, "5"],
    "ns_exponent": [11, float("nan")],
    "max_vocab_size": [-1],
    "max_final_vocab": [0, "all"],
    "seed": [-1, 2**32, 0.5],
    "objective": ["softmax"],
    "noise": ["uniform"],
    "deterministic": ["yes"],
    "engine": ["cython"],
}


@pytest.mark.parametrize(("name", "value"), [(name, v) for name in BAD_VALUES for v in BAD_VALUES[name]])
def test_a_bad_parameter_is_named_before_the_corpus_is_read(name, value):
    with pytest.raises(ValueError, match=f"^{name} "):
        Word2Vec(map(pytest.fail, ["the corpus was read"]), **{"cache_corpus": True, name: value})


@pytest.mark.parametrize(("name", "value"), [("window", 0), ("negative", -1), ("workers", 0), ("alpha", -1)])
def test_a_bad_attribute_is_named_by_train(name, value):
    model = untrained()
    setattr(model, name, value)
    with pytest.raises(ValueError, match=name):
        train(model)


@pytest.mark.parametrize("name", ["epochs", "start_alpha", "end_alpha", "total_examples", "total_words"])
def test_a_bad_argument_of_train_is_named_and_changes_nothing(name):
    model = untrained()
    with pytest.raises(ValueError, match=name):
        train(model, **{name: -1})
    train(model)
    assert_same_weights(model, trained())


@pytest.mark.parametrize(
    "parameters",
    [
        {"vector_size": np.int64(16), "epochs": np.int32(5), "seed": np.uint8(1), "alpha": "0.025"},
        {"window": 5.0, "negative": 5.0, "workers": 1.0, "sg": False, "min_count": 0.5, "sample": None},
        {"max_vocab_size": 1e7, "max_final_vocab": 1e6},
        {"max_vocab_size": float("inf"), "max_final_vocab": float("inf")},
    ],
    ids=["numpy", "floats", "large", "infinite"],
)
def test_loosely_typed_values_that_gensim_takes(parameters):
    assert purity(trained(cls=Gensim, **parameters).wv) == 1
    assert_same_weights(trained(**parameters), trained())


@pytest.mark.parametrize("parameters", [{"window": 2**31 - 1}, {"negative": 10_000}], ids=str)
def test_the_stated_limits_train(parameters):
    model = untrained(CORPUS[:8], alpha=1e-4, **parameters)  # 10,000 negatives add up to a long step
    before = model.syn1neg.copy()
    train(model, CORPUS[:8], epochs=1)
    assert np.isfinite(model.wv.vectors).all()
    assert (model.syn1neg != before).any()


def test_workers_of_minus_one_are_all_cores():
    model = trained(workers=-1)
    assert model.workers == usable_cores()
    assert purity(model.wv) == 1


def read_only(array):
    array.flags.writeable = False
    return array


FORMS = {
    "float64": lambda array: array.astype(np.float64),
    "big-endian": lambda array: array.astype(">f4"),
    "Fortran": np.asfortranarray,
    "strided": lambda array: np.repeat(array, 2, axis=-1)[..., ::2],
    "reversed": lambda array: array[::-1].copy()[::-1],
    "unaligned": lambda array: np.frombuffer(bytearray(b"\0" + array.tobytes()), "f4", offset=1).reshape(
        array.shape
    ),
    "read-only": read_only,
    "list": np.ndarray.tolist,
}
ARRAYS = ["wv.vectors", "wv.vectors_lockf", "syn1neg", "syn1", "biases"]


def with_array(name, change):
    model = untrained(hs=1, objective="nce")
    model.wv.vectors_lockf = np.linspace(0, 1, 40, dtype=np.float32)
    owner, name = (model.wv, name[3:]) if name.startswith("wv.") else (model, name)
    setattr(owner, name, change(getattr(owner, name)))
    return model


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", ARRAYS)
def test_weights_in_another_form_train_the_same(name, form):
    model, expected = with_array(name, FORMS[form]), with_array(name, np.copy)
    train(model, epochs=1)
    train(expected, epochs=1)
    assert_same_weights(model, expected)


@pytest.mark.parametrize(
    "change",
    [lambda a: a[:-1], lambda a: a[..., :-1], lambda a: a[None], lambda a: a + 0j, lambda a: a.astype(str)],
    ids=["short", "narrow", "nested", "complex", "text"],
)
@pytest.mark.parametrize("name", [*ARRAYS, "cum_table"])
def test_weights_that_do_not_fit_are_refused_by_name(name, change):
    with pytest.raises(ValueError, match=f"^{name} "):
        train(with_array(name, change))


def test_new_matrices_start_on_a_cache_line():
    model = untrained(hs=1)
    assert [array.ctypes.data % 64 for array in (model.wv.vectors, model.syn1, model.syn1neg)] == [0, 0, 0]


def test_tied_weights_are_refused():
    model = untrained()
    model.syn1neg = model.wv.vectors
    with pytest.raises(ValueError, match="vectors and syn1neg share memory"):
        train(model)


@pytest.mark.parametrize("row", [40, -2])
def test_a_word_that_points_outside_the_rows_is_refused(row):
    model = untrained()
    model.wv.key_to_index["a0"] = row
    with pytest.raises(ValueError, match="key_to_index points outside"):
        train(model)


@pytest.mark.parametrize("options", [{}, {"hs": 1}, {"objective": "nce"}], ids=str)
def test_a_word_from_add_vectors_trains_after_an_update(options):
    model, more = trained(**options), [["<unk>", "a0", "a1"]] * 50
    model.wv["<unk>"] = np.zeros(16, np.float32)
    with pytest.raises(ValueError, match="update=True"):
        train(model, more)
    model.build_vocab(more, update=True)
    train(model, more)
    assert model.wv.most_similar("<unk>")[0][0].startswith("a")


def test_epochs_may_be_a_narrow_numpy_integer():
    assert_same_weights(trained(epochs=np.int8(3)), trained(epochs=3))


def test_a_loss_that_was_switched_on_after_build_vocab_is_refused():
    for before, name in (({}, "hs"), ({"hs": 1, "negative": 0}, "negative")):
        model = untrained(**before)
        setattr(model, name, 1)
        with pytest.raises(ValueError, match="before build_vocab"):
            train(model)


def test_arrays_are_trained_in_place():
    model = untrained(hs=1)
    held = model.wv.vectors, model.syn1, model.syn1neg
    train(model)
    assert list(map(id, held)) == list(map(id, (model.wv.vectors, model.syn1, model.syn1neg)))
