"""`Word2Vec`: its signature, and what no other model has."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np
from gensim import matutils
from gensim.models import KeyedVectors
from gensim.models.word2vec import *  # noqa: F403 (its other public names)
from gensim.models.word2vec import MAX_WORDS_IN_BATCH

from .model.counts import counts_of
from .model.mixin import Model
from .model.reading import TokenLists


class Word2Vec(Model):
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

    def __init__(
        self,
        sentences: TokenLists | None = None,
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
        batch_words: int = MAX_WORDS_IN_BATCH,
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
        self._construct(locals())

    def predict_output_word(self, context_words_list: Iterable[Hashable], topn: int = 10) -> Any:
        """The likeliest centre words and their probabilities. NCE's biases count."""
        if self.objective != "nce" or self.biases is None:
            return super().predict_output_word(context_words_list, topn)
        rows = [self.wv.get_index(word) for word in context_words_list if word in self.wv]
        if not rows:
            return super().predict_output_word([], topn)
        hidden = self.wv.vectors[rows].sum(0) / (len(rows) if self.cbow_mean else 1)
        logits = self.syn1neg @ hidden + self.biases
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
