"""The losses of `nn`, uncut, in NumPy: a job on the CPU never loads torch."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..engines.contract import Batch, Layout, Task, Weights, runs

FLOATS_AT_ONCE = 1 << 21  # callers keep the rows that they gather within this


class Examples(NamedTuple):
    inputs: np.ndarray  # the rows that make each example's hidden vector, end to end
    counts: np.ndarray  # of those, by example
    targets: np.ndarray  # (examples, 1 + negative): the centre, then its negatives

    @np.errstate(all="ignore")
    def losses(self, task: Task, weights: Weights) -> np.ndarray:
        """The sum for these weights, and for vectors of zeros."""
        hidden = np.add.reduceat(weights.inputs[self.inputs], np.cumsum(self.counts) - self.counts)
        if task.cbow_mean:
            hidden /= self.counts[:, None]
        sums, words = np.zeros(2), self.targets[:, 0]
        if weights.outputs is not None:
            signs = -1.0 * (self.targets != words[:, None])
            signs[:, 0] = 1
            offsets = np.zeros(1)
            if weights.biases is not None and task.log_noise is not None:
                offsets = weights.biases[self.targets] - task.log_noise[self.targets]
            sums += _logistic(np.einsum("nd,nkd->nk", hidden, weights.outputs[self.targets]), offsets, signs)
        if weights.nodes is not None and task.tree:
            owners, edges = task.tree.paths(words)
            dots = np.einsum("nd,nd->n", hidden[owners], weights.nodes[task.tree.nodes[edges]])
            sums += _logistic(dots, np.zeros(1), 1 - 2.0 * task.tree.codes[edges])
        return sums


def examples_of(batch: Batch, layout: Layout, task: Task, spans: Sequence[np.ndarray]) -> Examples:
    """Given centres, starts and stops: each centre is predicted from the other words of its span."""
    centres, starts, stops = spans
    owners, places = runs(starts, stops)
    is_context = places != centres[owners]
    targets = np.column_stack([batch.words[centres], batch.negatives[layout.sets(centres), : task.negative]])
    return Examples(batch.words[places[is_context]], np.bincount(owners[is_context]), targets)


def _logistic(dots: np.ndarray, offsets: np.ndarray, signs: np.ndarray) -> list[float]:
    return [np.logaddexp(0, -signs * logits).sum(where=signs != 0) for logits in (dots + offsets, offsets)]
