"""Models that can be told apart, and processes to save them in."""

import contextlib
import multiprocessing
import os
import sys

import gensim
import pytest

Plain = gensim.models.Word2Vec

SIDE_FILES = {"sep_limit": 1000}

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses fork, signals and POSIX files")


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
