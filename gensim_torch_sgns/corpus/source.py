"""A user's corpus: when it is read, and when its ids can be used again."""

import itertools
import os
import time
from collections import defaultdict
from collections.abc import Callable, Generator, Hashable, Iterable, Iterator, Mapping, Sized
from contextlib import closing
from typing import Any

import numpy as np

from ..jit import compiled
from .derived import SelfEncoding, reader_of
from .documents import documents_of
from .files import TextFiles, files_of
from .iterables import Sentences, holds_iterators, holds_its_sentences, one_pass_error
from .recording import Recording
from .sharing import Share
from .tags import Tags
from .tokens import Chunk, Numbering, lookup_in, with_room

_GLIMPSED_CHUNKS = 8  # 130,000 words or more: less than is read before any training in any case
_MANY_THREADS, _LONG_BYTES = 4, 1 << 24


class MissingCorpusError(FileNotFoundError, TypeError):
    """Also a TypeError, which is what gensim raises."""


def check_source(iterable: Any, path: Any, passes: int) -> None:
    if iterable is None and path is None:
        raise TypeError("Either one of corpus_file or corpus_iterable value must be provided")
    if iterable is not None and path is not None:
        raise TypeError("Both corpus_file and corpus_iterable must not be provided at the same time")
    if path is not None:
        if not isinstance(path, str | bytes | os.PathLike):
            raise TypeError(f"corpus_file must be a path or a URL, not {path!r:.60}")
        name = os.path.expanduser(os.fsdecode(path))
        if "://" not in name and (not os.path.exists(name) or os.path.isdir(name)):
            raise MissingCorpusError(
                f"corpus_file must be a valid path to a file, but there is no file {name!r}"
            )
    elif isinstance(iterable, Mapping) or _is_table(iterable):  # these iterate their names or columns
        raise TypeError(
            f"The corpus must be an iterable of lists of words, not a {type(iterable).__name__}. "
            "Pass the column that holds them, or a mapping's values()."
        )
    elif isinstance(iterable, str | bytes) or not isinstance(iterable, Iterable):
        raise TypeError(
            f"The corpus must be an iterable of lists of words, not {iterable!r:.60}. "
            "A path goes in corpus_file."
        )
    elif passes > 1 and _is_spent_by_a_pass(iterable):
        raise one_pass_error(f"a {type(iterable).__name__} can't support {passes} passes")


