"""The values that each parameter may take."""

import hashlib
import math
from collections.abc import Mapping
from typing import Any

from ..corpus.tags import MOST_TAGS
from ..distributed import Solo
from ..threads import usable_cores

OPTIONS = (
    "device",
    "engine",
    "progress",
    "deterministic",
    "cache_corpus",
    "distributed",
    "objective",
    "noise",
)
# Lowest and highest. A window may be any size, as some use a huge one to mean the whole sentence.
_RANGES = {
    "vector_size": (1, 65_536),
    "window": (1, 2**31 - 1),
    "negative": (0, 10_000),
    "epochs": (1, math.inf),
    "alpha": (0, math.inf),
    "min_alpha": (0, math.inf),
    "start_alpha": (0, math.inf),
    "end_alpha": (0, math.inf),
    "sample": (0, math.inf),
    "min_count": (-math.inf, math.inf),
    "ns_exponent": (-10, 10),
    "max_vocab_size": (0, math.inf),
    "max_final_vocab": (1, math.inf),
    "total_examples": (0, math.inf),
    "total_words": (0, math.inf),
    "seed": (0, 2**32 - 1),
    "workers": (-1, math.inf),
    "min_n": (0, 2**31 - 1),
    "max_n": (0, 2**31 - 1),
    "bucket": (0, 2**31 - 1),
    "dm_tag_count": (0, MOST_TAGS),
}
_MOST_NCE_NEGATIVES = 200  # its logits lie near -log(negative), and must stay inside the cutoff
_OPTIONAL = {"epochs", "sample", "seed", "start_alpha", "end_alpha"}
_OPTIONAL |= {"max_vocab_size", "max_final_vocab", "total_examples", "total_words"}
_WHOLE = {"vector_size", "epochs", "seed", "min_n", "max_n", "bucket", "dm_tag_count"}
_MAY_BE_INFINITE = {"max_vocab_size", "max_final_vocab"}
_MAY_BE_TEXT = {"alpha", "min_alpha", "window", "negative", "ns_exponent", "workers"}  # gensim converts these
_CHOICES = {
    "objective": ("negative_sampling", "nce"),
    "noise": ("unigram", "log_uniform"),
    "progress": (None, True, False),
    "deterministic": (False, True),
    "cache_corpus": (False, True),
    "distributed": (False, True),
}
# All that shapes the vocabulary or the training. Workers, device and engine may differ.
SHARED_PARAMETERS = (
    *("vector_size", "alpha", "min_alpha", "window", "min_count", "sample", "seed", "sg", "hs", "negative"),
    *("ns_exponent", "cbow_mean", "epochs", "null_word", "sorted_vocab", "max_vocab_size", "max_final_vocab"),
    *("shrink_windows", "compute_loss", "objective", "noise", "deterministic", "cache_corpus"),
)


def check_parameters(values: Mapping[str, Any]) -> None:
    """Refuse, by name, whichever of these cannot be trained with."""
    for name, value in values.items():
        if name in _RANGES and not (value is None and name in _OPTIONAL):
            _check_number(name, value)
        elif name in _CHOICES and value not in _CHOICES[name]:
            raise ValueError(f"{name} must be one of {', '.join(map(repr, _CHOICES[name]))}, not {value!r}")
    if not int(values.get("workers", 1)):
        raise ValueError("workers must be at least 1, or -1 for all cores, not 0")
    if values.get("distributed") and values.get("max_vocab_size"):
        raise ValueError(
            "max_vocab_size depends on the order of reading, so distributed=True cannot honour it: "
            "use max_final_vocab"
        )
    for name in ("objective", "noise"):
        if values.get(name, _CHOICES[name][0]) != _CHOICES[name][0] and not values["negative"]:
            raise ValueError(f"{name}={values[name]!r} needs negative samples, but negative=0")
    if values.get("objective") == "nce" and int(values["negative"]) > _MOST_NCE_NEGATIVES:
        raise ValueError(
            f"negative must be at most {_MOST_NCE_NEGATIVES} with objective='nce', not {values['negative']!r}"
        )


def check_ranks_agree(model: Any, team: Solo) -> None:
    if team.size > 1:
        run = model.unfinished_run or {}
        team.agree(
            {name: getattr(model, name) for name in SHARED_PARAMETERS}
            | {name: getattr(model.wv, name, None) for name in ("min_n", "max_n", "bucket")}
            | {name: getattr(model, name, None) for name in ("dbow_words", "dm_concat", "dm_tag_count")}
            | {name: run.get(name) for name in ("total_examples", "total_words", "epochs_done")}
            | {"the vocabulary": _digest(model.wv), "the tags": _digest(getattr(model, "dv", None))}
        )


def _digest(vectors: Any) -> str:
    return hashlib.sha256(repr(getattr(vectors, "index_to_key", None)).encode()).hexdigest()[:12]


def worker_count(workers: int) -> int:
    return usable_cores() if int(workers) == -1 else int(workers)


def _check_number(name: str, value: Any) -> None:
    lowest, highest = _RANGES[name]
    try:
        number = float(value) if name in _MAY_BE_TEXT or not isinstance(value, str) else math.nan
    except (TypeError, ValueError):
        number = math.nan
    is_number = math.isfinite(number) or (name in _MAY_BE_INFINITE and number == math.inf)
    if not is_number or (name in _WHOLE and not hasattr(value, "__index__")):
        raise ValueError(f"{name} must be a {'whole ' * (name in _WHOLE)}number, not {value!r}")
    if not lowest <= number <= highest:
        bound = f"at least {lowest}" if number < lowest else f"at most {highest:,}"
        raise ValueError(f"{name} must be {bound}, not {value!r}")
