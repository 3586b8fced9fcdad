"""Text files, given by path or through one of gensim's readers."""

import os
from collections.abc import Generator, Iterator
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np

from ..jit import compiled
from .blocks import decode, read_blocks
from .log import logger
from .scanner import scan_all
from .sharing import Share
from .tokens import Chunk, Distinct, Lookup


class TextFiles(NamedTuple):
    paths: list[str]
    longest_sentence: int = 10_000  # gensim's
    limit: int | None = None  # lines of each file
    by_lines: bool = True
    share: Share | None = None

    def encode(self, lookup: Lookup, threads: int) -> Generator[Chunk, None, None]:
        room = 0  # for more words in the current sentence
        texts = (((path, opens_file), block) for path, opens_file, block in self._blocks())
        scans = scan_all(
            texts, lambda note, words: lookup(Distinct(decode(words, note[0]).split())), threads, b" "
        )
        with closing(scans):
            for (_, opens_file), scanned, ids in scans:
                assert scanned
                tokens, _, ends_line, _ = scanned
                sentences, room = _mark_sentences(
                    tokens, ids, self.by_lines, self.longest_sentence, 0 if opens_file else room
                )
                if ends_line and self.by_lines:
                    room = 0
                yield Chunk(tokens, sentences)

    def sentences(self) -> Iterator[list[str]]:
        """The same sentences as lists of words, at Python's speed."""
        longest = self.longest_sentence
        words: list[str] = []
        for path, opens_file, block in self._blocks():
            lines = block.replace(b"\r", b"\n").split(b"\n") if self.by_lines else [block]
            for number, line in enumerate(lines):
                if words and (number or opens_file):
                    yield words
                    words = []
                words += decode(line, path).split()
                whole = len(words) - len(words) % longest
                yield from (words[at : at + longest] for at in range(0, whole, longest))
                del words[:whole]
        if words:
            yield words

    def _blocks(self) -> Iterator[tuple[str, bool, bytes]]:
        if self.share:
            yield from self.share.of_files(self.paths, self.limit)
            return
        for path in self.paths:
            if len(self.paths) > 1:
                logger.info("reading file %s", path)
            for number, block in enumerate(read_blocks(path, self.limit)):
                yield path, number == 0, block


def files_of(reader: Any) -> TextFiles | None:
    """The files behind one of gensim's readers. A subclass may read them otherwise, so it has none."""
    kind = type(reader).__name__ if type(reader).__module__ == "gensim.models.word2vec" else None
    if kind == "PathLineSentences":
        files = TextFiles(reader.input_files, reader.max_sentence_length, reader.limit)
    elif kind == "LineSentence":
        files = TextFiles([reader.source], reader.max_sentence_length, reader.limit)
    elif kind == "Text8Corpus":
        files = TextFiles([reader.fname], reader.max_sentence_length, by_lines=False)
    else:
        return None
    if files.longest_sentence < 1:
        raise ValueError(f"max_sentence_length must be at least 1, not {files.longest_sentence}")
    if not all(isinstance(path, str | os.PathLike) for path in files.paths):
        return None
    return files._replace(paths=[os.fspath(path) for path in files.paths])


@compiled
def _mark_sentences(
    tokens: np.ndarray, ids: np.ndarray, by_lines: bool, longest: int, room: int
) -> tuple[int, int]:
    """Swap a lexicon's numbers for ids, and open a sentence at each line or when one is full."""
    sentences = 0
    for at in range(len(tokens)):
        opens = tokens[at] & by_lines | (room == 0)
        tokens[at] = ids[np.uint32(tokens[at] >> 1)] << 1 | opens
        room = (longest if opens else room) - 1
        sentences += opens
    return sentences, room
