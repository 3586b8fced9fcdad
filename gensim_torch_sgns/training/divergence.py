"""Telling a run that blew up from one that learned.

Pairs past the cutoff have no gradient and no loss, so a diverged model looks calm from inside.
The loss here is uncut.
"""

from functools import partial

import numpy as np

from ..engines.contract import Batch, Layout, Task, Weights
from .loss import summed_losses

_MOST_CENTRES = 512  # enough to see a loss that has tripled
# Times the starting loss. Between these, some runs on random walks still give useful vectors.
_FAR_ABOVE, _HOPELESS = 3.0, 1000.0
_BEYOND_CHANCE = 5.0  # standard deviations


class Probe:
    """A few centres of a batch, and their loss before training."""

    def __init__(self, batch: Batch, layout: Layout, task: Task, weights: Weights) -> None:
        starts, stops = batch.starts, batch.stops
        candidates = np.flatnonzero(stops - starts > 1 if task.window else batch.input_counts())
        most = min(_MOST_CENTRES, 16 + task.epoch_words // 256)
        centres = candidates[:: len(candidates) // most + 1]
        self._has_neighbours = bool(task.window)
        if task.window:
            starts, stops = starts[centres], stops[centres]
            adjacent = np.where(starts < centres, centres - 1, centres + 1)
        else:  # the extras are all the context there is
            starts, stops = (len(batch.words) + bounds[centres] for bounds in batch.extras[1:])
            batch, adjacent = batch._replace(words=np.append(batch.words, batch.extras.rows)), starts
        self._words, self._adjacent = batch.words[centres], batch.words[adjacent]
        if task.skip_gram:  # the centre's neighbour stands for its context
            starts, stops = adjacent, adjacent + 1
        spans = np.column_stack([centres, starts, stops])
        self._losses = partial(summed_losses, batch, layout, task, spans=spans)
        self._start, _ = self._losses(weights)

    def verdict(self, weights: Weights) -> tuple[bool, bool]:
        """Whether the run was unstable, and whether it diverged."""
        loss, untrained = self._losses(weights)
        growth = loss / max(self._start, untrained, 1e-9) if np.isfinite(loss) else np.inf
        if growth <= _FAR_ABOVE:
            return False, False
        return True, bool(growth > _HOPELESS) or (self._has_neighbours and not self._has_learned(weights))

    def _has_learned(self, weights: Weights) -> bool:
        """Whether words resemble their neighbours more than strangers, as they can at a high loss."""
        rows = np.stack([self._words, self._adjacent, np.roll(self._adjacent, len(self._words) // 2)])
        rows = rows[:, (rows[0] != rows[1]) & (rows[0] != rows[2])]
        vectors = weights.inputs[rows].astype(float)
        with np.errstate(invalid="ignore"):
            words, neighbours, strangers = vectors / np.linalg.norm(vectors, axis=2, keepdims=True)
        lead = np.sign((words * (neighbours - strangers)).sum(1)).sum()
        return bool(lead > _BEYOND_CHANCE * np.sqrt(len(words)))


def are_finite(weights: Weights) -> bool:
    arrays = (weights.inputs, weights.outputs, weights.biases, weights.nodes)
    return all(np.isfinite([array.min(), array.max()]).all() for array in arrays if array is not None)
