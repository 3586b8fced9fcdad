"""How many threads a job gets, and what it says while it waits."""

import time
from unittest import mock

import numba
import pytest

from gensim_torch_sgns import Word2Vec, threads
from gensim_torch_sgns.model import run
from gensim_torch_sgns.training import loop, progress

from ..spy import QUICK, Stream, spying, zipf_sentences

S = zipf_sentences(300)


def test_a_streams_size_is_judged_from_its_own_sentences():
    model, stream = Word2Vec(**QUICK), Stream([["a", "b"] * 1000] * 200)
    model.build_vocab_from_freq({"a": 5, "b": 5})
    with spying(), mock.patch.object(loop, "open_engine", wraps=loop.open_engine) as opened:
        assert model.train(stream, total_examples=200, epochs=2)[1] == 800_000
    assert (opened.call_args.args[0].epoch_words, stream.passes) == (400_000, 2)


def test_a_containers_quota_limits_the_cores(monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda process: range(64), raising=False)
    monkeypatch.setattr("loky.cpu_count", lambda: 3)
    monkeypatch.setattr(threads, "_allowed_cores", threads._allowed_cores.__wrapped__)
    assert Word2Vec(workers=-1).workers == 3


class Slow(Stream):
    def __iter__(self):
        time.sleep(0.3)
        return super().__iter__()


@pytest.mark.parametrize(
    ("corpus", "cache", "lines"), [(Slow(S), False, 1), (Slow(S), True, 0), (Stream(S), False, 0)]
)
def test_a_corpus_that_training_waits_for_is_named_once(monkeypatch, caplog, corpus, cache, lines):
    monkeypatch.setattr(run, "_NOTICEABLE_SECONDS", 0.25)
    Word2Vec(S, **QUICK)  # compiles
    Word2Vec(corpus, **QUICK | {"epochs": 3}, cache_corpus=cache)
    said = [message for message in caplog.messages if "cache_corpus=True" in message]
    assert len(said) == lines and all("% of the time" in message for message in said)


@pytest.mark.parametrize(
    ("wanted", "seconds", "is_shown"), [(True, 0, True), (True, 600, False), (False, 0, False)]
)
def test_a_long_compile_shows_on_the_bar(monkeypatch, capsys, wanted, seconds, is_shown):
    monkeypatch.setattr(progress, "_LONG_COMPILE_SECONDS", seconds)
    with progress.Bar(wanted, "training", 5):
        numba.njit(lambda n: n + 1)(1)
    assert ("compiling" in capsys.readouterr().err) == is_shown
