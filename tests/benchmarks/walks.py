"""Node classification from uniform random walks (DeepWalk), ours beside gensim's.

python -m tests.benchmarks.walks cora.edges cora.labels

A line of EDGES is two node numbers; a line of LABELS is a node number and its labels.
"""

import argparse
from pathlib import Path
from statistics import fmean

import numpy as np
import scipy.sparse
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer

from tests.benchmarks.text import add_common_arguments, comparisons

WALKS_PER_NODE = 10
WALK_LENGTH = 80


def random_walks(edges):
    nodes = edges.max() + 1
    directed = scipy.sparse.coo_matrix((np.ones(len(edges)), edges.T), (nodes, nodes))
    graph = (directed + directed.T).tocsr()
    degrees = np.diff(graph.indptr)
    random = np.random.default_rng(0)
    steps = [np.concatenate([random.permutation(np.flatnonzero(degrees)) for _ in range(WALKS_PER_NODE)])]
    while len(steps) < WALK_LENGTH:
        here = steps[-1]
        steps.append(graph.indices[graph.indptr[here] + random.integers(degrees[here])])
    return np.array(steps).T


def micro_f1(wv, labels):
    """Fit on half of the nodes; for each of the rest, predict as many labels as it has."""
    nodes = sorted(node for node in labels if node in wv)
    vectors = wv[nodes]
    truth = MultiLabelBinarizer().fit_transform([labels[node] for node in nodes]) > 0
    seen = np.random.default_rng(0).random(len(nodes)) < 0.5
    classifier = OneVsRestClassifier(LogisticRegression(max_iter=1000)).fit(vectors[seen], truth[seen])
    ranks = (-classifier.decision_function(vectors[~seen])).argsort(axis=1).argsort(axis=1)
    wanted = truth[~seen]
    predicted = ranks < wanted.sum(axis=1, keepdims=True)
    return 100 * (predicted & wanted).sum() / wanted.sum()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("edges", type=Path)
    parser.add_argument("labels", type=Path)
    add_common_arguments(parser, ["sg"])
    options = parser.parse_args()
    labels = {node: rest for node, *rest in map(str.split, options.labels.read_text().splitlines())}
    for comparison in comparisons(random_walks(np.loadtxt(options.edges, dtype=int)), options):
        ours, gensim = (
            fmean(micro_f1(run.wv, labels) for run in trainer.runs)
            for trainer in (comparison.ours, comparison.gensim)
        )
        print(f"{comparison}\nmicro-F1: ours {ours:.1f}, gensim {gensim:.1f}\n", flush=True)


if __name__ == "__main__":
    main()
