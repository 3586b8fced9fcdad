"""What the loop is given, and what it asks of the model that it trains for."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

from ..engines.contract import Task, Weights
from ..subwords.parts import Parts
from .batches import Odds


class Job(NamedTuple):
    task: Task
    weights: Weights
    odds: Odds
    engine: str
    device: object
    total_examples: int | None  # of an epoch. The learning rate follows this, or else the words
    total_words: int | None
    parts: Parts | None = None  # FastText's. The inputs are then their means, and only these last


@dataclass
class Tally:
    sentences: int = 0
    raw_words: int = 0
    effective_words: int = 0
    examples: int = 0  # pairs in skip-gram, centres with a context in CBOW

    def add(self, other: Self) -> None:
        for name, count in vars(other).items():
            vars(self)[name] += count


class Supervisor(Protocol):
    """It is called in the thread that called the loop. Tallies are of the epoch, on all ranks."""

    def begin_epoch(self) -> int:
        """Returns the seed of the epoch's random choices."""

    def learning_rate(self, epoch: int, progress: float) -> float:
        """For a batch that starts at this share of the epoch."""

    def note_batch(self, epoch: int, progress: float, done: Tally) -> None: ...

    def note_epoch(self, epoch: int, done: Tally, loss: float) -> None: ...
