"""Threads of the user's, and memory."""

import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from gensim_torch_sgns import Word2Vec
from gensim_torch_sgns.corpus import blocks
from gensim_torch_sgns.training import epoch

from ..spy import QUICK, text_of, zipf_sentences

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and Linux's limits")

S = zipf_sentences(10_000)


@pytest.mark.usefixtures("replicas_on_short_runs")
def test_threads_each_train_a_model_with_several_workers():
    def train(seed):
        return Word2Vec(S, **{**QUICK, "workers": 2}, seed=seed, deterministic=True).wv.vectors

    with ThreadPoolExecutor(3) as pool:
        np.testing.assert_array_equal(list(pool.map(train, range(3))), list(map(train, range(3))))


def peak_bytes(job):
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


class TestMemory:
    @pytest.mark.parametrize("end", ["\n", " "])
    def test_it_is_flat_in_the_files_length(self, tmp_path, spill_folder, monkeypatch, end):
        monkeypatch.setattr(blocks, "BLOCK_BYTES", 50_000)
        monkeypatch.setattr(epoch, "_POOL", 100_000)
        peaks = []
        for copies in (1, 5, 50):  # the first run loads the compiled code
            (tmp_path / "corpus").write_text(text_of(S, end=end) * copies)
            peaks.append(peak_bytes(lambda: Word2Vec(corpus_file=tmp_path / "corpus", **QUICK)))
        assert peaks[2] - peaks[1] < 45 * sum(map(len, S)) / 2  # an eighth of the extra words' ids

    @pytest.mark.parametrize("options", [{}, {"hs": 1}, {"sg": 1, "compute_loss": True}], ids=str)
    def test_a_small_call_copies_no_matrix(self, options):
        model = Word2Vec(**{**QUICK, "workers": 2}, **options)
        model.build_vocab_from_freq({f"w{rank}": 5 for rank in range(20_000)})

        def call():
            model.train(S[:5], total_examples=5, epochs=1)

        call()
        assert peak_bytes(call) < model.wv.vectors.nbytes / 2
