"""NCE, log-uniform noise, averaged vectors and the losses by epoch."""

import numpy as np
import pytest
from gensim.models import KeyedVectors
from gensim.models import Word2Vec as Gensim

from gensim_torch_sgns import Word2Vec
from gensim_torch_sgns.training.noise import log_expected_draws

from ..topics import CORPUS, assert_same_weights, purity, sentences, train, trained, untrained

OPTIONS = [{"objective": "nce"}, {"noise": "log_uniform"}, {"objective": "nce", "noise": "log_uniform"}]
SKEWED = [["rare"], ["common"] * 9, ["usual"] * 3] * 100


def noise_of(model):
    return dict(zip(model.wv.index_to_key, np.diff(model.cum_table, prepend=0) / (2**31 - 1), strict=True))


def log_uniform(*ranked):
    return {
        word: np.log((rank + 2) / (rank + 1)) / np.log(len(ranked) + 1) for rank, word in enumerate(ranked)
    }


@pytest.mark.parametrize("engine", ["numba", "torch"])
@pytest.mark.parametrize("sg", [0, 1])
@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_each_option_learns_and_has_an_effect(options, sg, engine):
    model = trained(sg=sg, engine=engine, **options)
    assert type(model.wv) is KeyedVectors
    assert purity(model.wv) == 1
    assert not np.allclose(model.wv.vectors, trained(sg=sg, engine=engine).wv.vectors, atol=0.01)
    assert (model.biases is not None) == ("objective" in options)


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_each_option_needs_negatives(options):
    with pytest.raises(ValueError, match="negative=0"):
        Word2Vec(hs=1, negative=0, **options)


def test_biases_start_at_the_log_of_the_subsampled_frequency():
    model = untrained(SKEWED, objective="nce", sample=0.05)
    counts = np.array([900, 300, 100])
    kept = counts * np.minimum((np.sqrt(counts / 65) + 1) * 65 / counts, 1)
    np.testing.assert_allclose(model.biases, np.log(kept / kept.sum()), rtol=1e-5)


@pytest.mark.parametrize("options", [{"negative": 200}, {"ns_exponent": -1}], ids=str)
def test_no_word_starts_past_the_cutoff(options):
    corpus = [*sentences(count=4000), *[["rare", "scarce"]] * 2]
    model = untrained(corpus, objective="nce", **options)
    offsets = model.biases - log_expected_draws(model.cum_table, model.negative)
    assert np.abs(offsets).max() == pytest.approx(5, abs=1e-4)


def test_more_negatives_than_the_cutoff_allows_are_refused():
    with pytest.raises(ValueError, match="negative must be at most 200"):
        Word2Vec(objective="nce", negative=1000)


def test_nce_learns_a_normalised_language_model():
    model = trained(objective="nce", sg=1, epochs=40)
    probabilities = np.exp(model.wv.vectors @ model.syn1neg.T + model.biases)
    # A negative that equals the target is skipped, so each of a topic's ten words gets 0.1 / (1 - 0.1).
    assert probabilities.sum(axis=1).mean() == pytest.approx(1 / 0.9, abs=0.05)
    assert not np.allclose(model.biases, untrained(objective="nce").biases, atol=0.01)


@pytest.mark.parametrize("saving", [{}, {"sep_limit": 0}], ids=str)
def test_options_and_biases_survive_save_and_load(tmp_path, saving):
    model = trained(**OPTIONS[2])
    model.save(tmp_path / "model", **saving)
    loaded = Word2Vec.load(tmp_path / "model")
    assert purity(Gensim.load(str(tmp_path / "model")).wv) == 1
    train(model)
    train(loaded)
    assert_same_weights(loaded, model)


def test_biases_grow_with_an_update():
    model, more = trained(objective="nce"), sentences("efgh")
    old = model.biases.copy()
    model.build_vocab(more, update=True)
    np.testing.assert_array_equal(model.biases[:40], old)
    np.testing.assert_allclose(model.biases[40:], np.log(model.wv.expandos["count"][40:] / 12_800), rtol=1e-5)
    train(model, more)
    assert purity(model.wv, "abcdefgh") == 1


