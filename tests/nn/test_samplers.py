"""The samplers draw from the distributions that they state."""

import numpy as np
import pytest
import torch
from gensim.models import Word2Vec
from scipy.stats import chisquare
from torch.testing import assert_close

from gensim_torch_sgns.nn import LogUniformSampler, UnigramSampler

COUNTS = np.array([900, 300, 40, 7, 1])
CLASSES = torch.tensor([[0, 1, 2, 5]])


@pytest.fixture
def generator():
    return torch.Generator().manual_seed(0)


def from_gensim():
    model = Word2Vec(min_count=1)
    model.build_vocab_from_freq(dict(zip("abcde", COUNTS, strict=True)))
    return UnigramSampler(model.cum_table)


@pytest.mark.parametrize(
    ("make", "weights"),
    [
        (from_gensim, COUNTS**0.75),
        (lambda: UnigramSampler.from_counts(COUNTS), COUNTS**0.75),
        (lambda: UnigramSampler.from_counts(COUNTS, -0.5).half(), COUNTS**-0.5),
        (lambda: UnigramSampler([1, 3, 4]), np.array([1, 2, 1])),
        (lambda: LogUniformSampler(50), np.log(np.arange(50) + 2) - np.log(np.arange(50) + 1)),
    ],
)
def test_draws_follow_the_probabilities(make, weights, generator):
    sampler, expected = make(), weights / weights.sum()
    np.testing.assert_allclose(sampler.probabilities(), expected, rtol=1e-6)
    draws = sampler(1000, 200, generator=generator)
    assert draws.shape == (1000, 200)
    assert chisquare(draws.flatten().bincount(), expected * draws.numel()).pvalue > 0.001


def test_a_word_without_weight_is_never_drawn(generator):
    assert UnigramSampler([0, 1, 1, 2, 2])(1000, generator=generator).unique().tolist() == [1, 3]


def test_expected_counts_with_repeats_are_tensorflows(generator):
    sampler = LogUniformSampler(10)
    values = sampler.sample(CLASSES, 4, generator=generator)
    expected = torch.tensor([[1.1562593, 0.67636836, 0.47989097, 0.25714332]])
    assert_close(values.true_expected_count, expected, rtol=1e-6, atol=0)
    assert_close(values.sampled_expected_count, 4 * sampler.probabilities(values.sampled))


def test_expected_counts_without_repeats_are_tensorflows(generator):
    sampler = LogUniformSampler(10)
    samples = [sampler.sample(CLASSES, 4, unique=True, generator=generator) for _ in range(3000)]
    assert all(len(values.sampled.unique()) == 4 for values in samples)
    counts = torch.cat([values.true_expected_count for values in samples])
    # From TensorFlow 2.22.1: its counts after five draws, and their mean over 20,000 samples.
    assert_close(counts.min(0).values[1:], torch.tensor([0.6039369, 0.4721863, 4 * 0.06428583]))
    assert_close(counts.mean(0), torch.tensor([0.9691, 0.6741, 0.5191, 0.3077]), rtol=0, atol=0.01)


def test_the_rarest_of_a_million_classes_keeps_its_precision():
    last = LogUniformSampler(10**6).probabilities(torch.tensor(10**6 - 1))
    assert last.item() == pytest.approx(np.log1p(1e-6) / np.log(10**6 + 1), rel=1e-6, abs=0)


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda: UnigramSampler(None), "cum_table"),
        (lambda: UnigramSampler([0.5, 1.0]), "cum_table"),
        (lambda: UnigramSampler(COUNTS.astype(np.uint32)), "cumulative"),
        (lambda: UnigramSampler(np.zeros(0, np.uint32)), "cum_table"),
        (lambda: UnigramSampler.from_counts([]), "counts"),
        (lambda: UnigramSampler.from_counts([3, -1], 1), "counts"),
        (lambda: UnigramSampler.from_counts([3, 0], -1), "counts"),
        (lambda: LogUniformSampler(0), "range_max"),
        (lambda: LogUniformSampler(10).sample(CLASSES, 0), "num_sampled"),
        (lambda: UnigramSampler([1, 1, 2]).sample(CLASSES, 3, unique=True), "num_sampled"),
    ],
)
def test_bad_input_is_named(call, name):
    with pytest.raises(ValueError, match=name):
        call()
