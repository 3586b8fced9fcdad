"""A document's vector depends on its words and the model, and on nothing else."""

import copy
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from gensim_torch_sgns import Doc2Vec

from ..topics import train
from .samples import DOCUMENTS, LATE, MODES, TEXTS, assert_same_model, sorted_rightly, trained


@pytest.fixture(scope="module")
def model():
    return trained(dm=0, sample=1e-2)


@pytest.mark.parametrize("mode", [*MODES[:4], {"hs": 1}, {"objective": "nce"}], ids=str)
def test_alone_in_any_batch_and_from_any_thread(mode):
    model = trained(**mode)
    before, texts = copy.deepcopy(model), [*TEXTS[:30], [], ["unknown"], ["a1"]]
    with ThreadPoolExecutor(4) as pool:
        alone = np.array(list(pool.map(model.infer_vector, texts)))
    np.testing.assert_array_equal(model.infer_vectors(texts[::-1])[::-1], alone)
    assert len(np.unique(alone, axis=0)) == len(texts)
    assert_same_model(model, before)


def test_a_stream_of_many_chunks_keeps_its_order(model):
    vectors = model.infer_vectors((document for _ in range(60) for document in DOCUMENTS), epochs=1)
    np.testing.assert_array_equal(vectors, np.tile(model.infer_vectors(TEXTS, epochs=1), (60, 1)))
    assert model.infer_vectors([]).shape == (0, 16)


def test_in_another_process_from_a_mapped_file(model, tmp_path):
    model.save(path := str(tmp_path / "model"), sep_limit=100)
    code = f"""from gensim_torch_sgns import Doc2Vec
print(Doc2Vec.load({path!r}, mmap="r").infer_vector(["a1", "unknown", "a2"]).tobytes().hex())"""
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert printed.strip() == model.infer_vector(["a1", "unknown", "a2"]).tobytes().hex()


def test_every_word_counts(model):
    assert sorted_rightly(model.infer_vectors(LATE), model.dv.vectors) == 1


def test_it_follows_the_model_as_that_changes():
    model = trained()
    for change in (
        lambda: train(model, DOCUMENTS),
        lambda: setattr(model, "window", 2),
        lambda: setattr(model, "syn1neg", model.syn1neg * 2),
        lambda: np.negative(model.wv.vectors, out=model.wv.vectors),
    ):
        before = model.infer_vector(TEXTS[0])
        change()
        assert (model.infer_vector(TEXTS[0]) != before).any()
        np.testing.assert_array_equal(
            model.infer_vector(TEXTS[0]), copy.deepcopy(model).infer_vector(TEXTS[0])
        )


def test_bad_input_is_named(model):
    with pytest.raises(TypeError, match="not the single string 'a1 a2'"):
        model.infer_vector("a1 a2")
    with pytest.raises(TypeError, match="not the single string 'a1'"):
        model.infer_vectors(["a1", "a2"])
    with pytest.raises(ValueError, match="epochs"):
        model.infer_vector(["a1"], epochs=-1)
    with pytest.raises(RuntimeError, match="first build vocabulary"):
        Doc2Vec().infer_vector(["a1"])


def test_a_filter_that_leaves_no_word_is_an_empty_document():
    model = trained(epochs=1)
    np.testing.assert_array_equal(model.infer_vector(filter(None, [""])), model.infer_vector([]))
