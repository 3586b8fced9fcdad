"""Files in gensim's format, written all or nothing."""
