"""One loss for any gensim-shaped model: the mean over fixed examples, with fixed noise words."""

from typing import Any

import numpy as np
from gensim.models.callbacks import CallbackAny2Vec

from ..corpus import Corpus
from ..engines.contract import Layout
from ..model.job import job_of
from ..model.saving.persistence import recast
from ..training.batches import make_batch
from ..training.loss import summed_losses
from ..training.shuffling import Portion
from ..word2vec import Word2Vec

EXAMPLES = 50_000


def sample_loss(model: Any, sentences: list[list[Any]]) -> float | None:
    """The loss per pair (skip-gram) or per centre word (CBOW); None if `sentences` give no example.

    The examples and the noise depend on the vocabulary and the parameters, never on the weights or the seed.
    """
    task, weights, odds, *_ = job_of(recast(model, Word2Vec), 0)
    corpus = Corpus(sentences, None, threads=0)
    layout = Layout(0, task.negative, stride=1, reuse=1 + task.negative // 32)  # which bounds the draws
    corpus.prepare(model.wv.key_to_index, len(model.wv))
    tokens = np.concatenate([chunk.tokens for chunk in corpus.read(None, expect_words=False)])
    batch = make_batch(Portion(tokens, np.array([[0, len(tokens)]]), len(tokens), 0), odds, layout, 0, 0)
    random, contexts = np.random.default_rng(0), (batch.stops - batch.starts - 1).astype(np.int64)
    if not contexts.any():
        return None
    chances = contexts if task.skip_gram else contexts > 0
    centres = random.choice(len(contexts), EXAMPLES, p=chances / chances.sum())
    starts, stops = batch.starts[centres], batch.stops[centres]
    if task.skip_gram:
        starts = starts + random.integers(contexts[centres])
        starts += starts >= centres
        stops = starts + 1
    return (
        summed_losses(batch, layout, task, weights, np.column_stack([centres, starts, stops]))[0] / EXAMPLES
    )


class LossByEpoch(CallbackAny2Vec):
    def __init__(self, sentences: list[list[Any]]) -> None:
        self.sentences = sentences
        self.losses: list[float] = []

    def on_epoch_end(self, model: Any) -> None:
        loss = sample_loss(model, self.sentences)
        if loss is not None:
            self.losses.append(loss)
