"""Counting and joining phrases on ids. Nothing here knows gensim."""
