"""What each of our models puts in front of its gensim class."""

import copy
import os
import sys
import warnings
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from gensim.models import Word2Vec

from ..distributed import leads
from ..engines.selection import check_choice
from ..training.contract import Job
from .job import job_of, make_trainable
from .parameters import OPTIONS, check_parameters, worker_count
from .reading import TokenLists
from .run import TrainCall, begin_run
from .saving import persistence
from .starting import align_matrices, output_matrices, starting_biases
from .vocabulary import Vocabulary

_PACKAGE = "gensim_torch_sgns."


class Model(Vocabulary):
    """It has no `__init__`: a model's own has its signature, and calls `_construct`."""

    hs: int
    alpha: float
    min_alpha: float

    # What a model saved by gensim has.
    engine = "auto"
    deterministic = False
    objective = "negative_sampling"
    biases: np.ndarray | None = None
    total_alpha = 0.0  # the mean learning rates of all epochs so far and in this run, added up
    epoch_losses: Sequence[float] = ()
    unfinished_run: dict[str, Any] | None = None
    compute_loss = False  # newer than gensim 2

    def _construct(self, arguments: dict[str, Any]) -> None:
        """Takes the constructor's `locals()`. All but our options go on to gensim's."""
        arguments = {name: value for name, value in arguments.items() if name not in ("self", "__class__")}
        check_parameters(arguments)
        self.workers = arguments["workers"] = worker_count(arguments["workers"])
        if isinstance(arguments["max_final_vocab"], float):  # as in 1e6
            arguments["max_final_vocab"] = int(min(arguments["max_final_vocab"], sys.maxsize))
        for option in OPTIONS:
            setattr(self, option, arguments.pop(option))
        check_choice(self.engine, self.device, self.deterministic or self.workers == 1)
        source = arguments["sentences"], arguments["corpus_file"]
        if any(way is not None for way in source):
            if not arguments["hs"] and not arguments["negative"]:
                raise ValueError("You must set either 'hs' or 'negative' to be positive, or nothing trains")
            self._check_corpus_sanity(*source)
            self._corpus(*source, hold=True)
        else:
            for name, method in ("callbacks", "train"), ("trim_rule", "build_vocab"):
                if arguments[name]:
                    message = f"with no corpus, {name} is not kept: pass it to {method}({name}=...)"
                    warnings.warn(message, stacklevel=3)
        try:
            super().__init__(**arguments)
        finally:
            if not self.cache_corpus:
                self._held = None

    def init_weights(self) -> None:
        super().init_weights()
        align_matrices(self)
        if self.negative and len(self.wv) and self.cum_table is None:  # after reset_from one with no noise
            self.make_cum_table()
        self.total_alpha = 0.0
        self.biases = starting_biases(self) if self.objective == "nce" and len(self.wv) else None

    def update_weights(self) -> None:
        old_words = len(self.wv.vectors)
        super().update_weights()
        for name in "vectors_lockf", "vectors_vocab_lockf":
            if len(locks := getattr(self.wv, name, ())) == old_words > 1:
                setattr(self.wv, name, np.pad(locks, (0, len(self.wv) - old_words), constant_values=1))
        for name in output_matrices(self):
            if (lacking := len(self.wv) - len(getattr(self, name))) > 0:  # words from wv.add_vectors
                setattr(self, name, np.pad(getattr(self, name), ((0, lacking), (0, 0))))
        if self.biases is not None:
            self.biases = np.concatenate([self.biases, starting_biases(self)[len(self.biases) :]])

    def reset_from(self, other_model: Word2Vec) -> None:
        """Take another model's vocabulary, with fresh weights. Later updates to one leave the other be."""
        self.wv, theirs = self._empty_vectors(), other_model.wv
        self.wv.index_to_key, self.wv.key_to_index = list(theirs.index_to_key), dict(theirs.key_to_index)
        self.wv.expandos = {name: column.copy() for name, column in theirs.expandos.items()}
        for name in "cum_table", "corpus_count", "corpus_total_words":
            setattr(self, name, getattr(other_model, name))
        self.init_weights()
        if self.hs and "code" not in self.wv.expandos:
            self.create_binary_tree()
        if self.noise != getattr(other_model, "noise", "unigram"):
            self.make_cum_table()

    def train(
        self,
        corpus_iterable: TokenLists | None = None,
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
        self._check_corpus_sanity(corpus_iterable, corpus_file, passes=epochs or 1)
        self._check_training_sanity(epochs=epochs, total_examples=total_examples, total_words=total_words)
        self.epochs = epochs
        self.compute_loss = self.compute_loss if compute_loss is None else compute_loss
        self.add_lifecycle_event(
            "train",
            msg=f"training model with {self.workers} workers on {len(self.wv)} vocabulary and "
            f"{self.layer1_size} features, using sg={self.sg} hs={self.hs} sample={self.sample} "
            f"negative={self.negative} window={self.window} shrink_windows={self.shrink_windows}",
        )
        begin_run(self, total_examples, total_words)
        return TrainCall(self, self._corpus(corpus_iterable, corpus_file), callbacks, report_delay).finish()

    def resume(
        self,
        corpus_iterable: TokenLists | None = None,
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
        passes = self.epochs - self.unfinished_run["epochs_done"]
        self._check_corpus_sanity(corpus_iterable, corpus_file, passes)
        return TrainCall(self, self._corpus(corpus_iterable, corpus_file), callbacks, report_delay).finish()

    def save(self, *args: Any, **kwargs: Any) -> None:
        """As gensim's, but all or nothing. The file opens in plain gensim, unless this is your subclass."""
        if leads(self.distributed):
            persistence.save(self, *args, portable=type(self).__module__.startswith(_PACKAGE), **kwargs)

    @classmethod
    def load(cls, *args: Any, **kwargs: Any) -> Any:
        """As gensim's. It unpickles, so it is for trusted files only."""
        return persistence.load(cls, *args, **kwargs)

    def to_gensim(self) -> Word2Vec:
        """An independent copy, in gensim's class."""
        return copy.deepcopy(persistence.as_gensim(self))

    @classmethod
    def from_gensim(cls, model: Word2Vec) -> Self:
        """An independent copy of one of gensim's models, in this class."""
        if persistence.gensim_class(type(model)) is not persistence.gensim_class(cls):
            raise TypeError(f"from_gensim takes a {cls.__name__} model, not {type(model).__name__}")
        converted = copy.deepcopy(persistence.recast(model, cls))
        if converted.negative:
            converted.make_cum_table()
        return converted

    def _job(self, epoch_words: int) -> Job:
        make_trainable(self)
        return job_of(self, epoch_words)

    def _check_training_sanity(self, *args: Any, **kwargs: Any) -> None:
        if not self.wv.key_to_index and hasattr(self, "effective_min_count"):
            cause = f"no word reaches min_count={self.effective_min_count}, or passes the trim_rule"
            cause = cause if self.corpus_total_words else "the corpus is empty"
            raise RuntimeError(f"you must first build vocabulary before training the model: {cause}")
        super()._check_training_sanity(*args, **kwargs)
