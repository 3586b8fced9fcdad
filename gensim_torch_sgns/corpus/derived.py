"""Corpora that can give ids themselves, so that their words need not pass through Python."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np

from .files import files_of
from .iterables import Sentences
from .lists import lists_of
from .tokens import Chunk, Lookup, with_room


class SelfEncoding(ABC):
    """Each pass is the same, unless its files are edited."""

    @abstractmethod
    def encode(self, lookup: Lookup, threads: int) -> Generator[Chunk, None, None]:
        """Words must reach `lookup` in the order of their first appearance."""

    def sentences(self) -> Iterator[list[Any]]:
        return spelled_out(self)


class Derived(ABC):
    """One that is made from another. Iterating it gives the same sentences as `derive`."""

    corpus: Any

    @abstractmethod
    def works_on_ids(self) -> bool: ...

    @abstractmethod
    def derive(self, reader: Any, lookup: Lookup, threads: int) -> Generator[Chunk, None, None]:
        """`reader` encodes `corpus`. New words must reach `lookup` in the order of the result."""


class DerivedReader(NamedTuple):
    derived: Any
    inner: Any

    def encode(self, lookup: Lookup, threads: int) -> Generator[Chunk, None, None]:
        return self.derived.derive(self.inner, lookup, threads)

    def sentences(self) -> Iterator[list[Any]]:
        return iter(self.derived)


def reader_of(corpus: Iterable[Any], is_cached: bool = False) -> tuple[Any, Any]:
    """What encodes `corpus`, and the corpus that it reads in the end."""
    if isinstance(corpus, SelfEncoding):
        return corpus, corpus
    if isinstance(corpus, Derived) and corpus.works_on_ids():
        inner, root = reader_of(corpus.corpus, is_cached)
        return DerivedReader(corpus, inner), root
    return files_of(corpus) or lists_of(corpus) or Sentences(corpus, is_cached=is_cached), corpus


def whole_sentences(
    chunks: Generator[Chunk, None, None],
) -> Generator[tuple[np.ndarray, np.ndarray], None, None]:
    """Ids and the bounds of their sentences. A file's chunk may end inside one, which then waits."""
    rest = np.zeros(0, np.int32)
    with closing(chunks):
        for tokens, _, bounds, _ in chunks:
            if bounds is not None:
                yield tokens >> 1, np.asarray(bounds, np.int64)
            elif len(tokens):
                tokens = np.concatenate([rest, tokens])
                starts = np.flatnonzero((tokens & 1).astype(bool))
                rest = tokens[starts[-1] :]
                yield tokens[: starts[-1]] >> 1, starts
    if len(rest):
        yield rest >> 1, np.array([0, len(rest)], np.int64)


def spelled_out(reader: Any) -> Iterator[list[Any]]:
    """The sentences of a reader that looks each word up only once."""
    words, count = np.zeros(0, object), 0

    def lookup(new: Any) -> np.ndarray:
        nonlocal words, count
        words, count = with_room(words, count + len(new)), count + len(new)
        words[count - len(new) : count] = np.fromiter(new, object, len(new))
        return np.arange(count - len(new), count, dtype=np.int32)

    with closing(whole_sentences(reader.encode(lookup, threads=1))) as chunks:
        for ids, bounds in chunks:
            spelled = words[ids].tolist()
            yield from (spelled[start:stop] for start, stop in itertools.pairwise(bounds.tolist()))
