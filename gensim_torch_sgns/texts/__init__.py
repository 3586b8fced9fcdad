"""Raw data as a corpus: tables, JSON Lines, Parquet and plain text, in files or folders."""

from .corpus import Texts

__all__ = ["Texts"]
