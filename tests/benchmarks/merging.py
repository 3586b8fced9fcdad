"""The host's part in a merge between 8 GPUs, on a simulation of one.

MALLOC_MMAP_THRESHOLD_=1000000000 MALLOC_TRIM_THRESHOLD_=4000000000 python -m tests.benchmarks.merging

Batches of Zipf-distributed words are made and counted, and nothing is trained. What the device would do
is done by the CPU and left off the clock; each such operation costs a real host one launch.
The variables make glibc keep freed memory, as torch does on a GPU.
"""

import argparse
from collections import Counter
from functools import partial
from time import thread_time

import numpy as np
import pytest
import torch

from gensim_torch_sgns.corpus import Chunk
from gensim_torch_sgns.distributed.replica import Replica
from gensim_torch_sgns.engines.contract import Task
from gensim_torch_sgns.engines.gpu.lanes import layout_for
from gensim_torch_sgns.threads import ordered_map
from gensim_torch_sgns.training import noise
from gensim_torch_sgns.training.batches import Odds, make_batch
from gensim_torch_sgns.training.shuffling import portions
from tests.distributed.simulated_ranks import join_twins
from tests.engines.simulated_cuda import Cuda, simulation

RANKS, ROUND_WORDS, MERGES, SIZE = 8, 12_000_000, 1000, 4  # the size costs only the device
spent = Counter()


class IdleEngine:
    def __init__(self, task, rows):
        self.layout = layout_for(task)
        self.matrices = {name: torch.zeros(rows, SIZE, device="cuda:0") for name in ("inputs", "outputs")}

    def train(self, makers):
        return (0.0 for _ in ordered_map(partial(clocked, "feeders"), makers, threads=1))

    def tables(self):
        return self.matrices


def clocked(name, work, *arguments):
    started = thread_time()
    result = work(*arguments)
    spent.update({name: thread_time() - started, f"{name} calls": 1})
    return result


def makers_of(rows, layout, rounds):
    random, frequencies = np.random.default_rng(0), 1 / np.arange(10, rows + 10)
    tokens = random.choice(rows, ROUND_WORDS, p=frequencies / frequencies.sum()).astype(np.int32) << 1
    tokens[::25] |= 1
    table = noise.cumulative_table(frequencies**0.75)
    odds = Odds(np.zeros(0, np.uint32), 5, True, table, noise.alias_table(table))
    dealt = list(portions([Chunk(tokens, 0)], layout.words, len(tokens), random)) * rounds
    return [
        partial(clocked, "batches", make_batch, part, odds, layout, 0.025, seed)
        for seed, part in enumerate(dealt)
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--rounds", type=int, default=8)
    options = parser.parse_args()
    torch.set_num_threads(1)
    task = Task(skip_gram=True, window=5, negative=5, epoch_words=ROUND_WORDS * MERGES, epochs=1)
    with pytest.MonkeyPatch.context() as patch:
        dispatch = Cuda.__torch_dispatch__
        patch.setattr(
            Cuda, "__torch_dispatch__", lambda *a, **k: clocked("device", partial(dispatch, *a, **k))
        )
        join_twins(patch, RANKS, set())
        with simulation(patch):
            replica = Replica(IdleEngine(task, options.rows), task)
            makers = makers_of(options.rows, replica.layout, options.rounds)
            sum(replica.train(makers[:1]))  # compiles
            spent.clear()
            clocked("caller", sum, replica.train(makers))
    each = {name: total / options.rounds for name, total in spent.items()}
    caller, feeders = each["caller"] - each["device"], each["feeders"] - each["batches"]
    print(f"for each round of {ROUND_WORDS:,} words a rank, with {options.rows:,} rows:")
    print(f"  the calling thread: {caller:.3f} s, and {each['device calls']:.0f} operations on the device")
    print(f"  the feeders: {feeders:.3f} s, beside {each['batches']:.3f} s on batches")


if __name__ == "__main__":
    main()
