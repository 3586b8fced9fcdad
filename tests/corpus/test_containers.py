"""Whatever holds the sentences, and whatever a sentence is, every word trains or an error says why not."""

from collections import Counter, deque

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch
from gensim.models.callbacks import CallbackAny2Vec

from gensim_torch_sgns import Word2Vec

from ..spy import QUICK, Stream, spying, zipf_sentences

S = zipf_sentences(200)
WORDS = Counter(word for sentence in S for word in sentence)


class Tap:
    """Looks restartable, and is not."""

    def __init__(self, items):
        self.items = iter(items)

    def __iter__(self):
        yield from self.items


class SizedTap(Tap):
    def __len__(self):
        return 1


class FreshIterators:
    columns = ("title", "body")  # as a user's reader of tables has

    def __iter__(self):
        return (map(str, sentence) for sentence in [[], *S])


PLAIN = {
    "list": list,
    "tuple": tuple,
    "deque": deque,
    "values": lambda sentences: dict(enumerate(sentences)).values(),
    "array": lambda sentences: np.fromiter(sentences, object),
    "series": lambda sentences: pd.Series(np.fromiter(sentences, object)),
}
ITERATORS = {
    "map": lambda words: map(str, words),
    "iter": iter,
    "generator": lambda words: (w for w in words),
}


def words_by_epoch(corpus, **options):
    with spying() as epochs:
        keys = Word2Vec(corpus, **QUICK, sample=0, **options).wv.index_to_key
    assert {type(key) for key in keys} == {str}
    return [Counter(keys[row] for batch in batches for row in batch.words) for batches in epochs]


@pytest.mark.parametrize("container", PLAIN.values(), ids=PLAIN)
@pytest.mark.parametrize("sentence", ITERATORS.values(), ids=ITERATORS)
@pytest.mark.parametrize("options", [{}, {"callbacks": [CallbackAny2Vec()]}, {"max_vocab_size": 10**6}])
def test_iterators_in_plain_data_train(container, sentence, options):
    assert words_by_epoch(container([*map(sentence, [[], *S])]), **options) == [WORDS] * 2


@pytest.mark.parametrize("container", [Stream, list])
@pytest.mark.parametrize("sentence", [iter, Tap, SizedTap, lambda words: np.array(words, object).flat])
@pytest.mark.parametrize("lazy", [1, len(S)])
def test_sentences_that_run_dry_are_refused_until_they_are_cached(container, sentence, lazy):
    def corpus():
        return container([*map(sentence, S[:lazy]), *S[lazy:]])

    model = Word2Vec(**QUICK)
    model.build_vocab(used := corpus())
    with pytest.raises(TypeError, match="cache_corpus=True"):
        model.train(used, total_examples=len(S), epochs=1)
    assert words_by_epoch(corpus(), cache_corpus=True) == [WORDS] * 2


def test_used_up_iterators_are_found_among_fresh_ones():
    model, old = Word2Vec(**QUICK), [*map(iter, S)]
    model.build_vocab(old)
    with pytest.raises(TypeError, match="sentence 1 is an iterator with no words left"):
        model.train([iter(S[0]), *old], total_examples=len(S), epochs=1)


def test_with_cache_corpus_an_empty_iterator_is_an_empty_sentence():
    model = Word2Vec([*S, iter(())], **QUICK, cache_corpus=True)
    assert model.train([*map(iter, [[], *S])], total_examples=len(S), epochs=1)[1] == WORDS.total()


def test_iterators_that_are_made_anew_train():
    assert words_by_epoch(FreshIterators()) == [WORDS] * 2


@pytest.mark.parametrize(
    "column",
    [pa.array(S), pa.chunked_array([S[:9], S[9:]]), pd.Series(S, dtype=pd.ArrowDtype(pa.list_(pa.string())))],
    ids=["array", "chunked", "pandas"],
)
def test_an_arrow_column_gives_plain_keys(column):
    assert words_by_epoch(column) == [WORDS] * 2


def test_arrow_numbers_are_ints():
    assert [type(key) for key in Word2Vec(pa.array([[7, 8]]), **QUICK).wv.index_to_key] == [int, int]


@pytest.mark.parametrize(
    ("corpus", "cause"),
    [
        (pd.DataFrame({"words": S}), "not a DataFrame. Pass the column"),
        (pa.table({"words": S}), "not a Table. Pass the column"),
        (dict(enumerate(S)), r"not a dict.* values\(\)"),
        ([{"words": words} for words in S], "sentence 0 .* pass the field"),
        (pa.array([S[0], None]), "sentence 1 .* is None"),
        ([list(pa.array(S[0]))], "token 0 of sentence 0"),
        ([list(torch.arange(3))], "token 0 of sentence 0"),
    ],
    ids=["frame", "table", "dict", "records", "null", "scalars", "tensors"],
)
def test_what_would_train_on_something_else_is_refused(corpus, cause):
    with pytest.raises(TypeError, match=cause):
        Word2Vec(corpus, **QUICK)
