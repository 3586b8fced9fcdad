import pytest
import smart_open

from .samples import TEXT, S, train


@pytest.fixture(scope="module")
def clean():
    return train(S)


@pytest.fixture
def path(tmp_path):
    (tmp_path / "corpus.txt").write_bytes(TEXT.encode())
    return tmp_path / "corpus.txt"


@pytest.fixture
def openings(monkeypatch):
    opened, real = [], smart_open.open

    def spy(name, mode="r", **kwargs):
        if "r" in mode:
            opened.append(name)
        return real(name, mode, **kwargs)

    monkeypatch.setattr(smart_open, "open", spy)
    return opened
