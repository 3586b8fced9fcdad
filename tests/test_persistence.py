"""Saves are all or nothing, and what they write opens in plain gensim."""

import contextlib
import errno
import gzip
import io
import lzma
import multiprocessing
import os
import pickle
import random
import signal
import stat
import subprocess
import sys
import threading
import time
import types
from pathlib import Path

import gensim
import numpy as np
import pytest
import smart_open.transport
from gensim.models import FastText, KeyedVectors

from gensim_torch_sgns import persistence, staging

Plain = gensim.models.Word2Vec
SIDE_FILES = {"sep_limit": 1000}
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses fork, signals and POSIX files")
pytestmark = pytest.mark.filterwarnings("ignore:This process .* is multi-threaded:DeprecationWarning")


class Ours(Plain):
    def make_cum_table(self):
        self.cum_table = "ours"


class UsersOwn(Plain):
    pass


def make(number, cls=Ours, words=200, **parameters):
    """A model with `number` in its keys and in every weight, so that a mix of two is plain to see."""
    model = cls(vector_size=16, min_count=1, **parameters)
    model.build_vocab([[f"{number}_{i}" for i in range(words)]])
    for weights in arrays(model):
        weights[:] = number
    return model


def arrays(model):
    return [model.wv.vectors] + [getattr(model, name) for name in ("syn1", "syn1neg") if hasattr(model, name)]


def number_of(model):
    number = int(model.wv.index_to_key[0].split("_")[0])
    assert len(arrays(model)) == 1 + bool(model.negative) + bool(model.hs)
    assert all(len(weights) == len(model.wv) and (weights == number).all() for weights in arrays(model))
    return number


def number_at(path):
    return number_of(Plain.load(str(path)))


def names(folder):
    return sorted(os.listdir(folder))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@contextlib.contextmanager
def child(function, *args):
    process = multiprocessing.get_context("fork").Process(target=function, args=args)
    process.start()
    try:
        yield process
    finally:
        process.kill()
        process.join()


def exit_code(function, *args):
    with child(function, *args) as process:
        process.join(60)
        return process.exitcode


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model"


def test_as_gensim_shares_the_arrays_and_leaves_the_machine_behind():
    model = make(1)
    vars(model).update(device="cpu", engine="torch", progress=True, distributed=False, objective="nce")
    vars(model.wv)["__numpys"] = ["vectors"]
    copy = persistence.as_gensim(model)
    assert type(copy) is Plain
    assert vars(model).keys() - vars(copy).keys() == {"device", "engine", "progress", "distributed"}
    assert vars(model.wv).keys() - vars(copy.wv).keys() == {"__numpys"}
    assert copy.wv.vectors is model.wv.vectors and copy.syn1neg is model.syn1neg
    copy.add_lifecycle_event("copied")
    assert model.lifecycle_events[-1]["event"] != "copied"


@pytest.mark.parametrize("name", ["model", "model.gz", "model.bz2", "model.xz", "m.npy", "lock", "[é] *:1"])
@pytest.mark.parametrize("options", [{}, SIDE_FILES, {"separately": ["syn1neg"]}])
def test_an_overwrite_leaves_the_files_that_gensim_would(tmp_path, name, options):
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    ours.mkdir(), theirs.mkdir()
    persistence.save(make(1, hs=1), ours / name, **SIDE_FILES)
    persistence.save(make(2), ours / name, **options)
    make(2, Plain).save(str(theirs / name), **options)
    assert names(ours) == names(theirs)
    assert number_at(ours / name) == 2


def test_a_saved_model_opens_without_this_package(path):
    model = make(1)
    model.biases = np.arange(2000, dtype=np.float32)
    persistence.save(model, path, **SIDE_FILES)
    script = """
import sys
sys.modules["gensim_torch_sgns"] = sys.modules["tests"] = None
from gensim.models import Word2Vec
model = Word2Vec.load(sys.argv[1])
assert type(model) is Word2Vec and model.biases[7] == 7 and model.wv["1_0"][0] == 1
"""
    subprocess.run([sys.executable, "-c", script, path], check=True)


def test_the_saving_event_has_the_real_name(path):
    model = make(1)
    persistence.save(model, path)
    loaded = persistence.load(Ours, path)
    assert loaded.lifecycle_events[:-1] == model.lifecycle_events
    saving, loading = loaded.lifecycle_events[-2:]
    assert (saving["event"], saving["fname_or_handle"]) == ("saving", str(path))
    assert (loading["event"], loading["fname"]) == ("loaded", str(path))


def test_ignored_attributes_stay_on_the_live_model_only(path):
    model = make(1)
    model.extra = threading.Lock()
    for _ in range(2):
        persistence.save(model, path, ignore=["extra"], **SIDE_FILES)
    assert Plain.load(str(path)).extra is None
    assert model.extra is not None


