"""Train a model on a corpus, save it, and show a few words' neighbours."""

import argparse
import os
import time
from typing import Any

from gensim.models import KeyedVectors

from ..callbacks import Checkpoint, TensorBoard
from ..catalogue import MODELS
from ..comparison import example
from ..comparison.neighbours import printable, telling_words
from ..corpus.remembered import Remembered
from ..distributed import leads
from ..model.saving import staging
from ..model.saving.persistence import MACHINE_ATTRIBUTES, gensim_class, recast
from ..model.sources import trained_on
from ..word2vec import Word2Vec
from . import flags, outputs

SHOWN_WORDS = 5
SHOWN_NEIGHBOURS = 6
LONGEST_SHOWN = 40


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_corpus(parser)
    outputs.add_arguments(parser, "where to save; needed with a CORPUS")
    parser.add_argument("--checkpoint", metavar="PATH", help="save the run here after each epoch")
    parser.add_argument("--resume", action="store_true", help="finish the run in --checkpoint")
    parser.add_argument("--tensorboard", metavar="DIR", help="log the run here for TensorBoard")
    flags.add_parameters(parser)
    parser.set_defaults(model=None)  # so that a checkpoint can say


def run(options: argparse.Namespace) -> None:
    _check_options(options)
    model = _load_checkpoint(options.checkpoint) if options.resume else None
    options.model = options.model or (_name_of(model) if model else "word2vec")
    parameters = flags.given_parameters(options)
    is_leader = leads(parameters.get("distributed", False))
    format = options.format or outputs.format_of(options.output or "")
    if is_leader:
        _check_outputs(options)
    callbacks: list[Any] = []
    if options.tensorboard:
        callbacks.append(TensorBoard(options.tensorboard))
    if options.checkpoint:
        callbacks.append(Checkpoint(options.checkpoint))

    source = (
        {"sentences": Remembered(example.sentences())}
        if options.corpus is None
        else flags.source_of(options, options.corpus)
    )
    start = time.perf_counter()
    if model:
        _apply_flags(model, options, parameters)
        outputs.check_format(model.wv.index_to_key, format)
        model.resume(source.get("sentences"), source.get("corpus_file"), callbacks=callbacks)
    else:
        defaults = example.parameters(options.model) if options.corpus is None else {}
        outputs.check_tokens(source, format)
        model = trained_on(MODELS[options.model], source, **defaults | parameters, callbacks=callbacks)
    seconds = time.perf_counter() - start

    if is_leader:
        if options.output:
            outputs.write(model, options.output, format)
        _show_result(model, options, seconds)


def _check_options(options: argparse.Namespace) -> None:
    if options.corpus is not None and not options.output:
        raise ValueError("say where to save the model, with -o OUT")
    if options.resume and not (options.checkpoint and options.corpus):
        raise ValueError("--resume needs the run's CORPUS and its --checkpoint PATH")


def _check_outputs(options: argparse.Namespace) -> None:
    outputs.check_apart(options.output, "the checkpoint", options.checkpoint)
    for path in options.output, options.checkpoint, options.tensorboard:
        outputs.check_apart(path, "the corpus", options.corpus)
    for path in filter(None, (options.output, options.checkpoint)):
        staging.check_writable(path)
    if options.checkpoint and not options.resume and os.path.exists(options.checkpoint):
        raise ValueError(f"{options.checkpoint} exists: add --resume to finish its run, or remove it")
    if options.tensorboard and staging.local_file(options.tensorboard):
        os.makedirs(options.tensorboard, exist_ok=True)
        staging.check_writable(os.path.join(options.tensorboard, "events"))


def _load_checkpoint(path: str) -> Word2Vec:
    try:
        model = Word2Vec.load(path)
        if not isinstance(model, Word2Vec):  # the checkpoint says which model it is
            model = recast(model, next(c for c in MODELS.values() if gensim_class(c) is type(model)))
    except OSError:
        raise
    except Exception as error:
        raise ValueError(f"{path} is not a checkpoint: {error}") from error
    return model


def _name_of(model: Word2Vec) -> str:
    return next(name for name, cls in reversed(MODELS.items()) if isinstance(model, cls))


def _apply_flags(model: Word2Vec, options: argparse.Namespace, parameters: dict[str, Any]) -> None:
    """The machine's are set. The others must give what the checkpoint has, as a constructor takes them."""

    def setting(owner: Word2Vec, name: str) -> Any:
        name = "cbow_mean" if name == "dm_mean" else name
        return (
            _name_of(owner) if name == "model" else getattr(owner if hasattr(owner, name) else owner.wv, name)
        )

    for name in parameters.keys() & MACHINE_ATTRIBUTES:
        setattr(model, name, parameters[name])
    given = {name: value for name, value in parameters.items() if name not in MACHINE_ATTRIBUTES}
    asked = MODELS[options.model](**given)
    for name in "model", *given:
        if (saved := setting(model, name)) != setting(asked, name):
            raise ValueError(
                f"{flags.flag(name)} contradicts {options.checkpoint}, which has {name}={saved!r}"
            )


def _show_result(model: Word2Vec, options: argparse.Namespace, seconds: float) -> None:
    vectors = outputs.vectors_of(model)
    outputs.show(
        f"Trained {len(vectors):,} vectors on {printable(options.corpus or example.NAME)} "
        f"({model.corpus_total_words:,} words) in {seconds:.1f} s."
    )
    if model.epoch_losses:
        outputs.show("Loss by epoch: " + ", ".join(f"{loss:.3f}" for loss in model.epoch_losses))
    chosen = [word for word in example.WORDS if word in vectors] if options.corpus is None else []
    for word in chosen or (
        telling_words(vectors, SHOWN_WORDS) if vectors is model.wv else vectors.index_to_key[:SHOWN_WORDS]
    ):
        outputs.show(_neighbour_line(vectors, word))
    outputs.show(f"Saved {printable(options.output)}." if options.output else "Add -o OUT to save the model.")


def _neighbour_line(wv: KeyedVectors, word: Any) -> str:
    nearest = [near for near, _ in wv.most_similar([(word, 1.0)], topn=SHOWN_NEIGHBOURS)]
    first, *rest = (printable(token)[:LONGEST_SHOWN] for token in [word, *nearest])
    return f"  {first + ':':<12} {', '.join(rest)}"
