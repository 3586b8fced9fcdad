"""How the weights start."""

import numpy as np
from gensim import matutils
from gensim.models import Word2Vec

from ..engines.contract import CUTOFF, Tree, Weights
from ..training.noise import log_expected_draws
from .counts import counts_of

_LONG_RUN = 2.0  # the median word's occurrences times their rates; gensim's defaults on text give about 1
_LEAST_REACH, _MOST_REACH = 0.12, 2.0  # of a random start, times 1 / sqrt(size)
_WELL_KNOWN = 1000  # occurrences, at which a row has half the reach


def align_matrices(model: Word2Vec) -> None:
    """NumPy starts a large array inside a cache line, which slows a model too large to train as a copy."""
    inputs, shape = model.wv.vectors, model.wv.vectors.shape
    model.wv.vectors = matutils.zeros_aligned(shape, inputs.dtype)
    model.wv.vectors[:] = inputs
    for name in output_matrices(model):
        setattr(model, name, matutils.zeros_aligned((shape[0], width_of(model)), np.float32))


def width_of(model: Word2Vec) -> int:
    """Of the output matrices."""
    return int(model.layer1_size if getattr(model, "dm_concat", 0) else model.wv.vector_size)


def output_matrices(model: Word2Vec) -> list[str]:
    return [name for name, is_used in (("syn1neg", model.negative), ("syn1", model.hs)) if is_used]


def brevity(model: Word2Vec) -> float:
    """From 1, if training so far and in this run barely moves the typical word, to 0 if it fits it closely.

    A brief run gains from a random start, and from steps that do not draw a window's words together.
    In a long one both let vectors fit noise, so it trains as gensim does.
    """
    if "count" not in model.wv.expandos:
        return 0.0
    some = slice(None, len(model.wv), 1 + len(model.wv) // 256)
    counts = model.wv.expandos["count"][some]
    kept = np.sort(counts * (model.wv.expandos["sample_int"][some] / 2**32) if model.sample else counts)
    return 1 / (1 + (float(kept[len(kept) // 2]) * model.total_alpha / _LONG_RUN) ** 2)


def scatter_outputs(model: Word2Vec, weights: Weights, tree: Tree | None) -> None:
    """Start an untrained model's output rows at random, by how far the run will move each.

    From gensim's zeros, directions open up one after another, and rare words miss the late ones. A
    frequent word's row opens them for all, and soon forgets its start; a rare word's would keep the noise.
    """
    size, brief = weights.inputs.shape[1], brevity(model)
    is_pretrained = max(weights.inputs.max(), -weights.inputs.min()) > 1.001 / size  # so all are open
    if is_pretrained or not brief:
        return
    counts = counts_of(model.wv)
    node_counts = tree and np.bincount(tree.nodes, counts.repeat(np.diff(tree.offsets)), len(counts))
    random = np.random.default_rng(None if model.seed is None else [model.seed, 1])
    for rows, uses in (weights.outputs, counts), (weights.nodes, node_counts):
        if rows is not None and uses is not None and not rows.any():
            known = np.square(uses, dtype=float)
            reach = _LEAST_REACH + _MOST_REACH * brief * known / (known + _WELL_KNOWN**2)
            random.random(out=rows, dtype=np.float32)
            rows -= 0.5
            rows *= (2 * brief / weights.width**0.5 * reach).astype(np.float32)[:, None]


def starting_biases(model: Word2Vec) -> np.ndarray:
    """NCE's: each word's log frequency after subsampling, unless that would start it near the cutoff."""
    kept = np.maximum(counts_of(model.wv) * (model.wv.expandos["sample_int"] / 2**32), 1)
    log_noise, reach = log_expected_draws(model.cum_table, int(model.negative)), CUTOFF - 1
    return np.clip(np.log(kept / kept.sum()).astype(np.float32), log_noise - reach, log_noise + reach)
