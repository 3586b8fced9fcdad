"""One pass over the corpus: its batches, its learning rates, and the count of what was trained."""

import functools
from collections import deque
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .batches import make_batch
from .corpus import Corpus
from .distributed import Solo
from .engines.contract import Batch, Engine
from .job import Job
from .shuffling import Portion, portions

# Words that are shuffled together. A stream's pool is smaller, as the first is read before any training.
_POOL, _SMALLEST_STREAM_POOL = 1 << 21, 1 << 18
_LEAST_ALPHA = 1e-20  # engines read the loss off their gradients


@dataclass
class Tally:
    sentences: int = 0
    raw_words: int = 0
    effective_words: int = 0
    examples: int = 0  # pairs in skip-gram, centres with a context in CBOW

    def add(self, other: Self) -> None:
        for name, count in vars(other).items():
            vars(self)[name] += count


class Epoch:
    def __init__(self, model: Any, corpus: Corpus, job: Job, engine: Engine, number: int, team: Solo) -> None:
        self._model, self._corpus, self._job, self._engine = model, corpus, job, engine
        self.number = number
        self.total_examples = model.unfinished_run["total_examples"]
        self.total_words = model.unfinished_run["total_words"]
        self._random = np.random.default_rng([int.from_bytes(model.random.bytes(8), "little"), team.rank])
        self._team = team
        self._in_training: deque[Tally] = deque()
        self.done = Tally()

    def makers(self, sample: Callable[[Batch], None] | None) -> Generator[Callable[[], Batch], None, None]:
        """A batch maker for each portion. `sample` sees some of the first before it is trained."""
        epoch_words = self._job.task.epoch_words
        pool = _POOL if self._corpus.is_recorded else min(max(epoch_words // 8, _SMALLEST_STREAM_POOL), _POOL)
        block_shuffler = self._random if epoch_words > pool else None
        expects_words = bool(self.total_examples or self.total_words)
        handed_out = Tally()
        with closing(self._corpus.read(block_shuffler, expects_words)) as chunks:
            for portion in portions(chunks, self._engine.layout.words, pool, self._random):
                if portion.words and not expects_words:
                    raise ValueError(
                        f"total_examples={self.total_examples} and total_words={self.total_words}, but the "
                        "corpus is not empty: one of them must give its size, for the learning rate to follow"
                    )
                alpha = max(
                    float(self._model._get_next_alpha(self.progress(handed_out), self.number)), _LEAST_ALPHA
                )
                if sample and portion.words:
                    sample(
                        make_batch(
                            portion._replace(pieces=portion.pieces[:32]),
                            self._job.odds,
                            self._engine.layout,
                            0,
                            0,
                        )
                    )
                    sample = None
                tally = Tally(portion.sentences, portion.words)
                handed_out.add(tally)
                self._in_training.append(tally)
                yield functools.partial(self._make, portion, alpha, int(self._random.integers(2**63)), tally)

    def count_trained_batch(self) -> None:
        self.done.add(self._in_training.popleft())

    def progress(self, tally: Tally) -> float:
        """Of the whole epoch, on all ranks."""
        pace = self._team.pace(tally.raw_words)
        if self._team.size > 1 and self._corpus.is_recorded:  # shares may differ in sentence length
            return pace * tally.raw_words / max(self._job.task.epoch_words * self._team.size, 1)
        if self.total_examples:
            return pace * tally.sentences / self.total_examples
        return pace * tally.raw_words / (self.total_words or 1)

    def _make(self, portion: Portion, alpha: float, seed: int, tally: Tally) -> Batch:
        batch = make_batch(portion, self._job.odds, self._engine.layout, alpha, seed)
        tally.effective_words = len(batch.words)
        if self._job.task.compute_loss:
            contexts = batch.stops - batch.starts - 1
            tally.examples = int(
                contexts.sum(dtype=np.int64) if self._job.task.skip_gram else np.count_nonzero(contexts)
            )
        return batch
