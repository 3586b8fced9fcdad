"""gensim's interface."""

import copy
import os
import sys
import warnings
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import closing
from typing import Any, Self

import numpy as np
from gensim import matutils
from gensim.models import KeyedVectors
from gensim.models import word2vec as gensim

from . import huffman, persistence
from .corpus import Corpus, Share, check_source
from .distributed import leads, team_of
from .engines.selection import check_choice
from .log import logger
from .noise import DOMAIN, cumulative_table, log_uniform_weights
from .parameters import check_parameters, worker_count
from .progress import Bar
from .starting import align_matrices, output_matrices, starting_biases
from .training import Training, begin_run
from .vocabulary import counts_of, restored_on_error, switched_off, words_as_keys

Sentences = Iterable[Iterable[Hashable]]


class _HeldCorpus(Corpus):
    """One that a model holds on to, for its constructor or for cache_corpus. Copies and files get None."""

    def __reduce__(self) -> tuple[Any, ...]:
        return type(None), ()


class Word2Vec(gensim.Word2Vec):
    """`gensim.models.Word2Vec` with a faster trainer. Its parameters are gensim's, and by keyword:

    device: "auto", or any torch device. Auto takes a CUDA GPU if the job is large enough to gain.
    engine: "auto", "numba", "torch" or "triton".
    progress: whether to show a bar. None shows one on long jobs in a terminal or notebook.
    deterministic: the same vectors on each run, with any number of workers. `workers=1` implies it.
    cache_corpus: read any corpus, a generator too, only once.
    distributed: train one model across the `torch.distributed` process group.
    objective: "negative_sampling" or "nce".
    noise: "unigram" or "log_uniform".
    """

    hs: int
    alpha: float
    min_alpha: float
    cum_table: Any

    # What a model saved by gensim has.
    device: Any = "auto"
    engine = "auto"
    progress: bool | None = None
    deterministic = False
    cache_corpus = False
    distributed = False
    objective = "negative_sampling"
    noise = "unigram"
    biases: np.ndarray | None = None
    total_alpha = 0.0  # the mean learning rates of all epochs so far and in this run, added up
    epoch_losses: Sequence[float] = ()
    unfinished_run: dict[str, Any] | None = None
    compute_loss = False  # newer than gensim 2
    _held: Corpus | None = None

    def __init__(
        self,
        sentences: Sentences | None = None,
        corpus_file: Any = None,
        vector_size: int = 100,
        alpha: float = 0.025,
        window: int = 5,
        min_count: int = 5,
        max_vocab_size: int | None = None,
        sample: float = 1e-3,
        seed: int = 1,
        workers: int = 3,
        min_alpha: float = 0.0001,
        sg: int = 0,
        hs: int = 0,
        negative: int = 5,
        ns_exponent: float = 0.75,
        cbow_mean: int = 1,
        hashfxn: Callable[[Any], int] = hash,
        epochs: int = 5,
        null_word: int = 0,
        trim_rule: Callable[..., int] | None = None,
        sorted_vocab: int = 1,
        batch_words: int = gensim.MAX_WORDS_IN_BATCH,
        compute_loss: bool = False,
        callbacks: Iterable[Any] = (),
        comment: Any = None,
        max_final_vocab: int | None = None,
        shrink_windows: bool = True,
        *,
        device: Any = "auto",
        engine: str = "auto",
        progress: bool | None = None,
        deterministic: bool = False,
        cache_corpus: bool = False,
        distributed: bool = False,
        objective: str = "negative_sampling",
        noise: str = "unigram",
    ) -> None:
        arguments = {name: value for name, value in locals().items() if name not in ("self", "__class__")}
        check_parameters(arguments)
        arguments["workers"] = worker_count(workers)
        if isinstance(max_final_vocab, float):  # as in 1e6
            arguments["max_final_vocab"] = int(min(max_final_vocab, sys.maxsize))
        for option in Word2Vec.__init__.__kwdefaults__ or ():
            setattr(self, option, arguments.pop(option))
        check_choice(engine, device, deterministic or arguments["workers"] == 1)
        if sentences is not None or corpus_file is not None:
            _check_has_a_loss(hs, negative)
            self._check_corpus_sanity(sentences, corpus_file)
            self._held = _HeldCorpus(
                sentences, corpus_file, arguments["workers"], cache_corpus, self._share()
            )
        else:
            for name, method in ("callbacks", "train"), ("trim_rule", "build_vocab"):
                if arguments[name]:
                    message = f"with no corpus, {name} is not kept: pass it to {method}({name}=...)"
                    warnings.warn(message, stacklevel=2)
        try:
            super().__init__(**arguments)
        finally:
            if not cache_corpus:
                self._held = None

    def scan_vocab(
        self,
        corpus_iterable: Sentences | None = None,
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
            next_report, bar = 0, Bar(self.progress if leads(self) else False, "reading")

            def report(sentences: int, words: int, types: int) -> None:
                nonlocal next_report
                bar.show(words)
                if sentences >= next_report and leads(self):
                    next_report = sentences - sentences % progress_per + progress_per
                    message = "PROGRESS: at sentence #%i, processed %i words, keeping %i word types"
                    logger.info(message, sentences, words, types)

            team = team_of(self.distributed)
            with team.together(), closing(bar):
                team.agree_on_model(self)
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
        with restored_on_error(self), words_as_keys(self), switched_off(self, skipped):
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

    def init_weights(self) -> None:
        super().init_weights()
        align_matrices(self)
        if (
            self.negative and len(self.wv) and self.cum_table is None
        ):  # after reset_from a model with no negatives
            self.make_cum_table()
        self.total_alpha = 0.0
        self.biases = starting_biases(self) if self.objective == "nce" and len(self.wv) else None

    def update_weights(self) -> None:
        old_words = len(self.wv.vectors)
        super().update_weights()
        locks = getattr(self.wv, "vectors_lockf", ())
        if len(locks) == old_words > 1:
            self.wv.vectors_lockf = np.pad(locks, (0, len(self.wv) - old_words), constant_values=1)
        for name in output_matrices(self):
            if (lacking := len(self.wv) - len(getattr(self, name))) > 0:  # words from wv.add_vectors
                setattr(self, name, np.pad(getattr(self, name), ((0, lacking), (0, 0))))
        if self.biases is not None:
            self.biases = np.concatenate([self.biases, starting_biases(self)[len(self.biases) :]])

    def reset_from(self, other_model: gensim.Word2Vec) -> None:
        """Take another model's vocabulary, with fresh weights. Later updates to one leave the other be."""
        super().reset_from(other_model)
        for name in ("index_to_key", "key_to_index"):
            setattr(self.wv, name, copy.copy(getattr(self.wv, name)))
        self.wv.expandos = {name: column.copy() for name, column in self.wv.expandos.items()}
        self.wv.vectors_lockf = np.ones(1, np.float32)
        self.corpus_total_words = other_model.corpus_total_words
        if self.hs and "code" not in self.wv.expandos:
            self.create_binary_tree()
        if self.noise != getattr(other_model, "noise", "unigram"):
            self.make_cum_table()

    def train(
        self,
        corpus_iterable: Sentences | None = None,
        corpus_file: Any = None,
        total_examples: int | None = None,
        total_words: int | None = None,
        epochs: int | None = None,
        start_alpha: float | None = None,
        end_alpha: float | None = None,
        word_count: int = 0,
        queue_factor: int = 2,
        report_delay: float = 1.0,
        compute_loss: bool | None = None,
        callbacks: Iterable[Any] = (),
    ) -> tuple[int, int]:
        """As gensim's, and `compute_loss` defaults to the model's. Returns effective and raw words."""
        check_parameters({name: value for name, value in locals().items() if name != "self"})
        self.alpha = self.alpha if start_alpha is None else start_alpha
        self.min_alpha = self.min_alpha if end_alpha is None else end_alpha
        self._check_training_sanity(epochs=epochs, total_examples=total_examples, total_words=total_words)
        self._check_corpus_sanity(corpus_iterable, corpus_file, passes=epochs or 1)
        self.epochs = epochs
        self.compute_loss = self.compute_loss if compute_loss is None else compute_loss
        self.add_lifecycle_event(
            "train",
            msg=f"training model with {self.workers} workers on {len(self.wv)} vocabulary and "
            f"{self.layer1_size} features, using sg={self.sg} hs={self.hs} sample={self.sample} "
            f"negative={self.negative} window={self.window} shrink_windows={self.shrink_windows}",
        )
        begin_run(self, total_examples, total_words)
        return Training(
            self, self._corpus(corpus_iterable, corpus_file), tuple(callbacks), report_delay
        ).finish()

    def resume(
        self,
        corpus_iterable: Sentences | None = None,
        corpus_file: Any = None,
        report_delay: float = 1.0,
        callbacks: Iterable[Any] = (),
    ) -> tuple[int, int]:
        """Train the epochs that were left when this model was saved, on the same corpus."""
        if self.unfinished_run is None:
            if not self.train_count:
                raise RuntimeError("there is no run to resume: this model has not begun training")
            return 0, 0
        if isinstance(corpus_iterable, str | os.PathLike) and corpus_file is None:
            corpus_iterable, corpus_file = None, corpus_iterable
        self._check_corpus_sanity(
            corpus_iterable, corpus_file, self.epochs - self.unfinished_run["epochs_done"]
        )
        return Training(
            self, self._corpus(corpus_iterable, corpus_file), tuple(callbacks), report_delay
        ).finish()

    def predict_output_word(self, context_words_list: Iterable[Hashable], topn: int = 10) -> Any:
        """The likeliest centre words and their probabilities. NCE's biases count."""
        if self.objective != "nce" or self.biases is None:
            return super().predict_output_word(context_words_list, topn)
        rows = [self.wv.get_index(word) for word in context_words_list if word in self.wv]
        if not rows:
            return super().predict_output_word([], topn)
        logits = (
            self.syn1neg @ self.wv.vectors[rows].sum(0) / (len(rows) if self.cbow_mean else 1) + self.biases
        )
        odds = np.exp(logits - logits.max())
        odds /= odds.sum()
        return [(self.wv.index_to_key[row], odds[row]) for row in matutils.argsort(odds, topn, reverse=True)]

    def averaged_vectors(self) -> KeyedVectors:
        """Each word's input and output vectors, averaged and scaled to unit length."""
        if not self.negative or not hasattr(self, "syn1neg"):
            raise RuntimeError(
                "averaged_vectors needs output vectors: build the vocabulary with negative > 0"
            )
        averaged = KeyedVectors(self.wv.vector_size)
        averaged.index_to_key, averaged.key_to_index = list(self.wv.index_to_key), dict(self.wv.key_to_index)
        averaged.expandos = {"count": counts_of(self.wv).copy()}
        sums = self.wv.vectors + self.syn1neg
        averaged.vectors = sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-30)
        return averaged

    def save(self, *args: Any, **kwargs: Any) -> None:
        """As gensim's, but all or nothing. The file opens in plain gensim, unless this is your subclass."""
        if leads(self):
            persistence.save(self, *args, portable=type(self) is Word2Vec, **kwargs)

    @classmethod
    def load(cls, *args: Any, **kwargs: Any) -> Any:
        """As gensim's. It unpickles, so it is for trusted files only."""
        return persistence.load(cls, *args, **kwargs)

    def to_gensim(self) -> gensim.Word2Vec:
        """An independent copy, in gensim's class."""
        return copy.deepcopy(persistence.as_gensim(self))

    @classmethod
    def from_gensim(cls, model: gensim.Word2Vec) -> Self:
        """An independent copy of one of gensim's models, in this class."""
        if (
            not isinstance(model, gensim.Word2Vec)
            or type(model.wv) is not KeyedVectors
            or hasattr(model, "dv")
        ):
            raise TypeError(f"from_gensim takes a Word2Vec model, not {type(model).__name__}")
        converted = copy.deepcopy(persistence.recast(model, cls))
        if converted.negative:
            converted.make_cum_table()
        return converted

    def _forget_vocabulary(self) -> None:
        """As if new. gensim keeps the old rows, which then belong to whichever words take their numbers."""
        self.wv.__dict__.update(vars(KeyedVectors(self.wv.vector_size)), vectors_lockf=np.ones(1, np.float32))
        for name in ("syn1", "syn1neg", "biases", "epoch_losses", "unfinished_run"):
            self.__dict__.pop(name, None)
        self.train_count = self.total_train_time = self.running_training_loss = 0
        self.min_alpha_yet_reached = self.alpha
        self.cum_table = None
        self.random = np.random.RandomState(self.seed)

    def _corpus(self, iterable: Sentences | None, path: Any, afresh: bool = False) -> Corpus:
        corpus = self._held
        if (
            corpus
            and corpus.is_of(iterable, path)
            and not (afresh and corpus.is_recorded and not corpus.is_spent)
        ):
            return corpus
        if not self.cache_corpus:
            return Corpus(iterable, path, worker_count(self.workers), share=self._share())
        self._held = _HeldCorpus(iterable, path, worker_count(self.workers), cache=True, share=self._share())
        return self._held

    def _share(self) -> Share | None:
        team = team_of(self.distributed)
        return Share(team.rank, team.size) if self.distributed else None

    def _check_corpus_sanity(
        self, corpus_iterable: Any = None, corpus_file: Any = None, passes: int = 1
    ) -> None:
        check_source(corpus_iterable, corpus_file, 1 if self.cache_corpus else passes)

    def _check_training_sanity(self, *args: Any, **kwargs: Any) -> None:
        if not self.wv.key_to_index and hasattr(self, "effective_min_count"):
            cause = f"no word reaches min_count={self.effective_min_count}, or passes the trim_rule"
            cause = cause if self.corpus_total_words else "the corpus is empty"
            raise RuntimeError(f"you must first build vocabulary before training the model: {cause}")
        super()._check_training_sanity(*args, **kwargs)


def _check_has_a_loss(hs: int, negative: int) -> None:
    if not hs and not negative:
        raise ValueError(
            "You must set either 'hs' or 'negative' to be positive, or there will be no training."
        )
