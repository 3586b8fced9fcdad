"""gensim's own tests of Word2Vec, from the installed package, run against our class.

One is left out: test_word2vec_stand_alone_script starts a script of gensim's, which uses gensim's class.
gensim itself skips test_method_in_bulk, and the tests of wmdistance unless POT is installed.
"""

import tempfile
from types import SimpleNamespace

import pytest
from gensim.models import word2vec
from gensim.test import test_word2vec as suite

from gensim_torch_sgns import Word2Vec


@pytest.fixture(autouse=True)
def our_class(monkeypatch, tmp_path):
    # A stand-in for the module: gensim's own code and pickles need the real one's class unchanged.
    monkeypatch.setattr(suite, "word2vec", SimpleNamespace(**{**vars(word2vec), "Word2Vec": Word2Vec}))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.chdir(tmp_path)


class TestModel(suite.TestWord2VecModel):
    pass


class TestWordMoversDistance(suite.TestWMD):
    pass


class TestReaders(suite.TestWord2VecSentenceIterators):
    pass
