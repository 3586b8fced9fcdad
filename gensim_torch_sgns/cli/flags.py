"""The constructor's parameters as flags, read from its signature."""

import argparse
import inspect
from collections.abc import Container
from typing import Any

from ..catalogue import MODELS
from ..model.sources import sentences_of, way_in
from ..texts.corpus import lower_words

NOT_FLAGS = ("sentences", "documents", "corpus_file", "dv", "dv_mapfile", "hashfxn", "trim_rule", "callbacks")
DEFAULTS = {
    name: parameter.default
    for model in reversed(MODELS.values())
    for name, parameter in inspect.signature(model).parameters.items()
    if name not in NOT_FLAGS
}
TYPES_OF_NONE = {
    "max_vocab_size": int,
    "max_final_vocab": int,
    "comment": str,
    "progress": bool,
    "dm_mean": int,
}

HELP = {
    "vector_size": "numbers in a vector",
    "alpha": "learning rate at the start",
    "window": "context words on each side",
    "min_count": "leave out rarer words",
    "max_vocab_size": "prune rare words while counting, to stay under this many",
    "sample": "thin out words more frequent than this; 0 keeps all",
    "seed": "seed of every random choice",
    "workers": "threads; -1 takes all cores",
    "min_alpha": "learning rate at the end",
    "sg": "1 for skip-gram, 0 for CBOW",
    "hs": "1 for hierarchical softmax",
    "negative": "noise words for each example; 0 for none",
    "ns_exponent": "power of the counts in the noise distribution",
    "cbow_mean": "1 averages the context, 0 sums it",
    "epochs": "passes over the corpus; 10 for doc2vec",
    "null_word": "1 adds gensim's padding word",
    "sorted_vocab": "1 orders the words by count",
    "batch_words": "accepted, as in gensim",
    "compute_loss": "keep each epoch's loss",
    "comment": "a note kept in the model",
    "max_final_vocab": "keep at most this many words",
    "shrink_windows": "draw each window's width at random",
    "device": "auto, cpu, cuda or any other torch device",
    "engine": "auto, numba, torch or triton",
    "progress": "show a bar; by default, on long jobs in a terminal",
    "deterministic": "give identical vectors for the same seed, with any workers",
    "cache_corpus": "read the corpus only once",
    "distributed": "train one model across the processes of torchrun",
    "objective": "negative_sampling or nce",
    "noise": "unigram or log_uniform",
    "word_ngrams": "fasttext: must be 1, as in gensim",
    "min_n": "fasttext: characters in the shortest n-gram",
    "max_n": "fasttext: characters in the longest n-gram; 0 for none",
    "bucket": "fasttext: rows that the n-grams are hashed into",
    "dm": "doc2vec: 1 for PV-DM, 0 for PV-DBOW",
    "dm_mean": "doc2vec: 1 averages the tags and the context, 0 sums them",
    "dm_concat": "doc2vec: 1 puts them side by side",
    "dm_tag_count": "doc2vec: tags of each document, with --dm-concat",
    "dbow_words": "doc2vec: 1 trains word vectors too, with --dm 0",
}


def add_corpus(parser: argparse.ArgumentParser, is_optional: bool = True) -> None:
    parser.usage = f"%(prog)s {'[CORPUS]' if is_optional else 'CORPUS'} [options]"
    parser.add_argument(
        "corpus",
        nargs="?" if is_optional else None,
        metavar="CORPUS",
        help="a file, URL or folder: text with a sentence a line, CSV, TSV, JSON Lines or Parquet"
        + " (default: a Wikipedia sample that gensim ships)" * is_optional,
    )
    add_reading(parser)


def add_reading(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--field", metavar="NAME", help="the column or key that holds the text or the list")
    ways = parser.add_mutually_exclusive_group()
    for name, function, explanation in [
        (
            "--tokenize",
            lower_words,
            "lower-case plain text and drop all but letters, as is done to a table's",
        ),
        ("--split", str.split, "split a table's text at whitespace alone, as is done to plain text"),
    ]:
        ways.add_argument(name, dest="tokenize", action="store_const", const=function, help=explanation)


def source_of(options: argparse.Namespace, path: str) -> dict[str, Any]:
    tag = getattr(options, "tag", None) if path is getattr(options, "corpus", None) else None
    return way_in(path, options.field, options.tokenize, tag)


def add_word_sets(parser: argparse.ArgumentParser) -> None:
    for name, line in ("--analogies", "four words"), ("--word-pairs", "two words and a number"):
        explanation = f"score this file, which has {line} a line; may be repeated"
        parser.add_argument(name, metavar="FILE", action="append", default=[], help=explanation)


def add_next_item(parser: argparse.ArgumentParser) -> None:
    explanation = "score guessing the last item of each of these histories, which training must not have seen"
    parser.add_argument("--next-item", metavar="HISTORIES", help=explanation)


def histories_of(options: argparse.Namespace) -> Any:
    return options.next_item and sentences_of(source_of(options, options.next_item))


def add_parameters(parser: argparse.ArgumentParser, without: Container[str] = ()) -> None:
    parser.add_argument("--model", choices=MODELS, default="word2vec", help="(default: word2vec)")
    if "tag" not in without:
        parser.add_argument("--tag", metavar="NAME", help="doc2vec: the column or key that holds the tags")
    group = parser.add_argument_group("parameters of the model")
    for name, explanation in HELP.items():
        if name in without:
            continue
        default = DEFAULTS[name]
        kind = TYPES_OF_NONE[name] if default is None else type(default)
        how: dict[str, Any] = {"dest": name, "default": argparse.SUPPRESS}
        if kind is bool:
            how["action"] = argparse.BooleanOptionalAction
        else:
            how |= {"type": kind, "metavar": {int: "N", float: "X", str: "TEXT"}[kind]}
        explanation += "" if default is None else f" (default: {default})"
        group.add_argument(flag(name), help=explanation, **how)
        if "_" in name:
            group.add_argument(f"--{name}", help=argparse.SUPPRESS, **how)


def given_parameters(options: argparse.Namespace) -> dict[str, Any]:
    given = {name: value for name, value in vars(options).items() if name in DEFAULTS}
    for name in given.keys() - inspect.signature(MODELS[options.model]).parameters.keys():
        raise ValueError(f"--model {options.model} does not take {flag(name)}")
    if getattr(options, "tag", None) is not None and options.model != "doc2vec":
        raise ValueError("--tag is for --model doc2vec")
    return given


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")
