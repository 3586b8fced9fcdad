"""Sentences that Python hands over one at a time."""

import bisect
import operator
import time
import warnings
from collections import deque
from collections.abc import Generator, Hashable, Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import closing
from numbers import Number
from typing import Any, NamedTuple

import numpy as np
from numba import uint64

from ..jit import compiled
from .log import logger
from .scanner import scan_all
from .sharing import Share
from .tokens import UNKNOWN, Chunk, Distinct, Lookup, chunk_of, is_word, translate

_CHUNK_WORDS = 1 << 14  # the words are still in the processor's cache when they are looked up
_SCANNED_WORDS = 1 << 16  # enough to repay handing them to a thread


class _Group(NamedTuple):
    """Consecutive sentences, end to end."""

    first: int  # number of the first, in the corpus
    words: list[Any]
    bounds: list[int]

    def looked_up(self, lookup: Lookup) -> Chunk:
        try:
            ids = lookup(self.words)
        except TypeError:
            self.check(range(len(self.words)))
            raise
        self.check(np.flatnonzero(ids == UNKNOWN).tolist())
        return chunk_of(ids, self.bounds)

    def joined(self) -> bytes | None:
        """The words between NULs, if they can all be told from that: a subclass may have its own equality."""
        words = self.words
        if not words or type(words[0]) is not str or operator.countOf(map(type, words), str) < len(words):
            return None
        text = "\0".join(words).encode(errors="surrogatepass")
        return text if _are_apart(np.frombuffer(text, np.uint8), len(words)) else None

    def check(self, positions: Iterable[int]) -> None:
        for at in positions:
            word = self.words[at]
            if type(word) is not str and type(word) is not int and not _can_be_a_key(word):
                sentence = bisect.bisect_right(self.bounds, at) - 1
                raise TypeError(
                    f"token {at - self.bounds[sentence]} of sentence {self.first + sentence} "
                    f"(counting from 0) is {word!r:.60}, which cannot be a word"
                )


class Sentences(NamedTuple):
    iterable: Iterable[Any]
    share: Share | None = None
    is_cached: bool = False  # then this is its one reading, and an empty iterator is an empty sentence
    may_be_used_up: bool = False  # then a sentence that is an empty iterator is an error

    def encode(self, lookup: Lookup, threads: int) -> Generator[Chunk, None, None]:
        source: Any = self.iterable
        is_long = (
            not self.share and holds_its_sentences(source) and sum(map(len, source)) > 2 * _SCANNED_WORDS
        )
        groups = self._groups(_SCANNED_WORDS if is_long else _CHUNK_WORDS)
        if is_long:
            yield from _scan(groups, lookup, threads)
            return
        for group in self.share.of(groups) if self.share else groups:
            chunk = group.looked_up(lookup)
            if group.first:  # hand the GIL to any worker that has finished a batch, or it would wait 5 ms
                time.sleep(0)
            yield chunk

    def sentences(self) -> Iterator[list[Hashable]]:
        for group in self._groups(_CHUNK_WORDS):
            group.check(range(len(group.words)))
            for start, stop in zip(group.bounds, group.bounds[1:], strict=False):
                yield group.words[start:stop]

    def _groups(self, length: int) -> Iterator[_Group]:
        words: list[Any] = []
        first, bounds, warned = 0, [0], False
        lazy_sentences, lazy_words, is_strict = 0, 0, self.may_be_used_up and not self.is_cached
        for sentence in self.iterable:
            if type(sentence) is not list:
                sentence = _tokens_of(sentence, first + len(bounds) - 1)
                if isinstance(sentence, str | bytes) and not warned:
                    warned = True
                    _warn_of_string(type(sentence))
                if not isinstance(sentence, Sequence):
                    size = len(sentence) if isinstance(sentence, Sized) else None
                    sentence = list(sentence)
                    if size is None:
                        lazy_sentences, lazy_words = lazy_sentences + 1, lazy_words + len(sentence)
                    if not sentence and (size or (size is None and is_strict)):
                        number = first + len(bounds) - 1
                        raise one_pass_error(f"sentence {number} is an iterator with no words left")
            words.extend(sentence)
            bounds.append(len(words))
            if bounds[-1] >= length or len(bounds) > length:
                yield _Group(first, words, bounds)
                first, words, bounds = first + len(bounds) - 1, [], [0]
        if lazy_sentences and not lazy_words and not (self.is_cached and (first or words)):
            raise one_pass_error("its sentences are iterators that an earlier pass has used up")
        if len(bounds) > 1:
            yield _Group(first, words, bounds)


def _scan(groups: Iterable[_Group], lookup: Lookup, threads: int) -> Generator[Chunk, None, None]:
    """Joining strings holds the GIL for less time than looking them up, and threads can do the rest."""

    def ids_of(group: _Group, words: bytes) -> np.ndarray:
        return lookup(Distinct(words.decode(errors="surrogatepass").split("\0")[:-1]))

    with closing(scan_all(((group, group.joined()) for group in groups), ids_of, threads, b"\0")) as scans:
        for group, scanned, ids in scans:
            if scanned:
                translate(scanned.tokens, ids)
                yield chunk_of(scanned.tokens >> 1, group.bounds)
            else:
                yield group.looked_up(lookup)


def holds_its_sentences(source: Any) -> bool:
    """Whether `source` is plain data, the same on each pass unless someone edits it."""
    return _is_plain(source) and set(map(type, source)) <= {list, tuple, str, np.ndarray}


def holds_iterators(source: Any) -> bool:
    """Whether `source` is plain data with sentences that one pass uses up."""
    return _is_plain(source) and any(issubclass(kind, Iterator) for kind in set(map(type, source)))


def one_pass_error(cause: str) -> TypeError:
    return TypeError(
        f"The corpus is read once for the vocabulary and once per epoch, but {cause}. "
        "Pass lists or restartable iterables, or set cache_corpus=True to read it only once."
    )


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


def _is_plain(source: Any) -> bool:
    is_series = type(source).__name__ == "Series" and type(source).__module__.startswith("pandas")
    return is_series or type(source) in (list, tuple, deque, type({}.values()), np.ndarray)


def _tokens_of(sentence: Any, number: int) -> Any:
    """An array's own items would not equal the words that they hold."""
    if hasattr(sentence, "as_py"):
        sentence = sentence.as_py()
    elif hasattr(sentence, "tolist"):
        sentence = sentence.tolist()
    if isinstance(sentence, str | bytes) and len(sentence.split(maxsplit=1)) > 1:
        advice = "split it into words first"
    elif isinstance(sentence, Mapping) and not all(isinstance(v, Number) for v in sentence.values()):
        advice = "pass the field that holds them"
    elif not isinstance(sentence, Iterable) and not hasattr(sentence, "__getitem__"):
        advice = "leave it out, or put it in a list"
    else:
        return sentence
    raise TypeError(f"sentence {number} (counting from 0) is {sentence!r:.60}, not a list of words: {advice}")


def _can_be_a_key(word: object) -> bool:
    try:
        hash(word)
    except TypeError:
        return False
    return is_word(word)


def _warn_of_string(kind: type) -> None:
    advice = "Each 'sentences' item should be a list of words (usually unicode strings)."
    logger.warning("%s First item here is instead plain %s.", advice, kind)
    warnings.warn(f"{advice} A plain string is read as characters: split it into words first.", stacklevel=2)
