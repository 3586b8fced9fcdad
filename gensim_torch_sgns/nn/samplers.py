"""Noise distributions: where negatives come from."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Generator, Tensor
from torch.nn import Module

# Tables hold integers, which every device has and `.half()` leaves alone. float64 is exact up to this size.
_DOMAIN = 2**52


class SampledValues(NamedTuple):
    """Negatives for a whole batch, and how often a class is expected among them."""

    sampled: Tensor  # (num_sampled,)
    true_expected_count: Tensor  # shaped like the labels
    sampled_expected_count: Tensor  # (num_sampled,)


class TableSampler(Module):
    """Draws class i in proportion to the step of a cumulative table at i."""

    edges: Tensor  # class i owns the integers from edges[i] up to edges[i + 1]

    def __init__(self, cum_table: ArrayLike) -> None:
        super().__init__()
        table = np.asarray(cum_table)
        if table.ndim != 1 or table.dtype.kind not in "iu":
            raise ValueError("cum_table must be a 1-D array of integers")
        edges = np.concatenate([[0], table.astype(np.int64)])
        if edges[-1] <= 0 or (np.diff(edges) < 0).any():
            raise ValueError("cum_table must be cumulative: never falling, and ending above 0")
        self.register_buffer("edges", torch.from_numpy(edges), persistent=False)
        self.num_classes = len(table)
        self._total = int(edges[-1])
        self._drawable = np.count_nonzero(np.diff(edges))

    def forward(self, *shape: int, generator: Generator | None = None) -> Tensor:
        """Independent draws, on the sampler's device."""
        points = torch.randint(self._total, shape, generator=generator, device=self.edges.device)
        return torch.searchsorted(self.edges, points, right=True) - 1

    def probabilities(self, classes: Tensor | None = None) -> Tensor:
        """The chance that one draw gives each of `classes`, by default each of all."""
        steps = self.edges.diff() if classes is None else self.edges[classes + 1] - self.edges[classes]
        return steps / self._total

    def sample(
        self, labels: Tensor, num_sampled: int, *, unique: bool = False, generator: Generator | None = None
    ) -> SampledValues:
        """Draw negatives for `nce_loss`, with repeats or, if `unique`, without."""
        if num_sampled < 1:
            raise ValueError(f"num_sampled must be at least 1, not {num_sampled}")
        if unique:
            sampled, draws = self._draw_distinct(num_sampled, generator)
        else:
            sampled, draws = self(num_sampled, generator=generator), num_sampled

        def expected_count(classes: Tensor) -> Tensor:
            p = self.probabilities(classes)
            # As in TensorFlow: once repeats were dropped, it is the chance of being drawn at all.
            return p * draws if draws == num_sampled else -torch.expm1(draws * torch.log1p(-p))

        return SampledValues(sampled, expected_count(labels), expected_count(sampled))

    def _draw_distinct(self, count: int, generator: Generator | None) -> tuple[Tensor, int]:
        """The first `count` different classes to be drawn, and the number of draws that took."""
        if count > self._drawable:
            raise ValueError(f"cannot draw num_sampled={count} different classes from {self._drawable}")
        seen: dict[int, None] = {}
        draws = 0
        while True:
            for drawn in self(2 * count, generator=generator).tolist():
                seen[drawn] = None
                draws += 1
                if len(seen) == count:
                    return self.edges.new_tensor(list(seen)), draws


class UnigramSampler(TableSampler):
    """word2vec's noise, from a gensim model's `cum_table` or from counts."""

    @classmethod
    def from_counts(cls, counts: ArrayLike, ns_exponent: float = 0.75) -> "UnigramSampler":
        """Draw word i in proportion to `counts[i] ** ns_exponent`."""
        counts = np.asarray(counts, dtype=np.float64)
        with np.errstate(all="ignore"):
            weights = counts**ns_exponent
        if counts.ndim != 1 or (counts < 0).any() or not 0 < weights.sum() < np.inf:
            raise ValueError("counts must be 1-D and not negative, and their powers need a positive sum")
        return cls(_table(weights.cumsum()))


class LogUniformSampler(TableSampler):
    """Zipf's law, for classes in order of falling frequency.

    P(i) = (log(i + 2) - log(i + 1)) / log(range_max + 1), for i from 0 to `range_max` - 1.
    """

    def __init__(self, range_max: int) -> None:
        if range_max < 1:
            raise ValueError(f"range_max must be at least 1, not {range_max}")
        super().__init__(_table(np.log(np.arange(range_max) + 2)))


def _table(cumulative: np.ndarray) -> np.ndarray:
    return np.round(cumulative / cumulative[-1] * _DOMAIN).astype(np.int64)
