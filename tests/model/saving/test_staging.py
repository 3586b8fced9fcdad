"""URLs, pipes, compression, and places that cannot be written."""

import gzip
import io
import lzma
import os
import pickle
import stat
import threading
import types
from pathlib import Path

import pytest
import smart_open.transport

from gensim_torch_sgns.model.saving import persistence, staging

from .numbered import (
    SIDE_FILES,
    Ours,
    linux_only,
    make,
    names,
    number_at,
    number_of,
)

pytestmark = pytest.mark.filterwarnings("ignore:This process .* is multi-threaded:DeprecationWarning")


@pytest.fixture
def store(monkeypatch):
    """An object store in memory, at memory://."""
    objects = {}

    class Upload(io.BytesIO):
        def close(self):
            if not self.closed:
                objects[self.name] = self.getvalue()
            super().close()

    def open_uri(uri, mode, _):
        stream = Upload() if mode == "wb" else type("Download", (io.BytesIO,), {})(objects[uri])
        stream.name = uri
        return stream

    transport = types.SimpleNamespace(open_uri=open_uri, parse_uri=lambda _: {"scheme": "memory"})
    monkeypatch.setitem(smart_open.transport._REGISTRY, "memory", transport)
    return objects


@pytest.mark.parametrize("url", ["memory://bucket/model", "memory://bucket/model.gz"])
def test_a_url_gets_one_object_and_keeps_it_when_a_save_fails(store, url):
    persistence.save(make(1), url, separately=["syn1neg"], **SIDE_FILES)
    broken = make(2)
    broken.extra = threading.Lock()
    with pytest.raises(TypeError):
        persistence.save(broken, url)
    assert list(store) == [url]
    assert number_at(url) == number_of(persistence.load(Ours, url)) == 1


def test_replacing_compresses_by_name_and_is_all_or_nothing(tmp_path):
    path = tmp_path / "vectors.txt.gz"
    with staging.replacing(path) as staged:
        make(1).wv.save_word2vec_format(staged)
        assert not path.exists()
    with pytest.raises(KeyboardInterrupt), staging.replacing(path) as staged:
        staged.write_text("half")
        raise KeyboardInterrupt
    assert gzip.decompress(path.read_bytes()).startswith(b"200 16\n")
    assert names(tmp_path) == [path.name]


@linux_only
def test_a_pipe_is_written_to_and_not_replaced(path):
    os.mkfifo(path)
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        with staging.replacing(path) as staged:
            staged.write_text("words")
        assert reader.read() == b"words"
    assert path.is_fifo()


@pytest.mark.parametrize(
    ("name", "error", "cause"),
    [
        ("missing/model", FileNotFoundError, "no folder .*missing"),
        (".", IsADirectoryError, "folder"),
        ("new/", IsADirectoryError, "folder"),
        ("nonsense://bucket/model", NotImplementedError, "nonsense"),
    ],
)
def test_check_writable_names_the_cause(tmp_path, monkeypatch, name, error, cause):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(error, match=cause):
        staging.check_writable(name)
    staging.check_writable("model")
    assert names(tmp_path) == []


@linux_only
def test_read_only_files_and_folders_are_refused(path, monkeypatch):
    def is_writable(file, _):  # by its mode, as the real check always passes for root
        return bool(Path(file).stat().st_mode & stat.S_IWUSR)

    persistence.save(make(1), path)
    monkeypatch.setattr(os, "access", is_writable)
    path.chmod(0o444)
    with pytest.raises(PermissionError, match="read-only"):
        persistence.save(make(2), path)
    path.parent.chmod(0o555)
    with pytest.raises(PermissionError, match=r"folder .* not writable"):
        staging.check_writable(path.with_name("other"))
    path.parent.chmod(0o755)
    assert number_at(path) == 1


def test_an_xz_name_is_compressed(tmp_path):
    persistence.save(make(1), tmp_path / "m.xz")
    assert lzma.decompress((tmp_path / "m.xz").read_bytes()).startswith(pickle.PROTO)
