"""Search for the parameters that give the best vectors, within a time."""

import argparse
import shlex
from typing import Any

from ..model.saving import staging
from ..texts import Texts
from . import flags, outputs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_corpus(parser, is_optional=False)
    outputs.add_arguments(parser, "where to save the best model")
    parser.add_argument("--task", choices=["words", "next_item"], default="words", help="(default: words)")
    parser.add_argument(
        "--seconds", metavar="N", type=float, default=300, help="for the search (default: 300)"
    )
    flags.add_word_sets(parser)
    flags.add_parameters(parser, without=["distributed"])
    parser.epilog = "A parameter that is given is not searched. Ctrl-C ends the search with the best so far."


def run(options: argparse.Namespace) -> None:
    from ..tuning import tune  # Optuna is slow to import

    format = options.format or outputs.format_of(options.output or "")
    if options.output:
        for path in options.corpus, *options.analogies, *options.word_pairs:
            outputs.check_apart(
                options.output, "the corpus" if path is options.corpus else "a file to score", path
            )
        staging.check_writable(options.output)
    source = flags.source_of(options, options.corpus)
    outputs.check_tokens(source, format)
    sets = {"analogies": options.analogies, "word_pairs": options.word_pairs}
    best = tune(
        source.get("sentences", options.corpus),
        options.task,
        options.seconds,
        model=options.model,
        **sets,
        **flags.given_parameters(options),
    )
    if options.output:
        outputs.write(best.model, options.output, format)
    outputs.show(
        f"Best of {len(best.trials)} trials: {best.score:.1f}. The defaults: {best.default_score:.1f}. "
        "Both are on data that the search did not choose by.\nTo train the best again:"
    )
    outputs.show("  " + _command(options, best.parameters))
    if "corpus_file" in source or isinstance(source["sentences"], Texts):
        corpus = f"corpus_file={options.corpus!r}" if "corpus_file" in source else repr(source["sentences"])
        settings = ", ".join(f"{name}={value!r}" for name, value in best.parameters.items())
        outputs.show(f"  {type(best.model).__name__}({corpus}, {settings})")


def _command(options: argparse.Namespace, parameters: dict[str, Any]) -> str:
    words = ["gensim-torch-sgns", "train", f"--output={options.output or 'best.model'}"]
    given = {
        "model": options.model,
        "field": options.field,
        "tag": options.tag,
        "format": options.format,
        "split" if options.tokenize is str.split else "tokenize": options.tokenize and True,
    }
    for name, value in (given | parameters).items():
        if isinstance(value, bool):
            words.append(flags.flag(name if value else f"no_{name}"))
        elif value is not None:
            words.append(f"{flags.flag(name)}={value}")
    return shlex.join([*words, *["--"] * options.corpus.startswith("-"), options.corpus])