@pytest.mark.parametrize("cbow_mean", [0, 1])
def test_biases_count_in_predict_output_word(cbow_mean):
    model = trained(objective="nce", cbow_mean=cbow_mean)
    model.biases[model.wv.key_to_index["d3"]] += np.log(1000)
    odds = {
        word: probability * np.exp(model.biases[model.wv.key_to_index[word]])
        for word, probability in model.to_gensim().predict_output_word(["a0", "a1", "unknown"], topn=40)
    }
    expected = {word: value / sum(odds.values()) for word, value in odds.items()}
    assert dict(model.predict_output_word(["a0", "a1", "unknown"], topn=40)) == pytest.approx(
        expected, rel=1e-4
    )
    assert model.predict_output_word(["unknown"]) is None


def test_biases_stop_counting_when_the_objective_is_changed():
    model = trained(objective="nce")
    model.objective = "negative_sampling"
    assert model.predict_output_word(["a0"]) == model.to_gensim().predict_output_word(["a0"])


def test_log_uniform_noise_follows_the_rank_and_not_the_row():
    model = untrained(SKEWED, noise="log_uniform", sorted_vocab=0)
    assert noise_of(model) == pytest.approx(log_uniform("common", "usual", "rare"))
    model.build_vocab([["new"] * 500], update=True)
    assert noise_of(model) == pytest.approx(log_uniform("common", "new", "usual", "rare"))


@pytest.mark.parametrize(("own", "other"), [("log_uniform", "unigram"), ("unigram", "log_uniform")])
def test_reset_from_keeps_the_models_own_noise(own, other):
    model = Word2Vec(noise=own, vector_size=16)
    model.reset_from(untrained(SKEWED, noise=other))
    assert noise_of(model) == noise_of(untrained(SKEWED, noise=own))


def test_reset_from_a_model_with_no_noise():
    model = Word2Vec(objective="nce", vector_size=16, workers=1)
    model.reset_from(untrained(hs=1, negative=0))
    train(model)
    assert np.isfinite(model.biases).all()


def test_averaged_vectors(tmp_path):
    model = trained(sg=1)
    before = model.wv.vectors.copy()
    model.averaged_vectors().save(str(tmp_path / "vectors"))
    averaged = KeyedVectors.load(str(tmp_path / "vectors"))
    mean = (before + model.syn1neg) / 2
    np.testing.assert_allclose(averaged.vectors, mean / np.linalg.norm(mean, axis=1)[:, None], atol=1e-6)
    assert purity(averaged) == 1
    assert averaged.get_vecattr("a0", "count") == model.wv.get_vecattr("a0", "count")
    np.testing.assert_array_equal(model.wv.vectors, before)


def test_averaged_vectors_need_output_vectors():
    for model in (Word2Vec(), untrained(hs=1, negative=0)):
        with pytest.raises(RuntimeError, match="negative > 0"):
            model.averaged_vectors()


@pytest.mark.parametrize("sg", [0, 1])
def test_epoch_losses_are_means_per_example(sg):
    unique_words = [[f"{line}-{place}" for place in range(8)] for line in range(500)]
    model = trained(unique_words, sg=sg, alpha=0, min_alpha=0, compute_loss=True, epochs=2)
    assert model.epoch_losses == pytest.approx([6 * np.log(2)] * 2, rel=0.01)


def test_epoch_losses_are_those_of_the_last_call():
    model = trained(compute_loss=True)
    assert len(model.epoch_losses) == 5
    assert model.epoch_losses[-1] < model.epoch_losses[0]
    train(model, CORPUS, epochs=2)
    assert len(model.epoch_losses) == 2
    train(model, CORPUS, compute_loss=False)
    assert model.epoch_losses == []
