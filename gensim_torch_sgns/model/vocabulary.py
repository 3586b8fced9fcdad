"""From a corpus to a model's words, their tree and their noise."""

import copy
import functools
import itertools
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
from gensim.models import KeyedVectors, Word2Vec
from gensim.models.word2vec import logger

from ..distributed import team_of
from ..training.noise import DOMAIN, cumulative_table, log_uniform_weights
from ..training.progress import Bar
from . import huffman
from .counts import counts_of
from .parameters import check_ranks_agree
from .reading import Reading, TokenLists
from .retaining import Retained, retain


class Vocabulary(Reading):
    cum_table: Any
    raw_vocab: Any
    corpus_count: int
    corpus_total_words: int
    min_count: Any
    sample: float
    noise = "unigram"
    progress: bool | None = None

    @functools.wraps(Word2Vec.build_vocab)
    def build_vocab(self, *args: Any, **kwargs: Any) -> None:
        if not kwargs.get("dry_run"):
            return super().build_vocab(*args, **kwargs)
        trial = copy.copy(self)  # gensim goes on to reset the output vectors
        trial.prepare_weights = lambda update: None
        Word2Vec.build_vocab(trial, *args, **kwargs)
        self.__dict__.update(item for item in vars(trial).items() if item[0].startswith("raw_"))
        if not len(self.wv):
            self.corpus_count, self.corpus_total_words = trial.corpus_count, trial.corpus_total_words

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

            with team.together(), bar:
                check_ranks_agree(self, team)
                counts, words, sentences = corpus.count(corpus is self._held, report)
                self.raw_vocab = team.merged_counts(counts, corpus.share)
                words, sentences = team.total([words, sentences])
        self._note_counted(corpus)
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
        min_count, sample = min_count or self.min_count, sample or self.sample
        retained = retain(self, min_count, sample, trim_rule, update)
        if not dry_run and not keep_raw_vocab:
            logger.info("deleting the raw counts dictionary of %i items", len(self.raw_vocab))
        report, left = retained.report, retained.report["downsample_total"]
        logger.info("sample=%g downsamples %i most-common words", sample, report["downsample_unique"])
        share = f"{left * 100 / max(report['retain_total'], 1):.1f}%% of prior {report['retain_total']}"
        self.add_lifecycle_event(
            "prepare_vocab", msg=f"downsampling leaves estimated {left} word corpus ({share})"
        )
        if not dry_run:
            if not update:
                self.min_count, self.sample = min_count, sample
                if len(self.wv):
                    self._forget_vocabulary()
            self._take_words(retained, update)
            self.raw_vocab = self.raw_vocab if keep_raw_vocab else defaultdict(int)
        return report | {"downsample_total": int(left)}

    def _take_words(self, retained: Retained, update: bool) -> None:
        """Every word is a key here. gensim would take an int word for a row number."""
        wv, old_words = self.wv, len(self.wv)
        # In an update, an old word's count grows even if it is too rare to be added now.
        more = np.array([self.raw_vocab.get(word, 0) for word in wv.index_to_key], retained.counts.dtype)
        rows = np.array(
            [wv.key_to_index.setdefault(word, len(wv.key_to_index)) for word in retained.words], int
        )
        wv.index_to_key += itertools.compress(retained.words, (rows >= old_words).tolist())
        if len(wv):
            kind = wv.expandos.get("count", retained.counts).dtype
            wv.allocate_vecattrs(["count", "sample_int"], [kind, np.uint32])
            wv.expandos["count"][:old_words] += more.astype(kind)
            wv.expandos["count"][old_words:] = retained.counts[rows >= old_words]
            wv.expandos["sample_int"][rows] = retained.keep_odds
        if self.null_word:
            self.add_null_word()
        if self.sorted_vocab and not update:
            wv.sort_by_descending_frequency()
        if self.hs and not (old_words and huffman.graft_tree(wv, old_words)):
            self.create_binary_tree()
            if old_words:
                self.syn1 = np.zeros((old_words, self.layer1_size), np.float32)
        if self.negative:
            self.make_cum_table()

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

    def _empty_vectors(self) -> KeyedVectors:
        vectors = KeyedVectors(self.wv.vector_size)
        vectors.vectors_lockf = np.ones(1, np.float32)
        return vectors

    def _forget_vocabulary(self) -> None:
        """As if new. gensim keeps the old rows, which then belong to whichever words take their numbers."""
        self.wv.__dict__.update(vars(self._empty_vectors()))
        for name in ("syn1", "syn1neg", "biases", "epoch_losses", "unfinished_run"):
            self.__dict__.pop(name, None)
        self.train_count = self.total_train_time = self.running_training_loss = 0
        self.min_alpha_yet_reached = self.alpha
        self.cum_table = None
        self.random = np.random.RandomState(self.seed)
