"""What an engine must compute: autograd on the losses of `nn`, in float64, replayed in the engine's steps."""

from itertools import chain
from typing import NamedTuple

import numpy as np
import torch

from gensim_torch_sgns.engines.contract import CUTOFF
from gensim_torch_sgns.engines.cpu.pacing import _FEWEST_DRAWS
from gensim_torch_sgns.engines.cpu.state import CONTEXT_BLOCK, group_for
from gensim_torch_sgns.engines.cpu.steps import REPEAT_MARGIN
from gensim_torch_sgns.engines.gpu.lanes import TILE
from gensim_torch_sgns.engines.overshoot import LIKENESS, STIFFNESS
from gensim_torch_sgns.nn import Embeddings, losses

TABLES = ("inputs", "outputs", "biases", "nodes")


class Step(NamedTuple):
    examples: list  # scored from one snapshot
    in_flight: tuple = ()  # the examples whose load slows each row down
    loads: tuple = (1,)  # or each example's own
    looks_ahead: bool = False


def headroom(batch):
    return max(1 / (STIFFNESS * batch.alpha), 1)


def target_count(task, word, fewest_draws=0):
    negatives = task.negative and 1 + max(task.negative, fewest_draws)
    return negatives + (np.diff(task.tree.offsets)[word] if task.tree else 0)


def examples(task, batch, centres):
    """(centre, the words that predict it): one word at a time in skip-gram, all together in CBOW."""
    words, starts, stops, *_ = batch
    # The order matters to the CPU engine alone, where a window's first word takes the centre's place.
    windows = [
        (i, [words[starts[i] if j == i else j] for j in range(starts[i] + 1, stops[i])]) for i in centres
    ]
    if task.extras:
        rows, firsts, lasts = batch.extras
        windows = [
            (i, [*(words[j] for j in range(starts[i], stops[i]) if j != i), *rows[firsts[i] : lasts[i]]])
            for i in centres
        ]
    if task.skip_gram:
        return [(centre, [word]) for centre, window in windows for word in window]
    return [(centre, window) for centre, window in windows if window]


def runs(items, length):
    return [items[first : first + length] for first in range(0, len(items), length)]


def cpu_steps(task, batch, size):
    """As many of a centre's contexts as there is headroom for in skip-gram, and a few centres in CBOW."""
    steps = []
    if task.skip_gram and (task.window or batch.input_counts().max() > 1):
        for i, (word, repeats) in enumerate(zip(batch.words, batch.repeats, strict=True)):
            again = repeats * target_count(task, word, _FEWEST_DRAWS) * (1 + REPEAT_MARGIN * repeats)
            further = (headroom(batch) - 1) / (LIKENESS + again)
            looks_ahead = (i + 1) * task.lookahead // 2 > i * task.lookahead // 2
            for run in runs(examples(task, batch, [i]), min(1 + int(further), CONTEXT_BLOCK)):
                steps.append(Step(run, looks_ahead=looks_ahead and len(run) > 1))
        return steps
    for run in runs(range(len(batch.words)), group_for(task, size)):
        loads = []
        for i, window in (windows := examples(task, batch, run)):
            times = len(run) * (1 + (len(window) - 1) * batch.repeats[i])
            loads.append(
                1
                + (times - 1)
                * target_count(task, batch.words[i], _FEWEST_DRAWS)
                * (LIKENESS + batch.repeats[i])
            )
        steps.append(Step(windows, loads=loads))
    return steps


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
        pull = self.pull(step.examples) if step.looks_ahead else 0
        self.model.zero_grad()
        each = self.loss(*zip(*step.examples, strict=True))
        (each * self.slowing(step.loads)).sum().backward()
        self.model.inputs.grad -= pull
        loads = self.loads(step.in_flight)
        for name, table in self.model.named_parameters():
            rates = self.batch.alpha * self.slowing(loads["outputs" if name == "biases" else name])
            rates *= self.locks if name == "inputs" else 1
            table.data -= table.grad * (rates if name == "biases" else rates[:, None])
        return each.sum().item()

    def slowing(self, loads):
        return (headroom(self.batch) / torch.tensor(loads, dtype=torch.float64)).clamp(max=1)

    def pull(self, examples):
        """What each context's direction gains from the change that the others make to its targets."""
        centre, words = examples[0][0], torch.tensor([word for _, [word] in examples]).long()
        tables = [table for table in (self.model.outputs, self.model.nodes) if table is not None]
        inputs = self.model.inputs.detach()[words]
        gradients = [
            torch.cat(torch.autograd.grad(self.loss([centre], [w]).sum(), tables)) for _, w in examples
        ]
        errors = torch.stack([rows @ own / (own @ own) for rows, own in zip(gradients, inputs, strict=True)])
        negatives = self.negatives(centre)
        draws = np.bincount(negatives[negatives != self.batch.words[centre]], minlength=errors.shape[1])
        echoes = (errors**2 / torch.tensor(draws).clamp(min=1)).sum(1)  # each draw of a negative has its own
        pulls = self.batch.alpha * (errors @ errors.T - echoes.diag()) @ inputs
        return torch.zeros_like(self.model.inputs).index_add(0, words, pulls)

    def loss(self, centres, windows):
        task, model = self.task, self.model
        windows, mask = padded(windows)
        if task.skip_gram:
            hidden = losses.skip_gram(model, windows[:, 0])
        elif task.concatenates:
            hidden = losses.concatenation(model, windows)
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
        return total

    def loads(self, examples):
        """Of each row: the overlaps of the pairs that it takes part in."""
        loads = {name: np.zeros(len(table)) for name, table in self.model.named_parameters()}
        for centre, window in examples:
            word, overlap = self.batch.words[centre], LIKENESS + self.batch.repeats[centre]
            if self.task.negative:
                negatives = self.negatives(centre)
                loads["outputs"][word] += overlap
                np.add.at(loads["outputs"], negatives[negatives != word], overlap * self.negative_weight)
            if self.task.tree:
                loads["nodes"][self.task.tree.nodes[self.path(centre)]] += overlap
            shares = np.ones(len(window))
            if self.task.extras and not self.task.skip_gram:
                shares[self.batch.stops[centre] - self.batch.starts[centre] - 1 :] /= len(window)
            np.add.at(loads["inputs"], window, shares * overlap * target_count(self.task, word))
        return loads

    def negatives(self, centre):
        return self.batch.negatives[self.layout.sets(centre)]

    def path(self, centre):
        word = self.batch.words[centre]
        return slice(*self.task.tree.offsets[word : word + 2])


def padded(rows):
    lengths = np.array([len(row) for row in rows])
    mask = np.arange(lengths.max()) < lengths[:, None]
    table = np.zeros(mask.shape, np.int64)
    table[mask] = np.concatenate(rows)
    return torch.from_numpy(table), torch.from_numpy(mask)
