"""The id stream: one int32 token per word, `id << 1`, plus 1 if the word opens a sentence."""

import itertools
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..jit import compiled

UNKNOWN = -1
MAX_IDS = 2**30  # what a token has room for
# Where a stream is cut, a sentence stays whole unless it runs this many words past the cut.
LONGEST_OVERRUN = 10_000

Lookup = Callable[[Sequence[Hashable]], np.ndarray]


class Chunk(NamedTuple):
    tokens: np.ndarray
    sentences: int
    bounds: Sequence[int] | None = None  # of its sentences, if they are whole; this shows the empty ones
    tags: int = 0  # of the tokens, those that are not words


def chunk_of(ids: np.ndarray, bounds: Any) -> Chunk:
    tokens = np.append(ids << 1, np.int32(0))  # a spare, for empty sentences at the end to open
    tokens[bounds] |= 1
    return Chunk(tokens[:-1], len(bounds) - 1, bounds)


def is_word(token: object) -> bool:
    """Not a gap in a table (None, NaN, NA), nor a tensor or an Arrow scalar, which never equal a word."""
    if token is None or type(token).__name__ == "NAType":
        return False
    return not hasattr(token, "as_py") and not hasattr(token, "requires_grad") and bool(token == token)


def lookup_in(rows: Mapping[Hashable, int], row_count: int) -> Lookup:
    """Users edit `rows` by hand, and kernels check no bounds."""

    def lookup(words: Sequence[Hashable]) -> np.ndarray:
        ids = np.fromiter(map(rows.get, words, itertools.repeat(UNKNOWN)), np.int32, len(words))
        if ids.min(initial=0) < UNKNOWN or ids.max(initial=UNKNOWN) >= row_count:
            raise ValueError(f"wv.key_to_index points outside the {row_count} words of wv.index_to_key")
        return ids

    return lookup


class Distinct(list[str]):
    """Plain strings, many of which may be new."""


class Numbering(dict[Hashable, int]):
    """Numbers words in the order of their first appearance."""

    def __missing__(self, word: Hashable) -> int:
        if type(word) is not str and not is_word(word):
            return UNKNOWN
        number = len(self)
        if number >= MAX_IDS:
            raise ValueError(f"the corpus has more than {MAX_IDS:,} distinct words: set max_vocab_size")
        self[word] = number
        return number

    def since(self, number: int) -> list[Any]:
        return list(itertools.islice(reversed(self), len(self) - number))[::-1]

    def lookup(self, words: Sequence[Hashable]) -> np.ndarray:
        if (
            len(self) + len(words) < MAX_IDS and type(words) is Distinct
        ):  # all new, often: a call each is slow
            return np.fromiter(map(self.setdefault, words, iter(self.__len__, None)), np.int32, len(words))
        return np.fromiter(map(self.__getitem__, words), np.int32, len(words))


def cut_points(tokens: np.ndarray, words: int) -> np.ndarray:
    """Bounds, from 0 to the end, of runs of whole sentences that are `words` long or just over."""
    cuts = np.empty(len(tokens) // words + 2, np.int64)
    return cuts[: _find_cuts(tokens, words, cuts)]


@compiled
def _find_cuts(tokens: np.ndarray, words: int, cuts: np.ndarray) -> int:
    count = at = 0
    while at < len(tokens):
        cuts[count] = at
        count += 1
        at += words
        latest = min(at + LONGEST_OVERRUN, len(tokens))
        while at < latest and not tokens[at] & 1:
            at += 1
    cuts[count] = len(tokens)
    return count + 1


@compiled
def translate(tokens: np.ndarray, ids: np.ndarray) -> None:
    for at in range(len(tokens)):
        if tokens[at] >= 0:
            tokens[at] = ids[np.uint32(tokens[at] >> 1)] << 1 | tokens[at] & 1


def with_room(array: np.ndarray, length: int) -> np.ndarray:
    """`array`, or a copy padded with zeros to at least `length`."""
    if length <= len(array):
        return array
    longer = np.zeros(max(length, 2 * len(array)), array.dtype)
    longer[: len(array)] = array
    return longer
