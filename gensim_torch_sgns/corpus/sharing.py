"""One rank's share of a corpus: the source is cut into parts, which the ranks take in turn."""

import io
import itertools
import os
import re
import zlib
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

from smart_open.compression import get_supported_extensions

from . import blocks

_NEAR = 1 << 16  # bytes: a line that is longer may be split between ranks
_LINE_END, _SPACE = re.compile(rb"[\r\n]"), re.compile(b"|".join(map(re.escape, blocks.SPACES)))


class Share:
    def __init__(self, rank: int, ranks: int) -> None:
        self._rank, self._ranks = rank, ranks
        self._places: list[tuple[int, int]] = []  # (file, part) of each that was taken
        self._known_words: list[int] = []
        self.saw_parts = False  # in the last pass, any rank's
        self.fingerprint = 0  # of the last pass: ranks that read one corpus in one order have the same

    def note_words(self, known: int) -> None:
        """After each part of the count: how many distinct words this rank has met."""
        self._known_words.append(known)

    def first_appearances(self) -> list[tuple[tuple[int, int], int]]:
        """For each part counted, its place in the corpus and its number of new words."""
        new_words = (after - before for before, after in itertools.pairwise([0, *self._known_words]))
        return list(zip(self._places, new_words, strict=False))

    def of[Part](self, groups: Iterable[Part]) -> Iterator[Part]:
        """A pass over an iterable's groups of sentences."""
        self.saw_parts, self.fingerprint = False, 0
        return self._take(groups, 0)

    def of_files(self, paths: list[str], limit: int | None) -> Iterator[tuple[str, bool, bytes]]:
        """Blocks, with their path and whether they follow a gap."""
        self.saw_parts, self.fingerprint = False, len(paths)
        for file, path in enumerate(paths):
            if limit is None and _can_seek(path):
                yield from ((path, True, block) for block in self._seek_blocks(path, file))
            elif len(paths) < self._ranks:  # too few to deal out whole, so every rank has to unpack them
                yield from (
                    (path, True, block) for block in self._take(blocks.read_blocks(path, limit), file)
                )
            elif file % self._ranks == self._rank:
                for number, block in enumerate(blocks.read_blocks(path, limit)):
                    self._places.append((file, number))
                    yield path, number == 0, block

    def _take[Part](self, parts: Iterable[Part], file: int) -> Iterator[Part]:
        for number, part in enumerate(parts):
            self.saw_parts, self.fingerprint = True, zlib.crc32(_glimpse(part), self.fingerprint)
            if (file + number) % self._ranks == self._rank:
                self._places.append((file, number))
                yield part

    def _seek_blocks(self, path: str, file: int) -> Iterator[bytes]:
        size = os.path.getsize(path)
        parts = -(-size // (blocks.BLOCK_BYTES * self._ranks)) * self._ranks
        with open(path, "rb") as text:
            spans = ((size * part // parts, size * (part + 1) // parts) for part in range(parts))
            for span in self._take(spans, file):
                start, stop = (_boundary(text, offset, size, path) for offset in span)
                text.seek(start)
                yield b"".join(blocks.blocks_of(io.BytesIO(text.read(stop - start)), path))


def _glimpse(part: Any) -> bytes:
    """Enough of a group, a block or a span to tell it from another, at no cost per word."""
    items = getattr(part, "words", part)
    return ascii((len(items), items[:16])).encode()


def _can_seek(path: str) -> bool:
    return os.path.isfile(path) and os.path.splitext(path)[1] not in get_supported_extensions()


def _boundary(text: BinaryIO, offset: int, size: int, path: str) -> int:
    """The next line end if there is one near, or else the next space."""
    if offset == 0:
        return 0
    for pattern, length in ((_LINE_END, _NEAR), (_SPACE, _NEAR), (_SPACE, blocks.MAX_WORD_BYTES)):
        text.seek(offset)
        if found := pattern.search(text.read(length)):
            return offset + found.start()
    if text.tell() < size:
        raise blocks.word_too_long(path)
    return size
