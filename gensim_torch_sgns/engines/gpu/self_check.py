"""Tries the kernel against the torch engine on one small batch, before it is trusted with a model."""

from functools import cache

import numpy as np
import torch

from ..contract import Batch, Task, Tree, Weights
from .lanes import TILE
from .tile_engine import TileEngine
from .torch_engine import TorchEngine

LEVELS = 7
WORDS = 2**LEVELS
TOLERANCE = 0.02  # of the changes' norm: tensor cores keep 10 bits of each factor


def kernel_fault(task: Task, size: int, device: torch.device) -> str | None:
    """What is wrong with the kernel that `task` would compile, or None. Each kernel is tried once."""
    heads = task.negative > 0, task.tree is not None, task.log_noise is not None
    return _fault(device, size, task.skip_gram, task.cbow_mean, task.compute_loss, *heads)


@cache
def _fault(
    device: torch.device,
    size: int,
    skip_gram: bool,
    mean: bool,
    loss: bool,
    sampled: bool,
    hs: bool,
    nce: bool,
) -> str | None:
    # A run this short has one lane, so nothing races.
    task = Task(
        skip_gram,
        window=3,
        negative=5 * sampled,
        epoch_words=3 * TILE,
        epochs=1,
        cbow_mean=mean,
        tree=_balanced_tree() if hs else None,
        log_noise=np.linspace(-1, 0, WORDS, dtype=np.float32) if nce else None,
        compute_loss=loss,
    )
    expected = _outcome(TorchEngine, task, size, torch.device("cpu"))
    try:
        from .triton_engine import TritonEngine

        found = _outcome(TritonEngine, task, size, device)
    except Exception as error:  # no Triton, no C compiler, an old GPU, a compiler's bug
        return f"failed: {type(error).__name__}: {error}"
    for name, right in expected.items():
        if not np.linalg.norm(found[name] - right) <= TOLERANCE * np.linalg.norm(right):
            return f"disagrees with it on the {name}"
    return None


def _outcome(kind: type[TileEngine], task: Task, size: int, device: torch.device) -> dict[str, np.ndarray]:
    """The loss, and the change in each table."""
    random = np.random.default_rng(0)

    def table(wanted: object, *shape: int) -> np.ndarray | None:
        # Small enough that no logit comes near the cutoff, where rounding would decide.
        return random.normal(0, 0.3 * size**-0.25, (WORDS, *shape)).astype(np.float32) if wanted else None

    before = {
        "inputs": table(True, size),
        "outputs": table(task.negative, size),
        "biases": table(task.log_noise is not None),
        "nodes": table(task.tree, size),
    }
    after = {name: array.copy() for name, array in before.items() if array is not None}
    engine = kind(task, Weights(locks=np.ones(1, np.float32), **after), device)
    try:
        at = np.arange(task.epoch_words, dtype=np.int32)
        batch = Batch(
            words=random.integers(WORDS, size=len(at), dtype=np.int32),
            starts=np.maximum(at - task.window, 0),
            stops=np.minimum(at + task.window + 1, len(at)),
            repeats=np.zeros(len(at), np.float32),
            negatives=random.integers(WORDS, size=(len(at) // TILE, engine.layout.set_size), dtype=np.int32),
            alpha=0.01,
        )
        loss = sum(engine.train([lambda: batch]))
    finally:
        engine.close()
    return {name: array - before[name] for name, array in after.items()} | {"loss": np.array([loss])}


def _balanced_tree() -> Tree:
    leaves, below = np.arange(WORDS, 2 * WORDS)[:, None], np.arange(LEVELS, 0, -1)
    nodes, codes = (leaves >> below) - 1, leaves >> below - 1 & 1
    return Tree(np.arange(WORDS + 1) * LEVELS, nodes.astype(np.int32).ravel(), codes.astype(np.uint8).ravel())
