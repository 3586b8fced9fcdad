"""The measurements of `tests.benchmarks.gpu`: `python -m tests.benchmarks.gpu_stages STAGE FOLDER DEVICE`."""

import itertools
import sys
import traceback
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter
from unittest.mock import patch

import gensim.models
import numpy as np
import torch
import triton

from gensim_torch_sgns import Doc2Vec, FastText, Word2Vec
from gensim_torch_sgns.engines.gpu import triton_engine
from gensim_torch_sgns.engines.gpu.choice import fault as fault_of
from gensim_torch_sgns.engines.gpu.torch_engine import TorchEngine
from gensim_torch_sgns.evaluation.tasks import read_tasks, score
from gensim_torch_sgns.threads import usable_cores
from tests.benchmarks.walks import micro_f1, random_walks
from tests.engines.cases import Case

ENGINES = {"triton": triton_engine.TritonEngine, "torch": TorchEngine}
SIZE = 128


class Stages:
    def __init__(self, folder, device):
        self.folder, self.device, self.failed = folder, device, False
        self.rehearsal = device == "cpu"
        self.workers = max(usable_cores(), 2)  # one would ask for a deterministic run
        self.wiki = folder / "wiki.txt"
        if self.rehearsal:  # Triton's interpreter trains a few hundred words a second
            self.wiki = folder / "few.txt"
            self.wiki.write_bytes(b" ".join((folder / "wiki.txt").read_bytes()[:5000].split()[:400]) + b"\n")

    def speed(self):
        """Skip-gram on the corpus ten times over; the torch engine, which is slower, takes it once."""
        name = "the CPU" if self.rehearsal else torch.cuda.get_device_name()
        print(f"{name}, {usable_cores()} cores, torch {torch.__version__}, Triton {triton.__version__}")
        fault = fault_of(
            "triton", Case(compute_loss=False).task(), SIZE, torch.empty(0, device=self.device).device
        )
        print(f"engine='auto' finds that the kernel {fault or 'is right'}")
        self.failed |= bool(fault)
        tenfold = self.folder / "tenfold.txt"
        tenfold.write_bytes(self.wiki.read_bytes() * 10)
        for (engine, kind), corpus in zip(ENGINES.items(), (tenfold, self.wiki), strict=True):
            with self.attempt():
                model = self.ours(engine, self.wiki, sg=1, vector_size=SIZE, epochs=1)  # compiles
                model, whole = timed(self.ours, engine, corpus, sg=1, vector_size=SIZE)
                words = model.corpus_total_words * model.epochs
                calls = [timed(train, model, corpus)[1] for _ in range(3)]
                shown = ", ".join(f"{seconds:.2f}" for seconds in calls)
                print(
                    f"{engine}: {words / np.median(calls) / 1e6:.1f}M words/s over train calls of {shown} s"
                )
                print(f"  the whole constructor call: {whole:.2f} s")
                start, busy, waiting, end = self.split_time(kind, model, corpus)
                print(f"  before the first batch (reading the file, uploading): {start:.2f} s")
                print(f"  the device at work: {busy:.2f} s, or {words / busy / 1e6:.1f}M words/s")
                print(f"  between batches, with the device stopped for the clock: {waiting:.2f} s")
                print(f"  after the last batch (downloading, checking): {end:.2f} s")
                model.cache_corpus = True
                _, seconds = [timed(train, model, corpus) for _ in range(2)][1]
                print(f"  with the corpus cached: {seconds:.2f} s, or {words / seconds / 1e6:.1f}M words/s")

    def quality(self):
        """Whole calls at gensim's defaults, on all cores."""
        for sg in 1, 0:
            self.side_by_side(self.wiki, self.word_scores, sg=sg)
        if (self.folder / "cora.labels").exists():
            rows = map(str.split, (self.folder / "cora.labels").read_text().splitlines())
            labels = {node: rest for node, *rest in rows}
            walks = random_walks(np.loadtxt(self.folder / "cora.edges", dtype=int))
            np.savetxt(self.folder / "cora.walks", walks[:30] if self.rehearsal else walks, fmt="%d")
            self.side_by_side(self.folder / "cora.walks", lambda wv: {"micro-F1": micro_f1(wv, labels)}, sg=1)

    def models(self):
        """FastText and Doc2Vec at gensim's defaults, on the GPU and on all cores."""
        for cls, mode in (FastText, {"sg": 1}), (Doc2Vec, {"dm": 1}):
            self.side_by_side(self.wiki, self.word_scores, ("triton", "numba"), cls, **mode)

    def word_scores(self, wv):
        tasks = read_tasks(word_pairs=self.folder.glob("men.tsv"))
        return {name: result.points for name, result in score(wv, tasks).items()}

    def tuning(self):
        """The kernel alone, in other launch shapes."""
        model = self.ours("triton", self.wiki, sg=1, vector_size=SIZE)
        words = model.corpus_total_words * model.epochs
        for warps, depth in itertools.product((4, 8), (64, 128)):
            with self.attempt(), patch.multiple(triton_engine, WARPS=warps, MOST_COLUMNS=depth):
                train(model, self.wiki)  # compiles
                busy = self.split_time(ENGINES["triton"], model, self.wiki)[1]
                print(f"WARPS={warps}, MOST_COLUMNS={depth}: {words / busy / 1e6:.1f}M words/s")

    def side_by_side(self, corpus, judge, trainers=(*ENGINES, "numba", "gensim"), cls=Word2Vec, **mode):
        def report(name, model, seconds):
            scores = "".join(f", {task} {points:.1f}" for task, points in judge(model.wv).items())
            rate = model.corpus_total_words * model.epochs / seconds / 1e6
            print(
                f"{corpus.name}, {cls.__name__}, {mode}, {name}: {seconds:.2f} s, {rate:.1f}M words/s{scores}"
            )

        for name in trainers:
            with self.attempt():
                if name == "gensim":
                    theirs = getattr(gensim.models, cls.__name__)
                    report(name, *timed(theirs, corpus_file=str(corpus), workers=self.workers, **mode))
                else:
                    self.ours(name, corpus, cls, epochs=1, **mode)  # compiles
                    report(name, *timed(self.ours, name, corpus, cls, **mode))

    def ours(self, engine, corpus, cls=Word2Vec, **parameters):
        parameters |= {"epochs": 1} if self.rehearsal else {}
        parameters |= {"workers": self.workers} if engine == "numba" else {"device": self.device}
        return cls(corpus_file=corpus, engine=engine, progress=False, **parameters)

    def split_time(self, kind, model, corpus):
        """A train call's seconds: before the first batch, on batches, between them, and after the last."""
        moments, apply = [perf_counter()], kind.apply

        def clocked(*arguments):
            moments.append(self.idle_moment())
            apply(*arguments)
            moments.append(self.idle_moment())

        with patch.object(kind, "apply", clocked):
            train(model, corpus)
        start, *middle, end = np.diff([*moments, perf_counter()])
        return start, sum(middle[::2]), sum(middle[1::2]), end

    def idle_moment(self):
        if not self.rehearsal:
            torch.cuda.synchronize()
        return perf_counter()

    @contextmanager
    def attempt(self):
        """One engine's failure leaves the other's figures."""
        try:
            yield
        except Exception:
            traceback.print_exc()
            self.failed = True


def train(model, corpus):
    model.train(corpus_file=corpus, total_words=model.corpus_total_words, epochs=model.epochs)


def timed(function, *arguments, **named):
    started = perf_counter()
    return function(*arguments, **named), perf_counter() - started


if __name__ == "__main__":
    stage, folder, device = sys.argv[1:]
    stages = Stages(Path(folder), device)
    getattr(stages, stage)()
    sys.exit(stages.failed)
