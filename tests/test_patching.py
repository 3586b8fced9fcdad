"""Under other people's code: `patch_gensim`, `run`, and gensim's names in our package."""

import copy
import importlib
import pickle
import subprocess
import sys
import types

import gensim.models
import pytest

import gensim_torch_sgns
from gensim_torch_sgns import Phrases, Word2Vec, patch_gensim

from .processes import output_of, start
from .topics import CORPUS, SMALL, assert_same_weights

pytestmark = pytest.mark.filterwarnings("ignore:.*imported gensim's classes already")
Plain = gensim.models.Word2Vec


def test_every_way_of_importing_gives_ours_until_it_is_undone():
    with patch_gensim():
        from gensim.models import phrases, word2vec

        with patch_gensim():
            pass
        assert gensim.models.Word2Vec is word2vec.Word2Vec is Word2Vec
        assert "a__b" in gensim.models.Phrases([["a", "b"]], delimiter="__").vocab
        assert (
            gensim.models.Phrases is Phrases
            and type(phrases.Phraser(Phrases(CORPUS))).__module__ == Phrases.__module__
        )
    assert gensim.models.Word2Vec is word2vec.Word2Vec is Plain


def test_it_names_the_modules_that_came_first(monkeypatch):
    monkeypatch.setitem(sys.modules, "early_bird", early := types.ModuleType("early_bird"))
    early.Word2Vec = Plain
    with pytest.warns(UserWarning, match="early_bird"):
        patch_gensim().undo()


def test_files_open_in_plain_gensim_and_gensims_own_models_go_on_working(tmp_path):
    earlier = Plain(CORPUS, **SMALL)
    with patch_gensim():
        model = gensim.models.Word2Vec(CORPUS, **SMALL)
        for _ in range(2):
            model.save(str(tmp_path / "ours"), sep_limit=100)
        assert_same_weights(gensim.models.Word2Vec.load(str(tmp_path / "ours")), model)
        gensim.models.Phrases(CORPUS).save(str(tmp_path / "phrases"))
        earlier.save(str(tmp_path / "earlier"))
        assert type(copy.deepcopy(earlier)) is Plain
        assert_same_weights(pickle.loads(pickle.dumps(earlier)), earlier)
        assert type(gensim.models.Phrases.load(str(tmp_path / "phrases"))) is Phrases
        gensim.models.FastText(CORPUS, bucket=50, **SMALL).save(str(tmp_path / "fast"))
    code = f"""if True:
        import os, sys, gensim
        sys.modules["gensim_torch_sgns"] = None
        os.chdir({str(tmp_path)!r})
        for name in "ours", "phrases", "earlier", "fast":
            print(gensim.utils.SaveLoad.load(name).__module__)
    """
    names = [module.removeprefix("gensim.models.") for module in output_of(start(code)).split()]
    assert names == ["word2vec", "phrases", "word2vec", "fasttext"]


@pytest.mark.parametrize("program", [["script.py"], ["-m", "script"]])
def test_run_takes_a_program_as_it_is(tmp_path, program):
    (tmp_path / "beside.py").write_text("from gensim.models import Word2Vec")
    (tmp_path / "script.py").write_text(
        "import os, sys, beside\nos.chdir(os.path.dirname(__file__))\n"
        "print(__name__, beside.Word2Vec.__module__, sys.argv[1:])\nsys.exit(7)"
    )
    command = [sys.executable, "-m", "gensim_torch_sgns", "run", *program, "--help", "a b"]
    ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (ended.returncode, ended.stdout) == (7, "__main__ gensim_torch_sgns.word2vec ['--help', 'a b']\n")


@pytest.mark.parametrize("name", ["", ".word2vec", ".phrases", ".callbacks", ".fasttext", ".doc2vec", ".nmf"])
def test_every_public_name_of_gensims_is_here(name):
    theirs, ours = (
        importlib.import_module(package + name) for package in ("gensim.models", "gensim_torch_sgns")
    )
    assert not [name for name in vars(theirs).copy() if name[0] != "_" and not hasattr(ours, name)]


def test_what_we_lack_is_gensims_own_and_a_typo_is_an_error():
    from gensim_torch_sgns.keyedvectors import KeyedVectors

    assert gensim_torch_sgns.KeyedVectors is KeyedVectors is gensim.models.KeyedVectors
    with pytest.raises(ImportError):
        from gensim_torch_sgns import Word2vec  # noqa: F401
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("gensim_torch_sgns.ldamodels")
