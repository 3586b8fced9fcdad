"""The mathematics of word2vec.

A model makes a hidden vector from the context: one word's input row in skip-gram, the mean or sum of a
window's in CBOW. A loss then says how badly that vector predicts the centre word, the target. Either
model goes with either loss:

    negative_sampling_loss(model, skip_gram(model, contexts), centres, negatives)
    hierarchical_loss(model, cbow(model, windows, mask), paths, codes, on_path)

Every loss gives one number per example.
"""

import torch
from torch import Tensor
from torch.nn import functional

from .embeddings import Embeddings


def skip_gram(model: Embeddings, contexts: Tensor) -> Tensor:
    """The hidden vectors (n, size) of `contexts` (n,). As in gensim, a context word predicts its centre."""
    return model.embed(contexts)


def cbow(model: Embeddings, windows: Tensor, mask: Tensor, *, mean: bool = True) -> Tensor:
    """The hidden vectors (n, size) of `windows` (n, width), from the words where `mask` is true."""
    total = (model.embed(windows) * mask[..., None]).sum(-2)
    return total / mask.sum(-1, keepdim=True).clamp(min=1) if mean else total


def concatenation(model: Embeddings, places: Tensor) -> Tensor:
    """Doc2Vec's `dm_concat`: the rows `places` (n, count), side by side in hidden vectors (n, count * size).

    Its other modes need nothing new, as a tag is one more input row: in PV-DM it joins the window in
    `cbow`, and in PV-DBOW it is a context of `skip_gram` for every word of its document.
    """
    return model.embed(places).flatten(-2)


def subwords(model: Embeddings, parts: Tensor, mask: Tensor) -> Tensor:
    """FastText's word vectors (..., size): the mean of the rows `parts` (..., width) where `mask` is true.

    A word's parts are its own row and its n-grams'. As in gensim, each takes the whole gradient.
    """
    total = cbow(model, parts, mask, mean=False)
    return total + (total / mask.sum(-1, keepdim=True) - total).detach()


def logistic_loss(logits: Tensor, cutoff: float | None = None) -> Tensor:
    """-log sigmoid(logit), for pairs labelled 1; a pair labelled 0 has its logit negated.

    A pair with |logit| >= `cutoff` has no loss and no gradient.
    """
    loss = -functional.logsigmoid(logits)
    return loss if cutoff is None else torch.where(logits.abs() >= cutoff, 0, loss)


def negative_sampling_loss(
    model: Embeddings,
    hidden: Tensor,
    targets: Tensor,
    negatives: Tensor,
    weights: Tensor | float = 1.0,
    *,
    log_noise: Tensor | None = None,
    cutoff: float | None = None,
) -> Tensor:
    """The loss (n,) of telling `targets` (n,) from `negatives`, (n, k) or a shared (k,).

    `weights` scales each negative's term, and a negative that equals its target is skipped.
    `log_noise` (words,), the log of each word's expected count among an example's weighted negatives,
    is taken off the logits: with it and the model's biases, this is noise-contrastive estimation.
    """

    def logits(words: Tensor) -> Tensor:
        scores = model.word_logits(hidden, words)
        return scores if log_noise is None else scores - log_noise[words]

    targets = targets[..., None]
    true = logistic_loss(logits(targets), cutoff)
    noise = logistic_loss(-logits(negatives), cutoff) * weights * (negatives != targets)
    return true.sum(-1) + noise.sum(-1)


def hierarchical_loss(
    model: Embeddings,
    hidden: Tensor,
    paths: Tensor,
    codes: Tensor,
    weights: Tensor | float = 1.0,
    *,
    cutoff: float | None = None,
) -> Tensor:
    """The loss (n,) of following each target's Huffman path: `paths` and `codes` are (n, depth).

    As in gensim, the label at a node is 1 - code. `weights` scales each node's term: give padding 0.
    """
    logits = model.node_logits(hidden, paths)
    return (logistic_loss(torch.where(codes.bool(), -logits, logits), cutoff) * weights).sum(-1)
