"""Small random tasks, weights and batches, full of repeated ids."""

from dataclasses import dataclass

import numpy as np

from gensim_torch_sgns.engines.contract import Batch, Extras, Task, Tree, Weights

TAGS = 20


@dataclass(frozen=True)
class Case:
    skip_gram: bool = True
    size: int = 100
    window: int = 5
    negative: int = 5
    hs: bool = False
    nce: bool = False
    cbow_mean: bool = True
    locks: str = "ones"  # or "half" for all words, or "mixed"
    logit_spread: float = 1.0
    vocabulary: int = 60
    words: int = 75
    sentence_length: int = 20  # on average
    epoch_words: int = 1000
    alpha: float = 0.025
    compute_loss: bool = True
    deterministic: bool = False
    lookahead: float = 0.0
    repeats: float = 0.1  # at most
    tags: int = 0  # of a sentence, at most. They are the last TAGS input rows
    concatenates: bool = False  # then each centre has `tags` extras of its own

    def __str__(self):
        return ",".join(
            f"{name}={value}" for name, value in vars(self).items() if value != getattr(Case, name)
        )

    def task(self):
        log_noise = np.log(self.negative * self.frequencies(), dtype=np.float32) if self.nce else None
        return Task(
            self.skip_gram,
            self.window,
            self.negative,
            self.epoch_words,
            epochs=1,
            cbow_mean=self.cbow_mean,
            tree=self.tree() if self.hs else None,
            log_noise=log_noise,
            compute_loss=self.compute_loss,
            deterministic=self.deterministic,
            lookahead=self.lookahead,
            extras=self.tags,
            concatenates=self.concatenates,
        )

    def frequencies(self):
        zipf = 1 / np.arange(1, self.vocabulary + 1)
        return zipf / zipf.sum()

    def tree(self):
        """A lopsided binary tree over the words, whose paths have many lengths."""
        paths = [[] for _ in range(self.vocabulary)]
        spans, node = [(0, self.vocabulary)], 0
        for start, stop in spans:
            if stop - start > 1:
                middle = start + max(1, (stop - start) // 3)
                for word in range(start, stop):
                    paths[word].append((node, word >= middle))
                spans += [(start, middle), (middle, stop)]
                node += 1
        nodes, codes = zip(*(edge for path in paths for edge in path), strict=True)
        offsets = np.cumsum([0, *map(len, paths)], dtype=np.int64)
        return Tree(offsets, np.array(nodes, np.int32), np.array(codes, np.uint8))

    def weights(self):
        random = np.random.default_rng(1)
        scale = (self.logit_spread**2 / self.size) ** 0.25

        def table(*shape, rows=self.vocabulary):  # of numbers that tensor cores hold exactly
            return np.round(random.normal(0, 64 * scale, (rows, *shape))).astype(np.float32) / 64

        inputs = table(self.size, rows=self.vocabulary + TAGS * bool(self.tags))
        locks = {"ones": [1], "half": [0.5], "mixed": np.resize([1, 0, 0.3], len(inputs))}[self.locks]
        width = self.size * (self.tags if self.concatenates else 1)
        return Weights(
            inputs=inputs,
            locks=np.array(locks, np.float32),
            outputs=table(width) if self.negative else None,
            biases=table() - 2 if self.nce else None,
            nodes=table(width) if self.hs else None,
        )

    def batch(self, layout, seed=2):
        random = np.random.default_rng(seed)
        words = random.choice(self.vocabulary, self.words, p=self.frequencies()).astype(np.int32)
        at = np.arange(self.words)
        sentence = np.cumsum(random.random(self.words) < 1 / self.sentence_length)
        reach = random.integers(min(self.window, 1), self.window + 1, self.words)
        starts = np.maximum(at - reach, np.searchsorted(sentence, sentence)).astype(np.int32)
        stops = np.minimum(at + reach + 1, np.searchsorted(sentence, sentence, "right")).astype(np.int32)
        sets = -(-self.words // (layout.stride * layout.reuse)) * layout.stride
        negatives = random.choice(self.vocabulary, (sets, layout.set_size), p=self.frequencies())
        repeats = np.float32(self.repeats * random.random(self.words) ** 4)
        batch = Batch(words, starts, stops, repeats, negatives.astype(np.int32), self.alpha)
        return batch._replace(extras=self.extras(sentence, random)) if self.tags else batch

    def extras(self, sentence, random):
        owner = np.arange(self.words) if self.concatenates else np.unique(sentence, return_inverse=True)[1]
        counts = random.integers(self.tags * self.concatenates, self.tags + 1, owner[-1] + 1)
        bounds = np.append(0, counts.cumsum()).astype(np.int32)
        rows = self.vocabulary + random.integers(TAGS, size=bounds[-1], dtype=np.int32)
        return Extras(rows, bounds[owner], bounds[owner + 1])
