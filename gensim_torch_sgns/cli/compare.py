"""Train ours and gensim's on one corpus, and compare their speed, memory and quality."""

import argparse
import json

from ..comparison import compare
from ..texts import Texts
from . import flags, outputs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_corpus(parser)
    parser.add_argument("--json", action="store_true", help="print JSON alone, in place of the table")
    parser.add_argument("--report", metavar="FILE.html", help="also write a page with plots")
    flags.add_word_sets(parser)
    flags.add_next_item(parser)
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
    flags.add_parameters(parser, without=["distributed", "tag"])


def run(options: argparse.Namespace) -> None:
    outputs.check_apart(options.report, "the corpus", options.corpus)
    for path in options.analogies + options.word_pairs + [options.next_item]:
        outputs.check_apart(options.report, "a file to score", path)
    given = options.corpus and flags.source_of(options, options.corpus).get("sentences")
    comparison = compare(
        given if isinstance(given, Texts) else options.corpus,
        model=options.model,
        seeds=options.seeds,
        second_seed=options.second_seed,
        analogies=options.analogies,
        word_pairs=options.word_pairs,
        next_item=flags.histories_of(options),
        as_iterable=options.as_iterable,
        report=options.report,
        **flags.given_parameters(options),
    )
    outputs.show(json.dumps(comparison.to_dict(), indent=2) if options.json else comparison)
