"""Readers of documents: sentences with tags. Every rank reads them all, so that all meet every tag."""

import itertools
import os
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np

from .blocks import decode, read_blocks
from .derived import reader_of, whole_sentences
from .files import TextFiles, files_of
from .iterables import is_plain
from .log import logger
from .remembered import Remembered, WithEmpties
from .scanner import scan_all
from .sharing import Share
from .tags import Tags
from .tokens import Chunk, Distinct, Lookup, translate

_LISTED_DOCUMENTS = 1000  # at a time, where Python counts their words


class Lines(NamedTuple):
    """Text files with a document on each line. Its tag is the line's number, blank lines counted."""

    files: TextFiles
    tags: Tags

    def encode(self, lookup: Lookup, threads: int) -> Generator[Chunk, None, None]:
        self.tags.begin_pass()
        texts = (((path, first, block), block) for path, first, block in self._blocks())
        scans = scan_all(
            texts, lambda note, words: lookup(Distinct(decode(words, note[0]).split())), threads, b" "
        )
        counted = 0
        with closing(scans):
            for (_, first, block), scanned, ids in scans:
                assert scanned
                ends = np.append(np.flatnonzero(np.frombuffer(block, np.uint8) == ord("\n")), len(block))
                bounds = np.append(0, scanned.words_before(ends[: len(ends) - block.endswith(b"\n")]))
                translate(scanned.tokens, ids)
                chunk = self.tags.woven(scanned.tokens >> 1, bounds, *_numbered(first, len(bounds) - 1))
                yield chunk._replace(sentences=first + chunk.sentences - counted)  # a long line counts once
                counted = first + chunk.sentences

    def sentences(self) -> Iterator[list[str]]:
        self.tags.begin_pass()
        for path, first, block in self._blocks():
            lines = [line.split() for line in decode(block, path).removesuffix("\n").split("\n")]
            self.tags.note(*_numbered(first, len(lines)), np.array(list(map(len, lines))))
            yield from lines

    def _blocks(self) -> Iterator[tuple[str, int, bytes]]:
        """Each with its path and its first line's number."""
        first = 0
        for path in self.files.paths:
            block = b"\n"
            for block in _whole_lines(read_blocks(path, self.files.limit)):
                yield path, first, block
                first += block.count(b"\n")
            first += not block.endswith(b"\n")


class Documents(NamedTuple):
    """Objects with `words` and `tags`."""

    source: Iterable[Any]
    tags: Tags
    is_cached: bool

    def encode(self, lookup: Lookup, threads: int) -> Generator[Chunk, None, None]:
        self.tags.begin_pass()
        words, tag_lists = self.apart()
        reader, _ = reader_of(words, self.is_cached)
        with closing(whole_sentences(reader.encode(lookup, threads))) as chunks:
            for ids, bounds in chunks:
                codes = self.tags.codes(list(itertools.islice(tag_lists, len(bounds) - 1)))
                yield self.tags.woven(ids, bounds, *codes)

    def sentences(self) -> Iterator[list[Any]]:
        self.tags.begin_pass()
        words, tag_lists = self.apart()
        for group in itertools.batched(reader_of(words)[0].sentences(), _LISTED_DOCUMENTS):
            codes = self.tags.codes(list(itertools.islice(tag_lists, len(group))))
            self.tags.note(*codes, np.array(list(map(len, group))))
            yield from group

    def apart(self) -> tuple[Any, Iterator[Any]]:
        """Their words, and the tags of those that have been read."""
        if isinstance(self.source, Remembered):
            return WithEmpties(self.source), self.source.tag_lists()
        tag_lists: deque[Any] = deque()
        words = words_of(self.source, tag_lists)
        return list(words) if is_plain(self.source) else words, (
            tag_lists.popleft() for _ in itertools.count()
        )


class RememberedDocuments(Remembered):
    def _open(self) -> Iterator[Any]:
        self._tags = []
        return self._with_words(words_of(self._source, self._tags))


class Dealt(NamedTuple):
    """One rank's turns at another reader's chunks."""

    reader: Lines | Documents
    share: Share

    def encode(self, lookup: Lookup, threads: int) -> Generator[Chunk, None, None]:
        with closing(self.reader.encode(lookup, threads)) as chunks:
            yield from self.share.of(chunks)


def documents_of(iterable: Any, path: str | None, tags: Tags, share: Share | None, is_cached: bool) -> Any:
    """Their reader, and the files or the sentences that it reads in the end."""
    kind = f"{type(iterable).__module__}.{type(iterable).__name__}"
    if kind == "gensim.models.doc2vec.TaggedLineDocument" and isinstance(iterable.source, str | os.PathLike):
        path = os.fspath(iterable.source)
    reader: Lines | Documents
    root: Any
    if (files := files_of(iterable) if path is None else TextFiles([path])) and files.by_lines:
        reader, root = Lines(files, tags), files
    else:
        reader = Documents(iterable, tags, is_cached)
        root = reader.apart()[0] if is_plain(iterable) else iterable
    return Dealt(reader, share) if share else reader, root


def words_of(documents: Iterable[Any], tag_lists: Any) -> Iterator[Any]:
    """Their tags are appended to `tag_lists`."""
    for number, document in enumerate(documents):
        try:
            words, tags = document.words, document.tags
        except AttributeError:
            raise TypeError(
                f"document {number} (counting from 0) is {document!r:.60}: pass TaggedDocument(words, [tag])"
            ) from None
        if not number and isinstance(words, str):
            logger.warning("Each 'words' should be a list of words (usually unicode strings).")
        tag_lists.append(tags.copy() if type(tags) is list else tags)  # a stream may use its list again
        yield words


def _numbered(first: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    return 2 * np.arange(first, first + count, dtype=np.int32), np.arange(count + 1, dtype=np.int64)


def _whole_lines(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Only a line longer than a block is cut. As in gensim, CR ends no line, unless it comes with no LF."""
    rest, ending = b"", b""
    for block in blocks:
        ending = ending or next((end for end in (b"\n", b"\r") if end in block), b"")
        block = rest + (block.replace(b"\r", b"\n") if ending == b"\r" else block)
        cut = block.rfind(b"\n") + 1 or len(block)
        rest = block[cut:]
        if cut:
            yield block[:cut]
    if rest:
        yield rest
