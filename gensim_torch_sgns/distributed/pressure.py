"""How hard a rank has pushed each row since the row was last merged."""

import numpy as np

from ..engines.contract import NO_TREE, Batch, Layout, Task, Tree
from ..engines.overshoot import KAPPA
from ..jit import compiled

INPUTS, OUTPUTS, NODES = range(3)


def add_pressure(pressure: np.ndarray, batch: Batch, task: Task, layout: Layout, weight: float) -> None:
    """`pressure` has a row of numbers for each of the three matrices."""
    uses = layout.reuse * task.negative / max(layout.set_size, 1)
    _add(
        pressure,
        batch._replace(alpha=batch.alpha * weight),
        task.tree or NO_TREE,
        task.skip_gram,
        task.negative,
        uses,
    )


@compiled
def _add(pressure: np.ndarray, batch: Batch, tree: Tree, skip_gram: bool, negative: int, uses: float) -> None:
    centres, pairs, targets = len(batch.words), 0, 0
    for centre in range(centres):
        word = batch.words[centre]
        pairs += batch.stops[centre] - batch.starts[centre] - 1
        targets += (
            negative
            + (negative > 0)
            + (tree.offsets[word + 1] - tree.offsets[word] if len(tree.offsets) else 0)
        )
    if not pairs:
        return
    per_target = KAPPA * batch.alpha * (pairs / centres if skip_gram else 1)
    for word in batch.words:
        pressure[INPUTS, word] += per_target * max(targets, 1) / centres
        pressure[OUTPUTS, word] += per_target * (negative > 0)
        if len(tree.offsets):
            for node in tree.nodes[tree.offsets[word] : tree.offsets[word + 1]]:
                pressure[NODES, node] += per_target
    for noise in batch.negatives:
        for word in noise:
            pressure[OUTPUTS, word] += per_target * uses
