"""Finding good parameters within a time."""

from .search import Tuned, tune

__all__ = ["Tuned", "tune"]
