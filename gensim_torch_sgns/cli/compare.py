"""Train ours and gensim's on one corpus, and compare their speed, memory and quality."""

import argparse
import json

from ..comparison import compare
from . import flags, outputs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON alone, in place of the table")
    parser.add_argument("--report", metavar="FILE.html", help="also write a page with plots")
    for name, line in ("--analogies", "four words"), ("--word-pairs", "two words and a number"):
        explanation = f"also score this file, which has {line} a line; may be repeated"
        parser.add_argument(name, metavar="FILE", action="append", default=[], help=explanation)
    parser.add_argument("--seeds", metavar="N", type=int, nargs="+", help="report the means over these seeds")
    parser.add_argument(
        "--no-second-seed",
        dest="second_seed",
        action="store_false",
        help="skip the run that shows how far two seeds of gensim agree",
    )
    parser.add_argument(
        "--as-iterable", action="store_true", help="hand both gensim's LineSentence, not a corpus_file"
    )
    flags.add_parameters(parser, without=["distributed"])


def run(options: argparse.Namespace) -> None:
    outputs.check_apart(options.report, "the corpus", options.corpus)
    for path in options.analogies + options.word_pairs:
        outputs.check_apart(options.report, "a file to score", path)
    comparison = compare(
        options.corpus,
        seeds=options.seeds,
        second_seed=options.second_seed,
        analogies=options.analogies,
        word_pairs=options.word_pairs,
        as_iterable=options.as_iterable,
        report=options.report,
        **flags.given_parameters(options),
    )
    outputs.show(json.dumps(comparison.to_dict(), indent=2) if options.json else comparison)
