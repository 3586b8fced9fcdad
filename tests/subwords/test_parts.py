"""n-grams against gensim's, and composing and scattering against autograd."""

import itertools

import numpy as np
import pytest
import torch
from gensim.models.fasttext import ft_ngram_hashes
from hypothesis import given, settings
from hypothesis import strategies as st

from gensim_torch_sgns.nn import Embeddings, losses
from gensim_torch_sgns.subwords import parts as module
from gensim_torch_sgns.subwords.hashing import hash_ngrams
from gensim_torch_sgns.subwords.parts import Parts, compose, scatter

from ..engines.reference import padded

WORDS, BUCKETS = 30, 20


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.text(st.characters(codec="utf-8"), max_size=8) | st.integers(), max_size=5),
    st.integers(0, 4),
    st.integers(0, 9),
    st.sampled_from([1, 1000, 2**31 - 1]),
)
def test_the_hashes_are_gensims(words, min_n, max_n, buckets):
    offsets, found = hash_ngrams(words, min_n, max_n, buckets)
    ours = [found[start:stop].tolist() for start, stop in itertools.pairwise(offsets)]
    assert ours == [ft_ngram_hashes(word, min_n, max_n, buckets) for word in words]


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("saturation", [0.0, 1.0])
@pytest.mark.parametrize("size", [1, 33, 100])
def test_composing_and_scattering(monkeypatch, size, saturation, threads):
    monkeypatch.setattr(module, "_WORDS_PER_THREAD", 1)
    random = np.random.default_rng(0)
    rows = random.normal(size=(WORDS + BUCKETS, size)).astype(np.float32)
    locks = random.choice(np.float32([0, 0.5, 1]), len(rows))
    ngrams = [random.integers(BUCKETS, size=word % 9, dtype=np.uint32) for word in range(WORDS)]
    offsets, words = np.cumsum([0, *map(len, ngrams)]), np.flatnonzero(np.arange(WORDS) % 4)
    model, after = Embeddings(torch.tensor(rows).double()), rows.copy()
    parts = Parts(after[:WORDS], after[WORDS:], offsets, np.concatenate(ngrams), locks[:WORDS], locks[WORDS:])
    members, mask = padded([[word, *(WORDS + ngrams[word])] for word in words])
    expected = losses.subwords(model, members, mask)
    compose(parts, words, vectors := np.empty((len(words), size), np.float32), threads)
    np.testing.assert_allclose(vectors, expected.detach(), atol=1e-6)

    changes = random.normal(size=vectors.shape).astype(np.float32)
    loads = np.bincount(members[mask], minlength=len(rows)) * saturation
    assert (loads.max() > module.BEARABLE_LOAD) == bool(saturation)
    [summed] = torch.autograd.grad(expected, model.inputs, torch.tensor(changes).double())
    right = rows + (locks / np.maximum(loads / module.BEARABLE_LOAD, 1))[:, None] * summed.numpy()
    saturations, stale = np.full(len(words), saturation, np.float32), np.full(BUCKETS, 9, np.float32)
    scatter(parts, words, changes, saturations, stale, threads)
    np.testing.assert_allclose(after, right, atol=1e-4)
