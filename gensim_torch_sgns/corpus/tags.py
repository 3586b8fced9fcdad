"""Documents' tags. In the id stream they stand before their document's words, as ids below UNKNOWN."""

import itertools
import warnings
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..jit import compiled
from .iterables import can_be_a_key
from .tokens import LONGEST_OVERRUN, MAX_IDS, UNKNOWN, Chunk, with_room

MOST_TAGS = 1000  # of a document
_LONGEST_PART = LONGEST_OVERRUN - MOST_TAGS  # a longer document repeats its tags, so no cut parts them
_HIGHEST_NUMBER = 500_000_000  # a token has room for a little more


class Found(NamedTuple):
    """A pass's tags. As in gensim, an int is a *number*, which is its own row; any other tag is a *name*."""

    numbers: int  # the highest, plus 1
    numbered: int  # times that one was used
    names: list[Hashable]
    doc_counts: np.ndarray  # by name
    word_counts: np.ndarray


class Tags:
    """A tag's *code* is twice its number, or twice its place among the names plus 1."""

    def __init__(self, exactly: int | None = None) -> None:
        self._exactly = exactly  # for each document
        self._names: dict[Hashable, int] = {}
        self.begin_pass()

    def begin_pass(self) -> None:
        self._documents = self._numbers = self._numbered = 0
        self._doc_counts, self._word_counts = np.zeros((2, 0), np.int64)

    def found(self) -> Found:
        names = len(self._names)
        counts = self._doc_counts[:names], self._word_counts[:names]
        return Found(self._numbers, self._numbered, list(self._names), *counts)

    def codes(self, tag_lists: Sequence[Any]) -> tuple[np.ndarray, np.ndarray]:
        """The next documents' codes, end to end, and their bounds."""
        if not set(map(type, tag_lists)) <= {list, tuple}:
            tag_lists = list(map(_listed, tag_lists, itertools.count(self._documents)))
        tags = list(itertools.chain.from_iterable(tag_lists))
        bounds = np.fromiter(itertools.accumulate(map(len, tag_lists), initial=0), np.int64)
        return np.fromiter(map(self._code, tags), np.int32, len(tags)), bounds

    def note(self, codes: np.ndarray, tag_bounds: np.ndarray, lengths: np.ndarray) -> None:
        """Check and count the tags of the next documents, which have so many words."""
        sizes = np.diff(tag_bounds)
        for at in np.flatnonzero(sizes > MOST_TAGS if self._exactly is None else sizes != self._exactly):
            rule = f"the most is {MOST_TAGS:,}"
            rule = rule if self._exactly is None else f"dm_concat needs dm_tag_count={self._exactly}"
            raise ValueError(
                f"document {self._documents + at} (counting from 0) has {sizes[at]} tags: {rule}"
            )
        self._documents += len(sizes)
        is_name = (codes & 1).astype(bool)
        numbers, names = codes[~is_name] >> 1, codes[is_name] >> 1
        self._numbers = max(self._numbers, int(numbers.max(initial=-1)) + 1)
        self._numbered += len(numbers)
        self._doc_counts = with_room(self._doc_counts, len(self._names))
        self._word_counts = with_room(self._word_counts, len(self._names))
        np.add.at(self._doc_counts, names, 1)
        np.add.at(self._word_counts, names, lengths.repeat(sizes)[is_name])

    def woven(self, ids: np.ndarray, bounds: np.ndarray, codes: np.ndarray, tag_bounds: np.ndarray) -> Chunk:
        """The next documents, from their words' ids and their tags' codes."""
        lengths = np.diff(bounds)
        self.note(codes, tag_bounds, lengths)
        tags = int((-(-lengths // _LONGEST_PART) * np.diff(tag_bounds)).sum())
        tokens = np.empty(len(ids) + tags, np.int32)
        _weave(ids, bounds, codes, tag_bounds, tokens)
        return Chunk(tokens, len(lengths), tags=tags)

    def aim(self, rows: Mapping[Hashable, int], row_count: int, first_id: int) -> None:
        """From now on a tag resolves to `first_id` plus its row."""
        if first_id + row_count > MAX_IDS:
            raise ValueError(f"the model has more than {MAX_IDS:,} words and tags")
        self._rows, self._row_count, self._first_id = rows, row_count, first_id
        self._has_int_keys = not set(map(type, rows)) <= {str}
        self._name_rows, self._aimed, self._has_warned = np.zeros(1, np.int64), 0, False

    def resolved(self, chunk: Chunk) -> Chunk:
        """With ids for its tags' codes. One that the model lacks is UNKNOWN."""
        names = list(itertools.islice(reversed(self._names), len(self._names) - self._aimed))[::-1]
        self._name_rows = with_room(self._name_rows, self._aimed + len(names))
        self._name_rows[self._aimed : self._aimed + len(names)] = [self._rows.get(n, UNKNOWN) for n in names]
        self._aimed += len(names)
        places = np.flatnonzero(chunk.tokens < 2 * UNKNOWN)
        codes = UNKNOWN - 1 - (chunk.tokens[places] >> 1)
        numbers = codes >> 1
        rows = np.where(numbers < self._row_count - len(self._rows), numbers, UNKNOWN)  # the rest are names'
        if self._has_int_keys:
            rows = np.fromiter(map(self._rows.get, numbers.tolist(), rows.tolist()), np.int64, len(rows))
        rows = np.where(codes & 1, self._name_rows.take(codes >> 1, mode="clip"), rows)
        is_known = (rows >= 0) & (rows < self._row_count)
        if not is_known.all() and not self._has_warned:
            self._has_warned = True
            message = (
                "some tags are not in dv, so they are not trained: add them with build_vocab(update=True)"
            )
            warnings.warn(message, stacklevel=2)
        ids = np.where(is_known, rows + self._first_id, UNKNOWN)
        chunk.tokens[places] = ids << 1 | chunk.tokens[places] & 1
        return chunk._replace(tags=len(places))

    def _code(self, tag: Any) -> int:
        if isinstance(tag, int | np.integer) and tag >= 0:
            if tag > _HIGHEST_NUMBER:
                raise ValueError(
                    f"the tag {tag} is too high: an int tag is the number of its row, "
                    f"at most {_HIGHEST_NUMBER:,}. Use strings for such ids"
                )
            return 2 * int(tag)
        if type(tag) is not str and not can_be_a_key(tag):
            raise TypeError(f"{tag!r:.60} cannot be a tag")
        return 2 * self._names.setdefault(tag, len(self._names)) + 1


def _listed(tags: Any, document: int) -> list[Any]:
    listed = tags.tolist() if hasattr(tags, "tolist") else tags
    if isinstance(listed, str | bytes) or not hasattr(listed, "__len__"):
        raise TypeError(
            f"the tags of document {document} (counting from 0) are {tags!r:.60}: pass a list, such as [tag]"
        )
    return list(listed)


@compiled
def _weave(
    ids: np.ndarray, bounds: np.ndarray, codes: np.ndarray, tag_bounds: np.ndarray, tokens: np.ndarray
) -> None:
    at = 0
    for document in range(len(bounds) - 1):
        for start in range(bounds[document], bounds[document + 1], _LONGEST_PART):
            opening = at
            for code in codes[tag_bounds[document] : tag_bounds[document + 1]]:
                tokens[at] = (UNKNOWN - 1 - code) << 1
                at += 1
            for word in ids[start : min(start + _LONGEST_PART, bounds[document + 1])]:
                tokens[at] = word << 1
                at += 1
            tokens[opening] |= 1
