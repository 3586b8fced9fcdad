"""One pass over the corpus: its batches, its learning rates, and the count of what was trained."""

import functools
from collections import deque
from collections.abc import Callable, Generator
from contextlib import closing

import numpy as np

from ..corpus import Corpus
from ..distributed import Solo
from ..engines.contract import Batch, Engine, Maker
from .batches import make_batch
from .contract import Job, Supervisor, Tally
from .shuffling import Portion, portions

# Words that are shuffled together. A stream's pool is smaller, as the first is read before any training.
_POOL, _SMALLEST_STREAM_POOL = 1 << 21, 1 << 18
_LEAST_ALPHA = 1e-20  # engines read the loss off their gradients


class Epoch:
    def __init__(
        self, number: int, job: Job, corpus: Corpus, engine: Engine, team: Solo, supervisor: Supervisor
    ) -> None:
        self._number, self._job, self._corpus, self._engine = number, job, corpus, engine
        self._random = np.random.default_rng([supervisor.begin_epoch(), team.rank])
        self._team, self._supervisor = team, supervisor
        self._in_training: deque[Tally] = deque()

    def train(self, sample: Callable[[Batch], None] | None) -> None:
        """`sample` sees some of the first batch before it is trained."""
        done, loss = Tally(), 0.0
        with closing(self._makers(sample)) as makers, closing(self._engine.train(makers)) as losses:
            for batch_loss in losses:
                loss += batch_loss
                done.add(self._in_training.popleft())
                pace = self._team.pace(done.raw_words)
                on_all_ranks = Tally(*(round(pace * count) for count in vars(done).values()))
                self._supervisor.note_batch(self._number, self._progress(done), on_all_ranks)
        loss, *totals = self._team.total([loss, *vars(done).values()])
        self._supervisor.note_epoch(self._number, Tally(*totals), loss)

    def _makers(self, sample: Callable[[Batch], None] | None) -> Generator[Maker, None, None]:
        job, epoch_words = self._job, self._job.task.epoch_words
        pool = _POOL if self._corpus.is_recorded else min(max(epoch_words // 8, _SMALLEST_STREAM_POOL), _POOL)
        block_shuffler = self._random if epoch_words > pool else None
        expects_words = bool(job.total_examples or job.total_words)
        handed_out = Tally()
        with closing(self._corpus.read(block_shuffler, expects_words, pool)) as chunks:
            for portion in portions(chunks, self._engine.layout.words, pool, self._random):
                if portion.words and not expects_words:
                    raise ValueError(
                        f"total_examples={job.total_examples} and total_words={job.total_words}, but the "
                        "corpus is not empty: one of them must give its size, for the learning rate to follow"
                    )
                alpha = self._supervisor.learning_rate(self._number, self._progress(handed_out))
                if sample and portion.words:
                    some = portion._replace(pieces=portion.pieces[:32])
                    sample(make_batch(some, job.odds, self._engine.layout, 0, 0))
                    sample = None
                tally = Tally(portion.sentences, portion.words - portion.tags)
                handed_out.add(tally)
                self._in_training.append(tally)
                yield functools.partial(self._make, portion, alpha, int(self._random.integers(2**63)), tally)

    def _progress(self, tally: Tally) -> float:
        """Of the whole epoch, on all ranks."""
        pace = self._team.pace(tally.raw_words)
        if self._team.size > 1 and self._corpus.is_recorded:  # shares may differ in sentence length
            return pace * tally.raw_words / max(self._job.task.epoch_words * self._team.size, 1)
        if self._job.total_examples:
            return pace * tally.sentences / self._job.total_examples
        return pace * tally.raw_words / (self._job.total_words or 1)

    def _make(self, portion: Portion, alpha: float, seed: int, tally: Tally) -> Batch:
        batch = make_batch(portion, self._job.odds, self._engine.layout, max(alpha, _LEAST_ALPHA), seed)
        tally.effective_words = len(batch.words)
        if self._job.task.compute_loss:
            contexts = batch.input_counts()
            tally.examples = int((contexts if self._job.task.skip_gram else contexts > 0).sum(dtype=np.int64))
        return batch
