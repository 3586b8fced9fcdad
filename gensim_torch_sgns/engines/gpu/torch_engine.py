"""The tile update in plain PyTorch, for any device. A step is a few batched matrix products."""

from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from ..contract import CUTOFF, Task, Weights
from .graphs import Graphs
from .lanes import TILE
from .tile_engine import TileEngine
from .tiles import CENTRES, RATE, ROW, WEIGHT, Widths


class TorchEngine(TileEngine):
    def __init__(self, task: Task, weights: Weights, device: torch.device) -> None:
        super().__init__(task, weights, device)
        self._graphs = Graphs() if device.type == "cuda" else None
        self._any_frozen = not weights.locks.all()
        byte = torch.arange(256, device=device)[:, None]
        self._byte_bits = (byte >> torch.arange(8, device=device) & 1).float()

    def apply(self, slots: Tensor, widths: Widths, losses: Tensor) -> None:
        if self._graphs:
            self._graphs.run(widths, partial(self._step, widths), slots, losses)
        else:
            for tiles in slots:
                self._step(widths, tiles, losses)

    def _release(self) -> None:
        self._graphs = None
        super()._release()

    def _step(self, widths: Widths, tiles: Tensor, losses: Tensor) -> None:
        """Train on `tiles` (lanes, FIELDS, slots), all from one snapshot of the weights."""
        model, task, sides = self.model, self.task, [widths.contexts, widths.outputs + widths.nodes]
        contexts, outputs, nodes = (rows.long() for rows in tiles[:, ROW].split(list(widths), 1))
        context_rates, target_rates = tiles.view(torch.float32)[:, RATE, :, None].split(sides, 1)
        weights = tiles.view(torch.float32)[:, None, WEIGHT, widths.contexts :]
        windows, members = self._unpack(tiles[:, CENTRES]).split(sides, 1)  # (lanes, slots, TILE)
        both = (model.outputs, outputs), (model.nodes, nodes)
        heads = [(table, rows) for table, rows in both if table is not None and rows.shape[1]]

        # Gather. There is a hidden vector for each context in skip-gram, and for each centre in CBOW.
        hidden = model.embed(contexts)
        if task.skip_gram:
            pairs = windows @ members.mT
        elif task.concatenates:  # each centre has its own slots, in order
            hidden, pairs = hidden.view(len(tiles), TILE, -1), members.mT
        else:
            shares = windows / windows.sum(1, keepdim=True).clamp_(min=1)
            hidden = (shares if task.cbow_mean else windows).mT @ hidden
            pairs = members.mT
        gathered = [functional.embedding(rows, table) for table, rows in heads]
        targets = torch.cat(gathered, 1) if len(heads) > 1 else gathered[0]

        errors = self._score(hidden @ targets.mT, outputs, pairs, weights, losses)

        # Update. As in gensim, a window's words each take all of a mean's change, or a share of a sum's.
        target_errors = errors.mT * target_rates
        if task.skip_gram:
            context_changes = errors.mul_(context_rates) @ targets
        elif task.concatenates:
            context_changes = (errors @ targets).view(*contexts.shape, -1) * context_rates
        else:
            context_changes = ((windows if task.cbow_mean else shares) * context_rates) @ (errors @ targets)
        if self._any_frozen:  # -0.0 is the one number whose addition changes no bit
            context_changes.masked_fill_(context_rates == 0, -0.0)
        self._add(model.inputs, contexts, context_rates, context_changes)
        sides = [rows.shape[1] for _, rows in heads]
        by_head, rates = target_errors.split(sides, 1), target_rates.split(sides, 1)
        for (table, rows), head_rates, head_errors in zip(heads, rates, by_head, strict=True):
            self._add(table, rows, head_rates, head_errors @ hidden)
        if model.biases is not None:
            self._add(model.biases, outputs, rates[0], by_head[0].sum(2))

    def _score(
        self, logits: Tensor, outputs: Tensor, pairs: Tensor, weights: Tensor, losses: Tensor
    ) -> Tensor:
        """The errors (lanes, hidden vectors, targets): the label less its prediction, times the pairs."""
        output_logits = logits[..., : outputs.shape[1]]
        if self.model.biases is not None:
            output_logits += self.model.biases[outputs][:, None]
        if self.log_noise is not None:
            output_logits -= self.log_noise[outputs][:, None]
        errors = logits.abs().lt_(CUTOFF).mul_(pairs).mul_(weights)
        against_label = logits.mul_(-weights.sign())
        if self.task.compute_loss:
            losses += functional.softplus(against_label).mul_(errors.abs()).sum((1, 2))
        return errors.mul_(against_label.sigmoid_())

    def _unpack(self, masks: Tensor) -> Tensor:
        """int32 masks (...) as zeros and ones (..., TILE)."""
        bits = functional.embedding(masks.contiguous().view(torch.uint8).int(), self._byte_bits)
        return bits.view(*masks.shape, TILE)

    def _add(self, table: Tensor, rows: Tensor, rates: Tensor, changes: Tensor) -> None:
        rows, changes = rows.flatten(), changes.flatten(0, 1)
        if table.is_cuda and (self.task.deterministic or torch.are_deterministic_algorithms_enabled()):
            # This sorts, where index_add_ races. It adds a row's changes one by one, so the unused slots,
            # which all name row 0, take their zeros elsewhere.
            elsewhere = torch.arange(len(rows), device=rows.device) % len(table)
            table.index_put_((rows.where(rates.flatten() != 0, elsewhere),), changes, accumulate=True)
        else:
            table.index_add_(0, rows, changes)
