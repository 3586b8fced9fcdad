"""Our vocabulary is gensim's: the words, their order, and all that is computed from their counts."""

import numpy as np
import pytest
from gensim import utils
from gensim.models import Word2Vec as Gensim
from hypothesis import given, settings
from hypothesis import strategies as st

from gensim_torch_sgns import Word2Vec

from ..topics import CORPUS, MODES, SMALL, assert_same_weights, purity, sentences, train, trained, written


def by_length(word, count, min_count):
    return {1: utils.RULE_DEFAULT, 2: utils.RULE_KEEP}.get(len(word), utils.RULE_DISCARD)


words = st.sampled_from("abcdefgh") | st.text("abé語", min_size=1, max_size=3)
corpora = st.lists(st.lists(words, max_size=12), max_size=20)
rules = st.sampled_from([None, by_length])
parameters = st.fixed_dictionaries(
    {
        "min_count": st.integers(0, 3),
        "sample": st.sampled_from([0, 1e-3, 0.1, 2]),
        "max_vocab_size": st.none() | st.integers(3, 12),
        "max_final_vocab": st.none() | st.integers(1, 12),
        "sorted_vocab": st.integers(0, 1),
        "null_word": st.integers(0, 1),
        "ns_exponent": st.sampled_from([0.75, 0, 1, -0.5]),
        "hs": st.integers(0, 1),
        "seed": st.integers(0, 3),
        "vector_size": st.just(16),
    }
)
seeded = settings(max_examples=100, derandomize=True, deadline=None, database=None)


def assert_same_vocabulary(ours, theirs, tree=True):
    assert ours.wv.index_to_key == theirs.wv.index_to_key
    assert ours.wv.key_to_index == theirs.wv.key_to_index
    assert type(ours.wv) is type(theirs.wv)
    assert vars(ours.wv).keys() == vars(theirs.wv).keys()
    for name in ("corpus_count", "corpus_total_words", "effective_min_count", "raw_vocab"):
        assert getattr(ours, name) == getattr(theirs, name)
    assert ours.estimate_memory() == theirs.estimate_memory()
    np.testing.assert_array_equal(ours.cum_table, theirs.cum_table, strict=True)
    np.testing.assert_array_equal(ours.wv.vectors, theirs.wv.vectors, strict=True)
    np.testing.assert_array_equal(getattr(ours, "syn1", None), getattr(theirs, "syn1", None))
    assert np.shape(getattr(ours, "syn1neg", None)) == np.shape(getattr(theirs, "syn1neg", None))
    for name in theirs.wv.expandos.keys() & {"count", "sample_int"}:
        np.testing.assert_array_equal(ours.wv.expandos[name], theirs.wv.expandos[name], strict=True)
    if theirs.hs and tree and len(theirs.wv):
        for name in ("code", "point"):
            assert list(map(list, ours.wv.expandos[name])) == list(map(list, theirs.wv.expandos[name]))


@seeded
@given(corpora, parameters, rules, st.booleans(), st.booleans())
def test_build_vocab(tmp_path_factory, corpus, parameters, rule, from_file, keep):
    path = tmp_path_factory.getbasetemp() / "generated.txt"
    source = {"corpus_file": written(corpus, path)} if from_file else {"corpus_iterable": corpus}
    ours, theirs = Word2Vec(**parameters), Gensim(**parameters)
    for model in (ours, theirs):
        model.build_vocab(**source, trim_rule=rule, keep_raw_vocab=keep)
    assert_same_vocabulary(ours, theirs)


@seeded
@given(st.dictionaries(words, st.integers(1, 2**40)), parameters, rules)
def test_build_vocab_from_freq(counts, parameters, rule):
    ours, theirs = Word2Vec(**parameters), Gensim(**parameters)
    for model in (ours, theirs):
        model.build_vocab_from_freq(dict(counts), corpus_count=7, trim_rule=rule)
    assert_same_vocabulary(ours, theirs)


@seeded
@given(st.lists(corpora, min_size=1, max_size=3), parameters, rules)
def test_updates(updates, parameters, rule):
    ours, theirs = Word2Vec(**parameters), Gensim(**parameters)
    for model in (ours, theirs):
        model.build_vocab([["a", "b", "a"] * 4])
        if model is theirs:
            model.null_word = 0  # or gensim adds it again at each update
        for corpus in updates:
            model.build_vocab(corpus, update=True, trim_rule=rule)
    assert_same_vocabulary(ours, theirs, tree=False)
    if ours.hs:
        assert_is_a_full_tree(ours.wv)
    assert train(ours, updates[-1], epochs=1)[1] == sum(map(len, updates[-1]))


