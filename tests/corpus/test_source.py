"""When a corpus is read."""

import os

import numpy as np
import pytest
from gensim.models.callbacks import CallbackAny2Vec
from gensim.models.word2vec import LineSentence

from gensim_torch_sgns.callbacks import Checkpoint
from gensim_torch_sgns.corpus import blocks
from gensim_torch_sgns.training import epoch

from ..spy import Stream, spying, text_of
from .samples import WORDS, EachEpoch, S, train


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