class Corpus:
    """Files and plain lists are encoded once and replayed; other iterables are read on each pass."""

    def __init__(
        self,
        iterable: Any,
        path: Any,
        threads: int,
        cache: bool = False,
        share: Share | None = None,
        tags: Tags | None = None,
    ) -> None:
        """With `tags`, it is one of documents."""
        self._origin = iterable if path is None else os.fsdecode(path)
        self._reader: Any
        if tags:
            self._reader, self._root = documents_of(
                iterable, None if path is None else self._origin, tags, share, cache
            )
        elif path is not None or share:  # a rank's parts must be those of the corpus that it counts
            files = files_of(iterable) if path is None else TextFiles([self._origin])
            self._reader, self._root = (
                (files or Sentences(iterable, is_cached=cache))._replace(share=share),
                iterable,
            )
        else:
            self._reader, self._root = reader_of(iterable, cache)
        self._files = next(
            (f for f in (self._reader, self._root) if isinstance(f, TextFiles)), files_of(self._root)
        )
        self.share, self.tags = share, tags
        self.is_path = path is not None
        self.threads = threads
        paths = self._files.paths if self._files else []
        self._is_pipe = any(os.path.exists(path) and not os.path.isfile(path) for path in paths)
        self.file_bytes = sum(map(os.path.getsize, filter(os.path.isfile, paths)))
        self._reads_once = self._is_pipe or holds_iterators(self._root)
        self._cache = cache or self._reads_once
        self._recording: Recording | None = None
        self._begun: tuple[list[Chunk], Generator[Chunk, None, None]] | None = None  # a stream's next pass
        self.waited = 0.0  # seconds, for a stream's sentences
        self._words: list[Hashable] | None = None  # by recorded id; None if the ids are rows already

    def is_of(self, iterable: Any, path: Any) -> bool:
        if path is None:
            return iterable is self._origin
        return self.is_path and os.fsdecode(path) == self._origin

    @property
    def is_recorded(self) -> bool:
        return self._recording is not None

    @property
    def is_spent(self) -> bool:
        """Whether the recording is all that is left of it."""
        return self.is_recorded and (isinstance(self._origin, Iterator) or self._reads_once)

    def count(
        self, keep: bool, report: Callable[[int, int, int], None]
    ) -> tuple[dict[Hashable, int], int, int]:
        """Counts by word in order of appearance, words, sentences. `keep` saves training a reading."""
        numbering = Numbering()
        counts = np.zeros(0, np.int64)
        words = sentences = 0

        def counted(chunks: Iterable[Chunk]) -> Iterator[Chunk]:
            nonlocal counts, words, sentences
            for chunk in chunks:
                report(sentences, words, len(numbering))
                if self.share:
                    self.share.note_words(len(numbering))
                counts = with_room(counts, len(numbering))
                words += _tally(chunk.tokens, counts)
                sentences += chunk.sentences
                yield chunk

        if self._recording and self._words is not None:
            chunks = self._recording.replay(numbering.lookup(self._words), None)
        else:
            chunks = self._reader.encode(numbering.lookup, self.threads)
        with closing(chunks):
            if self._cache or (keep and self._is_stable()):
                self._recording, self._words = self._record(counted(chunks)), list(numbering)
            else:
                for _ in counted(chunks):
                    pass
        return defaultdict(int, zip(numbering, counts.tolist(), strict=False)), words, sentences

    def sentences(self) -> Iterator[list[Any]]:
        """The words themselves, for a count that has to prune as it goes."""
        if not self._cache:
            return self._reader.sentences()
        self.prepare({}, 0)
        assert self._recording and self._words is not None
        return self._recording.decode(self._words)

    def prepare(self, rows: Mapping[Hashable, int], row_count: int) -> int | None:
        """Get ready for `read`. Returns the number of words, unless the corpus is a stream."""
        self._lookup = lookup_in(rows, row_count)
        if self._recording is None and self._cache:
            if rows and self._reads_once and isinstance(self._reader, Sentences):
                self._reader = self._reader._replace(may_be_used_up=True)  # by the count that made `rows`
            self.count(True, lambda *progress: None)
        elif self._recording is None and self._is_stable():
            with closing(self._reader.encode(self._lookup, self.threads)) as chunks:
                self._recording, self._words = self._record(chunks), None
        self._rows = None if self._words is None else self._lookup(self._words)
        return self._recording.words - self._recording.tags if self._recording else None

    def glimpse(self) -> tuple[int, int]:
        """The words and sentences at the start of a stream. The next `read` goes on with the same pass."""
        chunks = self._reader.encode(self._lookup, self.threads)
        self._begun = head, _ = list(itertools.islice(chunks, _GLIMPSED_CHUNKS)), chunks
        return sum(len(chunk.tokens) - chunk.tags for chunk in head), sum(chunk.sentences for chunk in head)

    def read(
        self, shuffler: np.random.Generator | None, expect_words: bool, words: int = 0
    ) -> Generator[Chunk, None, None]:
        """One pass, with rows of the vocabulary for ids. A recording comes in chunks of over `words`."""
        if self._recording:
            head, chunks = [], self._recording.replay(self._rows, shuffler, words)
        else:
            head, chunks = self._begun or ([], self._reader.encode(self._lookup, self.threads))
        self._begun, sentences, asked = None, 0, time.perf_counter()
        with closing(chunks):
            for chunk in itertools.chain(head, chunks):
                sentences += chunk.sentences
                self.waited += 0 if self._recording else time.perf_counter() - asked
                yield self.tags.resolved(chunk) if self.tags else chunk
                asked = time.perf_counter()
        if expect_words and not sentences and self._may_run_dry():
            raise one_pass_error("it was empty on this pass")

    def close(self) -> None:
        """Drop the ids, unless they are cached. A later `prepare` reads the source again."""
        if self._recording and not self._cache:
            self._recording.close()
            self._recording = self._words = None

    def _record(self, chunks: Iterable[Chunk]) -> Recording:
        """With many threads the caller's is the limit, so one more does the writing."""
        return Recording(chunks, self.threads >= _MANY_THREADS and self.file_bytes > _LONG_BYTES)

    def _is_stable(self) -> bool:
        return bool(self._files) or isinstance(self._root, SelfEncoding) or holds_its_sentences(self._root)

    def _may_run_dry(self) -> bool:
        """Whether an empty pass can mean that an earlier one used the source up."""
        if self.share and self.share.saw_parts:
            return False
        if self._files or isinstance(self._root, SelfEncoding):
            return self._is_pipe
        return not isinstance(self._root, Sized) or len(self._root) > 0


def _is_table(source: object) -> bool:
    library = type(source).__module__.partition(".")[0]
    return library in ("pandas", "pyarrow", "polars") and hasattr(source, "columns")


def _is_spent_by_a_pass(source: object) -> bool:
    # A user's iterator may rewind in `__iter__`, so only Python's own are known in advance.
    return isinstance(source, Iterator) and type(source).__module__ in ("builtins", "itertools")


@compiled
def _tally(tokens: np.ndarray, counts: np.ndarray) -> int:
    """Returns the number of words."""
    words = 0
    for token in tokens:
        if token >= 0:
            counts[np.uint32(token >> 1)] += 1
            words += 1
    return words
