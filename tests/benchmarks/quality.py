"""Vector quality beside gensim's on planted text, walks and baskets: repeats, long runs, high rates, updates.

python -m tests.benchmarks.quality --set workers=1
python -m tests.benchmarks.quality --draw 40 --draw-seed 7 --set engine=torch device=cpu

It fails if a cell is over a point under gensim's, which trains with one worker. Such a cell is first run
again with more seeds.
"""

import argparse
import json
import logging
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean

import gensim.models
import numpy as np

from gensim_torch_sgns import Word2Vec

from ..planted import Planted
from .text import setting

SEEDS, MORE_SEEDS = range(1, 3), range(1, 9)
MOST_WORK = 1.5e8  # pairs of a drawn cell, which gensim trains in some ten seconds


@dataclass(frozen=True)
class Cell:
    corpus: Planted
    parameters: dict = field(default_factory=dict)
    updates: int = 0

    def __str__(self):
        settings = self.parameters | ({"updates": self.updates} if self.updates else {})
        return f"{self.corpus}: {' '.join(f'{name}={value}' for name, value in settings.items())}"

    def score(self, cls, **options):
        try:
            model = cls(self.corpus.sentences(), **self.parameters | options)
            for turn in range(1, self.updates + 1):  # each brings a little of a catalogue that keeps growing
                items = self.corpus.items + turn * self.corpus.groups
                more = replace(self.corpus, words=self.corpus.words // 20, items=items, seed=turn).sentences()
                model.build_vocab(more, update=True)
                model.train(more, total_examples=len(more), epochs=model.epochs)
        except FloatingPointError:
            return 0.0
        return self.corpus.purity(model.wv)


HS = {"hs": 1, "negative": 0}
BASKETS, PLAYS = Planted(), Planted(words=120_000, items=400, groups=20, loyalty=0.8, repeats=6)
TEXT, WALKS = Planted("text", 200_000, 4000, loyalty=0.4), Planted("walks", 60_000, 1000, loyalty=0.55)
CELLS = [
    *(Cell(corpus, {"sg": sg}) for corpus in (TEXT, WALKS, BASKETS, PLAYS) for sg in (0, 1)),
    *(Cell(corpus, {"sg": sg, **HS}) for corpus in (TEXT, WALKS, BASKETS, PLAYS) for sg in (0, 1)),
    *(Cell(corpus, {"epochs": 50}) for corpus in (WALKS, BASKETS)),
    *(Cell(corpus, {"sg": sg, "alpha": 0.1}) for corpus in (BASKETS, PLAYS) for sg in (0, 1)),
    Cell(BASKETS, {"sg": 1, "epochs": 20}),
    Cell(PLAYS, {"sg": 1, "window": 20, "negative": 20, "alpha": 0.05}),
    Cell(PLAYS, {"sg": 1, "window": 10, "alpha": 0.05, **HS}),
    *(Cell(Planted(words=30_000, loyalty=0.7), {"sg": sg, "min_count": 1}, updates=40) for sg in (0, 1)),
]


def drawn_cells(count, seed):
    random = np.random.default_rng(seed)

    def pick(*choices):
        return choices[random.integers(len(choices))]

    while count:
        corpus = Planted(
            kind=pick("baskets", "text", "walks"),
            words=pick(20_000, 60_000, 150_000, 400_000),
            items=pick(100, 400, 2000, 8000),
            groups=pick(10, 25),
            loyalty=pick(0.3, 0.5, 0.7),
            repeats=pick(1, 1, 2, 7),
        )
        negative = pick(1, 2, 5, 5, 10, 20)
        asked = {
            "sg": pick(0, 1),
            **pick(*[{"negative": negative}] * 3, HS, HS, {"hs": 1, "negative": negative}),
            "window": pick(1, 2, 5, 5, 10, 20),
            "alpha": pick(0.01, 0.025, 0.025, 0.05, 0.1),
            "epochs": pick(2, 5, 5, 10, 20, 50),
            "sample": pick(0, 1e-3, 1e-3, 1e-4),
        }
        targets = 1 + asked["negative"] + 10 * asked.get("hs", 0)
        pairs = (1 + asked["window"]) * targets if asked["sg"] else 5 + asked["window"] + targets
        is_learnable = corpus.words >= 8 * corpus.items * corpus.repeats
        if is_learnable and corpus.words * asked["epochs"] * pairs <= MOST_WORK:
            count -= 1
            yield Cell(corpus, asked)


class Baseline:
    """gensim's scores, which one worker makes repeatable, so a file can keep them."""

    def __init__(self, path):
        self.path = path
        self.scores = json.loads(path.read_text()) if path and path.exists() else {}

    def score(self, cell, seed):
        key = f"{gensim.__version__} {cell} seed={seed}"
        if key not in self.scores:
            self.scores[key] = cell.score(gensim.models.Word2Vec, seed=seed, workers=1)
            if self.path:
                self.path.write_text(json.dumps(self.scores))
        return self.scores[key]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draw", type=int, metavar="N", help="N random cells, in place of the fixed ones")
    parser.add_argument("--draw-seed", type=int, default=0)
    parser.add_argument("--baseline", type=Path, metavar="FILE", help="keep gensim's scores here")
    parser.add_argument("--set", nargs="+", type=setting, default=[], metavar="NAME=VALUE", help="for ours")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    baseline, leads = Baseline(options.baseline), []
    for cell in drawn_cells(options.draw, options.draw_seed) if options.draw else CELLS:
        for seeds in SEEDS, MORE_SEEDS:
            ours = fmean(cell.score(Word2Vec, seed=seed, **dict(options.set)) for seed in seeds)
            theirs = fmean(baseline.score(cell, seed) for seed in seeds)
            if ours >= theirs - 1:
                break
        leads.append(ours - theirs)
        print(f"{'LOSS' * (leads[-1] < -1):5}{ours:5.1f} /{theirs:5.1f}  {cell}", flush=True)
    print(f"our lead: worst {min(leads):+.1f}, median {np.median(leads):+.1f}, mean {fmean(leads):+.1f}")
    sys.exit(min(leads) < -1)


if __name__ == "__main__":
    main()
