"""Run a Python program as it is, with our classes in place of gensim's."""

import argparse
import os
import runpy
import sys
from collections.abc import Sequence

from ..patching import patch_gensim


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s (SCRIPT | -m MODULE) [its arguments]"


def run(options: argparse.Namespace) -> None:
    raise ValueError("say what to run, straight after `run`: a script, or -m and a module")


def run_program(arguments: Sequence[str]) -> int:
    is_module = arguments[0] == "-m"
    sys.argv = list(arguments[is_module:])
    if not sys.argv or not (is_module or os.path.exists(sys.argv[0])):
        sys.exit(f"gensim-torch-sgns: error: there is no program {' '.join(arguments[:1])!r} to run")
    patch_gensim()
    sys.path[0] = os.getcwd() if is_module else os.path.dirname(os.path.realpath(sys.argv[0]))
    if is_module:
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    else:
        runpy.run_path(os.path.abspath(sys.argv[0]), run_name="__main__")
    return 0
