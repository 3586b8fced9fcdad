"""gensim's rules for which words stay and how often each is trained, on arrays, and with its log lines."""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from gensim.models.word2vec import logger
from gensim.utils import keep_vocab_item


class Retained(NamedTuple):
    words: list[Any]
    counts: np.ndarray
    keep_odds: np.ndarray  # gensim's sample_int
    report: dict[str, int]


def retain(
    model: Any, min_count: Any, sample: float, trim_rule: Callable[..., int] | None, update: bool
) -> Retained:
    """From `model.raw_vocab`. It changes no word, so a `trim_rule` that raises loses nothing."""

    def note(message: str) -> None:
        model.add_lifecycle_event("prepare_vocab", msg=message)

    raw = model.raw_vocab
    counts, least = np.array(list(raw.values()) or np.zeros(0, np.int64)), min_count
    if (most := model.max_final_vocab) is not None:
        fitting = np.sort(counts)[-1 - most].item() + 1 if most < len(counts) else 1
        least = max(fitting, min_count)
        given = f"max_final_vocab={most} and min_count={min_count}"
        note(f"{given} resulted in calc_min_count={fitting}, effective_min_count={least}")
    logger.info("Updating model with new vocabulary" if update else "Creating a fresh vocabulary")
    is_kept = counts >= least
    if trim_rule is not None:
        is_kept[:] = [keep_vocab_item(word, count, least, trim_rule) for word, count in raw.items()]
    model.effective_min_count = least
    words, kept = list(itertools.compress(raw, is_kept.tolist())), counts[is_kept]
    total, raw_total = kept.sum().item(), counts.sum().item()
    if update:
        old = sum(map(model.wv.key_to_index.__contains__, words))
        note(
            f"added {len(words) - old} new unique words ({_share(len(words) - old, len(raw))}) "
            f"and increased the count of {old} pre-existing words ({_share(old, len(raw))})"
        )
    else:
        rule, dropped = f"effective_min_count={least}", len(raw) - len(words)
        note(f"{rule} retains {len(words)} unique words ({_share(len(words), len(raw))}, drops {dropped})")
        note(f"{rule} leaves {total} word corpus ({_share(total, raw_total)}, drops {raw_total - total})")
    chances = _chances(kept, total, sample)
    report = {
        "drop_unique": len(raw) - len(words),
        "retain_total": total,
        "downsample_unique": int(np.count_nonzero(chances < 1)),
        "downsample_total": np.cumsum(chances * kept)[-1].item() if (chances < 1).any() else total,
        "num_retained_words": len(words),
    }
    return Retained(words, kept, (chances * (2**32 - 1)).astype(np.uint32), report)


def _chances(counts: np.ndarray, total: float, sample: float) -> np.ndarray:
    """A `sample` under 1 is a share of the corpus, and a larger one the count at which thinning begins."""
    threshold = total if not sample else sample * total if sample < 1 else int(sample * (3 + 5**0.5) / 2)
    with np.errstate(all="ignore"):
        return np.fmin((np.sqrt(counts / threshold) + 1) * (threshold / counts), 1)


def _share(part: float, whole: float) -> str:
    return f"{part * 100 / max(whole, 1):.2f}% of original {whole}"
