"""UTF-8 bytes to word numbers, at byte-scan speed: the words are those of `str.split`."""

import mmap
import threading
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types, uint64
from numba.extending import intrinsic

from ..jit import compiled, inlined, prefetch
from ..threads import ordered_map
from .tokens import with_room

# U+3000 is the last character that `str.split` takes for a space.
SPACES = [chr(code).encode() for code in range(0x3001) if chr(code).isspace()]

_SPACE, _LINE_END, _MAY_OPEN_WIDE_SPACE = 1, 2, 4
_KINDS = np.zeros(256, np.uint8)
for _space in SPACES:
    _KINDS[_space[0]] = _SPACE if len(_space) == 1 else _MAY_OPEN_WIDE_SPACE
_KINDS[list(b"\r\n")] |= _LINE_END
_WIDE_SPACES = np.array([(int.from_bytes(s, "little"), len(s)) for s in SPACES if len(s) > 1], np.uint64)

_ONLY_NUL = np.uint8(np.arange(256) == 0)

_PADDING = 8  # words are read eight bytes at a time
_MOST_THREADS = 6  # beyond this, the pass that runs in order is the limit
_LARGEST_LEXICON = 1 << 21  # it is only a cache, so a fresh one keeps memory bounded
_WORDS_AHEAD = 16  # a rare word's slot is asked for this early, as it is in no cache
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_HASHED = np.uint64(1 << 63)
_NUMBER_BITS = 30  # as many as a token has


class Scanned(NamedTuple):
    tokens: np.ndarray  # the lexicon's own numbers; a word after a line end opens a sentence
    new_words: bytes  # those that this block added to the lexicon, each followed by the separator
    ends_line: bool
    edges: np.ndarray  # as `_find_words` notes them

    def words_before(self, spaces: np.ndarray) -> np.ndarray:
        """For each of these places in the block."""
        return np.searchsorted(self.edges, (spaces << 1).astype(np.int32), "right") // 2


def scan_all[Note](
    blocks: Iterable[tuple[Note, bytes | None]],
    ids_of: Callable[[Note, bytes], np.ndarray],
    threads: int,
    separator: bytes,
) -> Generator[tuple[Note, Scanned | None, np.ndarray], None, None]:
    """Blocks are scanned in parallel, and their new words reach `ids_of` in order.

    Each comes back with its note, and the ids that its tokens' numbers stand for.
    """
    local = threading.local()

    def scan(item: tuple[Note, bytes | None]) -> tuple[Note, Scanned | None, Lexicon]:
        if not hasattr(local, "lexicon") or local.lexicon.count > _LARGEST_LEXICON:
            local.lexicon = Lexicon(separator)
        return item[0], None if item[1] is None else local.lexicon.scan(item[1]), local.lexicon

    with closing(ordered_map(scan, blocks, min(threads, _MOST_THREADS))) as results:
        for note, scanned, lexicon in results:
            if scanned:
                lexicon.learn(ids_of(note, scanned.new_words))
            yield note, scanned, lexicon.ids


class Lexicon:
    """One thread's hash table of the words that it has met, numbered in that order."""

    def __init__(self, separator: bytes = b" ") -> None:
        """A space stands for all whitespace; NUL, for itself alone."""
        self._separator, self._kinds = separator, _KINDS if separator == b" " else _ONLY_NUL
        self.ids, self._known = np.zeros(0, np.int32), 0  # by number, for the thread that takes the results
        self._table = _new_table(1 << 10)  # key; place in the spellings and number
        self._spellings = np.zeros(0, np.uint8)
        self._spelled = 0
        self.count = 0

    def learn(self, ids: np.ndarray) -> None:
        self.ids = with_room(self.ids, self._known + len(ids))
        self.ids[self._known : self._known + len(ids)] = ids
        self._known += len(ids)

    def scan(self, block: bytes) -> Scanned:
        text = np.frombuffer(bytearray().join([block, self._separator * _PADDING]), np.uint8)
        edges = np.empty(len(block) + 2, np.int32)
        words, ends_line = _find_words(text, len(block) + 1, self._kinds, edges)
        tokens, keys = np.empty(words, np.int32), np.empty(words + _WORDS_AHEAD, np.uint64)
        _make_keys(text, edges, keys)
        self._spellings = with_room(self._spellings, self._spelled + len(text) + _PADDING)
        first_new, done = self._spelled, 0
        while True:
            done, self.count, self._spelled = _number_words(
                text, edges, keys, tokens, done, self._table, self.count, self._spellings, self._spelled
            )
            if done == words:
                new_words = self._spellings[first_new : self._spelled].tobytes()
                return Scanned(tokens, new_words, bool(ends_line), edges[: 2 * words])
            crowded, self._table = self._table, _new_table(2 * len(self._table))
            _rehash(crowded, self._table)


