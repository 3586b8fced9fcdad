"""How good vectors are."""

from .scores import Score
from .tasks import evaluate

__all__ = ["Score", "evaluate"]
