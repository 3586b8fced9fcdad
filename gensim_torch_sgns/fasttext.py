"""`FastText`: its signature, and what is particular to subwords."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from gensim.models import fasttext as gensim_fasttext
from gensim.models import word2vec as gensim_word2vec
from gensim.models.fasttext import *  # noqa: F403 (its other public names)
from gensim.models.fasttext import MAX_WORDS_IN_BATCH, FastTextKeyedVectors, logger

from .model.ngrams import adjust_vectors, parts_of, quickly
from .model.reading import TokenLists
from .model.saving import persistence
from .subwords.hashing import hash_ngrams
from .training.contract import Job
from .word2vec import Word2Vec

_PLAIN_LOAD = gensim_fasttext.load_facebook_model


class _Beneath(gensim_word2vec.Word2Vec):
    """It comes between gensim's two constructors."""

    def __init__(self, **arguments: Any) -> None:
        self.callbacks = ()  # or each save would pickle them
        super().__init__(**arguments, compute_loss=self.compute_loss)


class FastText(Word2Vec, gensim_fasttext.FastText, _Beneath):
    """`gensim.models.FastText` with a faster trainer, `compute_loss`, and `Word2Vec`'s options."""

    syn1: np.ndarray

    def __init__(
        self,
        sentences: TokenLists | None = None,
        corpus_file: Any = None,
        sg: int = 0,
        hs: int = 0,
        vector_size: int = 100,
        alpha: float = 0.025,
        window: int = 5,
        min_count: int = 5,
        max_vocab_size: int | None = None,
        word_ngrams: int = 1,
        sample: float = 1e-3,
        seed: int = 1,
        workers: int = 3,
        min_alpha: float = 0.0001,
        negative: int = 5,
        ns_exponent: float = 0.75,
        cbow_mean: int = 1,
        hashfxn: Callable[[Any], int] = hash,
        epochs: int = 5,
        null_word: int = 0,
        min_n: int = 3,
        max_n: int = 6,
        sorted_vocab: int = 1,
        bucket: int = 2_000_000,
        trim_rule: Callable[..., int] | None = None,
        batch_words: int = MAX_WORDS_IN_BATCH,
        callbacks: Iterable[Any] = (),
        max_final_vocab: int | None = None,
        shrink_windows: bool = True,
        *,
        compute_loss: bool = False,
        device: Any = "auto",
        engine: str = "auto",
        progress: bool | None = None,
        deterministic: bool = False,
        cache_corpus: bool = False,
        distributed: bool = False,
        objective: str = "negative_sampling",
        noise: str = "unigram",
    ) -> None:
        self.compute_loss = compute_loss
        self._construct({name: value for name, value in locals().items() if name != "compute_loss"})

    def estimate_memory(
        self, vocab_size: int | None = None, report: dict[str, int] | None = None
    ) -> dict[str, int]:
        """gensim's figures, without hashing each n-gram in Python."""
        wv, row = self.wv, 4 * self.wv.vector_size
        report = report or {}
        report |= {"vocab": len(wv) * (700 if self.hs else 500), "syn0_vocab": len(wv) * row}
        report |= {
            name: len(wv) * row for name, used in (("syn1", self.hs), ("syn1neg", self.negative)) if used
        }
        if wv.bucket:
            ngrams = len(hash_ngrams(wv.index_to_key, wv.min_n, wv.max_n, wv.bucket)[1])
            report |= {"syn0_ngrams": wv.bucket * row, "buckets_word": 64 + 100 * len(wv) + 4 * ngrams}
        report["total"] = sum(report.values())
        message = "estimated required memory for %i words, %i buckets and %i dimensions: %i bytes"
        logger.info(message, len(wv), wv.bucket, wv.vector_size, report["total"])
        return report

    def init_weights(self) -> None:
        with quickly(self.wv):
            super().init_weights()
        if not self.wv.bucket:
            self.wv.vectors_vocab = self.wv.vectors

    def update_weights(self) -> None:
        with quickly(self.wv):
            super().update_weights()

    def _empty_vectors(self) -> FastTextKeyedVectors:
        vectors = FastTextKeyedVectors(self.wv.vector_size, self.wv.min_n, self.wv.max_n, self.wv.bucket)
        for name in "vectors_lockf", "vectors_vocab_lockf", "vectors_ngrams_lockf":
            setattr(vectors, name, np.ones(1, np.float32))
        return vectors

    def _job(self, epoch_words: int) -> Job:
        wv, parts = self.wv, parts_of(self.wv, writable=True)
        wv.vectors_vocab, wv.vectors_ngrams = parts.own, parts.ngrams
        wv.vectors = (
            np.array(wv.vectors) if wv.bucket else parts.own
        )  # as in gensim, held vectors stay as they are
        if self.hs and hasattr(self, "syn1") and self.syn1 is getattr(self, "syn1neg", None):
            self.syn1 = self.syn1.copy()  # a Facebook file has one matrix for both
        job = super()._job(epoch_words)
        weights = job.weights._replace(locks=parts.word_locks())
        return job._replace(weights=weights, parts=parts if wv.bucket else None)

    def _clear_post_train(self) -> None:
        """In place, as the loop goes on to judge these vectors."""
        wv, self.wv.norms = self.wv, None
        fits = wv.vectors.shape == wv.vectors_vocab.shape and wv.vectors.dtype == np.float32
        adjust_vectors(wv, wv.vectors if fits and wv.vectors.flags.carray else None)

    def _load_specials(self, *args: Any, **kwargs: Any) -> None:
        with quickly(self.wv):
            super()._load_specials(*args, **kwargs)


def load_facebook_model(path: Any, encoding: str = "utf-8") -> FastText:
    """gensim's, giving our class."""
    return persistence.recast(_PLAIN_LOAD(path, encoding), FastText)
