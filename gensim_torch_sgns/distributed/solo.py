"""What training asks of the other processes, when there are none."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import numpy as np

from ..engines.contract import Engine, Task


class Solo:
    rank, size = 0, 1

    @contextmanager
    def together(self) -> Iterator[None]:
        """Work that all ranks do in step. An error in one ends it in all."""
        yield

    def agree(self, values: Mapping[str, Any]) -> None:
        """Raise on every rank unless all have the same values."""

    def total(self, numbers: Sequence[Any]) -> Sequence[Any]:
        return numbers

    def merged_counts(self, counts: dict[Hashable, int], share: Any) -> dict[Hashable, int]:
        """All ranks' counts, in order of first appearance."""
        return counts

    def epoch_words(self, recorded: int | None, expected: int) -> int:
        """A rank's share of an epoch, on average. `recorded` is this one's, unless it is a stream."""
        return expected if recorded is None else recorded

    def pace(self, own_words: int) -> float:
        """How many words all ranks have trained in this epoch, per word of this rank's."""
        return 1.0

    def share_weights(self, arrays: Iterable[np.ndarray | None]) -> None:
        """Start every rank from rank 0's."""

    def note_edit(self, replica: Any, rows: np.ndarray) -> None:
        """Between calls of `train`, every rank has set these input rows alike."""

    def replica(self, engine: Engine, task: Task) -> AbstractContextManager[Engine]:
        return nullcontext(engine)