def test_a_handle_gets_a_model_that_needs_no_side_files(path):
    persistence.save(make(1), path, **SIDE_FILES)
    with open(path.with_name("again"), "wb") as handle:
        persistence.save(persistence.load(Ours, path), handle)
    assert number_at(path.with_name("again")) == 1


def test_a_part_may_refer_back_to_the_model():
    model, handle = make(1), io.BytesIO()
    model.wv.owner = model
    persistence.save(model, handle)
    loaded = pickle.loads(handle.getvalue())
    assert loaded.wv.owner is loaded


def test_other_classes_are_saved_and_loaded_as_themselves(path):
    model = make(1, UsersOwn)
    model.device = "cpu"
    persistence.save(model, path, portable=False, **SIDE_FILES)
    loaded = persistence.load(Ours, path)
    assert type(loaded) is UsersOwn and number_of(loaded) == 1 and not hasattr(loaded, "device")

    FastText([["red", "fox"]], min_count=1, bucket=10).save(str(path))
    assert type(persistence.load(Ours, path)) is FastText

    persistence.save(model.wv, path, portable=False, **SIDE_FILES)
    assert KeyedVectors.load(str(path)).index_to_key == model.wv.index_to_key
    with pytest.raises(AttributeError, match="KeyedVectors"):
        persistence.load(Ours, path)


def test_load_builds_the_noise_table_once_and_with_the_new_class(path, monkeypatch):
    make(1, Plain).save(str(path))
    monkeypatch.setattr(Plain, "make_cum_table", lambda self: pytest.fail("gensim's slow table was built"))
    loaded = persistence.load(Ours, path)
    assert type(loaded) is Ours and loaded.cum_table == "ours"


@linux_only
def test_a_memory_mapped_model_is_saved_over_its_own_files(path):
    persistence.save(make(1), path, **SIDE_FILES)
    mapped = persistence.load(Ours, path, mmap="r")
    assert isinstance(mapped.wv.vectors, np.memmap)
    persistence.save(mapped, path, **SIDE_FILES)
    assert number_at(path) == number_of(mapped) == 1


@pytest.mark.parametrize("spelling", ["~/model", "file://{home}/model"])
def test_smart_opens_local_names_work_with_side_files(path, monkeypatch, spelling):
    monkeypatch.setenv("HOME", str(path.parent))
    monkeypatch.setenv("USERPROFILE", str(path.parent))
    name = spelling.format(home=path.parent)
    persistence.save(make(1), name, **SIDE_FILES)
    assert number_at(path) == number_of(persistence.load(Ours, name)) == 1


def test_neighbours_files_are_not_taken_for_old_side_files(path):
    make(1, Plain).save(f"{path}.v2", **SIDE_FILES)
    make(2, Plain).wv.save(f"{path}.wv", **SIDE_FILES)
    np.save(f"{path}.labels.npy", np.arange(3))
    before = contents(path.parent)
    persistence.save(make(3), path)
    assert before.items() < contents(path.parent).items()


@linux_only
def test_permissions_are_those_of_an_overwrite_in_place(path):
    def modes():
        return {file.name: stat.S_IMODE(file.stat().st_mode) for file in path.parent.iterdir()}

    path.with_name("usual").touch()
    persistence.save(make(1), path, separately=["syn1neg"])
    assert modes()["model"] == modes()["usual"]
    path.with_name("usual").unlink()
    path.chmod(0o600)
    path.with_name("model.syn1neg.npy").chmod(0o640)
    persistence.save(make(2), path, **SIDE_FILES)
    assert modes() == {"model": 0o600, "model.syn1neg.npy": 0o640, "model.wv.vectors.npy": 0o600}


@linux_only
def test_a_link_stays_and_the_model_loads_under_both_names(path):
    real = path.parent / "store" / "real"
    real.parent.mkdir()
    persistence.save(make(1), real, **SIDE_FILES)
    path.symlink_to(real)
    persistence.save(make(2), path, **SIDE_FILES)
    assert path.is_symlink()
    assert number_at(path) == number_at(real) == 2
    assert names(real.parent) == ["real"]


@linux_only
def test_a_linked_side_file_is_written_through(path):
    persistence.save(make(1), path, **SIDE_FILES)
    side, elsewhere = path.with_name("model.syn1neg.npy"), path.with_name("elsewhere.npy")
    side.rename(elsewhere)
    side.symlink_to(elsewhere)
    persistence.save(make(2), path, **SIDE_FILES)
    assert side.is_symlink() and number_at(path) == 2


@pytest.mark.parametrize("options", [{}, SIDE_FILES])
def test_an_unpicklable_attribute_harms_neither_the_file_nor_the_model(path, options):
    persistence.save(make(1), path, **options)
    before = contents(path.parent)
    model = make(2)
    model.extra = threading.Lock()
    for destination in (path, io.BytesIO()):
        with pytest.raises(TypeError, match="pickle"):
            persistence.save(model, destination, **options)
    assert contents(path.parent) == before
    assert number_of(model) == 2


