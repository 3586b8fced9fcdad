"""Telling a run that blew up from one that learned.

Pairs past the cutoff have no gradient and no loss, so a diverged model looks calm from inside.
The loss here is uncut.
"""

import numpy as np

from .engines.contract import Batch, Layout, Task, Weights

_MOST_CENTRES = 512
_MOST_FLOATS = 1 << 21
# Times the starting loss. Between these, some runs on random walks still give useful vectors.
FAR_ABOVE, HOPELESS = 3.0, 1000.0
_BEYOND_CHANCE = 5.0  # standard deviations


class Probe:
    """A few centres of a batch, and their loss before training."""

    def __init__(self, batch: Batch, layout: Layout, task: Task, weights: Weights) -> None:
        size = weights.inputs.shape[1]
        candidates = np.flatnonzero(batch.stops - batch.starts > 1)
        most = min(
            _MOST_CENTRES, 16 + task.epoch_words // 256, 1 + _MOST_FLOATS // size // (task.negative + 40)
        )
        centres = candidates[:: len(candidates) // most + 1]
        self._words = batch.words[centres]
        self._task = task
        # The centre's neighbour stands for its context.
        self._adjacent = batch.words[np.where(batch.starts[centres] < centres, centres - 1, centres + 1)]
        self._neighbours = self._adjacent
        if not task.skip_gram:
            reach = np.arange(-min(task.window, 10), min(task.window, 10) + 1)
            near = centres[:, None] + reach
            inside = (
                (near >= batch.starts[centres, None]) & (near < batch.stops[centres, None]) & (reach != 0)
            )
            self._neighbours = batch.words.take(near, mode="clip")
            self._shares = inside / inside.sum(1, keepdims=True) if task.cbow_mean else inside * 1.0
        self._targets = np.column_stack([self._words, batch.negatives[layout.sets(centres), : task.negative]])
        self._start = self._losses(weights)

    def growth(self, weights: Weights) -> float:
        """The loss over its start or an untrained model's, whichever is higher."""
        loss, untrained = self._losses(weights)
        return loss / max(self._start[0], untrained, 1e-9) if np.isfinite(loss) else np.inf

    def has_learned(self, weights: Weights) -> bool:
        """Whether words resemble their neighbours more than strangers, as they can at a high loss."""
        rows = np.stack([self._words, self._adjacent, np.roll(self._adjacent, len(self._words) // 2)])
        rows = rows[:, (rows[0] != rows[1]) & (rows[0] != rows[2])]
        vectors = weights.inputs[rows].astype(float)
        with np.errstate(invalid="ignore"):
            words, neighbours, strangers = vectors / np.linalg.norm(vectors, axis=2, keepdims=True)
        lead = np.sign((words * (neighbours - strangers)).sum(1)).sum()
        return bool(lead > _BEYOND_CHANCE * np.sqrt(len(words)))

    @np.errstate(all="ignore")
    def _losses(self, weights: Weights) -> tuple[float, float]:
        """The model's, and that of one whose vectors are zero."""
        hidden = weights.inputs[self._neighbours]
        if not self._task.skip_gram:
            hidden = np.einsum("cn,cnd->cd", self._shares.astype(np.float32), hidden)
        loss = untrained = 0.0
        for rows, centres, targets, signs, offsets in self._pairs(weights):
            logits = np.einsum("pd,pd->p", hidden[centres], rows[targets]) + offsets
            loss += np.logaddexp(0, -signs * logits).sum(where=signs != 0)
            untrained += np.logaddexp(0, -signs * offsets).sum(where=signs != 0)
        return loss, untrained

    def _pairs(self, weights: Weights) -> list[tuple[np.ndarray, ...]]:
        pairs: list[tuple[np.ndarray, ...]] = []
        task, centres = self._task, np.arange(len(self._words))
        if weights.outputs is not None:
            signs = -1.0 * (self._targets != self._words[:, None])
            signs[:, 0] = 1
            targets = self._targets.ravel()
            offsets = np.zeros(1)
            if weights.biases is not None and task.log_noise is not None:
                offsets = weights.biases[targets] - task.log_noise[targets]
            pairs.append(
                (weights.outputs, centres.repeat(1 + task.negative), targets, signs.ravel(), offsets)
            )
        if weights.nodes is not None and task.tree:
            owners, at = task.tree.paths(self._words)
            pairs.append(
                (weights.nodes, owners, task.tree.nodes[at], 1 - 2.0 * task.tree.codes[at], np.zeros(1))
            )
        return pairs


def are_finite(weights: Weights) -> bool:
    arrays = (weights.inputs, weights.outputs, weights.biases, weights.nodes)
    return all(np.isfinite([array.min(), array.max()]).all() for array in arrays if array is not None)
