"""Corpora in which item i belongs to group i % groups, and how well vectors find the groups."""

from dataclasses import dataclass, fields

import numpy as np


@dataclass(frozen=True)
class Planted:
    kind: str = "baskets"  # or "text", with long sentences and function words, or "walks"
    words: int = 60_000  # roughly, repeats included
    items: int = 2000
    groups: int = 25
    loyalty: float = 0.5  # the chance that an item, or an edge, keeps to its group
    repeats: float = 1  # an item's mean run, as in plays or page views
    seed: int = 0

    def __str__(self):
        odd = [f.name for f in fields(self)[1:] if getattr(self, f.name) != f.default]
        return " ".join([self.kind, *(f"{name}={getattr(self, name)}" for name in odd)])

    def sentences(self):
        random = np.random.default_rng(self.seed)
        length = {"baskets": 6, "text": 25, "walks": 30}[self.kind]
        rows = max(int(self.words / self.repeats / length), 1)
        table = (
            self._walks(random, rows, length)
            if self.kind == "walks"
            else self._draws(random, rows, 2 * length)
        )
        lengths = np.full(rows, length) if self.kind == "walks" else random.integers(2, 2 * length - 1, rows)
        runs = random.geometric(1 / self.repeats, table.shape)
        return [
            row[:stop].repeat(run[:stop]).astype(str).tolist()
            for row, run, stop in zip(table, runs, lengths, strict=True)
        ]

    def purity(self, vectors):
        """The percentage of items' five nearest neighbours that are of their own group."""
        items = np.array(vectors.index_to_key, int)
        unit, group = vectors.get_normed_vectors()[items >= 0], items[items >= 0] % self.groups
        asked = np.arange(0, len(unit), 1 + len(unit) // 3000)
        cosines = unit[asked] @ unit.T
        cosines[np.arange(len(asked)), asked] = -np.inf
        return 100 * float(np.mean(group[np.argpartition(cosines, -5)[:, -5:]] == group[asked, None]))

    def _draws(self, random, rows, length):
        ranks = _zipf(random, self.items // self.groups, (rows, length))
        table = ranks * self.groups + self._near(random, random.integers(self.groups, size=(rows, 1)), length)
        if self.kind == "text":  # function words are negative, and in no group
            return np.where(random.random(table.shape) < 0.4, -1 - _zipf(random, 50, table.shape), table)
        return table

    def _walks(self, random, rows, length, degree=8):
        size = self.items // self.groups
        nodes = np.arange(size * self.groups)
        groups = self._near(random, nodes[:, None] % self.groups, degree)
        neighbours = random.integers(size, size=groups.shape) * self.groups + groups
        steps = [random.choice(nodes, rows)]
        while len(steps) < length:
            steps.append(neighbours[steps[-1], random.integers(degree, size=rows)])
        return np.array(steps).T

    def _near(self, random, groups, count):
        shape = len(groups), count
        return np.where(random.random(shape) < self.loyalty, groups, random.integers(self.groups, size=shape))


def _zipf(random, count, shape):
    odds = 1 / np.arange(1, count + 1)
    return random.choice(count, shape, p=odds / odds.sum())
