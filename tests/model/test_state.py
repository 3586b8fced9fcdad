"""In any order of calls, each word keeps its own vectors."""

import itertools
import pickle
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from gensim.models import KeyedVectors
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from gensim_torch_sgns import Word2Vec

from ..topics import CORPUS, SMALL, assert_same_weights, purity, sentences, train, trained, untrained

CORPORA = st.builds(sentences, st.sampled_from(["a", "ab", "ba", "cd", "abcd"]), st.sampled_from([4, 30]))
OPTIONS = [{}, {"hs": 1}, {"objective": "nce"}, {"null_word": 1}, {"sorted_vocab": 0}]


def rows_by_word(model):
    tables = [model.wv.vectors, model.syn1neg, *([model.biases] if model.biases is not None else [])]
    return {word: [table[row].tobytes() for table in tables] for word, row in model.wv.key_to_index.items()}


class Calls(RuleBasedStateMachine):
    @initialize(options=st.sampled_from(OPTIONS), corpus=CORPORA)
    def begin(self, options, corpus):
        self.options = options
        self.model = trained(corpus, **options)
        self.expected = rows_by_word(self.model)

    @rule(corpus=CORPORA, from_counts=st.booleans())
    def build_again(self, corpus, from_counts):
        new = Word2Vec(**SMALL, **self.options)
        for model in self.model, new:
            if from_counts:
                model.build_vocab_from_freq(Counter(itertools.chain(*corpus)))
            else:
                model.build_vocab(corpus)
            train(model, corpus)
        assert_same_weights(self.model, new)
        self.expected = rows_by_word(new)

    @rule(corpus=CORPORA)
    def update(self, corpus):
        self.model.build_vocab(corpus, update=True)
        self.expected = rows_by_word(self.model) | self.expected

    @rule(corpus=CORPORA, update=st.booleans())
    def dry_run(self, corpus, update):
        self.model.scan_vocab(corpus)
        self.model.prepare_vocab(update=update, dry_run=True)

    @rule(corpus=CORPORA)
    def train_on(self, corpus):
        train(self.model, corpus)
        seen, now = {word for sentence in corpus for word in sentence}, rows_by_word(self.model)
        assert all(now[word][0] == rows[0] for word, rows in self.expected.items() if word not in seen)
        self.expected = now

    @rule(sep_limit=st.sampled_from([100, 10**7]))
    def save_and_load(self, sep_limit):
        with tempfile.TemporaryDirectory() as folder:
            self.model.save(Path(folder, "m"), sep_limit=sep_limit)
            self.model = Word2Vec.load(Path(folder, "m"))

    @rule()
    def pickle_and_unpickle(self):
        self.model = pickle.loads(pickle.dumps(self.model))

    @invariant()
    def words_have_their_own_rows(self):
        assert rows_by_word(self.model) == self.expected
        assert self.model.wv.index_to_key == sorted(self.expected, key=self.model.wv.get_index)
        assert len(np.unique(self.model.wv.vectors, axis=0)) == len(self.expected)


TestCalls = Calls.TestCase
TestCalls.settings = settings(
    derandomize=True, deadline=None, max_examples=40, stateful_step_count=10, database=None
)


def test_a_new_vocabulary_drops_the_old_words_locks_and_attributes():
    model = trained()
    model.wv.vectors_lockf = np.zeros(len(model.wv), np.float32)
    model.wv.set_vecattr("a0", "colour", 3)
    model.build_vocab(CORPUS)
    train(model)
    assert "colour" not in model.wv.expandos
    assert_same_weights(model, trained())


@pytest.mark.parametrize(
    ("name", "value", "advice"),
    [("callbacks", [object()], r"train\(callbacks="), ("trim_rule", max, r"build_vocab\(trim_rule=")],
)
def test_an_argument_that_needs_a_corpus_warns_without_one(name, value, advice):
    with pytest.warns(UserWarning, match=advice):
        Word2Vec(**{name: value})


@pytest.mark.parametrize("update", [False, True])
def test_a_trim_rule_that_raises_leaves_the_model_as_it_was(update):
    model = trained()
    with pytest.raises(ZeroDivisionError):
        model.build_vocab(
            [["new", "bad"]], update=update, trim_rule=lambda word, *_: 1 // (word != "bad") - 1
        )
    assert_same_weights(model, trained())
    assert "new" not in model.wv


def test_reset_from_starts_a_trained_model_anew():
    used, new = trained(), Word2Vec(**SMALL)
    for model in used, new:
        model.reset_from(untrained())
        train(model, [])
    assert new.syn1neg.any()
    assert_same_weights(used, new)


@pytest.mark.parametrize("sg", [0, 1])
def test_vectors_with_no_counts_train(sg):
    model, bare = untrained(sg=sg), KeyedVectors(SMALL["vector_size"])
    bare.add_vectors(model.wv.index_to_key, model.wv.vectors)
    model.wv = bare
    train(model)
    assert purity(model.wv) == 1
