"""FastText on an engine that knows only words. Nothing here knows gensim."""
