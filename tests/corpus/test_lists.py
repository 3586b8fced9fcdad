"""A list that is scanned as bytes gives what looking its words up gives."""

from enum import Enum
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gensim_torch_sgns import Word2Vec
from gensim_torch_sgns.corpus import lists
from gensim_torch_sgns.corpus.iterables import Sentences
from gensim_torch_sgns.corpus.tokens import Numbering


class Named(str, Enum):  # noqa: UP042 (this kind does not hash as its string)
    A = "a"


plain = st.text("ab é語\n\ud800", min_size=1, max_size=12) | st.sampled_from("ab")
odd = st.sampled_from(["", "\0", "a\0b", 7, Named.A, np.str_("b"), ("a",)])
corpora = st.lists(
    st.lists(plain, max_size=6) | st.lists(plain, max_size=6) | st.tuples(plain, odd), max_size=12
)


def encoded(reader, threads):
    numbering = Numbering()
    chunks = list(reader.encode(numbering.lookup, threads))
    tokens = [token for chunk in chunks for token in chunk.tokens.tolist()]
    lengths = [length for chunk in chunks for length in np.diff(chunk.bounds).tolist()]
    return tokens, lengths, [(type(word), word) for word in numbering]


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(corpora, st.integers(1, 9), st.sampled_from([0, 2]))
def test_any_words_in_any_blocks(corpus, block_words, threads):
    with mock.patch.object(lists, "_BLOCK_WORDS", block_words):
        assert encoded(lists.Lists(corpus), threads) == encoded(Sentences(corpus), 0)


def test_a_long_list_of_strings_is_not_looked_up_word_by_word(monkeypatch):
    monkeypatch.setattr(Sentences, "encode", lambda *_: 1 / 0)
    model = Word2Vec()
    model.build_vocab([["new york", "b"] * 10] * 10_000)
    assert model.wv.get_vecattr("new york", "count") == 100_000


def test_a_gap_late_in_a_long_list_is_placed():
    with pytest.raises(TypeError, match="token 1 of sentence 10000"):
        Word2Vec([["a"] * 20] * 10_000 + [["a", None]])