def assert_is_a_full_tree(vectors):
    """Each inner node is reached by one code, and the words' probabilities sum to one."""
    paths = list(zip(vectors.expandos["code"], vectors.expandos["point"], strict=True))
    nodes = {(tuple(code[:depth]), point[depth]) for code, point in paths for depth in range(len(code))}
    assert sorted(node for _, node in nodes) == list(range(len(vectors) - 1))
    assert len({tuple(code) for code, _ in paths}) == len(vectors)
    assert sum(2 ** (64 - len(code)) for code, _ in paths) == 2**64


def test_a_dry_run_reports_as_gensims_and_changes_nothing():
    reports = []
    for cls in (Word2Vec, Gensim):
        model = cls(hs=1, vector_size=16)
        model.scan_vocab(CORPUS)
        reports.append(model.prepare_vocab(min_count=160, sample=0.01, dry_run=True))
        assert len(model.wv) == 0
        model.prepare_vocab()
        model.prepare_weights()
        assert train(model, epochs=1)[1] == 6400
    assert reports[0] == reports[1]


@pytest.mark.parametrize("from_file", [False, True])
@pytest.mark.parametrize(
    "rule",
    [{"max_vocab_size": 45}, {"max_final_vocab": 40}, {"min_count": 2}, {"trim_rule": by_length}],
    ids=lambda rule: next(iter(rule)),
)
def test_the_constructor_trains_the_words_that_gensim_keeps(tmp_path, rule, from_file):
    corpus = CORPUS + [[*sentence, f"rare{number}"] for number, sentence in enumerate(CORPUS[:40])]
    source = {"corpus_file": written(corpus, tmp_path / "corpus")} if from_file else {"sentences": corpus}
    ours, theirs = (cls(**source, **{**SMALL, **rule}) for cls in (Word2Vec, Gensim))
    assert ours.wv.index_to_key == theirs.wv.index_to_key
    assert len(ours.wv) < 80
    assert purity(ours.wv) > 0.9


@pytest.mark.parametrize("mode", MODES, ids=str)
@pytest.mark.parametrize("rule", [{"sorted_vocab": 0}, {"null_word": 1}], ids=str)
def test_other_orders_train(mode, rule):
    assert purity(trained(**mode, **rule).wv) == 1


def test_frequencies_train_as_the_corpus_that_they_came_from():
    counted, given = Word2Vec(**SMALL), Word2Vec(**SMALL)
    counted.build_vocab(CORPUS, keep_raw_vocab=True)
    given.build_vocab_from_freq(counted.raw_vocab)
    train(counted)
    train(given)
    assert_same_weights(counted, given)


@pytest.mark.parametrize("mode", MODES, ids=str)
def test_after_an_update_old_words_keep_their_neighbours_and_new_ones_learn(mode):
    model = trained(**mode)
    more = sentences("efg") + CORPUS[:20]
    model.build_vocab(more, update=True)
    train(model, more)
    assert purity(model.wv, "abcd") == purity(model.wv, "efg") == 1


def test_an_update_keeps_what_the_tree_has_learned():
    model = trained(sg=1, hs=1, negative=0)
    before = model.score(CORPUS[:20], 20)
    model.build_vocab(sentences("efg"), update=True)
    # The new root is untrained: it halves each pair's probability, and changes nothing else.
    halvings = (before - model.score(CORPUS[:20], 20)) / np.log(2)
    pairs = sum(0 < abs(i - j) <= model.window for i in range(8) for j in range(8))
    np.testing.assert_allclose(halvings, pairs, rtol=0.02)


def test_a_tree_that_has_been_grafted_too_deep_is_rebuilt():
    model = trained(hs=1, negative=0)
    for number in range(70):
        model.build_vocab([[f"z{number}"]], update=True)
        assert_is_a_full_tree(model.wv)
    assert max(map(len, model.wv.expandos["code"])) < 64
    train(model)
    assert purity(model.wv) == 1


def test_an_update_adds_int_words_that_are_also_row_numbers():
    model = trained([[100, 101, 102]] * 5)
    model.build_vocab([[0, 1, 100]], update=True)
    counts = dict(zip(model.wv.index_to_key, model.wv.expandos["count"], strict=True))
    assert counts == {100: 6, 101: 5, 102: 5, 0: 1, 1: 1}


def test_an_update_needs_a_vocabulary():
    with pytest.raises(RuntimeError, match="no prior vocabulary"):
        Word2Vec(**SMALL).build_vocab(CORPUS, update=True)


def test_a_dry_build_leaves_a_trained_model_as_it_was():
    model, expected = trained(hs=1), trained(hs=1)
    model.build_vocab(sentences("efg", count=9), dry_run=True)
    assert_same_weights(model, expected)
    assert model.corpus_count == len(CORPUS) and "e1" in model.raw_vocab
