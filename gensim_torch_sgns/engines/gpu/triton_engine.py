"""Launches the fused kernel, once a batch."""

from typing import Any

import triton
from torch import Tensor

from .kernel import BLOCK, train_lanes
from .lanes import TILE, round_up
from .tile_engine import TileEngine
from .tiles import Widths

INTERPRETED = not isinstance(train_lanes, triton.JITFunction)
WARPS, MOST_COLUMNS = 4, 64  # so two programs fit in a multiprocessor's registers, and nothing spills


class TritonEngine(TileEngine):
    def apply(self, slots: Tensor, widths: Widths, losses: Tensor) -> None:
        train_lanes[(slots.shape[1],)](**self.arguments(slots, widths, losses))

    def arguments(self, slots: Tensor, widths: Widths, losses: Tensor) -> dict[str, Any]:
        model, task, (steps, lanes, _, width) = self.model, self.task, slots.shape
        size = model.inputs.shape[1]
        depth = min(max(triton.next_power_of_2(size), 16), MOST_COLUMNS)  # tl.dot takes no less than 16
        hidden_count = round_up(widths.contexts, BLOCK.value) if task.skip_gram else TILE
        return {
            "slots": slots,
            "inputs": model.inputs,
            "outputs": model.outputs if widths.outputs else model.nodes,  # a table without slots is not read
            "nodes": model.nodes if widths.nodes else model.outputs,
            "biases": model.biases,
            "log_noise": self.log_noise,
            "losses": losses if task.compute_loss else None,
            "hidden": losses.new_empty(lanes, hidden_count, round_up(size, depth)),
            "errors": losses.new_empty(lanes, hidden_count, round_up(width - widths.contexts, BLOCK.value)),
            "steps": steps,
            "first_output": widths.contexts,
            "first_node": widths.contexts + widths.outputs,
            "width": width,
            "SIZE": size,
            "DEPTH": depth,
            "SKIP_GRAM": bool(task.skip_gram),
            "MEAN": bool(task.cbow_mean),
            "num_warps": WARPS,
            "num_stages": 1,  # the loops are too short to pipeline
        }