def _new_table(slots: int) -> np.ndarray:
    """Mapped, as malloc would keep a thread's outgrown tables for the rest of the run."""
    return np.frombuffer(mmap.mmap(-1, 16 * slots, access=mmap.ACCESS_COPY), np.uint64).reshape(slots, 2)


@intrinsic
def _eight_bytes(typing: Any, text: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(text)(context, builder, args[0]).data
        return builder.load(
            builder.bitcast(builder.gep(data, [args[1]]), ir.IntType(64).as_pointer()), align=1
        )

    return types.uint64(text, types.int64), generate


@inlined
def _few_bytes(text: np.ndarray, at: int, count: int) -> Any:
    return _eight_bytes(text, at) & ((uint64(1) << uint64(8 * count)) - uint64(1))


@compiled
def _find_words(text: np.ndarray, length: int, kinds: np.ndarray, edges: np.ndarray) -> tuple[int, int]:
    """Note each word's start and end, as `position << 1 | after a line end`, without branching."""
    count, in_space, line_ended = 0, 1, 0
    for at in range(length):
        kind: Any = np.int64(kinds[text[uint64(at)]])
        if kind == _MAY_OPEN_WIDE_SPACE:
            for wide in range(len(_WIDE_SPACES)):
                width = np.int64(_WIDE_SPACES[wide, 1])
                if _few_bytes(text, at, width) == _WIDE_SPACES[wide, 0]:
                    text[at + 1] = text[at + width - 1] = ord(" ")
                    kind = _SPACE
        is_space = kind & _SPACE
        edges[uint64(count)] = at << 1 | line_ended
        count += is_space ^ in_space
        in_space = is_space
        line_ended = line_ended & is_space | kind >> 1 & 1
    return count // 2, line_ended


@inlined
def _key(text: np.ndarray, start: int, length: int) -> Any:
    """A short word is its own key; a longer one's is a hash, which has to be confirmed."""
    if length < 8:
        return _few_bytes(text, start, length) | uint64(length << 56)
    key = uint64(length)
    for at in range(start, start + length - 8, 8):
        key = (key ^ _eight_bytes(text, at)) * _GOLDEN
        key ^= key >> uint64(32)
    return (key * _GOLDEN + _eight_bytes(text, start + length - 8)) | _HASHED


@compiled
def _make_keys(text: np.ndarray, edges: np.ndarray, keys: np.ndarray) -> None:
    for word in range(len(keys) - _WORDS_AHEAD):
        start = edges[uint64(2 * word)] >> 1
        keys[word] = _key(text, start, (edges[uint64(2 * word + 1)] >> 1) - start)


@inlined
def _home(key: Any, table: np.ndarray) -> int:
    return np.int64((key ^ key >> uint64(29)) * _GOLDEN >> uint64(32)) & len(table) - 1  # type: ignore[return-value]


@inlined
def _is_spelled(text: np.ndarray, start: int, length: int, spellings: np.ndarray, place: int) -> bool:
    for offset in range(0, length, 8):
        within = min(offset, length - 8)
        if _eight_bytes(text, start + within) != _eight_bytes(spellings, place + within):
            return False
    return spellings[place + length] == text[len(text) - 1]


@compiled
def _number_words(
    text: np.ndarray,
    edges: np.ndarray,
    keys: np.ndarray,
    tokens: np.ndarray,
    first: int,
    table: np.ndarray,
    count: int,
    spellings: np.ndarray,
    spelled: int,
) -> tuple[int, int, int]:
    """Fill `tokens` from `first` on, stopping early when the table is half full."""
    for word in range(first, len(tokens)):
        start = edges[uint64(2 * word)] >> 1
        length = (edges[uint64(2 * word + 1)] >> 1) - start
        key = keys[uint64(word)]
        prefetch(table, 2 * _home(keys[uint64(word + _WORDS_AHEAD)], table))
        slot = _home(key, table)
        while True:
            entry = np.int64(table[slot, 1])
            if table[slot, 0] == key:
                if length < 8 or _is_spelled(text, start, length, spellings, entry >> _NUMBER_BITS):
                    break
            elif not table[slot, 0]:
                if 2 * count >= len(table):
                    return word, count, spelled
                entry = np.int64(spelled << _NUMBER_BITS | count)
                table[slot, 0], table[slot, 1] = key, entry
                for offset in range(length):
                    spellings[spelled + offset] = text[start + offset]
                spellings[spelled + length] = text[len(text) - 1]
                spelled += length + 1
                count += 1
                break
            slot = slot + 1 & len(table) - 1
        tokens[word] = (entry & (1 << _NUMBER_BITS) - 1) << 1 | edges[2 * word] & 1
    return len(tokens), count, spelled


@compiled
def _rehash(crowded: np.ndarray, table: np.ndarray) -> None:
    for old in range(len(crowded)):
        if crowded[old, 0]:
            slot = _home(crowded[old, 0], table)
            while table[slot, 0]:
                slot = slot + 1 & len(table) - 1
            table[slot, 0], table[slot, 1] = crowded[old, 0], crowded[old, 1]
