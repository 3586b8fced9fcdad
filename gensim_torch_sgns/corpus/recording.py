"""An id stream kept for reading again: in memory while it is short, then in an unlinked file."""

import itertools
import os
import tempfile
import weakref
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import IO

import numpy as np

from ..jit import compiled
from .tokens import Chunk, cut_points

_MEMORY_BYTES = 1 << 24  # 4M words, so a small job needs no temporary folder
_BLOCK_WORDS = 1 << 14  # long enough to read at a disk's full speed, in any order


class Recording:
    def __init__(self, chunks: Iterable[Chunk]) -> None:
        self._file = tempfile.SpooledTemporaryFile(_MEMORY_BYTES)  # noqa: SIM115
        self.close = weakref.finalize(self, _discard, self._file)
        self._bounds = [0]
        self.sentences = 0
        try:
            self._record(chunks)
        except BaseException:
            self.close()  # a traceback that is kept would keep the file
            raise

    def _record(self, chunks: Iterable[Chunk]) -> None:
        # The unfinished block is held back, so that blocks depend on the words alone.
        rest = np.zeros(0, np.int32)
        for tokens, sentences in chunks:
            self.sentences += sentences
            rest = np.concatenate([rest, tokens])
            if len(rest) > _BLOCK_WORDS:
                cuts = cut_points(rest, _BLOCK_WORDS)[:-1]
                self._write(rest[: cuts[-1]], cuts[1:].tolist())
                rest = rest[cuts[-1] :]
        self._write(rest, [len(rest)])

    @property
    def words(self) -> int:
        return self._bounds[-1]

    def replay(
        self, ids: np.ndarray | None, shuffler: np.random.Generator | None
    ) -> Generator[Chunk, None, None]:
        """Every block once, with `ids[id]` for each id. Sentences are credited pro rata."""
        blocks = len(self._bounds) - 1
        words = credited = 0
        for block in shuffler.permutation(blocks) if shuffler else range(blocks):
            tokens = self._read(self._bounds[block], self._bounds[block + 1])
            if ids is not None:
                _translate(tokens, ids)
            tokens[:1] |= 1
            words += len(tokens)
            due = self.sentences * words // self.words if self.words else self.sentences
            yield Chunk(tokens, due - credited)
            credited = due

    def decode[Word](self, words: Sequence[Word]) -> Iterator[list[Word]]:
        """The sentences that have words, in order."""
        sentence: list[Word] = []
        for start, stop in itertools.pairwise(self._bounds):
            for token in self._read(start, stop).tolist():
                if token & 1 and sentence:
                    yield sentence
                    sentence = []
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
        self._bounds += [self.words + end for end in ends]

    def _read(self, start: int, stop: int) -> np.ndarray:
        if 4 * self.words > _MEMORY_BYTES and hasattr(os, "pread"):  # forked processes share the position
            data = os.pread(self._file.fileno(), 4 * (stop - start), 4 * start)
        else:
            self._file.seek(4 * start)
            data = self._file.read(4 * (stop - start))
        return np.frombuffer(data, np.int32).copy()


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # closing retries a write that failed
        file.close()


@compiled
def _translate(tokens: np.ndarray, ids: np.ndarray) -> None:
    for at in range(len(tokens)):
        tokens[at] = ids[np.uint32(tokens[at] >> 1)] << 1 | tokens[at] & 1
