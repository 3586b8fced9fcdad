"""How the weights start."""

import numpy as np
from gensim import matutils
from gensim.models import Word2Vec

from .engines.contract import CUTOFF
from .noise import log_expected_draws
from .vocabulary import counts_of

_RARE_COUNT = 30


def align_matrices(model: Word2Vec) -> None:
    """NumPy starts a large array inside a cache line, which slows a model too large to train as a copy."""
    inputs, shape = model.wv.vectors, model.wv.vectors.shape
    model.wv.vectors = matutils.zeros_aligned(shape, inputs.dtype)
    model.wv.vectors[:] = inputs
    for name in output_matrices(model):
        setattr(model, name, matutils.zeros_aligned(shape, np.float32))


def output_matrices(model: Word2Vec) -> list[str]:
    return [name for name, is_used in (("syn1neg", model.negative), ("syn1", model.hs)) if is_used]


def scatter_outputs(outputs: np.ndarray, counts: np.ndarray, seed: int | None) -> None:
    """Start the output vectors at random, to the degree that the typical word is rare.

    From gensim's zeros, directions open up one after another, and rare words miss the late ones.
    Where every word is common, as in walks, that slow start is a useful regulariser, so it stays.
    """
    reach = min(_RARE_COUNT / max(float(np.median(counts)), 1), 1) ** 2 / outputs.shape[1] ** 0.5
    np.random.default_rng(None if seed is None else [seed, 1]).random(out=outputs, dtype=np.float32)
    outputs -= 0.5
    outputs *= 2 * reach


def starting_biases(model: Word2Vec) -> np.ndarray:
    """NCE's: each word's log frequency after subsampling, unless that would start it near the cutoff."""
    kept = np.maximum(counts_of(model.wv) * (model.wv.expandos["sample_int"] / 2**32), 1)
    log_noise, reach = log_expected_draws(model.cum_table, int(model.negative)), CUTOFF - 1
    return np.clip(np.log(kept / kept.sum()).astype(np.float32), log_noise - reach, log_noise + reach)
