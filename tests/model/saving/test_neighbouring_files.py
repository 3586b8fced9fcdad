"""No writer touches a file but the one named and those of the model that it replaces."""

import os
import pickle
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from gensim.models import KeyedVectors
from hypothesis import example, given, settings
from hypothesis import strategies as st

from gensim_torch_sgns import Word2Vec
from gensim_torch_sgns.callbacks import Checkpoint, TensorBoard
from gensim_torch_sgns.cli import main, outputs
from gensim_torch_sgns.model.saving import persistence, staging

from ...topics import CORPUS, trained, written
from .numbered import SIDE_FILES, Plain, contents, make, names, number_at, number_of

NAMES = ["m", "m.wv", "m.v2", "m.gz", "m.gz.wv", "m.syn1neg", "m.wv.wv"]
USERS_FILES = [
    f"{name}.{array}.{suffix}"
    for name in NAMES[:5]
    for array in ("vectors", "wv.vectors", "syn1", "syn1neg", "biases", "norms")
    for suffix in ("npy", "npz")
]
STEPS = st.one_of(
    st.tuples(st.just("user"), st.sampled_from(USERS_FILES), st.none()),
    st.tuples(st.sampled_from(["model", "hs", "kv", "text"]), st.sampled_from(NAMES), st.booleans()),
)


def vectors_at(path, kind):
    if kind == "text":
        return KeyedVectors.load_word2vec_format(path)
    return KeyedVectors.load(str(path)) if kind == "kv" else Plain.load(str(path)).wv


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(st.lists(STEPS, max_size=7))
@example([("user", "m.wv.vectors.npy", None), ("model", "m", False)])
@example([("user", "m.wv.vectors.npy", None), ("model", "m", True), ("model", "m", True)])
@example([("model", "m", True), ("kv", "m.wv", False)])
@example([("model", "m", True), ("kv", "m.wv", True)])
@example([("kv", "m.wv", True), ("model", "m", True), ("kv", "m.wv", False)])
def test_whatever_was_stored_under_other_names_stays_whole(steps):
    stored, users = {}, {}
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        for number, (kind, name, is_large) in enumerate(steps):
            path, model = Path(folder, name), make(number, hs=kind == "hs")
            if kind == "user":
                if not path.exists():
                    path.write_bytes(users.setdefault(path, b"mine"))
                continue
            if kind == "text":
                outputs.write(model, str(path), "text")
            else:
                persistence.save(model.wv if kind == "kv" else model, path, **SIDE_FILES if is_large else {})
            stored[path] = kind, number
            for path, (kind, number) in stored.items():
                vectors = vectors_at(path, kind)
                assert vectors.index_to_key[0].startswith(f"{number}_") and (vectors.vectors == number).all()
                assert kind in ("kv", "text") or number_at(path) == number
            assert all(path.read_bytes() == content for path, content in users.items())


def test_a_taken_name_gives_one_file_and_a_warning(tmp_path):
    np.save(tmp_path / "m.syn1neg.npy", [1])
    with pytest.warns(UserWarning, match=r"m\.syn1neg\.npy is not this model's"):
        persistence.save(make(1), tmp_path / "m", **SIDE_FILES)
    assert names(tmp_path) == ["m", "m.syn1neg.npy"] and number_at(tmp_path / "m") == 1


@pytest.mark.parametrize("options", [{}, SIDE_FILES])
@pytest.mark.filterwarnings("ignore:.*not this model's")
def test_a_file_that_gensim_gave_to_two_owners_stays(tmp_path, options):
    old = make(1, Plain)
    old.save(str(tmp_path / "m"), **SIDE_FILES)
    old.wv.save(str(tmp_path / "m.wv"), **SIDE_FILES)
    persistence.save(make(2), tmp_path / "m", **options)
    assert number_at(tmp_path / "m") == 2
    assert (KeyedVectors.load(str(tmp_path / "m.wv")).vectors == 1).all()


def test_the_old_models_own_arrays_go_whatever_their_names(tmp_path):
    old = make(1, hs=1)
    old.extra, old.sparse = np.ones(2000), scipy.sparse.csr_matrix(np.ones((50, 50)))
    persistence.save(old, tmp_path / "m", **SIDE_FILES)
    persistence.save(make(2), tmp_path / "m")
    assert names(tmp_path) == ["m"]


def test_the_file_being_replaced_runs_no_code(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (tmp_path / "m").write_bytes(pickle.dumps(MakesAFolder()))
    np.save(tmp_path / "m.labels.npy", [1])
    persistence.save(make(1), tmp_path / "m")
    assert names(tmp_path) == ["m", "m.labels.npy"]


def test_a_first_save_that_stops_between_renames_leaves_its_names_free(tmp_path, monkeypatch):
    put = staging.put
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(staging, "put", lambda staged, to: 1 / 0 if to.name == "m" else put(staged, to))
        persistence.save(make(1), tmp_path / "m", **SIDE_FILES)
    persistence.save(make(2), tmp_path / "m", **SIDE_FILES)
    assert names(tmp_path) == ["m", "m.syn1neg.npy", "m.wv.vectors.npy"]


@pytest.mark.parametrize("options", [{}, SIDE_FILES])
def test_a_load_that_a_save_overtakes_gives_one_model(tmp_path, monkeypatch, options):
    persistence.save(make(1), tmp_path / "m", **SIDE_FILES)
    unpickle, newer = persistence.utils.unpickle, [make(2)]

    def overtaken(name):
        model = unpickle(name)
        while newer:
            persistence.save(newer.pop(), name, **options)
        return model

    monkeypatch.setattr(persistence.utils, "unpickle", overtaken)
    model = Word2Vec.load(tmp_path / "m")
    assert number_of(model) == 2


def test_clean_up_spares_a_folder_with_a_similar_name(tmp_path):
    (folder := tmp_path / ".gensim-torch-sgns-staging-backup").mkdir()
    (folder / "notes").write_text("mine")
    persistence.save(make(1), tmp_path / "m")
    assert contents(folder) == {"notes": b"mine"}


def test_the_command_leaves_a_model_whole_when_it_writes_vectors_beside_it(tmp_path):
    persistence.save(make(1), tmp_path / "m", **SIDE_FILES)
    corpus = written(CORPUS, tmp_path / "corpus")
    assert main(["train", corpus, "-o", str(tmp_path / "m.wv"), "--format", "kv"]) == 0
    assert number_at(tmp_path / "m") == 1


def test_callbacks_keep_what_their_folder_holds(tmp_path):
    for name in ("words.tsv", "vectors.tsv", "projector_config.pbtxt", "run.wv.vectors.npy"):
        (tmp_path / name).write_text("# mine")
    before = contents(tmp_path)
    trained(callbacks=[TensorBoard(tmp_path), Checkpoint(tmp_path / "run")])
    after = contents(tmp_path)
    assert after.pop("projector_config.pbtxt").startswith(before.pop("projector_config.pbtxt"))
    assert before.items() < after.items()


@pytest.mark.filterwarnings("ignore:.*not this model's")
def test_a_side_file_that_links_to_another_models_is_not_written_through(tmp_path):
    persistence.save(make(1), tmp_path / "m", **SIDE_FILES)
    (tmp_path / "n").write_bytes((tmp_path / "m").read_bytes())
    for array in "wv.vectors.npy", "syn1neg.npy":
        (tmp_path / f"n.{array}").symlink_to(tmp_path / f"m.{array}")
    persistence.save(make(2), tmp_path / "n", **SIDE_FILES)
    assert (number_at(tmp_path / "m"), number_at(tmp_path / "n")) == (1, 2)
