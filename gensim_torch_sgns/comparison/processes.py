"""Train one model in a fresh process. `multiprocessing` would import the caller's script there."""

import pickle
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from gensim.models import Word2Vec

OURS = "gensim_torch_sgns"
GENSIM = "gensim.models"
SCRIPT = Path(__file__).with_name("trainer_script.py")


@dataclass(frozen=True)
class Trained:
    model: Word2Vec
    seconds: float
    compile_seconds: float  # the part that Numba spent compiling
    peak_memory: int
    callbacks: Sequence[Any]  # as training left them


def train_apart(module: str, arguments: dict[str, Any], model: str = "Word2Vec") -> Trained:
    """Call `module.model(**arguments)` in a new interpreter. An error there is an error here."""
    with TemporaryDirectory(prefix="gensim-torch-sgns-") as name:
        folder = Path(name)
        with open(folder / "job", "wb") as job:
            pickle.dump(sys.path, job)
            pickle.dump((module, model, arguments), job)
        process = subprocess.run([sys.executable, SCRIPT, folder], capture_output=True)
        if process.returncode:
            last_words = process.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise RuntimeError(f"{module}.{model} ended with status {process.returncode}. {last_words}")
        outcome = pickle.loads((folder / "outcome").read_bytes())
        if isinstance(outcome, Exception):
            if module == GENSIM:
                raise RuntimeError(f"gensim's own trainer failed: {outcome!r}") from outcome
            raise outcome
        return Trained(Word2Vec.load(str(folder / "model")), **outcome)
