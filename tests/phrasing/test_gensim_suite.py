"""gensim's own tests of Phrases, from the installed package, run against our classes."""

import pytest
from gensim.test import test_phrases as suite

from gensim_torch_sgns import phrases


@pytest.fixture(autouse=True)
def our_classes(monkeypatch):
    for name in "Phrases", "FrozenPhrases":
        monkeypatch.setattr(suite, name, getattr(phrases, name))


class TestModel(suite.TestPhrasesModel):
    pass


class TestPersistence(suite.TestPhrasesPersistence):
    pass


class TestFrozen(suite.TestFrozenPhrasesModel):
    pass


class TestFrozenPersistence(suite.TestFrozenPhrasesPersistence):
    pass


class TestConnectors(suite.TestPhrasesModelCommonTerms):
    pass


class TestCompatibility(suite.TestFrozenPhrasesModelCompatibility):
    pass
