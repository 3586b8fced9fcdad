"""Counting a corpus, and running gensim's rules for the vocabulary quickly, and rightly for int words."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import closing, contextmanager
from typing import Any

import numpy as np
from gensim.models import KeyedVectors
from gensim.models.word2vec import logger

from ..distributed import team_of
from ..training.noise import DOMAIN, cumulative_table, log_uniform_weights
from ..training.progress import Bar
from . import huffman
from .counts import counts_of
from .parameters import check_ranks_agree
from .reading import Reading, TokenLists


class Vocabulary(Reading):
    cum_table: Any
    noise = "unigram"
    progress: bool | None = None

    def scan_vocab(
        self,
        corpus_iterable: TokenLists | None = None,
        corpus_file: Any = None,
        progress_per: int = 10000,
        workers: int | None = None,
        trim_rule: Callable[..., int] | None = None,
    ) -> tuple[int, int]:
        """Count the corpus into `raw_vocab`. Returns the numbers of words and sentences."""
        logger.info("collecting all words and their counts")
        corpus = self._corpus(corpus_iterable, corpus_file, afresh=True)
        if self.max_vocab_size:  # gensim prunes between sentences, and the counts depend on when
            words, sentences = self._scan_vocab(corpus.sentences(), progress_per, trim_rule)
        else:
            team = team_of(self.distributed)
            next_report, bar = 0, Bar(self.progress if team.rank == 0 else False, "reading")

            def report(sentences: int, words: int, types: int) -> None:
                nonlocal next_report
                bar.show(words)
                if sentences >= next_report and team.rank == 0:
                    next_report = sentences - sentences % progress_per + progress_per
                    message = "PROGRESS: at sentence #%i, processed %i words, keeping %i word types"
                    logger.info(message, sentences, words, types)

            with team.together(), closing(bar):
                check_ranks_agree(self, team)
                counts, words, sentences = corpus.count(corpus is self._held, report)
                self.raw_vocab = team.merged_counts(counts, corpus.share)
                words, sentences = team.total([words, sentences])
        message = "collected %i word types from a corpus of %i raw words and %i sentences"
        logger.info(message, len(self.raw_vocab), words, sentences)
        return words, sentences

    def prepare_vocab(
        self,
        update: bool = False,
        keep_raw_vocab: bool = False,
        trim_rule: Callable[..., int] | None = None,
        min_count: int | None = None,
        sample: float | None = None,
        dry_run: bool = False,
    ) -> dict[str, Any]:
        """gensim's rules. An update keeps the Huffman tree that the old words were trained in."""
        old_words = len(self.wv) if update else 0
        # Even in a dry run gensim would reorder the words, and leave their output vectors behind.
        skipped = ("hs", "sorted_vocab", "null_word") if dry_run else ("hs",) if old_words else ()
        with _restored_on_error(self), _words_as_keys(self), _switched_off(self, skipped):
            if len(self.wv) and not update and not dry_run:
                self._forget_vocabulary()
            report = super().prepare_vocab(update, keep_raw_vocab, trim_rule, min_count, sample, dry_run)
        if self.hs and old_words and not dry_run and not huffman.graft_tree(self.wv, old_words):
            self.create_binary_tree()
            self.syn1 = np.zeros((old_words, self.layer1_size), np.float32)
        return report

    def add_null_word(self) -> None:
        if "\0" not in self.wv.key_to_index:  # gensim gives it a new row at each update
            super().add_null_word()

    def create_binary_tree(self) -> None:
        huffman.build_tree(self.wv)

    def make_cum_table(self, domain: int = DOMAIN) -> None:
        counts = counts_of(self.wv)
        is_unigram = self.noise == "unigram"
        weights = counts ** float(self.ns_exponent) if is_unigram else log_uniform_weights(counts)
        self.cum_table = cumulative_table(weights, domain)

    def _forget_vocabulary(self) -> None:
        """As if new. gensim keeps the old rows, which then belong to whichever words take their numbers."""
        self.wv.__dict__.update(vars(KeyedVectors(self.wv.vector_size)), vectors_lockf=np.ones(1, np.float32))
        for name in ("syn1", "syn1neg", "biases", "epoch_losses", "unfinished_run"):
            self.__dict__.pop(name, None)
        self.train_count = self.total_train_time = self.running_training_loss = 0
        self.min_alpha_yet_reached = self.alpha
        self.cum_table = None
        self.random = np.random.RandomState(self.seed)


class _KeysOnly(KeyedVectors):
    """Never takes an int word for a row number, as gensim's does, and sets attributes faster."""

    def has_index_for(self, key: Hashable) -> bool:
        return key in self.key_to_index

    def set_vecattr(self, key: Hashable, attr: str, val: Any) -> None:
        if len(self.expandos.get(attr, ())) != len(self.index_to_key):
            self.allocate_vecattrs([attr], [type(val)])
        self.expandos[attr][self.key_to_index[key]] = val


@contextmanager
def _words_as_keys(model: Any) -> Iterator[None]:
    """For the while, `model.wv` is a view of the same attributes in which every word is a key."""
    vectors = model.wv
    model.wv = object.__new__(_KeysOnly)
    model.wv.__dict__ = vectors.__dict__
    try:
        yield
    finally:
        model.wv = vectors


@contextmanager
def _switched_off(model: Any, options: Iterable[str]) -> Iterator[None]:
    """For the while, gensim's code skips the steps that these options ask for."""
    values = {name: getattr(model, name) for name in options}
    vars(model).update(dict.fromkeys(values, 0))
    try:
        yield
    finally:
        vars(model).update(values)


@contextmanager
def _restored_on_error(model: Any) -> Iterator[None]:
    """gensim changes the words as it goes through them, and a user's `trim_rule` may raise at any."""
    vectors = model.wv
    words = {name: getattr(vectors, name).copy() for name in ("index_to_key", "key_to_index", "expandos")}
    before = (model, vars(model).copy()), (vectors, vars(vectors) | words)
    try:
        yield
    except BaseException:
        for owner, state in before:
            vars(owner).update(state)
        raise
