"""Sentences that Python hands over one at a time."""

import bisect
import time
import warnings
from collections.abc import Generator, Hashable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ..log import logger
from .sharing import Share
from .tokens import UNKNOWN, Chunk, Lookup, is_missing

_CHUNK_WORDS = 1 << 14  # the words are still in the processor's cache when they are looked up
_CHUNK_SENTENCES = 1 << 14  # bounds a run of empty ones


class _Group(NamedTuple):
    """Consecutive sentences, end to end."""

    first: int  # number of the first, in the corpus
    words: list[Any]
    bounds: list[int]

    def check(self, positions: Iterable[int]) -> None:
        for at in positions:
            word = self.words[at]
            if type(word) is not str and type(word) is not int and not _is_word(word):
                sentence = bisect.bisect_right(self.bounds, at) - 1
                raise TypeError(
                    f"token {at - self.bounds[sentence]} of sentence {self.first + sentence} "
                    f"(counting from 0) is {word!r:.60}, which cannot be a word"
                )


class Sentences(NamedTuple):
    iterable: Iterable[Any]
    share: Share | None = None

    def encode(self, lookup: Lookup, threads: int) -> Generator[Chunk, None, None]:
        for group in self.share.of(self._groups()) if self.share else self._groups():
            try:
                ids = lookup(group.words)
            except TypeError:
                group.check(range(len(group.words)))
                raise
            group.check(np.flatnonzero(ids == UNKNOWN).tolist())
            tokens = np.append(ids << 1, np.int32(0))  # a spare, for empty sentences at the end to open
            tokens[group.bounds] |= 1
            if group.first:  # hand the GIL to any worker that has finished a batch, or it would wait 5 ms
                time.sleep(0)
            yield Chunk(tokens[:-1], len(group.bounds) - 1)

    def sentences(self) -> Iterator[list[Hashable]]:
        for group in self._groups():
            group.check(range(len(group.words)))
            for start, stop in zip(group.bounds, group.bounds[1:], strict=False):
                yield group.words[start:stop]

    def _groups(self) -> Iterator[_Group]:
        words: list[Any] = []
        first, bounds, warned = 0, [0], False
        for sentence in self.iterable:
            if type(sentence) is not list:
                if hasattr(sentence, "tolist"):  # a tensor's own items would each be a different word
                    sentence = sentence.tolist()
                if not isinstance(sentence, Iterable) and not hasattr(sentence, "__getitem__"):
                    raise TypeError(
                        f"sentence {first + len(bounds) - 1} (counting from 0) is {sentence!r:.60}, "
                        "not a list of words"
                    )
                if isinstance(sentence, str | bytes) and not warned:
                    warned = True
                    _warn_of_string(type(sentence))
            words.extend(sentence)
            bounds.append(len(words))
            if bounds[-1] >= _CHUNK_WORDS or len(bounds) > _CHUNK_SENTENCES:
                yield _Group(first, words, bounds)
                first, words, bounds = first + len(bounds) - 1, [], [0]
        if len(bounds) > 1:
            yield _Group(first, words, bounds)


def holds_its_sentences(source: Any) -> bool:
    """Whether `source` is plain data, the same on each pass unless someone edits it."""
    is_series = type(source).__name__ == "Series" and type(source).__module__.startswith("pandas")
    if type(source) not in (list, tuple, np.ndarray) and not is_series:
        return False
    return set(map(type, source)) <= {list, tuple, str, np.ndarray}


def _is_word(word: object) -> bool:
    try:
        hash(word)
    except TypeError:
        return False
    return not is_missing(word)


def _warn_of_string(kind: type) -> None:
    advice = "Each 'sentences' item should be a list of words (usually unicode strings)."
    logger.warning("%s First item here is instead plain %s.", advice, kind)
    warnings.warn(f"{advice} A plain string is read as characters: split it into words first.", stacklevel=2)
