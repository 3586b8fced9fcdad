"""gensim's own tests of FastText, from the installed package, run against our class.

Left out: its classes that test only gensim's hashing and file parsing, and those that it skips itself, which
need Facebook's program.
"""

import tempfile

import gensim.models.fasttext
import pytest
from gensim.test import test_fasttext as suite

from gensim_torch_sgns import fasttext


@pytest.fixture(autouse=True)
def our_class(monkeypatch, tmp_path):
    monkeypatch.setattr(suite, "FT_gensim", fasttext.FastText)
    monkeypatch.setattr(gensim.models.fasttext, "load_facebook_model", fasttext.load_facebook_model)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.chdir(tmp_path)  # some save there


class TestModel(suite.TestFastTextModel):
    pass


class TestContinuing(suite.NativeTrainingContinuationTest):
    pass


class TestHashes(suite.HashCompatibilityTest):
    pass


class TestNoBuckets(suite.ZeroBucketTest):
    pass


class TestUnicode(suite.UnicodeVocabTest):
    pass


class TestFacebookFormat(suite.SaveFacebookFormatModelTest):
    pass


class TestSameBytes(suite.SaveGensimByteIdentityTest):
    pass


test_sg_hs_training = suite.test_sg_hs_training
test_cbow_hs_training = suite.test_cbow_hs_training
test_sg_hs_training_fromfile = suite.test_sg_hs_training_fromfile
test_cbow_hs_training_fromfile = suite.test_cbow_hs_training_fromfile
