"""The scores that `compare` shows, for any `KeyedVectors`."""

from ..evaluation.tasks import score

__all__ = ["score"]
