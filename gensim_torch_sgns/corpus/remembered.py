"""A corpus that is read once, however many models and passes follow."""

import itertools
from array import array
from collections.abc import Generator, Hashable, Iterable, Iterator, Sequence
from contextlib import closing
from typing import Any

import numpy as np

from ..threads import usable_cores
from .derived import SelfEncoding, reader_of, spelled_out, whole_sentences
from .recording import Recording
from .tokens import Chunk, Lookup, Numbering, chunk_of, translate, with_room

_CHUNK_WORDS = 1 << 17


class Remembered(SelfEncoding):
    """After one whole pass it replays its ids, less any empty sentences."""

    _memory: tuple[object, Recording, list[Hashable]] | None = None
    _tags: list[Any] | None = None  # of each sentence, if `_open` notes them
    empties: Sequence[int] = ()  # the numbers of the sentences with no words, if `_open` uses `_with_words`

    def __init__(self, source: Iterable[Any]) -> None:
        self._source = source

    def _open(self) -> Iterable[Any]:
        return self._source

    def _with_words(self, sentences: Iterable[Any]) -> Iterator[Any]:
        self.empties = empties = array("q")
        for number, sentence in enumerate(sentences):
            if len(sentence):
                yield sentence
            else:
                empties.append(number)

    def _version(self) -> object:
        """When this changes, the source is read again."""
        return None

    def encode(self, lookup: Lookup, threads: int) -> Generator[Chunk, None, None]:
        version = self._version()
        if self._memory and self._memory[0] == version:
            _, recording, words = self._memory
            yield from recording.replay(lookup(words), None, _CHUNK_WORDS, exactly=True)
            return
        numbering, recording, ids, known = Numbering(), Recording(), np.zeros(0, np.int32), 0
        reader, _ = reader_of(self._open(), is_cached=True)
        with (
            closing(reader.encode(numbering.lookup, threads)) as read,
            closing(recording.record(read)) as chunks,
        ):
            for chunk in chunks:
                ids = with_room(ids, len(numbering))
                ids[known : len(numbering)], known = lookup(numbering.since(known)), len(numbering)
                translate(chunk.tokens, ids)
                yield chunk
        self._memory = version, recording, list(numbering)

    def read(self) -> list[Hashable]:
        """Make the first pass now. Returns the distinct words."""
        for _ in self.encode(lambda words: np.zeros(len(words), np.int32), usable_cores()):
            pass
        assert self._memory
        return self._memory[2]

    def tag_lists(self) -> Iterator[Any]:
        """Of those read so far, empty ones too. Without tags of their own, they are numbered."""
        yield from zip(itertools.count()) if self._tags is None else self._tags

    def __iter__(self) -> Iterator[list[Any]]:
        return filter(None, spelled_out(self))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_memory": None}


class WithEmpties(SelfEncoding):
    """With the empty sentences back in their places, as a document's place can be its tag."""

    def __init__(self, corpus: Remembered) -> None:
        self._corpus = corpus

    def encode(self, lookup: Lookup, threads: int) -> Generator[Chunk, None, None]:
        given = restored = 0
        end = np.zeros(0, np.int32), np.zeros(1, np.int64)
        with closing(whole_sentences(self._corpus.encode(lookup, threads))) as chunks:
            for ids, bounds in itertools.chain(chunks, [end]):
                empties, places = self._corpus.empties, list[int]()
                while restored < len(empties) and (at := empties[restored] - given - len(places)) < len(
                    bounds
                ):
                    places.append(at)
                    restored += 1
                chunk = chunk_of(ids, np.insert(bounds, places, bounds[places]))
                given += chunk.sentences
                yield chunk
