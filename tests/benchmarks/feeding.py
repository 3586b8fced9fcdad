"""What a GPU's feeder and the calling thread can supply, in raw words for each second of their CPU time.

python -m tests.benchmarks.feeding wiki.txt

It needs no GPU: batches are made and cut into tiles, and nothing is trained.
"""

import argparse
from collections import Counter
from time import thread_time
from unittest import mock

import numpy as np

from gensim_torch_sgns import Word2Vec
from gensim_torch_sgns.engines.gpu.cutting import cut, measure
from gensim_torch_sgns.engines.gpu.lanes import layout_for
from gensim_torch_sgns.training import loop

seconds = Counter()


class Feeder:
    def __init__(self, task, weights, *choice):
        self.task, self.weights, self.layout = task, weights, layout_for(task)
        self.memory = np.ones(2**25, np.int32)  # pinned buffers are used again too

    def train(self, makers):
        for make in makers:
            started = thread_time()
            batch = make()
            made = thread_time()
            tiles = measure(batch, self.task, self.weights.inputs.shape[1])
            slots = self.memory[: np.prod(tiles.shape)].reshape(tiles.shape)
            cut(batch, self.task, self.weights, tiles.widths, slots)
            seconds.update(batches=made - started, tiles=thread_time() - made)
            yield 0.0

    def close(self):
        pass


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    corpus = parser.parse_args().corpus
    with mock.patch.object(loop, "open_engine", Feeder):
        model = Word2Vec(corpus_file=corpus, sg=1)  # compiles
        for _ in range(3):
            seconds.clear()
            started = thread_time()
            _, words = model.train(corpus_file=corpus, total_words=model.corpus_total_words, epochs=5)
            parts = {
                **seconds,
                "a feeder": seconds.total(),
                "the caller": thread_time() - started - seconds.total(),
            }
            print(", ".join(f"{name} {words / spent / 1e6:.0f}M/s" for name, spent in parts.items()))


if __name__ == "__main__":
    main()
