"""What the torch and Triton engines share: weights on a device, and the loop over batches."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager, suppress

import numpy as np
import torch
from torch import Tensor

from ...nn import Embeddings
from ..contract import DeviceError, Maker, Task, Weights, first_line
from .devices import made_current
from .feeding import feed
from .lanes import layout_for
from .tiles import Widths


class TileEngine(ABC):
    """Trains `model`, whose parameters are the arrays of `weights` on a CPU, and copies of them elsewhere."""

    def __init__(self, task: Task, weights: Weights, device: torch.device) -> None:
        self.task, self.weights, self.device = task, weights, device
        self.layout = layout_for(task)
        self._has_failed = False
        self._host_errors: list[Exception] = []
        inputs = torch.from_numpy(weights.inputs).to(device)
        targets = map(self._upload, (weights.outputs, weights.biases, weights.nodes))
        self.model = Embeddings(inputs, *targets).requires_grad_(False)
        self.log_noise = self._upload(task.log_noise)

    @abstractmethod
    def apply(self, slots: Tensor, widths: Widths, losses: Tensor) -> None:
        """Queue the steps of `slots`. If the task asks, each lane's loss goes in `losses`, which is zeros."""

    def train(self, makers: Iterable[Maker]) -> Generator[float, None, None]:
        # Reading a loss would stall the device, so the last batch yields them all.
        totals: list[Tensor] = []
        batches = 0
        with (
            self._watching_the_device(),
            closing(feed(self._watched(makers), self.task, self.weights, self.device)) as fed,
        ):
            for batches, (slots, widths) in enumerate(fed, 1):
                if batches > 1:
                    yield 0.0
                losses = torch.zeros(slots.shape[1], dtype=torch.float32, device=self.device)
                if len(slots):
                    with made_current(self.device), torch.autocast(self.device.type, enabled=False):
                        self.apply(slots, widths, losses)
                if self.task.compute_loss:
                    totals.append(losses.sum())
            if batches:
                yield sum(torch.stack(totals).tolist()) if totals else 0.0

    def tables(self) -> dict[str, Tensor]:
        return {name: table.data for name, table in self.model.named_parameters()}

    def close(self) -> None:
        try:
            if self.device.type != "cpu" and not self._has_failed:
                with self._watching_the_device():  # all tables come back, or none
                    fetched = {name: table.cpu().numpy() for name, table in self.tables().items()}
                for name, array in fetched.items():
                    getattr(self.weights, name)[:] = array
        finally:
            with suppress(RuntimeError):  # a broken context cannot even free memory
                self._release()

    def _release(self) -> None:
        # Emptied in place, as a traceback may still refer to them.
        for table in self.model.parameters():
            table.data = table.new_empty(0)
        self.log_noise = None
        if self.device.type == "cuda":
            with made_current(self.device):
                torch.cuda.empty_cache()

    @contextmanager
    def _watching_the_device(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if self.device.type == "cpu" or any(error is other for other in self._host_errors):
                raise
            self._has_failed = True
            raise DeviceError(f"{self.device} failed: {first_line(error)}") from error

    @contextmanager
    def _watching_the_host(self) -> Iterator[None]:
        """Its errors leave the device sound, and reach the caller as they are."""
        try:
            yield
        except Exception as error:
            self._host_errors.append(error)
            raise

    def _watched(self, makers: Iterable[Maker]) -> Iterator[Maker]:
        with self._watching_the_host():
            for maker in makers:
                yield self._watching_the_host()(maker)

    def _upload(self, array: np.ndarray | None) -> Tensor | None:
        return None if array is None else torch.from_numpy(array).to(self.device)
