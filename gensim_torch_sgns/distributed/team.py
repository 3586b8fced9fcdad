"""What training asks of the other ranks. Every rank makes the same calls, in the same order."""

import itertools
import traceback
import warnings
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from typing import Any

import numpy as np
import torch
import torch.distributed as dist

from ..engines.contract import Engine, Task
from .group import gather, group, join, leave
from .replica import Replica
from .solo import Solo


class Team(Solo):
    def __init__(self) -> None:
        join()
        self.rank, self.size = dist.get_rank(), dist.get_world_size()
        self._shares: list[int] | None = None

    @contextmanager
    def together(self) -> Iterator[None]:
        try:
            group()  # now, so that there is something to hang up
            yield
            gather(None)  # or a rank could return while another fails in its last callback
        except BaseException as error:
            traceback.clear_frames(error.__traceback__)  # or they would keep the connections open
            leave()
            raise

    def agree(self, values: Mapping[str, Any]) -> None:
        first, *others = gather(dict(values))
        for rank, theirs in enumerate(others, 1):
            for name in first:
                if theirs[name] != first[name]:
                    raise ValueError(
                        f"the ranks differ in {name}: {first[name]!r} on rank 0, "
                        f"{theirs[name]!r} on rank {rank}"
                    )

    def total(self, numbers: Sequence[Any]) -> Sequence[Any]:
        return [sum(column) for column in zip(*gather(numbers), strict=True)]

    def merged_counts(self, counts: dict[Hashable, int], share: Any) -> dict[Hashable, int]:
        if len(set(gather(share.fingerprint))) > 1:  # not an error: random walks may well differ
            warnings.warn(
                "the ranks read different corpora, or one in different orders, so some sentences are used "
                "twice or never. Give every rank the whole corpus, and shuffle it with the same seed",
                RuntimeWarning,
                stacklevel=2,
            )
        entries = iter(counts.items())
        parts = gather(
            [
                (place, list(itertools.islice(entries, new_words)))
                for place, new_words in share.first_appearances()
            ]
        )
        merged: dict[Hashable, int] = defaultdict(int)
        for _, part in sorted(itertools.chain(*parts), key=lambda part: part[0]):
            for word, count in part:
                merged[word] += count
        return merged

    def epoch_words(self, recorded: int | None, expected: int) -> int:
        shares = gather(recorded)
        self._shares = None if None in shares else shares
        return (sum(self._shares) if self._shares else expected) // self.size

    def pace(self, own_words: int) -> float:
        """Ranks train equal rounds in step until their shares run out; a stream's shares are even."""
        if not self._shares or not own_words:
            return self.size
        return sum(min(own_words, share) for share in self._shares) / own_words

    def share_weights(self, arrays: Iterable[np.ndarray | None]) -> None:
        for array in arrays:
            if array is not None:
                dist.broadcast(torch.from_numpy(array), 0, group())

    def note_edit(self, replica: Any, rows: np.ndarray) -> None:
        replica.agree_on_inputs(rows)

    def replica(self, engine: Engine, task: Task) -> AbstractContextManager[Engine]:
        return closing(Replica(engine, task))
