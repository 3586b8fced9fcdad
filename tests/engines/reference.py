"""What an engine must compute: autograd on the losses of `nn`, in float64, replayed in the engine's steps."""

from itertools import chain
from typing import NamedTuple

import numpy as np
import torch

from gensim_torch_sgns.engines.contract import CUTOFF
from gensim_torch_sgns.engines.cpu.state import CONTEXT_BLOCK, group_for
from gensim_torch_sgns.engines.gpu.damping import FULL_HITS, LEAST_NEGATIVES, MAX_STRIDE, MOST_SHARERS
from gensim_torch_sgns.engines.gpu.lanes import TILE
from gensim_torch_sgns.nn import Embeddings, losses

TABLES = ("inputs", "outputs", "biases", "nodes")


class Step(NamedTuple):
    examples: list  # scored from one snapshot
    in_flight: list  # the examples whose hits damp the step


def examples(task, batch, centres):
    """(centre, the words that predict it): one word at a time in skip-gram, all together in CBOW."""
    words, starts, stops, *_ = batch
    # The order matters to the CPU engine alone, where a window's first word takes the centre's place.
    windows = [
        (i, [words[starts[i] if j == i else j] for j in range(starts[i] + 1, stops[i])]) for i in centres
    ]
    if task.skip_gram:
        return [(centre, [word]) for centre, window in windows for word in window]
    return [(centre, window) for centre, window in windows if window]


def runs(items, length):
    return [items[first : first + length] for first in range(0, len(items), length)]


def cpu_steps(task, batch, size):
    """A few of one centre's contexts in skip-gram, a few centres in CBOW, and no damping."""
    centres = range(len(batch.words))
    if task.skip_gram:
        return [Step(run, []) for i in centres for run in runs(examples(task, batch, [i]), CONTEXT_BLOCK)]
    return [Step(examples(task, batch, run), []) for run in runs(centres, group_for(task, size))]


def tile_steps(task, batch, lanes, in_turn):
    """All lanes together, or `in_turn` as Triton's interpreter runs its programs."""
    tiles = [examples(task, batch, run) for run in runs(range(len(batch.words)), TILE)]
    steps = -(-len(tiles) // lanes)
    together = [list(chain(*tiles[step::steps])) for step in range(steps)]
    if in_turn:
        return [Step(tile, together[number % steps]) for number, tile in enumerate(tiles)]
    return [Step(step, step) for step in together]


class Replay:
    def __init__(self, task, weights, batch, layout):
        self.task, self.batch, self.layout = task, batch, layout
        arrays = {name: getattr(weights, name) for name in TABLES}
        self.model = Embeddings(
            **{name: torch.tensor(a).double() for name, a in arrays.items() if a is not None}
        )
        self.locks = torch.tensor(weights.locks)
        self.negative_weight = task.negative / max(layout.set_size, 1)

    def run(self, steps):
        """Gives the tables and the loss."""
        loss = sum(self.step(step) for step in steps)
        return {name: table.detach().numpy() for name, table in self.model.named_parameters()}, loss

    def step(self, step):
        if not step.examples:
            return 0.0
        self.model.zero_grad()
        loss = self.loss(*zip(*step.examples, strict=True))
        loss.backward()
        hits, stride = self.hits(step.in_flight), min(MAX_STRIDE, FULL_HITS * self.batch.alpha)
        for name, table in self.model.named_parameters():
            rates = (stride / torch.tensor(hits["outputs" if name == "biases" else name])).clamp(
                max=self.batch.alpha
            )
            rates *= self.locks if name == "inputs" else 1
            table.data -= table.grad * (rates if name == "biases" else rates[:, None])
        return loss.item()

    def loss(self, centres, windows):
        task, model = self.task, self.model
        windows, mask = padded(windows)
        if task.skip_gram:
            hidden = losses.skip_gram(model, windows[:, 0])
        else:
            hidden = losses.cbow(model, windows, mask, mean=task.cbow_mean)
            sizes = mask.sum(1, keepdim=True)
            hidden.register_hook(
                lambda grad: grad * sizes if task.cbow_mean else grad / sizes
            )  # gensim's rule
        total = 0
        if task.negative:
            total += losses.negative_sampling_loss(
                model,
                hidden,
                torch.tensor(self.batch.words[list(centres)]).long(),
                padded([self.negatives(centre) for centre in centres])[0],
                torch.tensor(self.negative_weight, dtype=torch.float64),
                log_noise=None if task.log_noise is None else torch.tensor(task.log_noise),
                cutoff=CUTOFF,
            )
        if task.tree:
            paths, on_path = padded([task.tree.nodes[self.path(centre)] for centre in centres])
            codes, _ = padded([task.tree.codes[self.path(centre)] for centre in centres])
            total += losses.hierarchical_loss(model, hidden, paths, codes, on_path, cutoff=CUTOFF)
        return total.sum()

    def hits(self, examples):
        """The pairs that each row takes part in. A window's words share its hits."""
        hits = {name: np.zeros(len(self.model.inputs)) for name in ("inputs", "outputs", "nodes")}
        for centre, window in examples:
            targets = 0
            if self.task.negative:
                word, negatives = self.batch.words[centre], self.negatives(centre)
                counted = max(self.task.negative, LEAST_NEGATIVES)
                hits["outputs"][word] += 1
                np.add.at(hits["outputs"], negatives[negatives != word], counted / len(negatives))
                targets += 1 + counted
            if self.task.tree:
                path = self.task.tree.nodes[self.path(centre)]
                hits["nodes"][path] += 1
                targets += len(path)
            np.add.at(hits["inputs"], window, targets / min(len(window), MOST_SHARERS))
        return hits

    def negatives(self, centre):
        _, _, stride, reuse = self.layout
        return self.batch.negatives[centre // (stride * reuse) * stride + centre % stride]

    def path(self, centre):
        word = self.batch.words[centre]
        return slice(*self.task.tree.offsets[word : word + 2])


def padded(rows):
    lengths = np.array([len(row) for row in rows])
    mask = np.arange(lengths.max()) < lengths[:, None]
    table = np.zeros(mask.shape, np.int64)
    table[mask] = np.concatenate(rows)
    return torch.from_numpy(table), torch.from_numpy(mask)
