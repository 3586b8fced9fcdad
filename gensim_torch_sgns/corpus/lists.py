"""A long list of lists of strings. Joining them holds the GIL for less time than looking them up."""

import itertools
import operator
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
from numba import uint64

from ..jit import compiled
from .iterables import Sentences, is_plain
from .scanner import scan_all
from .tokens import Chunk, Distinct, Lookup, chunk_of, translate

_BLOCK_WORDS = 1 << 17  # enough to repay handing them to a thread

_Block = tuple[int, Sequence[Sequence[Any]], np.ndarray]  # the first sentence's number, sentences, bounds


class Lists(NamedTuple):
    source: Any

    def encode(self, lookup: Lookup, threads: int) -> Generator[Chunk, None, None]:
        def ids_of(block: _Block, words: bytes) -> np.ndarray:
            return lookup(Distinct(words.decode(errors="surrogatepass").split("\0")[:-1]))

        texts = ((block, _joined(block)) for block in self._blocks())
        with closing(scan_all(texts, ids_of, threads, b"\0")) as scans:
            for (first, sentences, bounds), scanned, ids in scans:
                if scanned:
                    translate(scanned.tokens, ids)
                    yield chunk_of(scanned.tokens >> 1, bounds)
                else:
                    yield from Sentences(sentences, first=first).encode(lookup, threads)

    def sentences(self) -> Iterator[list[Any]]:
        return Sentences(self.source).sentences()

    def _blocks(self) -> Iterator[_Block]:
        sentences, first = list(self.source), 0
        before = np.fromiter(itertools.accumulate(map(len, sentences), initial=0), np.int64)
        while first < len(sentences):
            stop = min(int(np.searchsorted(before, before[first] + _BLOCK_WORDS)), len(sentences))
            yield first, sentences[first:stop], before[first : stop + 1] - before[first]
            first = stop


def lists_of(source: Any) -> Lists | None:
    """If that is what `source` is, and it is long enough to gain."""
    are_lists = is_plain(source) and set(map(type, source)) <= {list, tuple}
    return Lists(source) if are_lists and sum(map(len, source)) > _BLOCK_WORDS else None


def _joined(block: _Block) -> bytes | None:
    """The words between NULs, if they can all be told from that. A subclass may have its own equality."""
    _, sentences, bounds = block
    words = itertools.chain.from_iterable
    if (
        type(next(words(sentences), None)) is not str
        or operator.countOf(map(type, words(sentences)), str) < bounds[-1]
    ):
        return None
    text = "\0".join(map("\0".join, filter(None, sentences))).encode(errors="surrogatepass")
    return text if _are_apart(np.frombuffer(text, np.uint8), bounds[-1]) else None


@compiled
def _are_apart(text: np.ndarray, words: int) -> bool:
    """Whether no word is empty or holds a NUL."""
    gaps = doubled = np.int32(0)
    for at in range(uint64(max(len(text), 1) - 1)):
        gaps = np.int32(gaps + (text[at] == 0))
        doubled = np.int32(doubled | (text[at] | text[at + uint64(1)] == 0))
    return bool(
        0 < len(text) < 2**29 and text[0] and text[len(text) - 1] and gaps == words - 1 and not doubled
    )
