"""What a save writes, which opens in plain gensim."""

import io
import pickle
import stat
import subprocess
import sys
import threading

import numpy as np
import pytest
from gensim.models import FastText, KeyedVectors

from gensim_torch_sgns.model.saving import persistence

from .numbered import (
    SIDE_FILES,
    Ours,
    Plain,
    UsersOwn,
    contents,
    linux_only,
    make,
    names,
    number_at,
    number_of,
)

pytestmark = pytest.mark.filterwarnings("ignore:This process .* is multi-threaded:DeprecationWarning")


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
