"""Files, pipes and gensim's readers."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import threading
from contextlib import contextmanager

import gensim
import pytest
from gensim.models.callbacks import CallbackAny2Vec
from gensim.models.word2vec import LineSentence, PathLineSentences, Text8Corpus

from gensim_torch_sgns import Word2Vec
from gensim_torch_sgns.corpus import blocks, recording

from ..spy import QUICK, text_of, trained_sentences
from .samples import TEXT, S, assert_same, counts, train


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
