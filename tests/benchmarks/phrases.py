"""Phrases beside gensim's: learning, freezing and one pass of joining.

python -m tests.benchmarks.phrases wiki.txt
"""

import argparse
from time import perf_counter

import gensim.models
from gensim.models.word2vec import LineSentence

from gensim_torch_sgns import Phrases


def stages(cls, corpus):
    moments = [perf_counter()]
    model = cls(corpus)
    moments.append(perf_counter())
    frozen = model.freeze()
    moments.append(perf_counter())
    words = sum(map(len, frozen[corpus]))
    return [
        later - earlier for earlier, later in zip(moments, [*moments[1:], perf_counter()], strict=True)
    ], (
        words,
        frozen.phrasegrams,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    file = LineSentence(parser.parse_args().corpus)
    stages(Phrases, list(file))  # compiles
    for name, read in ("file", lambda: file), ("list", lambda: list(file)):
        (ours, found), (theirs, expected) = (stages(cls, read()) for cls in (Phrases, gensim.models.Phrases))
        times = " | ".join(f"{one:.1f} / {other:.1f}" for one, other in zip(ours, theirs, strict=True))
        print(
            f"| {name} | {times} | {sum(theirs) / sum(ours):.1f} | equal: {found == expected} |", flush=True
        )


if __name__ == "__main__":
    main()
