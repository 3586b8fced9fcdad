"""Our trainer beside gensim's, on one corpus with the same parameters."""
