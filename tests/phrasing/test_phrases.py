"""Our phrases, counts and scores are gensim's, to the last bit and in the same order."""

import copy
import pickle
from unittest import mock

import pytest
from gensim.models import phrases as gensim
from gensim.models.word2vec import LineSentence
from gensim.test.utils import lee_corpus_list
from hypothesis import given, settings
from hypothesis import strategies as st

from gensim_torch_sgns import Phrases, Word2Vec
from gensim_torch_sgns.corpus import blocks, iterables, lists
from gensim_torch_sgns.phrases import ENGLISH_CONNECTOR_WORDS, FrozenPhrases

from ..spy import Stream
from ..topics import SMALL, assert_same_weights, written

LEE = list(lee_corpus_list)
ENGLISH = {"min_count": 2, "connector_words": ENGLISH_CONNECTOR_WORDS}


def dice(worda_count, wordb_count, bigram_count, len_vocab, min_count, corpus_word_count):
    return 2 * bigram_count / (worda_count + wordb_count) + len_vocab / corpus_word_count / 100


words = st.sampled_from(["a", "b", "c", "of", "the"]) | st.text("ab_é ", max_size=3)
corpora = st.lists(st.lists(words, max_size=10), max_size=12)
parameters = st.fixed_dictionaries(
    {
        "min_count": st.integers(1, 2),
        "max_vocab_size": st.sampled_from([40_000_000, 20, 5]),
        "delimiter": st.sampled_from(["_", "_", " ", "__"]),
        "connector_words": st.sampled_from([(), ("of", "the"), ("of", "", "a_b")]),
    }
)
scorings = st.sampled_from([("default", 0.01), ("default", 1.0), ("npmi", -1), ("npmi", 0.3), (dice, 0.4)])
seeded = settings(max_examples=400, derandomize=True, deadline=None, database=None)


def joined(model, corpus):
    return list(model[Stream(corpus)]) if corpus else []


def assert_same(ours, theirs, corpus):
    assert str(ours) == str(theirs)
    assert list(ours.export_phrases().items()) == list(theirs.export_phrases().items())
    assert joined(ours, corpus) == joined(theirs, corpus)
    assert joined(ours.freeze(), corpus) == joined(theirs.freeze(), corpus)
    assert list(copy.copy(ours).vocab.items()) == list(theirs.vocab.items())
    assert (ours.corpus_word_count, ours.min_reduce) == (theirs.corpus_word_count, theirs.min_reduce)


@seeded
@given(st.lists(st.tuples(corpora, st.booleans()), min_size=1, max_size=3), corpora, parameters, scorings)
def test_any_corpus_in_any_number_of_lessons(lessons, unseen, parameters, scoring):
    ours, theirs = (
        cls(scoring=scoring[0], threshold=scoring[1], **parameters) for cls in (Phrases, gensim.Phrases)
    )
    with mock.patch.object(iterables, "_CHUNK_WORDS", 16):
        for corpus, looks_at_vocab in lessons:
            for model in ours, theirs:
                model.add_vocab(corpus * 2)
            assert_same(ours, theirs, corpus + unseen)
            assert not looks_at_vocab or ours.vocab == theirs.vocab


@pytest.mark.parametrize("frozen", [False, True])
@pytest.mark.parametrize("way", ["list", "file", "stream"])
def test_a_second_pass_for_trigrams_and_a_model_of_them(tmp_path, monkeypatch, way, frozen):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 5000)
    monkeypatch.setattr(lists, "_BLOCK_WORDS", 5000)
    source = {"list": LEE, "file": LineSentence(written(LEE, tmp_path / "lee")), "stream": Stream(LEE)}[way]

    def twice(cls, corpus):
        for _ in range(2):
            model = cls(corpus, **ENGLISH)
            corpus = (model.freeze() if frozen else model)[corpus]
        return model, corpus

    (ours, our_corpus), (theirs, their_corpus) = twice(Phrases, source), twice(gensim.Phrases, LEE)
    expected = list(their_corpus)
    assert any(word.count("_") > 1 for sentence in expected for word in sentence)
    if way != "stream":  # whose first sentences are taken one by one
        monkeypatch.setattr(gensim._PhrasesTransformation, "analyze_sentence", lambda *_: 1 / 0)
    assert list(our_corpus) == expected and list(ours.vocab.items()) == list(theirs.vocab.items())
    assert_same_weights(Word2Vec(our_corpus, **SMALL), Word2Vec(expected, **SMALL))


