"""Time, traffic and quality of one distributed run, one worker a process.

torchrun --nproc-per-node 2 -m tests.benchmarks.ranks wiki.txt --word-pairs men.tsv

Started by plain `python -m`, it is the single process to compare with.
"""

import argparse
import logging
import os
import time
from logging.handlers import BufferingHandler

from gensim.test.utils import datapath

from gensim_torch_sgns import Word2Vec
from gensim_torch_sgns.distributed import leads
from gensim_torch_sgns.evaluation.tasks import read_tasks, score

from .text import setting


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--word-pairs", nargs="+", default=[], metavar="FILE")
    parser.add_argument("--seeds", nargs="+", type=int, default=[1])
    parser.add_argument("--set", nargs="+", type=setting, default=[], metavar="NAME=VALUE", help="parameters")
    options = parser.parse_args()
    parameters = {"sg": 1, "workers": 1, "distributed": "RANK" in os.environ} | dict(options.set)
    Word2Vec(corpus_file=datapath("lee_background.cor"), **parameters)  # compiles

    traffic, logger = BufferingHandler(10**6), logging.getLogger("gensim_torch_sgns.distributed.replica")
    logger.addHandler(traffic)
    logger.setLevel(logging.INFO)
    for seed in options.seeds:
        traffic.flush()
        start = time.perf_counter()
        model = Word2Vec(corpus_file=options.corpus, seed=seed, **parameters)
        seconds = time.perf_counter() - start
        if leads():
            per_word = (
                sum(record.args[0] for record in traffic.buffer) / model.corpus_total_words / model.epochs
            )
            scores = score(model.wv, read_tasks(word_pairs=options.word_pairs))
            points = ", ".join(f"{name} {result.points:.1f}" for name, result in scores.items())
            print(f"seed {seed}: {seconds:.1f} s, {per_word:.1f} MB per million words; {points}", flush=True)


if __name__ == "__main__":
    main()
