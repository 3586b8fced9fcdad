"""The cache of compiled code, in folders that fail and in company."""

import inspect
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import pytest
from numba.core import caching

from gensim_torch_sgns import Word2Vec, jit

from .processes import output_of, start
from .spy import QUICK, text_of, zipf_sentences

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and Linux's limits")

S = zipf_sentences(10_000)


def test_numbas_private_cache_is_as_jit_py_expects():
    advice = f"Numba {numba.__version__} has changed its cache: adapt `_Cache` in jit.py"
    dispatcher = numba.njit(cache=True)(text_of)
    assert isinstance(getattr(dispatcher, "_cache", None), caching.FunctionCache), advice
    assert hasattr(dispatcher._cache, "_cache_file") and hasattr(dispatcher._cache, "cache_path"), advice
    for owner, name, parameters in [
        (dispatcher._cache, "_load_overload", 2),
        (dispatcher._cache._cache_file, "load", 1),
        (dispatcher._cache._cache_file, "save", 2),
    ]:
        assert hasattr(owner, name), advice
        assert len(inspect.signature(getattr(owner, name)).parameters) == parameters, advice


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
