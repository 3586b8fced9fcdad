"""The random choices, as statistics. Counts may stray five standard deviations; all are seeded."""

from itertools import combinations

import numpy as np
import pytest

from gensim_torch_sgns import Word2Vec
from gensim_torch_sgns.corpus import Chunk
from gensim_torch_sgns.engines.contract import Layout
from gensim_torch_sgns.model.job import job_of
from gensim_torch_sgns.training import noise
from gensim_torch_sgns.training.batches import make_batch
from gensim_torch_sgns.training.shuffling import LONGEST_PIECE, portions

from ..spy import QUICK, spying, trained_sentences, zipf_sentences

S = zipf_sentences(10_000)


def assert_binomial(counts, trials, chances):
    expected = trials * np.asarray(chances, float)
    assert (
        abs(counts - expected) <= 5 * np.sqrt(expected * (1 - np.asarray(chances))) + (expected > 0)
    ).all()


def batches_of(corpus, **options):
    with spying() as epochs:
        model = Word2Vec(corpus, **{**QUICK, **options})
    return model, [batch for batches in epochs for batch in batches]


@pytest.mark.parametrize("sample", [0, 1e-2, 1e-3, 1e-4])
def test_subsampling_follows_word2vecs_formula(sample):
    model, batches = batches_of(S, sample=sample)
    counts = model.wv.expandos["count"]
    ratios = sample * counts.sum() / counts
    kept = np.bincount(np.concatenate([batch.words for batch in batches]))
    assert_binomial(kept, model.epochs * counts, np.minimum(np.sqrt(ratios) + ratios, 1) if sample else 1.0)


@pytest.mark.parametrize("window", [1, 5, 12])
@pytest.mark.parametrize("shrink", [True, False])
def test_windows_are_symmetric_and_uniform(window, shrink):
    _, batches = batches_of([list(range(1000))] * 50, window=window, shrink_windows=shrink, sample=0)
    reaches = []
    for batch in batches:
        places = np.arange(len(batch.words)) % 1000
        inner = np.flatnonzero((places >= window) & (places < 1000 - window))
        np.testing.assert_array_equal(inner - batch.starts[inner], batch.stops[inner] - 1 - inner)
        reaches += (inner - batch.starts[inner]).tolist()
    chances = [0] + ([1 / window] * window if shrink else [0] * (window - 1) + [1])
    assert_binomial(np.bincount(reaches), len(reaches), chances)


@pytest.mark.parametrize("window", [1, 4, 10**6])
def test_repeats_are_the_share_of_equal_pairs_in_the_widest_window(window):
    _, batches = batches_of(zipf_sentences(300, vocabulary=9), window=window, shrink_windows=False, sample=0)
    for batch in batches:
        pairs = [
            list(combinations(batch.words[a:b], 2)) for a, b in zip(batch.starts, batch.stops, strict=True)
        ]
        shares = [sum(a == b for a, b in some) / max(len(some), 1) for some in pairs]
        np.testing.assert_allclose(batch.repeats, shares, rtol=1e-6)


def test_windows_end_with_their_sentences():
    assert trained_sentences(S) == sorted(S)


def test_windows_stay_in_sentences_whose_first_words_were_dropped():
    corpus = [[f"rare{n}", "the", "the", n, n, "the", n] for n in range(5000)]
    model, batches = batches_of(corpus, min_count=2, sample=1e-3, window=9, shrink_windows=False)
    keys = model.wv.index_to_key
    for batch in batches:
        for start, stop in set(zip(batch.starts.tolist(), batch.stops.tolist(), strict=True)):
            numbers = [keys[row] for row in batch.words[start:stop] if keys[row] != "the"]
            assert numbers == numbers[:1] * 3


def test_unknown_words_go_before_windows_are_cut():
    corpus = [["a", f"x{n}", f"y{n}", "b"] for n in range(9)]
    assert trained_sentences(corpus, min_count=2, window=1) == [["a", "b"]] * 9


@pytest.mark.parametrize("table", ["aliases", "cumulative"])
@pytest.mark.parametrize("options", [{}, {"ns_exponent": 0}, {"ns_exponent": -0.5}, {"noise": "log_uniform"}])
def test_noise_frequencies(table, options):
    model = Word2Vec(**QUICK, sample=0, **options)
    model.build_vocab_from_freq({f"w{rank}": 10**5 // rank for rank in range(1, 201)})
    odds = job_of(model, 10**9 if table == "aliases" else 1).odds
    assert bool(len(odds.aliases)) == (table == "aliases")
    [portion] = portions([Chunk(np.zeros(50_000, np.int32), 1)], 10**6, 10**6, np.random.default_rng(0))
    drawn = make_batch(portion, odds, Layout(50_000, 20, 1, 1), 0.025, 1).negatives
    weights = model.wv.expandos["count"] ** float(model.ns_exponent)
    if "noise" in options:
        weights = np.diff(np.log(np.arange(1, 202)))
    chances = weights / weights.sum()
    assert drawn.shape == (50_000, 20)
    assert_binomial(np.bincount(drawn.ravel()), drawn.size, chances)
    assert_binomial((drawn[:, 0] == drawn[:, 1]).sum(), len(drawn), chances @ chances)


@pytest.mark.parametrize(
    "weights",
    [[1], [1, 1, 1], [0, 5, 0, 1], [1e9, 1, 1], np.random.default_rng(0).pareto(0.7, 5000)],
    ids=len,
)
def test_the_alias_table_holds_the_same_distribution(weights):
    table = noise.cumulative_table(np.array(weights, float))
    others, thresholds = np.divmod(noise.alias_table(table).astype(np.int64), 2**32)
    own = thresholds / 2**32
    chances = (own + np.bincount(others, 1 - own, len(table))) / len(table)
    np.testing.assert_allclose(chances, noise.probabilities(table), atol=1e-9, rtol=0)


@pytest.mark.parametrize("longest", [1, 30, 3 * LONGEST_PIECE])
@pytest.mark.parametrize(("words", "pool"), [(1000, 30_000), (50_000, 5000), (10**6, 10**6)])
def test_portions_hold_every_word_once(longest, words, pool):
    random = np.random.default_rng(0)
    tokens = np.arange(200_000, dtype=np.int32) << 1 | (random.random(200_000) < 1 / longest)
    chunks = [Chunk(part, 11) for part in np.split(tokens, np.sort(random.integers(200_000, size=30)))]
    dealt = list(portions(chunks, words, pool, random))
    held = [np.concatenate([part.tokens[start:stop] for start, stop in part.pieces]) for part in dealt]
    np.testing.assert_array_equal(np.sort(np.concatenate(held)), tokens)
    assert [portion.words for portion in dealt] == list(map(len, held))
    assert max(map(len, held)) <= words + LONGEST_PIECE
    assert sum(portion.sentences for portion in dealt) == 11 * len(chunks)


def test_batches_mix_the_corpus():
    _, batches = batches_of([["early"] * 10] * 10_000 + [["late"] * 10] * 10_000, sample=0)
    assert 0.2 < np.median([batch.words.mean() for batch in batches[:5]]) < 0.8


def test_seeds_and_epochs_draw_afresh():
    def first_draws(seed):
        return [batch.negatives[:10].tobytes() for batch in batches_of(S, seed=seed)[1]]

    draws = first_draws(1)
    assert draws == first_draws(1)
    assert len({*draws, *first_draws(2)}) == 2 * len(draws)
