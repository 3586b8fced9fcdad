"""gensim's own logger, so that a program's logging settings keep working."""

import logging

logger = logging.getLogger("gensim.models.word2vec")
