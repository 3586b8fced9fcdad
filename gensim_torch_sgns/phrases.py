"""`Phrases` and `FrozenPhrases`: gensim's phrases and scores exactly, counted and joined on ids."""

import copy
import functools
import itertools
import os
from collections.abc import Generator, Iterator
from typing import Any

import numpy as np
from gensim.interfaces import TransformedCorpus
from gensim.models import phrases as gensim
from gensim.models.phrases import *  # noqa: F403 (its other public names)
from gensim.models.phrases import logger, npmi_scorer, original_scorer

from .corpus import check_source
from .corpus.derived import Derived, DerivedReader, reader_of, spelled_out
from .corpus.iterables import Sentences, holds_its_sentences
from .corpus.tokens import Chunk, Lookup
from .model.saving import persistence
from .phrasing.joining import Judge, join
from .phrasing.learning import learn, prune_to
from .phrasing.table import PhraseTable

_RULES = ("__getitem__", "analyze_sentence", "score_candidate", "_learn_vocab")


class _Transformation(gensim._PhrasesTransformation):
    def save(self, *args: Any, **kwargs: Any) -> None:
        """As gensim's, but all or nothing. The file opens in plain gensim, unless this is your subclass."""
        persistence.save(copy.copy(self), *args, portable=type(self).__module__ == __name__, **kwargs)

    @classmethod
    def load(cls, fname: Any, *args: Any, **kwargs: Any) -> Any:
        """As gensim's. It unpickles, so it is for trusted files only."""
        model = super().load(os.fspath(fname), *args, **kwargs)
        ours = {persistence.gensim_class(ours): ours for ours in (Phrases, FrozenPhrases)}
        model.__class__ = ours.get(type(model), type(model))
        return model

    def _apply(self, corpus: Any, chunksize: int | None = None, **kwargs: Any) -> TransformedCorpus:
        return _Joined(self, corpus, chunksize, **kwargs)

    def _follows_gensims_rules(self) -> bool:
        """Otherwise gensim's code runs. A longer delimiter can overlap itself, which blurs the parts."""
        subclasses = (
            base for base in type(self).__mro__ if not base.__module__.startswith(("gensim.", __name__))
        )
        is_plain = not any(name in vars(base) for base in subclasses for name in _RULES)
        return is_plain and isinstance(self.delimiter, str) and len(self.delimiter) == 1


