import tempfile

import pytest

from gensim_torch_sgns.corpus import recording
from gensim_torch_sgns.engines.cpu import pacing


@pytest.fixture
def replicas_on_short_runs(monkeypatch):
    """A test's corpus is so small that it would otherwise get one thread, whatever `workers` is."""
    monkeypatch.setattr(pacing, "_FEWEST_MERGES_PER_REPLICA", 1)


@pytest.fixture
def spill_folder(tmp_path, monkeypatch):
    (folder := tmp_path / "spill").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    monkeypatch.setattr(recording, "_MEMORY_BYTES", 1000)
    return folder
