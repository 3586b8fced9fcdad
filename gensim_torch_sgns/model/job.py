"""From a model's attributes to what batches and engines need, checked so that no kernel can stray."""

import itertools
from typing import Any

import numpy as np

from ..engines.contract import Task, Weights
from ..training import noise
from ..training.batches import Odds
from ..training.contract import Job
from ..training.shuffling import LONGEST_PIECE
from .huffman import tree_of
from .parameters import check_parameters, worker_count
from .starting import brevity, starting_biases, width_of


def make_trainable(model: Any) -> None:
    """Make what a model lacks. An array that cannot be updated in place becomes a copy that can."""
    check_parameters(vars(model))
    if model.negative and model.cum_table is None:
        model.make_cum_table()
    if model.objective == "nce" and model.biases is None:
        model.biases = starting_biases(model)
    inputs, _, outputs, biases, nodes = _weights_of(model)
    for name, usable in {"vectors": inputs, "syn1neg": outputs, "biases": biases, "syn1": nodes}.items():
        owner = model.wv if name == "vectors" else model
        array = getattr(owner, name, None)
        if usable is not None and not (isinstance(array, np.ndarray) and np.may_share_memory(usable, array)):
            setattr(owner, name, usable)


def job_of(model: Any, epoch_words: int, writable: bool = True) -> Job:
    """Costs nothing per word of the vocabulary, unless the epoch repays it or NCE needs it."""
    words, negative, workers = len(model.wv), int(model.negative), worker_count(model.workers)
    table = model.cum_table if negative else ()
    cumulative = checked("cum_table", table, np.uint32, (words if negative else 0,))
    weights = _weights_of(model, writable)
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
    keep = checked("the words' sample_int", keep, np.uint32, (words if model.sample else 0,))
    repays_aliases = negative and epoch_words > words + 10_000
    aliases = noise.alias_table(cumulative) if repays_aliases else np.zeros(0, np.uint64)
    odds = Odds(keep, int(model.window), bool(model.shrink_windows), cumulative, aliases)
    totals = map((model.unfinished_run or {}).get, ("total_examples", "total_words"))
    return Job(task, weights, odds, model.engine, model.device, *totals)


def _weights_of(model: Any, writable: bool = True) -> Weights:
    words, size = len(model.wv), int(model.wv.vector_size)
    shape = words, width_of(model)

    def floats(owner: Any, name: str, *shapes: tuple[int, ...]) -> np.ndarray:
        return checked(
            name, getattr(owner, name.removeprefix("wv."), None), np.float32, *shapes, writable=writable
        )

    locks = getattr(model.wv, "vectors_lockf", [1])
    weights = Weights(
        inputs=floats(model.wv, "wv.vectors", (words, size)),
        locks=checked("wv.vectors_lockf", locks, np.float32, (words,), (1,)),
        outputs=floats(model, "syn1neg", shape) if model.negative else None,
        biases=floats(model, "biases", (words,)) if model.objective == "nce" else None,
        nodes=floats(model, "syn1", shape) if model.hs else None,
    )
    matrices = {"wv.vectors": weights.inputs, "syn1neg": weights.outputs, "syn1": weights.nodes}
    for (name, one), (other_name, other) in itertools.combinations(matrices.items(), 2):
        if one is not None and other is not None and np.may_share_memory(one, other):
            raise ValueError(f"{name} and {other_name} share memory, but tied weights cannot be trained")
    return weights


def checked(
    name: str, array: Any, dtype: type, *shapes: tuple[int, ...], writable: bool = True
) -> np.ndarray:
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
    fits = array.flags.c_contiguous and array.flags.aligned and (array.flags.writeable or not writable)
    return array if fits and array.dtype == dtype else np.array(array, dtype, order="C")
