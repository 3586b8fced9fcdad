"""The temporary file that holds a long corpus's ids."""

import errno
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from gensim_torch_sgns import Word2Vec
from gensim_torch_sgns.corpus import Chunk, Corpus, recording

from ..processes import start
from ..spy import QUICK, zipf_sentences

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and Linux's limits")

S = zipf_sentences(10_000)


def open_files(folder, process="self"):
    links = [os.path.realpath(link) for link in Path(f"/proc/{process}/fd").iterdir()]
    return [link for link in links if link.startswith(f"{folder}/")]


class TestSpillFile:
    def test_it_is_gone_after_an_error_whose_traceback_is_kept(self, spill_folder):
        model = Word2Vec(S, **QUICK)
        with pytest.raises(TypeError) as while_reading:
            Word2Vec([*S, [None]], **QUICK)
        with pytest.raises(FloatingPointError) as while_training:
            model.train(S, total_examples=len(S), epochs=1, start_alpha=10)
        assert while_reading.tb and while_training.tb
        assert not open_files(spill_folder) and not os.listdir(spill_folder)

    def test_it_is_gone_after_a_kill(self, spill_folder):
        code = """if True:
            from gensim_torch_sgns import Word2Vec, corpus
            corpus.recording._MEMORY_BYTES = 1000
            model = Word2Vec(cache_corpus=True)
            model.build_vocab([["a"] * 1000])
            input("spilled\\n")
        """
        with start(code, TMPDIR=spill_folder) as process:
            assert process.stdout.readline() == "spilled\n"
            assert len(open_files(spill_folder, process.pid)) == 1
            process.kill()
        assert not os.listdir(spill_folder)

    @pytest.mark.parametrize("room", [0, 100_000])
    def test_a_full_folder(self, spill_folder, room):
        import resource

        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            with pytest.raises(OSError, match="TMPDIR") as caught:
                Word2Vec(S, **QUICK)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert caught.value.errno == errno.EFBIG
        assert not open_files(spill_folder)

    def test_an_unusable_folder_matters_only_to_a_long_corpus(self, spill_folder):
        spill_folder.rmdir()
        assert Word2Vec(S[:5], **QUICK).corpus_count == 5
        with pytest.raises(OSError, match="TMPDIR"):
            Word2Vec(S, **QUICK)

    def test_readers_do_not_share_a_position(self, spill_folder):
        """As forked processes would, which inherit one open file."""
        corpus = Corpus(S, None, 1)
        corpus.prepare({f"w{rank}": rank for rank in range(300)}, 300)
        file = corpus._recording._file.fileno()
        before = os.lseek(file, 0, os.SEEK_CUR)
        assert len(next(corpus.read(None, True)).tokens)
        assert os.lseek(file, 0, os.SEEK_CUR) == before


def test_threads_replay_one_recording_that_is_in_memory():
    recorded = recording.Recording([Chunk(np.arange(1, 2 * 10**6, 2, dtype=np.int32), 1)])

    def is_whole(_):
        tokens = np.concatenate([chunk.tokens for chunk in recorded.replay(None, None)])
        return (np.diff(tokens) == 2).all()

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert all(pool.map(is_whole, range(100)))
    finally:
        sys.setswitchinterval(interval)


def test_writing_aside_records_the_same():
    random = np.random.default_rng(0)
    chunks = [Chunk(random.integers(1000, size=size, dtype=np.int32), 7) for size in [5, 40_000, 0] * 40]
    [alone], [aside] = (
        recording.Recording(chunks, is_aside).replay(None, None, 10**7) for is_aside in (False, True)
    )
    assert np.array_equal(alone.tokens, aside.tokens) and aside.sentences == 840
