"""The losses agree with arithmetic done by hand, and with gensim's own."""

import itertools

import numpy as np
import pytest
import torch
from gensim.models import Word2Vec
from torch import tensor
from torch.testing import assert_close

from gensim_torch_sgns.nn import Embeddings, losses


def cost(logit):
    return np.log1p(np.exp(-logit))


def scalars(*values):
    return tensor(values, dtype=torch.float64)[:, None]


def test_embeddings_share_the_memory_that_they_are_given():
    inputs = np.zeros((3, 2), np.float32)
    model = Embeddings(torch.from_numpy(inputs), nodes=torch.zeros(3, 2))
    model.inputs.data += 1
    assert inputs.all()
    assert [name for name, _ in model.named_parameters()] == ["inputs", "nodes"]


def test_cbow_pools_the_unmasked_words():
    model = Embeddings(scalars(1, 2, 6))
    windows, mask = tensor([[2, 2, 1, 0], [0, 1, 2, 0]]), tensor([[1, 1, 1, 0], [0, 0, 0, 0]]).bool()
    assert_close(losses.cbow(model, windows, mask), scalars(14 / 3, 0))
    assert_close(losses.cbow(model, windows, mask, mean=False), scalars(14, 0))


@pytest.mark.parametrize("negatives", [tensor([1, 2]), tensor([[1, 2], [1, 2]])])
def test_negatives_are_weighted_and_skipped_where_they_equal_the_target(negatives):
    model = Embeddings(scalars(1, 2, 0), scalars(0.5, -1, 0.25))
    hidden = losses.skip_gram(model, tensor([0, 1]))
    loss = losses.negative_sampling_loss(model, hidden, tensor([0, 1]), negatives, 0.3)
    expected = [cost(0.5) + 0.3 * (cost(1) + cost(-0.25)), cost(-2) + 0.3 * cost(-0.5)]
    assert loss.tolist() == pytest.approx(expected)


@pytest.mark.parametrize("bias", [3.0, -9.0])
def test_the_cutoff_applies_to_the_whole_nce_logit(bias):
    model = Embeddings(scalars(1, 1), scalars(1, 0.5), scalars(bias, 0.25)[:, 0])
    given = (model, model.embed(tensor([0])), tensor([0]), tensor([1]))
    log_noise, kept = tensor([-2.0, -1.0]), cost(-1.75)
    whole = losses.negative_sampling_loss(*given, log_noise=log_noise)
    assert whole.item() == pytest.approx(cost(bias + 3) + kept)
    cut = losses.negative_sampling_loss(*given, log_noise=log_noise, cutoff=6)
    cut.backward()
    assert cut.item() == pytest.approx(kept)
    assert model.biases.grad[0] == 0 and model.biases.grad[1] > 0


def test_hierarchical_softmax_is_a_distribution_and_gives_gensims_scores():
    sentences = [["red", "fox", "runs"], ["grey", "wolf", "sleeps"], ["red", "wolf", "runs", "far"]] * 100
    trained = Word2Vec(sentences, vector_size=8, sg=1, hs=1, negative=0, sample=0, window=1, workers=1)
    wv, model = trained.wv, Embeddings(tensor(trained.wv.vectors), nodes=tensor(trained.syn1))

    def padded(name):
        rows = [tensor(wv.get_vecattr(word, name).astype(np.int64)) for word in wv.index_to_key]
        return torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=-1)

    paths, codes = padded("point"), padded("code")
    given = (model, model.inputs[:, None], paths.clamp(min=0), codes, paths >= 0)  # all against all
    assert_close(torch.exp(-losses.hierarchical_loss(*given)).sum(1), torch.ones(len(wv)))
    loss = losses.hierarchical_loss(*given, cutoff=6)
    pairs = list(itertools.combinations(range(len(wv)), 2))
    scores = trained.score([[wv.index_to_key[i] for i in pair] for pair in pairs], len(pairs))
    # gensim's table of log sigmoid is read up to 0.06 below the logit, which adds up to 6% to a loss.
    np.testing.assert_allclose([-(loss[i, j] + loss[j, i]).item() for i, j in pairs], scores, rtol=0.06)
