"""Saves that fail, are killed, or meet each other."""

import contextlib
import errno
import io
import os
import random
import signal
import sys
import threading
import time

import numpy as np
import pytest

from gensim_torch_sgns.model.saving import persistence, staging

from .numbered import (
    SIDE_FILES,
    Plain,
    child,
    contents,
    exit_code,
    linux_only,
    make,
    names,
    number_at,
    number_of,
)

pytestmark = pytest.mark.filterwarnings("ignore:This process .* is multi-threaded:DeprecationWarning")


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