@linux_only
@pytest.mark.parametrize("name", ["model", "model.gz"])
@pytest.mark.parametrize("overwrite", [False, True])
def test_a_write_that_is_cut_short_anywhere_loses_nothing(tmp_path, name, overwrite):
    import resource

    path, new = tmp_path / name, make(2)
    # One array outweighs the pickle, so some limits stop nothing but its last bytes.
    new.extra = np.random.default_rng(0).random(5000)
    persistence.save(make(1), path, **(SIDE_FILES if overwrite else {}))
    before = contents(tmp_path)

    def save_under_rising_limits():
        for limit in range(0, 200_000, 1500):
            resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
            try:
                return persistence.save(new, path, **SIDE_FILES)
            except OSError as error:
                assert error.errno == errno.EFBIG or "disk full" in str(error)
                assert contents(tmp_path) == before and number_of(new) == 2

    assert exit_code(save_under_rising_limits) == 0
    assert number_at(path) == 2
    assert np.array_equal(Plain.load(str(path)).extra, new.extra)


@linux_only
@pytest.mark.parametrize("name", ["model", "model.gz"])
@pytest.mark.parametrize("old_options", [{}, SIDE_FILES])
@pytest.mark.parametrize("new_options", [{}, SIDE_FILES])
def test_a_kill_at_each_rename_leaves_one_whole_model(tmp_path, name, old_options, new_options):
    path, old, new = tmp_path / name, make(1, hs=1), make(2)

    def save_and_die_at(step):
        put, steps = staging.put, iter(range(100))

        def die_on_cue():
            if next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)

        staging.put = lambda *files: (die_on_cue(), put(*files), die_on_cue())
        persistence.save(new, path, **new_options)

    persistence.save(old, path, **old_options)
    clean, found = names(tmp_path), []
    while exit_code(save_and_die_at, len(found)) == -signal.SIGKILL:
        found.append(number_at(path))
        persistence.save(old, path, **old_options)
        assert names(tmp_path) == clean
    assert found == sorted(found) and set(found) == {1, 2}


@linux_only
def test_200_kills_at_random_moments_each_leave_one_whole_model(path):
    models = [make(1, hs=1), make(2), make(3)]
    chance = random.Random(0)

    def save_forever(first, started):
        os.write(started, b".")
        for i in range(first, sys.maxsize):
            persistence.save(models[i % 3], path, **({} if i % 7 == 0 else SIDE_FILES))

    began = time.perf_counter()
    for model in models:
        persistence.save(model, path, **SIDE_FILES)
    three_saves, clean = min(time.perf_counter() - began, 0.2), names(path.parent)
    found, interrupted = set(), 0
    wait, started = os.pipe()
    for kill in range(200):
        with child(save_forever, kill, started) as process:
            os.read(wait, 1)
            time.sleep(chance.uniform(0, 2 * three_saves))
        assert process.exitcode == -signal.SIGKILL
        found.add(number_at(path))
        interrupted += any(name.startswith(".") for name in names(path.parent))
    os.close(wait), os.close(started)
    assert found == {1, 2, 3} and interrupted > 50
    persistence.save(models[2], path, **SIDE_FILES)
    assert names(path.parent) == clean


@linux_only
def test_a_save_waits_for_the_renames_of_another(path):
    persistence.save(make(1), path, **SIDE_FILES)
    other = threading.Thread(target=persistence.save, args=(make(2), path), kwargs=SIDE_FILES)
    with staging.turn_at(path):
        other.start()
        other.join(0.3)
        assert other.is_alive() and number_at(path) == 1
    other.join()
    assert number_at(path) == 2


@linux_only
def test_processes_that_save_to_one_path_leave_one_whole_model(path):
    def save_often(number):
        model = make(number)
        for _ in range(30):
            persistence.save(model, path, **SIDE_FILES)
            with staging.turn_at(path):
                number_at(path)

    with contextlib.ExitStack() as stack:
        for process in [stack.enter_context(child(save_often, number)) for number in (1, 2, 3)]:
            process.join(60)
            assert process.exitcode == 0
    assert names(path.parent) == ["model", "model.syn1neg.npy", "model.wv.vectors.npy"]


@linux_only
def test_the_staging_of_a_running_writer_is_left_alone(path):
    with staging.replacing(path) as staged:
        staged.write_text("slow")
        assert exit_code(persistence.save, make(1), path) == 0
    assert contents(path.parent) == {"model": b"slow"}


@linux_only
def test_a_disk_without_locks_is_still_written(path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr("fcntl.flock", refuse)
    with staging.replacing(path.with_name("slow")) as staged:
        staged.touch()
        persistence.save(make(1), path)
    assert number_at(path) == 1 and names(path.parent) == ["model", "slow"]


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
