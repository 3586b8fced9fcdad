"""From a model's attributes to what batches and engines need, checked so that no kernel can stray."""

import itertools
from typing import Any, NamedTuple

import numpy as np

from . import noise
from .batches import Odds
from .engines.contract import Task, Weights
from .huffman import tree_of
from .parameters import check_parameters, worker_count
from .shuffling import LONGEST_PIECE
from .starting import brevity, starting_biases


class Job(NamedTuple):
    task: Task
    weights: Weights
    odds: Odds


def job_of(model: Any, epoch_words: int) -> Job:
    """Costs nothing per word of the vocabulary, unless the epoch repays it or NCE needs it."""
    check_parameters(vars(model))
    words, negative, workers = len(model.wv), int(model.negative), worker_count(model.workers)
    cumulative = _noise_of(model) if negative else np.zeros(0, np.uint32)
    weights = _weights_of(model)
    task = Task(
        skip_gram=bool(model.sg),
        window=min(int(model.window), LONGEST_PIECE),
        negative=negative,
        epoch_words=epoch_words,
        epochs=int(model.epochs),
        cbow_mean=bool(model.cbow_mean),
        tree=tree_of(model.wv) if model.hs else None,
        log_noise=None if weights.biases is None else noise.log_expected_draws(cumulative, negative),
        compute_loss=bool(model.compute_loss),
        workers=workers,
        deterministic=bool(model.deterministic) or workers == 1,
        copies=3 if model.distributed else 1,  # the agreed weights, and a merge's
        lookahead=(1 - brevity(model)) ** 2 if model.sg else 0.0,
    )
    keep = model.wv.expandos.get("sample_int") if model.sample else ()
    odds = Odds(
        _checked("the words' sample_int", keep, np.uint32, (words if model.sample else 0,)),
        int(model.window),
        bool(model.shrink_windows),
        cumulative,
        noise.alias_table(cumulative)
        if negative and epoch_words > words + 10_000
        else np.zeros(0, np.uint64),
    )
    return Job(task, weights, odds)


def _weights_of(model: Any) -> Weights:
    """An array that cannot be updated in place (another dtype or order, or read-only) is copied."""
    vectors, words = model.wv, len(model.wv)
    shape = (words, int(vectors.vector_size))

    def adopt(owner: Any, name: str, *shapes: tuple[int, ...]) -> np.ndarray:
        array = getattr(owner, name, None)
        usable = _checked(f"{'wv.' * (owner is vectors)}{name}", array, np.float32, *shapes)
        if not (isinstance(array, np.ndarray) and np.may_share_memory(usable, array)):
            setattr(owner, name, usable)
        return usable

    if model.objective == "nce" and model.biases is None:
        model.biases = starting_biases(model)
    locks = getattr(vectors, "vectors_lockf", [1])
    weights = Weights(
        inputs=adopt(vectors, "vectors", shape),
        locks=_checked("wv.vectors_lockf", locks, np.float32, (words,), (1,)),
        outputs=adopt(model, "syn1neg", shape) if model.negative else None,
        biases=adopt(model, "biases", (words,)) if model.objective == "nce" else None,
        nodes=adopt(model, "syn1", shape) if model.hs else None,
    )
    matrices = {"wv.vectors": weights.inputs, "syn1neg": weights.outputs, "syn1": weights.nodes}
    for (name, one), (other_name, other) in itertools.combinations(matrices.items(), 2):
        if one is not None and other is not None and np.may_share_memory(one, other):
            raise ValueError(f"{name} and {other_name} share memory, but tied weights cannot be trained")
    return weights


def _noise_of(model: Any) -> np.ndarray:
    if model.cum_table is None:
        model.make_cum_table()
    return _checked("cum_table", model.cum_table, np.uint32, (len(model.wv),))


def _checked(name: str, array: Any, dtype: type, *shapes: tuple[int, ...]) -> np.ndarray:
    if array is None:
        raise ValueError(f"{name} is missing: set hs and negative before build_vocab, which creates it")
    array = np.asarray(array)
    if array.shape not in shapes:
        expected = " or ".join(map(str, shapes))
        raise ValueError(
            f"{name} has the shape {array.shape}, but this vocabulary needs {expected}. "
            "To add words, use build_vocab(update=True)"
        )
    if array.dtype.kind not in "fiub":
        raise ValueError(f"{name} must hold real numbers, not {array.dtype}")
    return np.require(array, dtype, ["C_CONTIGUOUS", "ALIGNED", "WRITEABLE"])
