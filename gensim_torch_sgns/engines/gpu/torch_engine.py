"""The tile update in plain PyTorch, for any device. A step is a few batched matrix products."""

from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from ..contract import CUTOFF, Task, Weights
from .graphs import Graph
from .lanes import TILE
from .tile_engine import TileEngine
from .tiles import CENTRES, RATE, ROW, WEIGHT, Widths

KEPT_GRAPHS = 4  # each holds a step's working memory; text needs one, or a few with a tree


class TorchEngine(TileEngine):
    def __init__(self, task: Task, weights: Weights, device: torch.device) -> None:
        super().__init__(task, weights, device)
        self.graphs: dict[Widths, Graph] = {}
        self.any_frozen = not weights.locks.all()
        byte = torch.arange(256, device=device)[:, None]
        self.byte_bits = (byte >> torch.arange(8, device=device) & 1).float()

    def apply(self, slots: Tensor, widths: Widths, losses: Tensor) -> None:
        step = partial(self._step, widths)
        with torch.autocast(self.device.type, enabled=False):
            if self.device.type != "cuda":
                for tiles in slots:
                    step(tiles, losses)
                return
            with torch.cuda.device(self.device):
                if widths not in self.graphs:
                    if len(self.graphs) == KEPT_GRAPHS:
                        torch.cuda.current_stream().synchronize()
                        self.graphs.clear()
                    self.graphs[widths] = Graph(step, slots[0], losses)
                self.graphs[widths].run(slots, losses)

    def _release(self) -> None:
        self.graphs.clear()
        super()._release()

    def _step(self, widths: Widths, tiles: Tensor, losses: Tensor) -> None:
        """Train on `tiles` (lanes, FIELDS, slots), all from one snapshot of the weights."""
        model, task, kinds = self.model, self.task, (widths.contexts, widths.outputs + widths.nodes)
        contexts, outputs, nodes = (rows.long() for rows in tiles[:, ROW].split(list(widths), 1))
        context_rates, target_rates = tiles.view(torch.float32)[:, RATE, :, None].split(kinds, 1)
        weights = tiles.view(torch.float32)[:, None, WEIGHT, widths.contexts :]
        windows, members = self._unpack(tiles[:, CENTRES]).split(kinds, 1)  # (lanes, slots, TILE)

        # Gather. There is a hidden vector for each context in skip-gram, and for each centre in CBOW.
        hidden = functional.embedding(contexts, model.inputs)
        if task.skip_gram:
            pairs = windows @ members.mT
        else:
            shares = windows / windows.sum(1, keepdim=True).clamp_(min=1)
            hidden = (shares if task.cbow_mean else windows).mT @ hidden
            pairs = members.mT
        heads = [head for head in ((model.outputs, outputs), (model.nodes, nodes)) if head[1].shape[1]]
        gathered = [functional.embedding(rows, table) for table, rows in heads]
        targets = torch.cat(gathered, 1) if len(heads) > 1 else gathered[0]

        # Score. A margin is the logit, negated where the label is 1.
        logits = hidden @ targets.mT
        if model.biases is not None:
            logits[..., : widths.outputs] += model.biases[outputs][:, None]
        if self.log_noise is not None:
            logits[..., : widths.outputs] -= self.log_noise[outputs][:, None]
        errors = logits.abs().lt_(CUTOFF).mul_(pairs).mul_(weights)
        margins = logits.mul_(-weights.sign())
        if task.compute_loss:
            losses += functional.softplus(margins).mul_(errors.abs()).sum((1, 2))
        errors *= margins.sigmoid_()

        # Update.
        target_errors = errors.mT * target_rates
        if task.skip_gram:
            context_changes = errors.mul_(context_rates) @ targets
        else:
            context_changes = ((windows if task.cbow_mean else shares) * context_rates) @ (errors @ targets)
        if self.any_frozen:  # -0.0 is the one number whose addition changes no bit
            context_changes.masked_fill_(context_rates == 0, -0.0)
        self._add(model.inputs, contexts, context_changes)
        for (table, rows), head_errors in zip(
            heads, target_errors.split([rows.shape[1] for _, rows in heads], 1)
        ):
            self._add(table, rows, head_errors @ hidden)
        if model.biases is not None:
            self._add(model.biases, outputs, target_errors[:, : widths.outputs].sum(2))

    def _unpack(self, masks: Tensor) -> Tensor:
        """int32 masks (...) as zeros and ones (..., TILE)."""
        bits = functional.embedding(masks.contiguous().view(torch.uint8).int(), self.byte_bits)
        return bits.view(*masks.shape, TILE)

    def _add(self, table: Tensor, rows: Tensor, changes: Tensor) -> None:
        rows, changes = rows.flatten(), changes.flatten(0, 1)
        if self.task.deterministic and table.is_cuda:
            table.index_put_((rows,), changes, accumulate=True)  # sorts, where index_add_ races
        else:
            table.index_add_(0, rows, changes)
