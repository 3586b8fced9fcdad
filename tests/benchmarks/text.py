"""Speed, memory and quality on a text corpus, ours beside gensim's.

python -m tests.benchmarks.text wiki.txt --seeds 1 2 3 --word-pairs men.tsv --set window=10
"""

import argparse
import ast

from gensim.models.word2vec import LineSentence

MODES = {
    "sg": {"sg": 1},
    "cbow": {"sg": 0},
    "sg-hs": {"sg": 1, "hs": 1, "negative": 0},
    "cbow-hs": {"sg": 0, "hs": 1, "negative": 0},
}


class Stream:
    """An iterable of the user's own, which no trainer can look inside."""

    def __init__(self, path):
        self.path = path

    def __iter__(self):
        return iter(LineSentence(self.path))


def setting(text):
    name, _, value = text.partition("=")
    try:
        return name, ast.literal_eval(value)
    except (SyntaxError, ValueError):
        return name, value


def add_common_arguments(parser, modes):
    parser.add_argument("--modes", nargs="+", choices=MODES, default=modes)
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--set", nargs="+", type=setting, default=[], metavar="NAME=VALUE", help="parameters")


def comparisons(corpus, options, **more):
    """One comparison for each mode, with no run that is not timed but the warm-up."""
    from gensim_torch_sgns import compare  # not at the top: gensim's process imports `Stream` from here

    for mode in options.modes:
        parameters = MODES[mode] | {"workers": options.workers} | dict(options.set)
        yield compare(corpus, seeds=options.seeds, second_seed=False, **parameters, **more)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--word-pairs", nargs="+", default=[], metavar="FILE")
    parser.add_argument("--way-in", choices=["file", "reader", "list", "iterable"], default="file")
    add_common_arguments(parser, ["sg", "cbow"])
    options = parser.parse_args()
    corpus = options.corpus
    if options.way_in == "list":
        corpus = list(LineSentence(corpus))
    elif options.way_in == "iterable":
        corpus = Stream(corpus)
    as_iterable = options.way_in != "file"
    for comparison in comparisons(corpus, options, word_pairs=options.word_pairs, as_iterable=as_iterable):
        print(comparison, end="\n\n", flush=True)


if __name__ == "__main__":
    from tests.benchmarks import text  # the trainers' processes must find `Stream` by its module's name

    text.main()
