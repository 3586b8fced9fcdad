"""Which corpus a model reads, and when it holds on to one."""

from collections.abc import Hashable, Iterable
from typing import Any

from gensim.models import Word2Vec

from ..corpus import Corpus, Share, check_source
from ..corpus.tags import Tags
from ..distributed import team_of
from ..engines.estimates import readers
from .parameters import worker_count

TokenLists = Iterable[Iterable[Hashable]]


class _HeldCorpus(Corpus):
    """One that a model holds on to, for its constructor or for cache_corpus. Copies and files get None."""

    def __reduce__(self) -> tuple[Any, ...]:
        return type(None), ()


class Reading(Word2Vec):
    cache_corpus = False
    device: Any = "auto"
    distributed = False
    _held: Corpus | None = None

    def _corpus(
        self, iterable: TokenLists | None, path: Any, afresh: bool = False, hold: bool = False
    ) -> Corpus:
        held = self._held
        if held and held.is_of(iterable, path) and not (afresh and held.is_recorded and not held.is_spent):
            return held
        team = team_of(self.distributed)
        share = Share(team.rank, team.size) if self.distributed else None
        kind = _HeldCorpus if hold or self.cache_corpus else Corpus
        corpus = kind(iterable, path, worker_count(self.workers), self.cache_corpus, share, self._new_tags())
        corpus.threads = readers(corpus.threads, corpus.file_bytes, self.device)
        if kind is _HeldCorpus:
            self._held = corpus
        return corpus

    def _new_tags(self) -> Tags | None:
        """For a model whose corpus is one of documents."""
        return None

    def _note_counted(self, corpus: Corpus) -> None:
        """Take what a count found besides the words."""

    def _prepare(self, corpus: Corpus) -> int | None:
        return corpus.prepare(self.wv.key_to_index, len(self.wv))

    def _check_corpus_sanity(
        self, corpus_iterable: Any = None, corpus_file: Any = None, passes: int = 1
    ) -> None:
        check_source(corpus_iterable, corpus_file, 1 if self.cache_corpus else passes)
