"""What a released version stored opens whole, and trains on.

The files in format_1 were written by commit 879b5d6, after two of five epochs on `topics.CORPUS`.
"""

import pickle
from pathlib import Path

import numpy as np
import pytest

from gensim_torch_sgns import Word2Vec

from .topics import CORPUS, purity, sentences, train

FOLDER = Path(__file__).with_name("format_1")


@pytest.mark.parametrize("name", ["model", "checkpoint", "pickle"])
def test_format_1(name):
    model = pickle.loads((FOLDER / name).read_bytes()) if name == "pickle" else Word2Vec.load(FOLDER / name)
    found = vars(model) | {"words": model.wv.index_to_key, "vectors": model.wv.vectors}
    with np.load(FOLDER / "arrays.npz") as stored:
        for key, array in stored.items():
            np.testing.assert_array_equal(found[key], array)
    assert type(model) is Word2Vec and model.objective == "nce"

    assert model.resume(CORPUS)[1] == 5 * sum(map(len, CORPUS))
    assert len(model.epoch_losses) == 5 and model.epoch_losses[-1] < model.epoch_losses[0]
    model.build_vocab(more := sentences("ef"), update=True)
    train(model, more)
    assert purity(model.wv, "abcdef") > 0.95
