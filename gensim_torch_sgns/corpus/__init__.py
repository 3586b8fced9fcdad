"""Any source of sentences, as a stream of ids."""

from .sharing import Share
from .source import Corpus, check_source
from .tokens import Chunk

__all__ = ["Chunk", "Corpus", "Share", "check_source"]
