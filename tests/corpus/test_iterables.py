"""Sentences from Python: what is taken, and what is refused."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

from ..spy import Stream, trained_sentences
from .samples import TEXT, WORDS, S, assert_same, counts, train


class TestIterables:
    @pytest.mark.parametrize(
        "convert",
        [
            lambda: tuple(map(tuple, S)),
            lambda: [np.array(sentence) for sentence in S],
            lambda: np.array(S, dtype=object),
            lambda: pd.Series(S, index=range(len(S), 0, -1)),
            lambda: Stream(S),
        ],
        ids=["tuples", "arrays", "object array", "Series", "stream"],
    )
    def test_containers_equal_lists(self, clean, convert):
        assert_same(train(convert()), clean)

    @pytest.mark.parametrize("hs", [0, 1])
    @pytest.mark.parametrize("number", [lambda n: n, lambda n: 7 * n + 1000, lambda n: -n])
    def test_int_tokens_equal_their_string_twins(self, number, hs):
        numbers = [[number(int(word[1:]) - 1) for word in sentence] for sentence in S]
        assert_same(train(numbers, hs=hs), train([list(map(str, row)) for row in numbers], hs=hs))

    @pytest.mark.parametrize("library", ["numpy", "torch"])
    def test_rows_of_a_matrix(self, library):
        walks = np.random.default_rng(0).integers(50, size=(200, 10))
        model, expected = train(pytest.importorskip(library).asarray(walks)), train(walks.tolist())
        assert model.wv.index_to_key == expected.wv.index_to_key
        np.testing.assert_array_equal(model.wv.vectors, expected.wv.vectors)

    def test_one_list_refilled_for_each_sentence(self, clean):
        class Refilling:
            def __iter__(self):
                buffer = []
                for buffer[:] in S:
                    yield buffer

        assert_same(train(Refilling()), clean)

    def test_empty_sentences_count_as_in_gensim(self):
        corpus = [[], ["a", "b"], *[[]] * 40_000, ["c"], []]
        assert train(corpus).corpus_count == len(corpus)
        assert trained_sentences(Stream(corpus)) == [["a", "b"], ["c"]]

    @pytest.mark.parametrize(
        "once", [lambda: (s for s in S), lambda: map(str.split, TEXT.splitlines()), lambda: iter(S)]
    )
    def test_one_pass_sources(self, clean, once):
        with pytest.raises(TypeError, match="cache_corpus=True"):
            train(once())
        assert_same(train(once(), cache_corpus=True), clean)
        model, spent = train(), once()
        model.build_vocab(spent)
        assert model.train(once(), total_words=WORDS, epochs=1)[1] == WORDS
        with pytest.raises(TypeError, match="cache_corpus=True"):
            model.train(spent, total_words=WORDS, epochs=1)

    @pytest.mark.parametrize("good_passes", [1, 2])
    def test_an_iterable_that_runs_dry(self, good_passes):
        class Drying(Stream):
            def __iter__(self):
                self.passes += 1
                return iter(S if self.passes <= good_passes else [])

        with pytest.raises(TypeError, match="cache_corpus=True"):
            train(Drying(S))

    def test_a_total_of_zero(self):
        model = train(S)
        assert model.train(S, total_examples=0, total_words=WORDS, epochs=1)[1] == WORDS
        for corpus in (S, Stream(S)):
            with pytest.raises(ValueError, match="total_examples"):
                model.train(corpus, total_examples=0, epochs=1)

    @pytest.mark.parametrize(
        ("corpus", "total"), [([], 0), ([], 5), (Stream([]), 0), ([[]], 1), (Stream([[]]), 1), (set(), 5)]
    )
    def test_training_on_nothing(self, corpus, total):
        assert train(S).train(corpus, total_examples=total, epochs=2) == (0, 0)

    @pytest.mark.parametrize("lines", [["red fox", "grey wolf"], [b"red fox", b"grey wolf"]])
    def test_unsplit_text_is_refused(self, lines):
        with pytest.raises(TypeError, match=r"^sentence 0 .* split it into words"):
            train(lines)

    @pytest.mark.parametrize("lines", [["ACGT", "GGTA"], [b"ACGT", b"GGTA"]])
    def test_strings_are_read_as_characters_with_a_warning(self, lines):
        with pytest.warns(UserWarning, match="split it into words"):
            model = train(lines)
        assert dict(counts(model)) == Counter(lines[0] + lines[1])

    @pytest.mark.parametrize("gap", [None, float("nan"), np.float32("nan"), pd.NA, pd.NaT], ids=repr)
    @pytest.mark.parametrize("max_vocab_size", [None, 1000])
    def test_gaps_are_refused_by_position(self, gap, max_vocab_size):
        model = train(S[:10], max_vocab_size=max_vocab_size)
        for bad, message in ((gap, "^sentence 3000 "), (["w1", gap], "^token 1 of sentence 3000 ")):
            with pytest.raises(TypeError, match=message):
                train([*S, bad], max_vocab_size=max_vocab_size)
            with pytest.raises(TypeError, match=message):
                model.train(Stream([*S, bad]), total_words=WORDS, epochs=1)

    def test_nesting_too_deep_is_refused(self):
        with pytest.raises(TypeError, match="token 0 of sentence 0"):
            train([S])

    @pytest.mark.parametrize("corpus", ["corpus.txt", 7])
    def test_what_is_no_corpus(self, corpus):
        with pytest.raises(TypeError, match="corpus_file"):
            train(corpus)

    @pytest.mark.parametrize(("corpus", "cause"), [([], "empty"), ([[]], "empty"), ([["a"]], "min_count")])
    def test_no_vocabulary(self, corpus, cause):
        with pytest.raises(RuntimeError, match=cause):
            train(corpus, min_count=2)

    @pytest.mark.parametrize("options", [{"hs": 1, "negative": 0}, {"sg": 1}])
    def test_one_word(self, options):
        assert np.isfinite(train([["a"] * 9] * 50, sample=0, **options).wv["a"]).all()

    @pytest.mark.parametrize(
        ("name", "value"),
        [("vector_size", 0), ("negative", -1), ("window", 0), ("epochs", 0), ("workers", 0)],
    )
    def test_bad_parameters_are_refused_before_reading(self, name, value):
        corpus = Stream(S)
        with pytest.raises(ValueError, match=name):
            train(corpus, **{name: value})
        assert corpus.passes == 0