class Phrases(_Transformation, gensim.Phrases):
    """`gensim.models.Phrases`. Its `vocab` is made when it is first asked for, and from then on is used."""

    min_reduce: int

    @functools.cached_property
    def vocab(self) -> dict[str, int]:
        table = vars(self).get("_counted")
        vocab = self.__dict__.setdefault("vocab", table.to_dict() if table else {})
        self.__dict__.pop("_counted", None)
        return vocab

    def add_vocab(self, sentences: Any) -> None:
        check_source(sentences, None, passes=1)
        earlier = self._table
        if not self._follows_gensims_rules() or (not earlier and self.vocab):
            return super().add_vocab(sentences)
        table = PhraseTable(self.delimiter, earlier.parts if earlier else None)
        least, words = learn(sentences, table, self.connector_words, self.max_vocab_size, self.progress_per)
        self.corpus_word_count += words
        if earlier:
            logger.info("merging %i counts into %s", len(table), self)
            earlier.merge(table)
            self.min_reduce = prune_to(earlier, self.max_vocab_size, least := max(self.min_reduce, least))
            if self.min_reduce > least:
                earlier.compact()
        else:
            self._counted = table
            self.__dict__.pop("vocab", None)
        logger.info("merged %s", self)

    @staticmethod
    def _learn_vocab(
        sentences: Any, max_vocab_size: float, delimiter: str, connector_words: Any, progress_per: int
    ) -> tuple[int, dict[str, int], int]:
        if len(delimiter) != 1:
            return super(Phrases, Phrases)._learn_vocab(
                sentences, max_vocab_size, delimiter, connector_words, progress_per
            )
        table = PhraseTable(delimiter)
        least, words = learn(sentences, table, connector_words, max_vocab_size, progress_per)
        return least, table.to_dict(), words

    def export_phrases(self) -> dict[str, float]:
        """Each phrase that passes the threshold, and its score."""
        table = self._table
        if not table or not self._follows_gensims_rules():
            return super().export_phrases()
        entries, firsts, lasts = table.phrases(least=self._least_count())
        passed, scores = self._score(firsts, lasts, table.counts(entries))
        return dict(zip(table.spelled(entries[passed]), scores, strict=True))

    def freeze(self) -> "FrozenPhrases":
        """A smaller, quicker model of the phrases so far, which cannot learn more."""
        return FrozenPhrases(self)

    def __str__(self) -> str:
        settings = (
            f"min_count={self.min_count}, threshold={self.threshold}, max_vocab_size={self.max_vocab_size}"
        )
        return f"{type(self).__name__}<{self._entries()} vocab, {settings}>"

    def __getstate__(self) -> dict[str, Any]:
        state = {name: value for name, value in vars(self).items() if name != "_counted"}
        return state | {"vocab": self._table.to_dict() if self._table else self.vocab}

    @property
    def _table(self) -> PhraseTable | None:
        table = vars(self).get("_counted")
        return table if table and "vocab" not in vars(self) and table.delimiter == self.delimiter else None

    def _entries(self) -> int:
        return len(self._table or self.vocab)

    def _setup_cost(self) -> float:
        """The entries that a pass must first put in a table."""
        return 0 if self._table else len(self.vocab)

    def _joiner(self) -> tuple[PhraseTable, Judge]:
        return self._table or PhraseTable.of(self.vocab, self.delimiter), lambda *counts: self._score(
            *counts
        )[0]

    def _least_count(self) -> int:
        """Under it, gensim's scorers give a score that cannot pass."""
        lowest = {original_scorer: 0, npmi_scorer: -np.inf}.get(self.scoring, np.inf)
        return self.min_count if self.threshold >= lowest else 1

    def _score(
        self, firsts: np.ndarray, lasts: np.ndarray, wholes: np.ndarray
    ) -> tuple[np.ndarray, list[float]]:
        """The places of the candidates that pass, and their scores.

        The scorer itself gives every score. An estimate on arrays only spares it the hopeless ones.
        """
        places = np.flatnonzero((wholes >= self._least_count()) & (firsts > 0) & (lasts > 0))
        entries, words = self._entries(), self.corpus_word_count
        together, apart = wholes[places], firsts[places] * lasts[places].astype(float)
        if self.scoring in (original_scorer, npmi_scorer):
            with np.errstate(all="ignore"):
                if self.scoring is original_scorer:
                    estimates = (together - self.min_count) / apart * entries
                else:
                    estimates = np.log(together / apart * words) / np.log(words / together)
            places = places[~(estimates < self.threshold - 1e-6 * (1 + abs(self.threshold)))]
        score = functools.partial(
            self.scoring, len_vocab=entries, min_count=self.min_count, corpus_word_count=words
        )
        candidates = zip(*(counts[places].tolist() for counts in (firsts, lasts, wholes)), strict=True)
        scores = [score(worda_count=a, wordb_count=b, bigram_count=whole) for a, b, whole in candidates]
        passes = [not score <= self.threshold for score in scores]
        return places[np.array(passes, bool)], list(itertools.compress(scores, passes))


class FrozenPhrases(_Transformation, gensim.FrozenPhrases):
    """`gensim.models.phrases.FrozenPhrases`, from our `Phrases` or gensim's."""

    def _setup_cost(self) -> float:
        return len(self.phrasegrams)

    def _joiner(self) -> tuple[PhraseTable, Judge]:
        passing = {phrase: 1 for phrase, score in self.phrasegrams.items() if score > self.threshold}
        return PhraseTable.of(passing, self.delimiter), lambda firsts, lasts, wholes: np.flatnonzero(wholes)


Phraser = FrozenPhrases


class _Joined(TransformedCorpus, Derived):
    """`phrases[corpus]`."""

    def works_on_ids(self) -> bool:
        """An iterator may be waiting for each answer, and a short list would not repay the table."""
        if isinstance(self._root(), Iterator) or self.chunksize or not self.obj._follows_gensims_rules():
            return False
        if not holds_its_sentences(root := self._root()):
            return True
        is_flat = isinstance(next(itertools.chain.from_iterable(root), None), str)
        return is_flat and sum(map(len, root)) > self.obj._setup_cost()

    def _root(self) -> Any:
        return self.corpus._root() if isinstance(self.corpus, _Joined) else self.corpus

    def derive(self, reader: Any, lookup: Lookup, threads: int) -> Generator[Chunk, None, None]:
        table, judge = self.obj._joiner()
        return join(reader, table, self.obj.connector_words, judge, lookup, threads)

    def __iter__(self) -> Iterator[list[str]]:
        if not self.works_on_ids():
            yield from super().__iter__()
        elif holds_its_sentences(self._root()) or not isinstance(reader_of(self._root())[0], Sentences):
            yield from spelled_out(reader_of(self)[0])
        else:  # a stream, whose length shows only as it goes
            sentences, words, enough = iter(self.corpus), 0, self.obj._setup_cost()
            while words < enough:
                if (sentence := next(sentences, self)) is self:
                    return
                yield (joined := self.obj[sentence])
                words += len(joined) + 1
            yield from spelled_out(DerivedReader(self, Sentences(sentences, is_cached=True)))
