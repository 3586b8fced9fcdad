"""Sentences that Python hands over one at a time."""

import bisect
import time
import warnings
from collections import deque
from collections.abc import Generator, Hashable, Iterable, Iterator, Mapping, Sequence, Sized
from numbers import Number
from typing import Any, NamedTuple

import numpy as np

from .log import logger
from .sharing import Share
from .tokens import UNKNOWN, Chunk, Lookup, chunk_of, is_word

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
            if type(word) is not str and type(word) is not int and not can_be_a_key(word):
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
    first: int = 0  # the first sentence's number, for messages

    def encode(self, lookup: Lookup, threads: int) -> Generator[Chunk, None, None]:
        for group in self.share.of(self._groups()) if self.share else self._groups():
            try:
                ids = lookup(group.words)
            except TypeError:
                group.check(range(len(group.words)))
                raise
            group.check(np.flatnonzero(ids == UNKNOWN).tolist())
            if group.first:  # hand the GIL to any worker that has finished a batch, or it would wait 5 ms
                time.sleep(0)
            yield chunk_of(ids, group.bounds)

    def sentences(self) -> Iterator[list[Hashable]]:
        for group in self._groups():
            group.check(range(len(group.words)))
            for start, stop in zip(group.bounds, group.bounds[1:], strict=False):
                yield group.words[start:stop]

    def _groups(self) -> Iterator[_Group]:
        words: list[Any] = []
        first, bounds, warned = self.first, [0], False
        lazy_sentences, lazy_words, is_strict = 0, 0, self.may_be_used_up and not self.is_cached
        for sentence in self.iterable:
            if type(sentence) is not list:
                sentence = _tokens_of(sentence, first + len(bounds) - 1)
                if isinstance(sentence, str | bytes) and not warned:
                    warned = True
                    _warn_of_string(type(sentence))
                if not isinstance(sentence, Sequence):
                    length = len(sentence) if isinstance(sentence, Sized) else None
                    sentence = list(sentence)
                    if length is None:
                        lazy_sentences, lazy_words = lazy_sentences + 1, lazy_words + len(sentence)
                    if not sentence and (length or (length is None and is_strict)):
                        number = first + len(bounds) - 1
                        raise one_pass_error(f"sentence {number} is an iterator with no words left")
            words.extend(sentence)
            bounds.append(len(words))
            if bounds[-1] >= _CHUNK_WORDS or len(bounds) > _CHUNK_SENTENCES:
                yield _Group(first, words, bounds)
                first, words, bounds = first + len(bounds) - 1, [], [0]
        if lazy_sentences and not lazy_words and not (self.is_cached and (first or words)):
            raise one_pass_error("its sentences are iterators that an earlier pass has used up")
        if len(bounds) > 1:
            yield _Group(first, words, bounds)


def holds_its_sentences(source: Any) -> bool:
    """Whether `source` is plain data, the same on each pass unless someone edits it."""
    return is_plain(source) and set(map(type, source)) <= {list, tuple, str, np.ndarray}


def holds_iterators(source: Any) -> bool:
    """Whether `source` is plain data with sentences that one pass uses up."""
    return is_plain(source) and any(issubclass(kind, Iterator) for kind in set(map(type, source)))


def one_pass_error(cause: str) -> TypeError:
    return TypeError(
        f"The corpus is read once for the vocabulary and once per epoch, but {cause}. "
        "Pass lists or restartable iterables, or set cache_corpus=True to read it only once."
    )


def is_plain(source: Any) -> bool:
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


def can_be_a_key(word: object) -> bool:
    try:
        hash(word)
    except TypeError:
        return False
    return is_word(word)


def _warn_of_string(kind: type) -> None:
    advice = "Each 'sentences' item should be a list of words (usually unicode strings)."
    logger.warning("%s First item here is instead plain %s.", advice, kind)
    warnings.warn(f"{advice} A plain string is read as characters: split it into words first.", stacklevel=2)
