"""Temporary and cache folders that fail, kills, company, and memory."""

import errno
import os
import shutil
import subprocess
import sys
import tempfile
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from gensim_torch_sgns import Word2Vec, epoch, jit
from gensim_torch_sgns.corpus import Corpus, blocks, recording

from .spy import QUICK, text_of, zipf_sentences

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and Linux's limits")

S = zipf_sentences(10_000)


@pytest.fixture
def spill_folder(tmp_path, monkeypatch):
    (folder := tmp_path / "spill").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    monkeypatch.setattr(recording, "_MEMORY_BYTES", 1000)
    return folder


def open_files(folder, process="self"):
    links = [os.path.realpath(link) for link in Path(f"/proc/{process}/fd").iterdir()]
    return [link for link in links if link.startswith(f"{folder}/")]


def start(code, **environment):
    return subprocess.Popen(
        [sys.executable, "-c", code],
        env={**os.environ, **{name: str(value) for name, value in environment.items()}},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def output_of(process):
    output, _ = process.communicate()
    assert process.returncode == 0
    return output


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


class TestCompileCache:
    PROGRAM = """if True:
        import sys
        sys.path.insert(0, {folder!r})
        {before}
        from summing import total
        {after}
        print(total(4), total(2.5), sum(total.stats.cache_hits.values()))
    """

    @pytest.fixture
    def run(self, tmp_path):
        (tmp_path / "summing.py").write_text(
            "from gensim_torch_sgns.jit import compiled\n@compiled\ndef total(n): return n + n"
        )

        def run(before="", after=""):
            code = self.PROGRAM.format(folder=str(tmp_path), before=before, after=after)
            cache = tmp_path / "cache"
            return output_of(start(code, NUMBA_CACHE_DIR=cache, XDG_CACHE_HOME=cache)).split()

        return run

    def test_it_is_used_and_survives_damage(self, run, tmp_path):
        assert run() == ["8", "5.0", "0"]
        damaged, _ = (tmp_path / "cache").rglob("total-*")
        damaged.write_bytes(damaged.read_bytes()[:100])
        assert run() == ["8", "5.0", "1"]

    def test_zeroed_code_is_compiled_again(self, run, tmp_path):
        run()
        for damaged in (tmp_path / "cache").rglob("total-*"):
            code = bytearray(damaged.read_bytes())
            code[400:900] = bytes(500)
            damaged.write_bytes(code)
        assert run() == ["8", "5.0", "0"]

    def test_an_edit_to_any_file_of_the_package_compiles_again(self, run, tmp_path):
        package = shutil.copytree(Path(jit.__file__).parent, tmp_path / "gensim_torch_sgns")
        assert [run()[2], run()[2]] == ["0", "2"]
        with (package / "engines/gpu/tiles.py").open("a") as source:
            source.write("# an edit")
        assert run()[2] == "0"

    def test_disabling_numba_is_an_error_that_names_the_variable(self):
        command = [sys.executable, "-c", "import gensim_torch_sgns as g; g.Word2Vec([['a']], min_count=1)"]
        ended = subprocess.run(command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, capture_output=True)
        assert b"RuntimeError: NUMBA_DISABLE_JIT is set" in ended.stderr

    def test_no_folder_is_usable(self, run, tmp_path):
        for name in ("cache", "__pycache__"):
            (tmp_path / name).touch()
        assert run() == ["8", "5.0", "0"]

    def test_the_folder_is_lost_after_import(self, run, tmp_path):
        cache = repr(str(tmp_path / "cache"))
        assert run(after=f"import shutil; shutil.rmtree({cache}); open({cache}, 'w')") == ["8", "5.0", "0"]

    def test_the_folder_is_full(self, run, tmp_path):
        assert run(after="import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (99, 99))") == ["8", "5.0", "0"]
        assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]

    def test_threads_and_processes_train_at_once_on_a_cold_one(self, tmp_path):
        (path := tmp_path / "corpus").write_text(text_of(S))
        code = f"""if True:
            from concurrent.futures import ThreadPoolExecutor
            from gensim_torch_sgns import Word2Vec
            train = lambda seed: Word2Vec(corpus_file={str(path)!r}, seed=seed, **{QUICK}).wv.vectors
            print([vectors.tobytes().hex() for vectors in ThreadPoolExecutor(3).map(train, range(3))])
        """
        processes = [start(code, NUMBA_CACHE_DIR=tmp_path / "cache") for _ in range(2)]
        alone = [Word2Vec(S, seed=seed, **QUICK).wv.vectors.tobytes().hex() for seed in range(3)]
        outputs = [*map(output_of, processes), output_of(start(code, NUMBA_CACHE_DIR=tmp_path / "cache"))]
        assert [output == f"{alone}\n" for output in outputs] == [True] * 3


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
