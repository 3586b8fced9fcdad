"""An id stream kept for reading again: in memory while it is short, then in an unlinked file."""

import itertools
import os
import tempfile
import threading
import weakref
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from typing import IO

import numpy as np

from ..threads import ordered_map, usable_cores
from .tokens import Chunk, cut_points, translate

_MEMORY_BYTES = 1 << 24  # 4M words, so a small job needs no temporary folder
_BLOCK_WORDS = 1 << 14  # long enough to read at a disk's full speed, in any order
_WRITES_AHEAD = 8  # chunks
_CORES_PER_READER, _MOST_READERS = 4, 4  # one supplies dozens of CPU threads; a GPU needs more


class Recording:
    def __init__(self, chunks: Iterable[Chunk] = (), writes_aside: bool = False) -> None:
        self._file = tempfile.SpooledTemporaryFile(_MEMORY_BYTES)  # noqa: SIM115
        self.close = weakref.finalize(self, _discard, self._file)
        self._bounds, self._seeking = [0], threading.Lock()
        self.sentences = self.tags = 0
        self._writers = int(writes_aside)
        for _ in self.record(chunks):
            pass

    def record(self, chunks: Iterable[Chunk]) -> Generator[Chunk, None, None]:
        """Passes the chunks on. If that is cut short, the recording is closed."""
        # The unfinished block is held back, so that blocks depend on the words alone.
        rest = np.zeros(0, np.int32)

        def take(chunk: Chunk) -> Chunk:
            nonlocal rest
            self.sentences += chunk.sentences
            self.tags += chunk.tags
            rest = np.concatenate([rest, chunk.tokens])
            if len(rest) > _BLOCK_WORDS:
                cuts = cut_points(rest, _BLOCK_WORDS)[:-1]
                self._write(rest[: cuts[-1]], cuts[1:].tolist())
                rest = rest[cuts[-1] :]
            return chunk

        try:
            yield from ordered_map(take, chunks, self._writers, _WRITES_AHEAD)
            self._write(rest, [len(rest)])
        except BaseException:
            self.close()  # a traceback that is kept would keep the file
            raise

    @property
    def words(self) -> int:
        return self._bounds[-1]

    def replay(
        self,
        ids: np.ndarray | None,
        shuffler: np.random.Generator | None,
        words: int = 0,
        exactly: bool = False,
    ) -> Generator[Chunk, None, None]:
        """Every block once, in chunks of just over `words`, with `ids[id]` for each id.

        Unless it is to be `exactly` as it came, each block opens a sentence.
        """

        def gather(spans: list[tuple[int, int]]) -> np.ndarray:
            bounds = list(itertools.accumulate((stop - start for start, stop in spans), initial=0))
            tokens = np.empty(bounds[-1], np.int32)
            for (start, _), (first, last) in zip(spans, itertools.pairwise(bounds), strict=True):
                self._read(start, tokens[first:last])
            tokens[bounds[:-1][: len(tokens)]] |= not exactly
            if ids is not None:
                translate(tokens, ids)
            return tokens

        threads = min(usable_cores() // _CORES_PER_READER, _MOST_READERS) * self._has_no_position
        read = credited = 0
        with closing(ordered_map(gather, self._spans(shuffler, words), threads)) as gathered:
            for tokens in gathered:
                read += len(tokens)
                due = self.sentences * read // self.words if self.words else self.sentences  # pro rata
                yield Chunk(tokens, due - credited)
                credited = due

    def _spans(self, shuffler: np.random.Generator | None, words: int) -> Iterator[list[tuple[int, int]]]:
        blocks, spans, length = len(self._bounds) - 1, [], 0
        for block in shuffler.permutation(blocks).tolist() if shuffler else range(blocks):
            spans.append((self._bounds[block], self._bounds[block + 1]))
            length += self._bounds[block + 1] - self._bounds[block]
            if length > words:
                yield spans
                spans, length = [], 0
        if spans or not blocks:  # sentences with no words count too
            yield spans or [(0, 0)]

    def decode[Word](self, words: Sequence[Word]) -> Iterator[list[Word]]:
        """The sentences that have words, in order."""
        sentence: list[Word] = []
        for start, stop in itertools.pairwise(self._bounds):
            for token in self._read(start, np.empty(stop - start, np.int32)).tolist():
                if token & 1 and sentence:
                    yield sentence
                    sentence = []
                if token >= 0:
                    sentence.append(words[token >> 1])
        if sentence:
            yield sentence

    def _write(self, tokens: np.ndarray, ends: list[int]) -> None:
        try:
            self._file.write(tokens.data)
            self._file.flush()
        except OSError as error:
            raise OSError(
                error.errno,
                "cannot keep the encoded corpus (4 bytes a word) in the temporary folder: "
                f"{error.strerror}. Set TMPDIR to a writable folder with room",
            ) from error
        self._bounds += [self.words + end for end in ends if end]

    @property
    def _has_no_position(self) -> bool:
        """Threads and forked processes would share one."""
        return 4 * self.words > _MEMORY_BYTES and hasattr(os, "preadv")

    def _read(self, start: int, tokens: np.ndarray) -> np.ndarray:
        if self._has_no_position:
            size = os.preadv(self._file.fileno(), [tokens.data], 4 * start)
        else:
            with self._seeking:
                self._file.seek(4 * start)
                size = self._file.readinto(tokens.data)
        if size != tokens.nbytes:  # the rest would be taken for ids
            raise OSError("cannot read the encoded corpus back from the temporary folder")
        return tokens


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # closing retries a write that failed
        file.close()