def test_a_model_reads_a_file_once_and_makes_no_sentence(tmp_path, monkeypatch):
    corpus = Phrases(LEE, **ENGLISH).freeze()[LineSentence(written(LEE, tmp_path / "lee"))]
    monkeypatch.setattr(type(corpus), "__iter__", lambda _: 1 / 0)
    with mock.patch.object(blocks, "_opened", wraps=blocks._opened) as opened:
        assert "united_states" in Word2Vec(corpus, **SMALL).wv
    assert opened.call_count == 1


def test_edits_count():
    model, sentences = Phrases(LEE, **ENGLISH), Stream([["united", "states", "the", "man"]])
    frozen = model.freeze()
    del frozen.phrasegrams["united_states"]
    frozen.phrasegrams["states_the_man"] = float("inf")
    assert list(frozen[sentences]) == [["united", "states_the_man"]]
    assert list(model[sentences]) == [["united_states", "the", "man"]]
    model.vocab["united_states"] = 1
    assert list(model[sentences]) == sentences.sentences


def test_a_subclass_has_its_rule_followed():
    class Shy(Phrases):
        def score_candidate(self, *words):
            return None, None

    assert list(Shy(LEE)[LEE]) == LEE


def test_a_generator_is_answered_a_sentence_at_a_time():
    sentences = iter(LEE)
    next(iter(Phrases(LEE)[sentences]))
    assert len(list(sentences)) == len(LEE) - 1


@pytest.mark.parametrize("cls", [Phrases, FrozenPhrases])
def test_files_hold_gensims_class_and_pickles_its_state(tmp_path, cls):
    model = Phrases(LEE, **ENGLISH) if cls is Phrases else Phrases(LEE, **ENGLISH).freeze()
    model.save(tmp_path / "phrases")
    assert b"gensim_torch_sgns" not in (tmp_path / "phrases").read_bytes().replace(bytes(tmp_path), b"")
    assert b"phrasing" not in pickle.dumps(model).replace(bytes(tmp_path), b"")
    plain, loaded = gensim.Phrases.load(str(tmp_path / "phrases")), cls.load(str(tmp_path / "phrases"))
    assert (type(plain), type(loaded)) == (getattr(gensim, cls.__name__), cls)
    assert list(plain[LEE]) == list(loaded[LEE]) == list(pickle.loads(pickle.dumps(model))[LEE]) != LEE


@pytest.mark.parametrize(
    ("corpus", "cause"),
    [([["a", 7]], "the token 7"), (["a b"], "split it"), ("lee.txt", "iterable of lists")],
)
def test_bad_input_is_named_and_loses_nothing(corpus, cause):
    model = Phrases(LEE[:3])
    with pytest.raises(TypeError, match=cause):
        model.add_vocab(corpus)
    assert model.vocab == gensim.Phrases(LEE[:3]).vocab


@pytest.mark.parametrize("few", [LEE[:2], Stream(LEE[:2]), [LEE[:2]]], ids=["list", "stream", "nested"])
def test_a_few_sentences_do_not_pay_for_a_table(monkeypatch, few):
    ours, theirs = (cls(LEE, **ENGLISH).freeze() for cls in (Phrases, gensim.Phrases))
    monkeypatch.setattr(FrozenPhrases, "_joiner", lambda _: 1 / 0)
    assert list(map(list, ours[ours[few]])) == list(map(list, theirs[theirs[few]]))
