"""Counts of words and phrases: what gensim keeps in a dict, with no string made until it is asked for."""

import itertools
import operator
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np

from ..corpus.tokens import UNKNOWN, Distinct, Numbering, with_room
from . import trie
from .trie import ABSENT, COUNT, EDGE, ENTRIES, NODES, RANK, ROOT, Spellings


class PhraseTable:
    def __init__(self, delimiter: str, parts: Numbering | None = None) -> None:
        """The delimiter is one character. Tables that are to be merged share their `parts`."""
        self.delimiter, self.parts = delimiter, Numbering() if parts is None else parts
        self.trie = trie.empty_trie()
        self._names = np.zeros(0, object)  # of the parts

    @classmethod
    def of(cls, counts: Mapping[str, int], delimiter: str) -> Self:
        table = cls(delimiter)
        words = Speller(table, (), grows=True)
        words.spell(list(counts))
        numbers = list(map(operator.index, counts.values()))
        own, _ = words.walk(np.arange(len(counts), dtype=np.int32), np.arange(len(counts) + 1))
        table.trie.nodes[own, COUNT], table.trie.nodes[own, RANK] = numbers, np.arange(len(own))
        table.trie.sizes[1:] = len(counts)
        return table

    def __len__(self) -> int:
        return int(self.trie.sizes[ENTRIES])

    def counts(self, nodes: np.ndarray) -> np.ndarray:
        return self.trie.nodes[:, COUNT][nodes]

    def to_dict(self) -> dict[str, int]:
        entries = self.in_order(np.flatnonzero(self._rows[:, COUNT]))
        return dict(zip(self.spelled(entries), self.counts(entries).tolist(), strict=True))

    def in_order(self, entries: np.ndarray) -> np.ndarray:
        """Of their first counting."""
        return entries[np.argsort(self.trie.nodes[entries, RANK])]

    def spelled(self, nodes: np.ndarray) -> list[str]:
        if len(self._names) < len(self.parts):
            self._names = np.array(list(self.parts), object)
        edges = self.trie.nodes[nodes, EDGE]
        strings = self._names[edges & 0xFFFFFFFF]
        for places, before in self._ancestors(edges):
            strings[places] = self._names[before] + self.delimiter + strings[places]
        return strings.tolist()

    def phrases(self, least: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The entries of several parts that have this count, and their first and last parts' counts."""
        edges, counts = self._rows[:, EDGE], self._rows[:, COUNT]
        singles = np.flatnonzero(edges < 1 << 32)[1:]
        by_part = np.zeros(len(self.parts), np.int64)
        by_part[edges[singles]] = counts[singles]
        entries = self.in_order(np.flatnonzero((counts >= least) & (edges >= 1 << 32)))
        firsts = np.empty(len(entries), np.int64)
        for places, before in self._ancestors(edges[entries]):
            firsts[places] = before
        return entries, by_part[firsts], by_part[edges[entries] & 0xFFFFFFFF]

    def prune(self, least: int) -> None:
        """Nodes keep their numbers, and their memory until `compact`."""
        counts = self._rows[:, COUNT]
        counts[counts < least] = 0
        self.trie.sizes[ENTRIES] = np.count_nonzero(counts)

    def compact(self) -> None:
        old, self.trie = self.trie, trie.empty_trie()
        self._take(old)

    def merge(self, other: Self) -> None:
        self._take(other.trie)

    def _take(self, source: trie.Trie) -> None:
        self.trie = trie.with_room_for(self.trie, int(source.sizes[NODES]))
        trie.pour(source, self.trie, np.zeros(source.sizes[NODES], np.int64))

    @property
    def _rows(self) -> np.ndarray:
        return self.trie.nodes[: self.trie.sizes[NODES]]

    def _ancestors(self, edges: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Going back a part at a time: which of these strings still have one, and that part."""
        places = np.arange(len(edges))
        while (has_more := edges >> 32 != ROOT).any():
            places, edges = places[has_more], self.trie.nodes[edges[has_more] >> 32, EDGE]
            yield places, edges & 0xFFFFFFFF


class Speller:
    """Numbers a corpus's words for one pass, and finds them in a table. Another thread may find them."""

    def __init__(self, table: PhraseTable, connectors: Collection[str], grows: bool) -> None:
        self._table, self._connectors, self._grows = table, connectors, grows
        self.numbering = Numbering()
        self.spellings = Spellings(np.zeros(1, np.int64), np.zeros(1, np.int64), np.zeros(0, np.bool_))
        self._spelled = 0
        self._homes = np.zeros(0, np.int32)

    def lookup(self, words: Sequence[Hashable]) -> np.ndarray:
        ids = self.numbering.lookup(words)
        self.spell(self.numbering.since(self._spelled))
        return ids

    def spell(self, words: list[Any]) -> None:
        """They get the next numbers."""
        if not words:
            return
        delimiter, known, first = self._table.delimiter, self._table.parts, self._spelled
        try:
            parts = Distinct(delimiter.join(words).split(delimiter))
        except TypeError:
            wrong = next(word for word in words if not isinstance(word, str))
            raise TypeError(
                f"phrases are made of strings, but the corpus has the token {wrong!r:.60}"
            ) from None
        self._spelled = last = first + len(words)
        start = int(self.spellings.offsets[first])
        lengths = last + 1, start + len(parts), last
        self.spellings = offsets, numbers, connects = Spellings(*map(with_room, self.spellings, lengths))
        cuts = np.fromiter(map(str.count, words, itertools.repeat(delimiter)), np.int64, len(words))
        offsets[first + 1 : last + 1] = start + np.cumsum(cuts + 1)
        found = known.lookup(parts) if self._grows else list(map(known.get, parts, itertools.repeat(UNKNOWN)))
        numbers[start : start + len(parts)] = found
        connects[first:last] = list(map(self._connectors.__contains__, words))

    def walk(self, ids: np.ndarray, bounds: np.ndarray) -> np.ndarray:
        """Two rows of nodes, or ABSENT: each word's, and that of the phrase that it would end."""
        table, found = self._table, np.full((2, len(ids)), ABSENT, np.int64)
        if self._grows:
            offsets = self.spellings.offsets
            table.trie = trie.with_room_for(table.trie, 2 * int((offsets[ids + 1] - offsets[ids]).sum()))
        self._homes = with_room(self._homes, self._spelled)
        trie.walk(table.trie, self.spellings, self._homes, ids, bounds, self._grows, found)
        return found

    def forget_nodes(self) -> None:
        """After the table has numbered them afresh."""
        self._homes.fill(ROOT)
