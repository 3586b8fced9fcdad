"""gensim's own tests of Doc2Vec, from the installed package, run against our class."""

import tempfile

import gensim.models.doc2vec
import pytest
from gensim.test import test_doc2vec as suite

from gensim_torch_sgns import Doc2Vec


@pytest.fixture(autouse=True)
def our_class(monkeypatch, tmp_path):
    monkeypatch.setattr(suite, "doc2vec", type(suite)("doc2vec"))
    vars(suite.doc2vec).update(vars(gensim.models.doc2vec), Doc2Vec=Doc2Vec)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


class TestModel(suite.TestDoc2VecModel):
    pass
