"""One axis at a time around gensim's defaults, ours beside gensim's fastest mode for the same input.

python -m tests.benchmarks.grid FOLDER [--only AXIS_OR_CELL ...] [--plot grid.svg]

FOLDER holds wiki.txt, german.txt and cora.edges. Most cells take the first two million words of wiki.txt.
"""

import argparse
import gzip
import itertools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import gensim.models
import numpy as np
from gensim.models.word2vec import LineSentence
from llvmlite.binding import get_host_cpu_features

from gensim_torch_sgns import Word2Vec
from gensim_torch_sgns.comparison import compare

from .text import Stream
from .walks import random_walks

WORDS = 2_000_000
SG, HS = {"sg": 1}, {"hs": 1, "negative": 0}
AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma", "OPENBLAS_CORETYPE": "Haswell"}


class Result(NamedTuple):
    ours: float
    gensim: float
    remarks: str = " | "  # memory and loss


def compared(corpus, environment=(), **parameters):
    """The whole constructor, each trainer in a new process."""
    with mock.patch.dict(os.environ, environment):
        result = compare(corpus, second_seed=False, progress=False, **{"workers": 2, **parameters})
    ours, theirs = result.ours, result.gensim
    memory = f"{ours.peak_memory / 1e6:.0f} / {theirs.peak_memory / 1e6:.0f}"
    loss = "" if ours.loss is None else f"{ours.loss:.2f} / {theirs.loss:.2f}"
    return Result(ours.seconds, theirs.seconds, f"{memory} | {loss}")


def in_turn(prepare):
    """For what is not a constructor call: `prepare(cls)` returns the job to time, here and warm."""

    def seconds(cls):
        job, start = prepare(cls), time.perf_counter()
        job()
        return time.perf_counter() - start

    seconds(Word2Vec)
    return Result(seconds(Word2Vec), seconds(gensim.models.Word2Vec))


def built(cls, path):
    model = cls(workers=2)
    model.build_vocab(corpus_file=path)
    return model


def train(model, path):
    model.train(corpus_file=path, total_words=model.corpus_total_words, epochs=5)


def locked(cls, path):
    model = built(cls, path)
    model.wv.vectors_lockf = (np.arange(len(model.wv)) % 2).astype(np.float32)
    return lambda: train(model, path)


def updated(cls, path, more):
    model = built(cls, path)
    return lambda: (model.build_vocab(corpus_file=more, update=True), train(model, more))


def small_calls(cls, path, sentences):
    model = built(cls, path)
    groups = [sentences[at : at + 20] for at in range(0, len(sentences), 20)]
    return lambda: [model.train(group, total_examples=len(group), epochs=1) for group in groups]


def commands(path, scratch):
    def prepare(cls):
        ours = ["-m", "gensim_torch_sgns", "train", path, "--workers=2", "-o", scratch / "ours"]
        theirs = (
            "import sys, gensim; gensim.models.Word2Vec(corpus_file=sys.argv[1], workers=2).save(sys.argv[2])"
        )
        arguments = ours if cls is Word2Vec else ["-c", theirs, path, scratch / "theirs"]
        return lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True)

    return in_turn(prepare)


