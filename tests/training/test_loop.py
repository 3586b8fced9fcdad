"""The epoch loop: learning rates, divergence, errors, interrupts and progress."""

import io
import logging
import os
import signal
import sys
import threading
import time

import gensim
import numpy as np
import pytest
from gensim.models.callbacks import CallbackAny2Vec

from gensim_torch_sgns import Word2Vec
from gensim_torch_sgns.corpus import Corpus, source
from gensim_torch_sgns.threads import ordered_map
from gensim_torch_sgns.training import epoch, progress

from ..spy import QUICK, Stream, spying, text_of, zipf_sentences

pytestmark = pytest.mark.usefixtures("replicas_on_short_runs")

S = zipf_sentences(5000)
WORDS = sum(map(len, S))
MODES = {
    "skip-gram": {"sg": 1},
    "CBOW": {},
    "CBOW sums": {"cbow_mean": 0},
    "skip-gram hs": {"sg": 1, "hs": 1, "negative": 0},
    "CBOW hs": {"hs": 1, "negative": 0},
    "NCE": {"sg": 1, "objective": "nce"},
}
THREADS = [{"workers": 1}, {"workers": 3}, {"workers": 3, "deterministic": True}]


@pytest.fixture(autouse=True)
def no_thread_is_left():
    before = set(threading.enumerate())
    yield
    assert set(threading.enumerate()) <= before


class TestLearningRate:
    @pytest.mark.parametrize("wrap", [list, Stream])
    @pytest.mark.parametrize(
        "arguments",
        [
            {"total_examples": 200},
            {"total_words": 200_000, "start_alpha": 0.05, "end_alpha": 0.01},
            {"total_examples": 100},
            {"total_examples": 400, "total_words": 1},
        ],
    )
    def test_it_follows_gensims(self, wrap, arguments):
        corpus, expected = [[f"w{n % 50}" for n in range(1000)]] * 200, []

        class Noting(gensim.models.Word2Vec):
            def _do_train_job(self, sentences, alpha, inits):
                expected.append(alpha)
                return 0, sum(map(len, sentences))

        with spying(gensim.models.word2vec.MAX_WORDS_IN_BATCH) as epochs:
            for model in (Word2Vec(**QUICK), Noting(**QUICK)):
                model.build_vocab(corpus)
                model.train(wrap(corpus), epochs=3, **arguments)
        assert [batch.alpha for batches in epochs for batch in batches] == pytest.approx(expected)

    def test_it_is_even_over_sentences_of_any_length(self):
        corpus = [["a"]] * 50_000 + [["b"] * 500] * 100
        with spying(5000) as epochs:
            Word2Vec(corpus, **{**QUICK, "epochs": 1}, alpha=1, min_alpha=0, sample=0)
        before = np.cumsum([0, *(len(batch.words) for batch in epochs[0][:-1])])
        assert [batch.alpha for batch in epochs[0]] == pytest.approx(1 - before / 100_000, abs=1e-3)


class TestPast32Bits:
    def test_counting(self, monkeypatch):
        monkeypatch.setattr(
            source, "with_room", lambda counts, length: np.full(length, 2**32 - 1, counts.dtype)
        )
        counts, _, _ = Corpus([["a", "b", "a"]], None, 1).count(False, lambda *progress: None)
        assert counts == {"a": 2**32 + 1, "b": 2**32}

    @pytest.mark.parametrize("total", ["total_words", "total_examples"])
    def test_totals_and_rates(self, monkeypatch, total):
        real_tally, factor = epoch.Tally, 10**6  # a portion's is made of two counts
        monkeypatch.setattr(epoch, "Tally", lambda *n: real_tally(*(c * factor ** (len(n) == 2) for c in n)))
        model = Word2Vec(**QUICK, alpha=1, min_alpha=0)
        model.build_vocab_from_freq({"a": 2**40, "b": 2**33})
        size = {"total_words": 40_000, "total_examples": 400}[total]
        with spying() as epochs:
            _, raw = model.train([["a", "b"] * 50] * 400, epochs=2, **{total: size * factor})
        assert raw == 80_000 * factor
        rates = [batch.alpha for batches in epochs for batch in batches]
        assert rates == pytest.approx(1 - np.arange(8) / 8, abs=0.02)


def communities(walks, seed=0):
    """Walks that each stay within one of ten groups of twenty nodes."""
    random = np.random.default_rng(seed)
    return (20 * random.integers(10, size=(walks, 1)) + random.integers(20, size=(walks, 20))).tolist()


