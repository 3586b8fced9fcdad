"""How often a history's last item is among the nearest to the item before it."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Self

import numpy as np
from gensim.models import KeyedVectors

from ..corpus import Corpus, check_source
from ..model.sources import Source, sentences_of, way_in
from .scores import Score, unit_length

TOP = 10
HIT_RATE = f"hit rate@{TOP}"
_COSINES_AT_ONCE = 1 << 24


@dataclass(frozen=True)
class NextItems:
    steps: list[tuple[Hashable, Hashable]]  # an item, and the one that came next
    popular: list[Hashable]  # the commonest of all but the last items

    @classmethod
    def read(cls, histories: Source) -> Self:
        histories = sentences_of(way_in(histories))
        check_source(histories, None, passes=1)
        steps, counts = [], Counter[Hashable]()
        for history in Corpus(histories, None, threads=0).sentences():
            counts.update(history[:-1])
            if len(history) > 1:
                steps.append((history[-2], history[-1]))
        if not steps:
            raise ValueError("next_item needs histories of at least two items")
        return cls(steps, [item for item, _ in counts.most_common(TOP + 1)])

    def as_strings(self) -> "NextItems":
        return NextItems([(str(one), str(other)) for one, other in self.steps], list(map(str, self.popular)))

    def score(self, wv: KeyedVectors) -> dict[str, Score]:
        """Every history counts. An unknown item is a miss; so is a repeat, as none is its own neighbour."""
        rows = np.array([[wv.key_to_index.get(item, -1) for item in step] for step in self.steps])
        known = rows[(rows >= 0).all(axis=1)]
        popular = [[other for other in self.popular if other != item] for item, _ in self.steps]
        guessed = [
            1 + guesses.index(item)
            for (_, item), guesses in zip(self.steps, popular, strict=True)
            if item in guesses
        ]
        ranks = _ranks(wv.vectors, known[known[:, 0] != known[:, 1]])
        return self._scores("", ranks, len(known)) | self._scores(
            "most popular: ", np.array(guessed), len(rows)
        )

    def _scores(self, prefix: str, ranks: np.ndarray, covered: int) -> dict[str, Score]:
        hits, total = ranks[ranks <= TOP], len(self.steps)
        return {
            prefix + HIT_RATE: Score(100 * len(hits) / total, covered, total),
            f"{prefix}MRR@{TOP}": Score(100 * float((1 / hits).sum()) / total, covered, total),
        }


def _ranks(vectors: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Of each second row among the first's neighbours. A tie counts against it."""
    unit, ranks = unit_length(vectors), [np.zeros(0, np.int64)]
    for part in np.array_split(steps, 1 + len(steps) * len(unit) // _COSINES_AT_ONCE):
        each, (asked, wanted) = np.arange(len(part)), part.T
        cosines = unit[asked] @ unit.T
        cosines[each, asked] = -np.inf
        ranks.append(np.count_nonzero(~(cosines < cosines[each, wanted, None]), axis=1))
    return np.concatenate(ranks)