def cells(folder, scratch):
    def written(name, sentences):
        (scratch / name).write_text(
            "".join(" ".join(map(str, s)) + "\n" for s in sentences), encoding="utf-8"
        )
        return str(scratch / name)

    def zipf(vocabulary, count):
        return (vocabulary ** random.random(count)).astype(int)

    def baskets():
        bounds = np.cumsum([0, *random.integers(2, 11, WORDS // 6)])
        items = zipf(50_000, bounds[-1]).tolist()
        return written("baskets", (items[start:stop] for start, stop in itertools.pairwise(bounds)))

    def huge_vocabulary():
        words = random.permutation(np.concatenate([np.arange(WORDS), zipf(WORDS, 2 * WORDS)]))
        return written("huge", words.reshape(-1, 20).tolist())

    def compressed():
        (scratch / "wiki.gz").write_bytes(gzip.compress(Path(wiki).read_bytes(), 6))
        return LineSentence(str(scratch / "wiki.gz"))

    random, total, german = np.random.default_rng(0), 0, str(folder / "german.txt")
    lists = []
    for sentence in LineSentence(str(folder / "wiki.txt")):
        if (total := total + len(sentence)) > WORDS:
            break
        lists.append(sentence)
    wiki = written("wiki", lists)
    numbers = {word: number for number, word in enumerate(dict.fromkeys(itertools.chain(*lists)))}

    def on_wiki(**parameters):
        return lambda: compared(wiki, **parameters)

    def iterated(make):
        return lambda: compared(make(), as_iterable=True)

    without_avx512 = {
        "AVX2 alone, CBOW": on_wiki(environment=AVX2),
        "AVX2 alone, skip-gram": on_wiki(environment=AVX2, **SG),
    }
    return {
        "mode": {
            "CBOW": on_wiki(),
            "skip-gram": on_wiki(**SG),
            "hierarchical softmax, CBOW": on_wiki(**HS),
            "hierarchical softmax, skip-gram": on_wiki(**HS, **SG),
            "both losses": on_wiki(hs=1),
            "compute_loss": on_wiki(compute_loss=True),
            "half the rows locked": lambda: in_turn(lambda cls: locked(cls, wiki)),
            "deterministic": on_wiki(deterministic=True),
            "update=True": lambda: in_turn(lambda cls: updated(cls, wiki, german)),
        },
        "shape": {
            f"{name}={value}": on_wiki(**{name: value})
            for name, values in {
                "vector_size": (16, 51, 300, 1000),
                "window": (1, 50, 500),
                "negative": (1, 25),
                "sample": (0, 1e-5),
            }.items()
            for value in values
        },
        "data": {
            "German": lambda: compared(german),
            "walks on Cora": lambda: compared(
                written("walks", random_walks(np.loadtxt(folder / "cora.edges", int)))
            ),
            "baskets of 2 to 10": lambda: compared(baskets()),
            "one endless line": lambda: compared(written("line", [itertools.chain(*lists)])),
            "vocabulary of 50": lambda: compared(
                written("few", zipf(51, WORDS).reshape(-1, 20).tolist()), sample=0
            ),
            "vocabulary of 2M": lambda: compared(huge_vocabulary(), min_count=1),
        },
        "way in": {
            "compressed file": iterated(compressed),
            "LineSentence": iterated(lambda: LineSentence(wiki)),
            "list of lists": iterated(lambda: lists),
            "the user's iterable": iterated(lambda: Stream(wiki)),
            "int tokens": iterated(lambda: [[numbers[word] + len(numbers) for word in s] for s in lists]),
            "the command": lambda: commands(wiki, scratch),
            "train calls of 20 sentences": lambda: in_turn(lambda cls: small_calls(cls, wiki, lists)),
        },
        "machine": {"1 worker": on_wiki(workers=1), "8 workers": on_wiki(workers=8)}
        | (without_avx512 if get_host_cpu_features().get("avx512f") else {}),
    }


def plot(speed_ups, path):
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 0.22 * len(speed_ups) + 0.8), layout="constrained")
    axes = figure.subplots()
    colours = {axis: f"C{number}" for number, axis in enumerate(dict.fromkeys(axis for axis, _ in speed_ups))}
    bars = axes.barh(
        [name for _, name in speed_ups], speed_ups.values(), color=[colours[a] for a, _ in speed_ups]
    )
    axes.bar_label(bars, fmt="%.1f", padding=2, fontsize=8)
    axes.axvline(4, color="grey", linestyle=":")
    axes.set(xlabel="times gensim's speed, whole call", ylim=(len(speed_ups) - 0.4, -0.6))
    axes.margins(x=0.08)
    axes.tick_params(labelsize=8)
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", metavar="AXIS_OR_CELL")
    parser.add_argument("--plot")
    options = parser.parse_args()
    print("| axis | cell | ours, s | gensim, s | ratio | peak MB | loss |\n" + "| --- " * 7 + "|")
    speed_ups = {}
    with tempfile.TemporaryDirectory() as scratch:
        for axis, runs in cells(options.folder, Path(scratch)).items():
            for name, run in runs.items():
                if not options.only or {axis, name} & {*options.only}:
                    ours, theirs, remarks = run()
                    speed_ups[axis, name] = theirs / ours
                    print(
                        f"| {axis} | {name} | {ours:.2f} | {theirs:.1f} | {theirs / ours:.1f} | {remarks} |",
                        flush=True,
                    )
    if options.plot:
        plot(speed_ups, options.plot)


if __name__ == "__main__":
    main()
