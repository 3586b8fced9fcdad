"""One loss for any gensim-shaped model: the mean over fixed examples, with fixed noise words."""

from typing import Any

import numpy as np
from gensim.models import Word2Vec
from gensim.models.callbacks import CallbackAny2Vec

EXAMPLES = 50_000


def sample_loss(model: Word2Vec, sentences: list[list[Any]]) -> float | None:
    """The loss per pair (skip-gram) or per centre word (CBOW); None if `sentences` give no example.

    The examples and the noise depend on the vocabulary and the parameters, never on the weights or the seed.
    """
    random = np.random.default_rng(0)
    hidden, targets = _examples(model, sentences, random)
    if not len(targets):
        return None
    loss = 0.0
    if model.negative:
        loss += _negative_sampling_loss(model, hidden, targets, random)
    if model.hs:
        loss += _hierarchical_loss(model, hidden, targets)
    return loss / len(targets)


class LossByEpoch(CallbackAny2Vec):
    def __init__(self, sentences: list[list[Any]]) -> None:
        self.sentences = sentences
        self.losses: list[float] = []

    def on_epoch_end(self, model: Word2Vec) -> None:
        loss = sample_loss(model, self.sentences)
        if loss is not None:
            self.losses.append(loss)


def _examples(
    model: Word2Vec, sentences: list[list[Any]], random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Input vectors and the words that they should predict, drawn as training draws them."""
    words, sentence_of = _subsampled(model, sentences, random)
    centres = random.permutation(len(words))[:EXAMPLES]
    reach = random.integers(1 if model.shrink_windows else model.window, model.window + 1, len(centres))
    sentence = sentence_of[centres]
    first = np.maximum(centres - reach, np.searchsorted(sentence_of, sentence))
    stop = np.minimum(centres + reach + 1, np.searchsorted(sentence_of, sentence, side="right"))
    centres, first, stop = (column[stop - first > 1] for column in (centres, first, stop))
    if model.sg:
        pairs = stop - first - 1
        chosen = np.repeat(np.arange(len(centres)), pairs)
        chosen = random.permutation(chosen)[:EXAMPLES]
        contexts = first[chosen] + random.integers(pairs[chosen])
        contexts += contexts >= centres[chosen]
        return model.wv.vectors[words[contexts]], words[centres[chosen]]
    hidden = np.zeros((len(centres), model.vector_size), np.float32)
    for offset in range((stop - first).max(initial=0)):
        inside = (first + offset < stop) & (first + offset != centres)
        hidden[inside] += model.wv.vectors[words[first[inside] + offset]]
    return hidden / (stop - first - 1)[:, None] if model.cbow_mean else hidden, words[centres]


def _subsampled(
    model: Word2Vec, sentences: list[list[Any]], random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    row_of = model.wv.key_to_index
    known = [(row_of[word], n) for n, sentence in enumerate(sentences) for word in sentence if word in row_of]
    words, sentence_of = np.array(known, np.int64).reshape(-1, 2).T
    kept = random.integers(2**32, size=len(words)) <= model.wv.expandos["sample_int"][words]
    return words[kept], sentence_of[kept]


def _negative_sampling_loss(
    model: Word2Vec, hidden: np.ndarray, targets: np.ndarray, random: np.random.Generator
) -> float:
    loss = _softplus(-_dots(hidden, model.syn1neg[targets])).sum()
    for _ in range(model.negative):
        noise = np.searchsorted(model.cum_table, random.integers(model.cum_table[-1], size=len(targets)))
        loss += _softplus(_dots(hidden, model.syn1neg[noise]))[noise != targets].sum()
    return float(loss)


def _hierarchical_loss(model: Word2Vec, hidden: np.ndarray, targets: np.ndarray) -> float:
    codes, points = model.wv.expandos["code"], model.wv.expandos["point"]
    logits = [
        (2.0 * codes[t] - 1) * (model.syn1[points[t]] @ h) for h, t in zip(hidden, targets, strict=True)
    ]
    return float(_softplus(np.concatenate(logits)).sum())


def _dots(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", a, b)


def _softplus(logits: np.ndarray) -> np.ndarray:
    return np.logaddexp(0, logits, dtype=np.float64)
