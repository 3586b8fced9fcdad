"""The corpus for a first run: about a hundred Wikipedia articles from gensim's test data."""

from typing import Any

import smart_open
from gensim.corpora.wikicorpus import extract_pages, filter_wiki, tokenize
from gensim.test.utils import datapath

NAME = "gensim's Wikipedia sample"
WORDS = ["three", "january", "french", "music", "oxygen"]

DUMP = "enwiki-latest-pages-articles1.xml-p000000010p000030302-shortened.bz2"
ARTICLE_NAMESPACE = "0"
SHORTEST_PARAGRAPH = 4  # shorter lines are headings and redirects


def parameters(model: str) -> dict[str, Any]:
    """The defaults learn little from so few words."""
    return {"epochs": 10} | ({"dm": 0, "dbow_words": 1} if model == "doc2vec" else {"sg": 1})


def sentences() -> list[list[str]]:
    with smart_open.open(datapath(DUMP), "rb") as dump:
        articles = [filter_wiki(text) for _, text, _ in extract_pages(dump, [ARTICLE_NAMESPACE])]
    paragraphs = (tokenize(line) for article in articles for line in article.splitlines())
    return [words for words in paragraphs if len(words) >= SHORTEST_PARAGRAPH]
