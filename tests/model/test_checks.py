"""Bad parameters and weights."""

import numpy as np
import pytest
from gensim.models import Word2Vec as Gensim

from gensim_torch_sgns import Word2Vec
from gensim_torch_sgns.threads import usable_cores

from ..topics import (
    CORPUS,
    assert_same_weights,
    purity,
    train,
    trained,
    untrained,
)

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
