"""The `gensim-torch-sgns` command. Whatever goes wrong ends in one line and a non-zero status."""

import argparse
import logging
import os
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

from .. import __version__

PROGRAM = "gensim-torch-sgns"
FAILED, MISUSED, INTERRUPTED, READER_LEFT = 1, 2, 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    if len(argv) > 1 and argv[0] == "run" and (argv[1] == "-m" or not argv[1].startswith("-")):
        from .run import run_program

        return run_program(argv[1:])  # its errors and options are its own
    try:
        options = _parser().parse_args(argv)
        if options.verbose:
            logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: _say(f"warning: {message}")
            options.run(options)
    except KeyboardInterrupt:
        _say("interrupted")
        return INTERRUPTED
    except BrokenPipeError:  # as when piped into `head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the last flush would complain
        return READER_LEFT
    except Exception as error:
        logging.getLogger(__name__).info("the error in full", exc_info=True)
        _say(f"error: {_cause(error)}")
        return FAILED
    return 0


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        _say(f"error: {message} (see {self.prog} --help)")
        raise SystemExit(MISUSED)

    def exit(self, status: int = 0, message: str | None = None) -> NoReturn:
        sys.stdout.flush()  # of --help, while a broken pipe can still be caught
        super().exit(status, message)


def _parser() -> argparse.ArgumentParser:
    from . import check, compare, evaluate, run, train, tune  # here, so that Ctrl-C is caught in them

    parser = _Parser(prog=PROGRAM, description="Train word2vec models that gensim opens, quickly.")
    parser.add_argument("--version", action="version", version=f"{PROGRAM} {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in train, tune, evaluate, compare, check, run:
        name = module.__name__.rpartition(".")[2]
        command = commands.add_parser(
            name, help=module.__doc__, description=module.__doc__, allow_abbrev=False
        )
        command.add_argument("-v", "--verbose", action="store_true", help="show the log, and errors in full")
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}"
    return str(error) or type(error).__name__


def _say(message: str) -> None:
    line = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in " ".join(message.split()))
    print(f"{PROGRAM}: {line}", file=sys.stderr)
