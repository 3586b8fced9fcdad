"""The ways in: what is read, when, and what is refused."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import threading
from collections import Counter
from contextlib import contextmanager

import gensim
import numpy as np
import pandas as pd
import pytest
import smart_open
from gensim.models.callbacks import CallbackAny2Vec
from gensim.models.word2vec import LineSentence, PathLineSentences, Text8Corpus

from gensim_torch_sgns import Word2Vec, epoch
from gensim_torch_sgns.callbacks import Checkpoint
from gensim_torch_sgns.corpus import blocks, recording

from .spy import QUICK, Stream, spying, text_of, trained_sentences, zipf_sentences

S = zipf_sentences(3000)
WORDS = sum(map(len, S))
TEXT = text_of(S)


def train(*args, **kwargs):
    return Word2Vec(*args, **{**QUICK, **kwargs})


def assert_same(model, expected):
    assert list(map(str, model.wv.index_to_key)) == expected.wv.index_to_key
    assert (model.corpus_count, model.corpus_total_words) == (len(S), WORDS)
    np.testing.assert_array_equal(model.wv.vectors, expected.wv.vectors)


def counts(model):
    return [(word, model.wv.get_vecattr(word, "count")) for word in model.wv.index_to_key]


@pytest.fixture(scope="module")
def clean():
    return train(S)


@pytest.fixture
def path(tmp_path):
    (tmp_path / "corpus.txt").write_bytes(TEXT.encode())
    return tmp_path / "corpus.txt"


@pytest.fixture
def openings(monkeypatch):
    opened, real = [], smart_open.open

    def spy(name, mode="r", **kwargs):
        if "r" in mode:
            opened.append(name)
        return real(name, mode, **kwargs)

    monkeypatch.setattr(smart_open, "open", spy)
    return opened


class EachEpoch(CallbackAny2Vec):
    def __init__(self, action):
        self.on_epoch_end = lambda model: action()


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


class TestFiles:
    @pytest.mark.parametrize(
        "text",
        [
            TEXT,
            TEXT.rstrip(),
            "\ufeff" + TEXT,
            *(f"\ufeff{text_of(S[:9], end=end)}\ufeff{text_of(S[9:], end=end)}" for end in "\n\r"),
            *(text_of(S, end=end) for end in ("\r\n", "\r", "\n\n \n\t\r\n")),
            *(text_of(S, space=space) for space in ("\t", "\xa0", "\u3000", "  ")),
        ],
        ids=lambda text: ascii(text[:3] + text[-8:]),
    )
    def test_layouts_equal_the_clean_text(self, clean, path, monkeypatch, text):
        monkeypatch.setattr(blocks, "BLOCK_BYTES", 10_000)
        path.write_bytes(text.encode())
        assert_same(train(corpus_file=path), clean)

    @pytest.mark.parametrize(("suffix", "module"), [(".gz", gzip), (".bz2", bz2), (".xz", lzma)])
    def test_compressed(self, clean, tmp_path, suffix, module):
        path, data = tmp_path / f"corpus{suffix}", module.compress(TEXT.encode())
        path.write_bytes(data)
        assert_same(train(corpus_file=path), clean)
        path.write_bytes(data[: len(data) // 2])
        with pytest.raises(OSError, match=path.name):
            train(corpus_file=path)

    @pytest.mark.parametrize("name", [str, os.fsencode, lambda path: f"file://{path}"])
    def test_names(self, clean, path, name):
        assert_same(train(corpus_file=name(path)), clean)

    @pytest.mark.parametrize(
        "data",
        [
            *(TEXT.encode(encoding) for encoding in ("utf-16", "utf-16-le", "utf-16-be", "utf-32")),
            "語 文\n".encode("utf-16"),
            (TEXT + "café\n").encode("latin-1"),
            (TEXT + "é").encode()[:-1],
            gzip.compress(TEXT.encode(), mtime=0),
        ],
        ids=lambda data: data[:4].hex(),
    )
    @pytest.mark.parametrize("max_vocab_size", [None, 1000])
    def test_other_encodings_are_refused(self, path, data, max_vocab_size):
        path.write_bytes(data)
        with pytest.raises(UnicodeError, match=r"corpus\.txt must be UTF-8"):
            train(corpus_file=path, max_vocab_size=max_vocab_size)

    @pytest.mark.parametrize("data", [b"", codecs.BOM_UTF8, b" " * 9_000_000, b"\n" * 9_000_000], ids=len)
    def test_no_words(self, path, data):
        path.write_bytes(data)
        with pytest.raises(RuntimeError, match="empty"):
            train(corpus_file=path)

    @pytest.mark.parametrize("around", ["", TEXT], ids=["alone", "in text"])
    def test_the_longest_word(self, path, around):
        word = "x" * blocks.MAX_WORD_BYTES
        path.write_text(f"{around}{word}\n{around}")
        assert word in train(corpus_file=path).wv
        path.write_text(f"{around}{word * 2}\n{around}")
        with pytest.raises(ValueError, match=r"corpus\.txt has a word of over"):
            train(corpus_file=path)

    @pytest.mark.parametrize("name", ["absent.txt", "."])
    def test_no_such_file(self, tmp_path, name):
        with pytest.raises(FileNotFoundError, match=tmp_path.name):
            train(corpus_file=tmp_path / name)

    def test_a_long_line_is_cut_as_gensim_cuts_it(self, path):
        path.write_text(" ".join(map(str, range(25_000))))
        assert trained_sentences(corpus_file=path) == sorted(LineSentence(path))

    def test_spilling_changes_nothing(self, clean, path, monkeypatch):
        monkeypatch.setattr(recording, "_MEMORY_BYTES", 1000)
        assert_same(train(corpus_file=path), clean)


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="needs /dev/fd")
class TestPipes:
    @contextmanager
    def pipe(self):
        source, sink = os.pipe()

        def write():
            with open(sink, "w") as file:
                file.write(TEXT)

        writer = threading.Thread(target=write)
        writer.start()
        try:
            yield f"/dev/fd/{source}"
        finally:
            os.close(source)
            writer.join()

    @pytest.mark.parametrize("options", [{}, {"callbacks": [CallbackAny2Vec()]}, {"max_vocab_size": 1000}])
    def test_one_reading_serves_the_constructor(self, clean, options):
        with self.pipe() as name:
            assert_same(train(corpus_file=name, **options), clean)

    def test_a_second_call_needs_the_cache(self, clean):
        def in_two_calls(model):
            with self.pipe() as name:
                model.build_vocab(corpus_file=name)
                model.train(corpus_file=name, total_examples=len(S), epochs=2)
            return model

        assert_same(in_two_calls(train(cache_corpus=True)), clean)
        with pytest.raises(TypeError, match="cache_corpus=True"):
            in_two_calls(train())


class TestGensimsReaders:
    @pytest.mark.parametrize(
        "reader",
        [
            LineSentence,
            lambda path: LineSentence(path, max_sentence_length=7, limit=1234),
            lambda path: LineSentence(io.BytesIO(path.read_bytes()), limit=50),
            lambda path: Text8Corpus(path.with_name("one line"), max_sentence_length=100),
            lambda path: PathLineSentences(path.parent, max_sentence_length=50),
            lambda path: PathLineSentences(path.parent, max_sentence_length=3, limit=40),
        ],
    )
    @pytest.mark.parametrize("max_vocab_size", [None, 200])
    def test_counts_and_sentences_equal_gensims(self, path, monkeypatch, reader, max_vocab_size):
        monkeypatch.setattr(blocks, "BLOCK_BYTES", 3000)
        path.write_text(text_of(S, end="\n\n"))
        path.with_name("one line").write_text(" ".join(TEXT.split()))
        path.with_name("empty").touch()
        path.with_name("z.gz").write_bytes(gzip.compress(b"last words"))
        options = {**QUICK, "workers": 3, "max_vocab_size": max_vocab_size}
        ours, theirs = Word2Vec(**options), gensim.models.Word2Vec(**options)
        for model in (ours, theirs):
            model.build_vocab(reader(path))
        assert counts(ours) == counts(theirs)
        assert ours.corpus_count == theirs.corpus_count
        assert ours.corpus_total_words == theirs.corpus_total_words
        if not max_vocab_size:
            assert trained_sentences(reader(path)) == sorted(reader(path))

    def test_a_subclass_is_iterated(self, path):
        class Shouting(LineSentence):
            def __iter__(self):
                return ([word.upper() for word in sentence] for sentence in super().__iter__())

        assert trained_sentences(Shouting(path)) == sorted(Shouting(path))


class TestWhenItIsRead:
    def test_a_file_once_per_call(self, path, openings):
        model = train(corpus_file=path, epochs=3, callbacks=[Checkpoint(path.with_name("model"))])
        assert len(openings) == 1
        model.train(LineSentence(path), total_words=WORDS, epochs=3)
        assert len(openings) == 2

    def test_a_file_again_after_a_callback(self, path):
        rewrite = EachEpoch(lambda: path.write_text("w1 w2 w3"))
        with spying() as epochs:
            train(corpus_file=path, sample=0, callbacks=[rewrite])
        assert [sum(len(batch.words) for batch in batches) for batches in epochs] == [WORDS, 3]

    def test_a_list_again_after_a_callback(self):
        corpus = [["a", "b"]]
        grow = EachEpoch(lambda: corpus[0].append("a"))
        assert train(corpus).train(corpus, total_examples=1, epochs=3, callbacks=[grow])[1] == 2 + 3 + 4

    def test_a_file_changed_after_build_vocab_with_its_size_and_date_kept(self, path):
        path.write_text("a b c d")
        model, before = train(sample=0), path.stat()
        model.build_vocab(corpus_file=path)
        path.write_text("a a a x")
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert model.train(corpus_file=path, total_words=4, epochs=1) == (3, 4)

    def test_an_iterable_each_epoch_and_never_ahead_of_callbacks(self):
        corpus, seen = Stream(S), []

        class Watching(CallbackAny2Vec):
            def on_epoch_begin(self, model):
                seen.append(corpus.passes)

            on_epoch_end = on_epoch_begin

        train(corpus, epochs=3, workers=2, callbacks=[Watching()])
        assert seen == [1, 2, 2, 3, 3, 4]
        train(corpus, epochs=3)
        assert corpus.passes == 8

    @pytest.mark.parametrize("way", ["file", "list", "stream"])
    def test_each_word_once_an_epoch(self, path, monkeypatch, way):
        for name in ("_POOL", "_SMALLEST_STREAM_POOL"):
            monkeypatch.setattr(epoch, name, 20_000)
        monkeypatch.setattr(blocks, "BLOCK_BYTES", 10_000)
        words = list(map(str, range(60_000)))
        corpus = [words[:25_000], *(words[at : at + 7] for at in range(25_000, 60_000, 7))]
        path.write_text(text_of(corpus))
        source = {"file": LineSentence(path), "list": corpus, "stream": Stream(corpus)}[way]
        with spying() as epochs:
            train(source, sample=0, workers=3)
        first, second = (np.concatenate([batch.words for batch in batches]).tolist() for batches in epochs)
        assert sorted(first) == sorted(second) == list(range(len(words)))
        assert first != second
