"""Our trainer beside gensim's, on one corpus with the same parameters."""

from .experiment import compare
from .results import Comparison

__all__ = ["Comparison", "compare"]
