"""Doc2Vec beside gensim's: whole calls and inference on a text, or quality on labelled documents.

python -m tests.benchmarks.documents speed wiki.txt
python -m tests.benchmarks.documents quality r8.tsv --set epochs=20 --seeds 1 2 3

A line of a text is a document. A line of labelled documents is `train` or `test`, a label, and the words,
with tabs between.
"""

import argparse
import itertools
from pathlib import Path
from time import perf_counter

import gensim.models
import numpy as np
from gensim.models.doc2vec import TaggedDocument, TaggedLineDocument
from sklearn.linear_model import LogisticRegression

from gensim_torch_sgns import Doc2Vec
from tests.benchmarks.text import setting

MODES = {
    "dm": {},
    "dm-sum": {"cbow_mean": 0},
    "dm-concat": {"dm_concat": 1},
    "dm-hs": {"hs": 1, "negative": 0},
    "dbow": {"dm": 0},
    "dbow-words": {"dm": 0, "dbow_words": 1},
    "dbow-hs": {"dm": 0, "hs": 1, "negative": 0},
}
OUR_OWN = "engine", "device"
INFERRED = 10_000
SOUGHT = 1000  # training documents that are inferred again


def timed(function, *arguments, **named):
    started = perf_counter()
    return function(*arguments, **named), perf_counter() - started


def one_by_one(model, documents):
    return np.array([model.infer_vector(words) for words in documents])


def inferred(model, documents):
    return model.infer_vectors(documents) if isinstance(model, Doc2Vec) else one_by_one(model, documents)


def finds_itself(model, documents):
    """The share of training documents whose own tag is the nearest of theirs to their inferred vector."""
    tags = np.linspace(0, len(documents) - 1, SOUGHT).astype(int)
    trained = model.dv.get_normed_vectors()[: len(documents)]
    nearest = (inferred(model, [documents[tag] for tag in tags]) @ trained.T).argmax(1)
    return 100 * np.mean(
        [documents[found] == documents[tag] for found, tag in zip(nearest, tags, strict=True)]
    )


def speed(cls, path, parameters):
    documents = [line.words for line in itertools.islice(TaggedLineDocument(str(path)), INFERRED)]
    if cls is Doc2Vec:  # compiles
        cls(corpus_file=path, **parameters | {"epochs": 1}).infer_vectors(documents, epochs=100)
    model, seconds = timed(cls, corpus_file=str(path), **parameters)
    return {
        "train s": seconds,
        "infer in a loop s": timed(one_by_one, model, documents)[1],
        "infer in bulk s": timed(inferred, model, documents)[1],
        "finds itself %": finds_itself(model, documents),
    }


def quality(cls, path, parameters):
    """A classifier is fitted to the trained vectors, and scored on inferred ones."""
    rows = [line.split("\t") for line in path.read_text().splitlines()]
    (labels, documents), (answers, unseen) = (
        zip(*[(label, text.split()) for kind, label, text in rows if kind == wanted], strict=True)
        for wanted in ("train", "test")
    )
    model = cls([TaggedDocument(words, [tag]) for tag, words in enumerate(documents)], **parameters)
    classifier = LogisticRegression(max_iter=1000).fit(model.dv.vectors, labels)
    return {
        "accuracy %": 100 * classifier.score(inferred(model, unseen), answers),
        "finds itself %": finds_itself(model, documents),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["speed", "quality"])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--modes", nargs="+", choices=MODES, default=list(MODES))
    parser.add_argument("--trainers", nargs="+", choices=["ours", "gensim"], default=["ours", "gensim"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[1])
    parser.add_argument("--set", nargs="+", type=setting, default=[], metavar="NAME=VALUE", help="parameters")
    options = parser.parse_args()
    for mode, trainer in itertools.product(options.modes, options.trainers):
        parameters = {"workers": 2} | MODES[mode] | dict(options.set)
        cls = Doc2Vec if trainer == "ours" else gensim.models.Doc2Vec
        if trainer == "gensim":
            parameters = {name: value for name, value in parameters.items() if name not in OUR_OWN}
        runs = [globals()[options.what](cls, options.corpus, parameters | {"seed": s}) for s in options.seeds]
        means = ", ".join(f"{name} {np.mean([run[name] for run in runs]):.2f}" for name in runs[0])
        print(f"{mode}, {trainer}: {means}", flush=True)


if __name__ == "__main__":
    main()
