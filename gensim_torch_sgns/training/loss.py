"""The losses of `nn`, uncut, for a job that never loads torch."""

import math
from typing import Any

import numpy as np

from ..engines.contract import NO_TREE, Batch, Layout, Task, Tree, Weights
from ..jit import compiled, dot, inlined


def summed_losses(
    batch: Batch, layout: Layout, task: Task, weights: Weights, spans: np.ndarray
) -> tuple[float, float]:
    """For these weights, and for vectors of zeros.

    A row of `spans` is a centre, a start and a stop: the centre is predicted from the other words between.
    """
    absent, none = weights.inputs[:0], np.zeros(0, np.float32)
    matrices = tuple(
        absent if rows is None else rows for rows in (weights.inputs, weights.outputs, weights.nodes)
    )
    offsets = (none, none) if weights.biases is None else (weights.biases, task.log_noise)
    rule = (
        layout.sets(spans[:, 0]),
        task.negative,
        task.cbow_mean and not task.concatenates,
        task.tree or NO_TREE,
    )
    return _sum(
        batch.words, batch.negatives, spans, *rule, matrices, offsets, np.empty(weights.width, np.float32)
    )


@compiled
def _sum(
    words: np.ndarray,
    negatives: np.ndarray,
    spans: np.ndarray,
    sets: np.ndarray,
    negative: int,
    takes_mean: bool,
    tree: Tree,
    matrices: Any,
    offsets: Any,
    hidden: np.ndarray,
) -> tuple[float, float]:
    (inputs, outputs, nodes), (biases, log_noise), loss, untrained = matrices, offsets, 0.0, 0.0
    for example in range(len(spans)):
        centre, start, stop = spans[example, 0], spans[example, 1], spans[example, 2]
        word, share = words[centre], 1 / (stop - start - (start <= centre < stop)) if takes_mean else 1.0
        for column in range(len(hidden)):
            hidden[column] = 0
        for at in range(start, stop):
            part = hidden[(at - start) * inputs.shape[1] % len(hidden) :]  # all of it, unless it concatenates
            for column in range(inputs.shape[1] * (at != centre)):
                part[column] += inputs[words[at], column]
        for draw in range(-1 if negative else 0, negative):
            target, sign = (np.int64(word), 1) if draw < 0 else (np.int64(negatives[sets[example], draw]), -1)
            if draw < 0 or target != word:
                offset = biases[target] - log_noise[target] if len(biases) else 0.0
                loss += _logistic(sign * (share * dot(hidden, outputs[target]) + offset))
                untrained += _logistic(sign * offset)
        if len(tree.offsets):
            for at in range(tree.offsets[word], tree.offsets[word + 1]):
                loss += _logistic((1 - 2.0 * tree.codes[at]) * share * dot(hidden, nodes[tree.nodes[at]]))
                untrained += math.log(2)
    return loss, untrained


@inlined
def _logistic(logit: float) -> float:
    return (abs(logit) - logit) / 2 + math.log1p(math.exp(-abs(logit)))
