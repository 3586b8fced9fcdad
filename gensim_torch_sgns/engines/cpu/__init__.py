"""The CPU engine: explicit vectors, on plain threads."""

from .engine import NumbaEngine

__all__ = ["NumbaEngine"]
