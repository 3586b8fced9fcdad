"""Score saved vectors on analogies, word pairs or the next item."""

import argparse
import json
import math
from dataclasses import asdict
from typing import Any

from gensim.models import KeyedVectors
from gensim.utils import SaveLoad

from ..comparison.neighbours import printable
from ..evaluation import Score, evaluate
from . import flags, outputs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "vectors", metavar="VECTORS", help="a model or vectors; a pickle must be one that you trust"
    )
    parser.add_argument(
        "--format", choices=outputs.FORMATS, help="(default: by the name, as train writes it)"
    )
    parser.add_argument("--json", action="store_true", help="print JSON alone")
    flags.add_word_sets(parser)
    flags.add_next_item(parser)
    flags.add_reading(parser)


def run(options: argparse.Namespace) -> None:
    histories = flags.histories_of(options)
    vectors = _load(options.vectors, options.format or outputs.format_of(options.vectors))
    scores = evaluate(
        vectors, analogies=options.analogies, word_pairs=options.word_pairs, next_item=histories
    )
    if options.json:
        figures = {
            name: asdict(score) | ({} if _is_known(score) else {"points": None})
            for name, score in scores.items()
        }
        outputs.show(json.dumps(figures, indent=2))
        return
    width = max(map(len, scores))
    for name, score in scores.items():
        points = f"{score.points:5.1f}" if _is_known(score) else "    -"
        outputs.show(f"{printable(name):<{width}}  {points}   covers {score.covered:,} of {score.total:,}")


def _is_known(score: Score) -> bool:
    return not math.isnan(score.points)


def _load(path: str, format: str) -> Any:
    try:
        if format in ("text", "binary"):
            return KeyedVectors.load_word2vec_format(path, binary=format == "binary")
        return SaveLoad.load(path)
    except OSError:
        raise
    except Exception as error:
        raise ValueError(f"{path} cannot be read in the format {format!r} ({error}): see --format") from error
