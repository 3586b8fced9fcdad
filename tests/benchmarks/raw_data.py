"""A corpus as JSON Lines, beside the plain file; and what `tune` gains on it.

python -m tests.benchmarks.raw_data wiki.txt --tune-seconds 290 --word-pairs men.tsv --unseen rw.tsv
"""

import argparse
import json
import tempfile
from pathlib import Path

from gensim.utils import tokenize

from gensim_torch_sgns import Texts, Word2Vec, tune
from gensim_torch_sgns.evaluation.tasks import read_tasks, score

from .overheads import seconds


def as_json_lines(corpus):
    def parse():
        with path.open(encoding="utf-8") as lines:
            return sum(len(list(tokenize(json.loads(line)["body"], lower=True))) for line in lines)

    with tempfile.TemporaryDirectory() as folder, open(corpus, encoding="utf-8") as lines:
        with (path := Path(folder, "corpus.jsonl")).open("w") as records:
            records.writelines(json.dumps({"id": n, "body": line}) + "\n" for n, line in enumerate(lines))
        plain = seconds(lambda: Word2Vec(corpus_file=corpus, workers=2), 1)
        ours = seconds(lambda: Word2Vec(Texts(path, field="body"), workers=2), 1)
        print(f"JSON Lines {ours:.1f} s; plain {plain:.1f} s; gensim's tokeniser {seconds(parse, 1):.1f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--tune-seconds", type=float)
    for name in "--word-pairs", "--unseen":
        parser.add_argument(name, action="append", default=[])
    options = parser.parse_args()
    as_json_lines(options.corpus)
    if options.tune_seconds:
        best = tune(options.corpus, seconds=options.tune_seconds, word_pairs=options.word_pairs, workers=2)
        scores = score(best.model.wv, read_tasks(word_pairs=options.word_pairs + options.unseen))
        print(
            best, *best.trials, {name: round(result.points, 1) for name, result in scores.items()}, sep="\n"
        )


if __name__ == "__main__":
    main()