@pytest.mark.parametrize("mode", MODES)
class TestDivergence:
    @pytest.mark.parametrize(
        ("corpus", "workers"),
        [
            ([["red", "fox", "runs"], ["grey", "wolf", "sleeps"]] * 200, 1),
            (S, 1),
            (Stream(S), 3),
            (communities(500), 1),
        ],
        ids=["tiny", "text", "stream", "walks"],
    )
    def test_garbage_is_an_error(self, mode, corpus, workers):
        with pytest.raises(FloatingPointError, match="alpha"):
            Word2Vec(corpus, **{**QUICK, "workers": workers, "epochs": 5}, alpha=10, **MODES[mode])

    @pytest.mark.parametrize("alpha", [0.05, 0.1, 0.25, 0.5, 1])
    def test_a_run_that_learns_is_no_error(self, mode, alpha, recwarn):
        walks, model = communities(2000), Word2Vec(**QUICK, alpha=alpha, **MODES[mode])
        model.build_vocab(walks)
        try:
            model.train(walks, total_examples=len(walks), epochs=3)
        except FloatingPointError:
            assert alpha > 0.1
            assert self.purity(model) < 0.6
        else:
            warned = any("lower alpha" in str(warning.message) for warning in recwarn)
            assert alpha > 0.1 if warned else self.purity(model) > 0.9

    def test_small_calls_on_a_trained_model(self, mode):
        model = Word2Vec(communities(2000), **QUICK, **MODES[mode])
        strangers = np.random.default_rng(0).integers(200, size=(30, 1, 3)).tolist()
        for number, corpus in enumerate(strangers):
            model.train(corpus, total_examples=1, epochs=1 + number % 2 * 10)
        assert self.purity(model) > 0.9
        with pytest.raises(FloatingPointError, match="alpha"):
            model.train(communities(50, 1), total_examples=50, epochs=2, start_alpha=10)

    def test_weights_that_are_not_finite(self, mode):
        model = Word2Vec(S, **QUICK, **MODES[mode])
        model.wv.vectors[-1] = np.nan
        with pytest.raises(FloatingPointError, match="not finite"):
            model.train(S, total_words=WORDS, epochs=1)

    @staticmethod
    def purity(model):
        return np.mean(
            [model.wv.most_similar([node], topn=1)[0][0] // 20 == node // 20 for node in range(200)]
        )


class TestErrors:
    @pytest.mark.parametrize("threads", THREADS, ids=str)
    @pytest.mark.parametrize("failing_pass", [1, 3])
    @pytest.mark.parametrize("error", [OSError("mine"), TypeError("mine"), KeyboardInterrupt()], ids=repr)
    def test_from_the_iterable(self, monkeypatch, threads, failing_pass, error):
        monkeypatch.setattr(epoch, "_POOL", 10_000)

        class Failing(Stream):
            def __iter__(self):
                yield from super().__iter__()
                if self.passes == failing_pass:
                    raise error

        with pytest.raises(type(error)) as caught:
            Word2Vec(Failing(S), **{**QUICK, **threads})
        assert caught.value is error

    @pytest.mark.parametrize("event", ["on_train_begin", "on_epoch_begin", "on_epoch_end", "on_train_end"])
    def test_from_a_callback(self, event):
        model, callback = Word2Vec(S, **{**QUICK, "workers": 3}), CallbackAny2Vec()
        setattr(callback, event, lambda model: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            model.train(S, total_words=WORDS, epochs=2, callbacks=[callback])
        assert model.train(S, total_words=WORDS, epochs=1)[1] == WORDS

    @pytest.mark.parametrize("threads", [0, 1, 3])
    def test_from_a_worker(self, threads):
        results = []
        with pytest.raises(ZeroDivisionError):
            results.extend(ordered_map(lambda n: 6 // n, [1, 2, 3, 0, 6], threads))
        assert results == [6, 3, 2]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
class TestCtrlC:
    """Each job would run for hours, so a test ends only if the interrupt is heard."""

    def interrupt(self, job):
        timer = threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT))
        handler = signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            with pytest.raises(KeyboardInterrupt):
                timer.start()
                job()
        finally:
            timer.cancel()
            timer.join()
            signal.signal(signal.SIGINT, handler)

    def test_while_a_thread_starts(self, monkeypatch):
        def start(thread, real=threading.Thread.start):
            real(thread)
            raise KeyboardInterrupt

        monkeypatch.setattr(threading.Thread, "start", start)
        with pytest.raises(KeyboardInterrupt):
            list(ordered_map(time.sleep, [0.2], 1))

    def test_while_reading(self, tmp_path):
        (tmp_path / "corpus").write_text(text_of(S) * 10)
        reader = gensim.models.word2vec.PathLineSentences(tmp_path)
        model = Word2Vec(reader, **{**QUICK, "workers": 3})
        reader.input_files *= 10**6
        self.interrupt(lambda: model.build_vocab(reader))

    @pytest.mark.parametrize("threads", THREADS, ids=str)
    @pytest.mark.parametrize("shape", [{}, {"window": 5000, "negative": 2000}], ids=str)
    def test_while_training(self, threads, shape):
        model, corpus = Word2Vec(S, **{**QUICK, **threads}, sg=1), [text_of(S).split()]
        vars(model).update(shape)
        self.interrupt(lambda: model.train(corpus, total_words=WORDS, epochs=10**7))
        assert np.isfinite(model.wv.vectors).all()
        assert model.train(S[:5], total_examples=5, epochs=1)[1] == sum(map(len, S[:5]))


class TestProgress:
    @pytest.mark.parametrize(
        ("wanted", "terminal", "patience", "shown"),
        [
            (True, False, 99, True),
            (None, True, 0, True),
            (None, True, 99, False),
            (None, False, 0, False),
            (False, True, 0, False),
        ],
    )
    def test_when_the_bar_shows(self, monkeypatch, wanted, terminal, patience, shown):
        screen = io.StringIO()
        screen.isatty = lambda: terminal
        monkeypatch.setattr(sys, "stderr", screen)
        monkeypatch.setattr(progress, "_PATIENCE_SECONDS", patience)
        Word2Vec(S, **QUICK, progress=wanted)
        assert ("reading" in screen.getvalue(), "training: 100%" in screen.getvalue()) == (shown, shown)

    def test_a_total_that_is_too_small(self, capsys):
        Word2Vec(S, **QUICK, progress=True).train(S, total_words=10, epochs=1)
        assert "100%" in capsys.readouterr().err.split("\r")[-1]

    def test_gensims_log_lines(self, caplog, monkeypatch):
        seconds = iter(range(10**6))
        monkeypatch.setattr(time, "perf_counter", lambda: next(seconds))
        with caplog.at_level(logging.INFO):
            Word2Vec(S, **QUICK)
        assert "PROGRESS: at sentence #0" in caplog.text
        assert "EPOCH 1 - PROGRESS: at 100.00% examples" in caplog.text
        assert f"EPOCH 1: training on {WORDS} raw words" in caplog.text
