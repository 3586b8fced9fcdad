"""Tries an engine on one small batch, before it is trusted with a model.

At a tiny learning rate the order of updates does not matter, so whatever its steps and however its lanes
race, an engine must move the weights along the gradient of the losses in `nn`.
"""

from collections.abc import Callable
from contextlib import closing

import numpy as np
import torch

from ..nn import Embeddings, losses
from .contract import Batch, Engine, Layout, Task, Tree, Weights
from .gpu.lanes import MIN_STEPS, TILE

TOLERANCE = 0.02  # of the changes' norm: tensor cores keep 10 bits of each factor
_ALPHA = 1e-5
_LEVELS, _WORDS = 7, 2**7  # a balanced tree
_CENTRES = 5 * TILE + 7  # two steps of three lanes, with a tile left unfilled
_WINDOW, _NEGATIVE = 20, 20  # so that a tile's contexts and its outputs each take two of the kernel's blocks


def trial_task(like: Task) -> Task:
    """One that compiles the same code as `like`, and is long enough for three lanes."""
    return Task(
        bool(like.skip_gram),
        window=_WINDOW,
        negative=_NEGATIVE if like.negative else 0,
        epoch_words=(20 if like.negative else 6) * MIN_STEPS * TILE,
        epochs=1,
        cbow_mean=like.cbow_mean,
        tree=_balanced_tree() if like.tree else None,
        log_noise=None if like.log_noise is None else np.linspace(-1, 0, _WORDS, dtype=np.float32),
        compute_loss=like.compute_loss,
        deterministic=like.deterministic,
    )


def disagreement(open_engine: Callable[[Task, Weights], Engine], like: Task, size: int) -> str | None:
    """What the engine gets wrong, if anything. Its errors are raised."""
    task = trial_task(like)
    before, after = _weights(task, size), _weights(task, size)
    with closing(open_engine(task, after)) as engine:
        batch = trial_batch(engine.layout)
        loss = sum(engine.train([lambda: batch]))
    for name, right in _expected(task, before, batch, engine.layout).items():
        found = loss if name == "loss" else getattr(after, name) - getattr(before, name)
        if not np.linalg.norm(found - right) <= TOLERANCE * np.linalg.norm(right):
            return f"disagrees with the reference on the {name}"
    return None


def trial_batch(layout: Layout) -> Batch:
    random, at = np.random.default_rng(0), np.arange(_CENTRES, dtype=np.int32)
    reach = np.where((at + 1) % TILE < 2, _WINDOW, 1 + at % 3)  # the widest at each tile's ends
    return Batch(
        words=random.integers(_WORDS, size=_CENTRES, dtype=np.int32),
        starts=np.maximum(at - reach, 0).astype(np.int32),
        stops=np.minimum(at + reach + 1, _CENTRES).astype(np.int32),
        repeats=np.zeros(_CENTRES, np.float32),
        negatives=random.integers(_WORDS, size=(layout.sets(at).max() + 1, layout.set_size), dtype=np.int32),
        alpha=_ALPHA,
    )


def _weights(task: Task, size: int) -> Weights:
    random = np.random.default_rng(0)

    def table(*shape: int) -> np.ndarray:
        # Small enough that no logit comes near the cutoff, where rounding would decide.
        return random.normal(0, 0.2 * size**-0.25, (_WORDS, *shape)).astype(np.float32)

    return Weights(
        inputs=table(size),
        locks=np.ones(1, np.float32),
        outputs=table(size) if task.negative else None,
        biases=None if task.log_noise is None else table(),
        nodes=table(size) if task.tree else None,
    )


def _expected(task: Task, weights: Weights, batch: Batch, layout: Layout) -> dict[str, np.ndarray]:
    """The change in each table, and the loss. The caller may have changed any of torch's defaults."""
    with torch.device("cpu"), torch.inference_mode(False), torch.enable_grad():
        arrays = {name: array for name, array in weights._asdict().items() if name != "locks"}
        model = Embeddings(**{n: torch.tensor(a).double() for n, a in arrays.items() if a is not None})  # type: ignore[arg-type]
        sets, total = layout.sets(np.arange(_CENTRES)), 0.0
        for number, negatives in enumerate(batch.negatives):
            loss = _loss(task, model, batch, np.flatnonzero(sets == number), torch.tensor(negatives).long())
            (-batch.alpha * loss).backward()
            total += loss.item()
    changes = {name: np.asarray(table.grad) for name, table in model.named_parameters()}
    return changes | {"loss": np.array(total * task.compute_loss)}


def _loss(
    task: Task, model: Embeddings, batch: Batch, centres: np.ndarray, negatives: torch.Tensor
) -> torch.Tensor:
    at, words = np.arange(_CENTRES), torch.tensor(batch.words).long()
    inside = (at >= batch.starts[centres, None]) & (at < batch.stops[centres, None])
    mask = torch.tensor(inside & (at != centres[:, None]))
    targets = words[centres]
    if task.skip_gram:
        examples, contexts = mask.nonzero(as_tuple=True)
        hidden, targets = losses.skip_gram(model, words[contexts]), targets[examples]
    else:
        hidden, sizes = losses.cbow(model, words, mask, mean=task.cbow_mean), mask.sum(1, keepdim=True)
        hidden.register_hook(lambda grad: grad * sizes if task.cbow_mean else grad / sizes)  # as in gensim
    total = hidden.new_zeros(())
    if task.negative:
        log_noise = None if task.log_noise is None else torch.tensor(task.log_noise)
        weight = task.negative / len(negatives)
        total += losses.negative_sampling_loss(
            model, hidden, targets, negatives, weight, log_noise=log_noise
        ).sum()
    if task.tree:
        paths, codes = (torch.tensor(part).long().view(_WORDS, _LEVELS)[targets] for part in task.tree[1:])
        total += losses.hierarchical_loss(model, hidden, paths, codes).sum()
    return total


def _balanced_tree() -> Tree:
    leaves, below = np.arange(_WORDS, 2 * _WORDS)[:, None], np.arange(_LEVELS, 0, -1)
    nodes, codes = (leaves >> below) - 1, leaves >> below - 1 & 1
    return Tree(
        np.arange(_WORDS + 1) * _LEVELS, nodes.astype(np.int32).ravel(), codes.astype(np.uint8).ravel()
    )
