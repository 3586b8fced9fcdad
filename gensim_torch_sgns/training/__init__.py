"""From a corpus and arrays to trained arrays. Nothing here knows gensim."""
