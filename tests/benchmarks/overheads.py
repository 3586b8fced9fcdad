"""What is spent outside the training itself: starting, compiling, counting, and waiting for an iterable.

python -m tests.benchmarks.overheads wiki.txt
"""

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
import time
from statistics import median
from unittest import mock

import gensim.models
from gensim.models.word2vec import LineSentence
from gensim.utils import simple_preprocess

from gensim_torch_sgns import Word2Vec, threads

TOY = [["red", "fox", "runs"], ["grey", "wolf", "sleeps"]]


def seconds(job, repeats=3):
    def once():
        start = time.perf_counter()
        job()
        return time.perf_counter() - start

    return median(once() for _ in range(repeats))


def new_processes(corpus):
    with tempfile.TemporaryDirectory() as cache:

        def run(module, arguments, repeats):
            command = [sys.executable, "-c", f"from {module} import Word2Vec; Word2Vec({arguments})"]
            environment = os.environ | {"NUMBA_CACHE_DIR": cache}
            return seconds(lambda: subprocess.run(command, env=environment, check=True), repeats)

        def compiling(arguments):
            return run("gensim_torch_sgns", arguments, 1) - run("gensim_torch_sgns", arguments, 1)

        toy, file = f"{TOY} * 200", f"corpus_file={corpus!r}, epochs=1, workers=2"
        first, theirs = run("gensim_torch_sgns", toy, 1), run("gensim.models", toy, 5)
        yield "a toy corpus, the first run ever", f"{first - theirs:.1f} s more than gensim"
        yield "a toy corpus", f"{run('gensim_torch_sgns', toy, 5) - theirs:.2f} s more than gensim"
        lee = "__import__('gensim.test.utils').test.utils.lee_corpus_list"
        jobs = [f"{lee}, vector_size={size}" for size in (48, 64, 200)]
        ours, theirs = (
            sum(run(name, job, 1) for job in jobs) for name in ("gensim_torch_sgns", "gensim.models")
        )
        yield (
            "then three new vector_sizes on 60,000 words, a process each",
            f"{ours:.1f} s; gensim {theirs:.1f} s",
        )
        yield "the first file and threads", f"{compiling(file):.1f} s of compiling"
        yield "a new vector_size on a long job", f"{compiling(f'{file}, vector_size=48'):.1f} s of compiling"


def small_calls():
    def microseconds(cls, words):
        model = cls(workers=2)
        model.build_vocab_from_freq(dict.fromkeys([*itertools.chain(*TOY), *map(str, range(words))], 5))
        return 1e6 * seconds(lambda: model.train(TOY * 10, total_examples=20, epochs=1), 200)

    for words in 1000, 2_000_000:
        ours, theirs = (microseconds(cls, words) for cls in (Word2Vec, gensim.models.Word2Vec))
        yield f"train on 60 words, vocabulary of {words:,}", f"{ours:.0f} µs; gensim {theirs:.0f} µs"


def counting(corpus):
    def count(cls, source):
        return seconds(lambda: cls(workers=2).build_vocab(**source))

    for name, source in sources(corpus):
        ours, theirs = count(Word2Vec, source), count(gensim.models.Word2Vec, source)
        yield f"build_vocab on a {name}", f"{ours:.2f} s; gensim {theirs:.2f} s, {theirs / ours:.1f}x"


def sources(corpus):
    yield "file", {"corpus_file": corpus}
    yield "list", {"corpus_iterable": list(LineSentence(corpus))}


def calling_thread(corpus):
    """What 32 cores would leave to one thread. Here the 32 threads share the cores that there are."""
    with (
        mock.patch("os.sched_getaffinity", lambda _: range(32)),
        mock.patch.object(threads, "_allowed_cores", lambda: 32),
    ):
        for name, source in sources(corpus):
            started = time.thread_time()
            Word2Vec(source.get("corpus_iterable"), source.get("corpus_file"), workers=32)
            yield f"the calling thread, with a {name} and 32 threads", f"{time.thread_time() - started:.2f} s"


def slow_iterable(corpus):
    class Tokenised:
        def __iter__(self):
            with open(corpus, encoding="utf-8") as lines:
                yield from map(simple_preprocess, itertools.islice(lines, 20_000))

    rows = Word2Vec(Tokenised(), workers=2).wv.key_to_index
    reading = 6 * seconds(lambda: [[rows.get(word) for word in sentence][:0] for sentence in Tokenised()])
    ratio = seconds(lambda: Word2Vec(Tokenised(), workers=2)) / reading
    yield "an iterable that tokenises", f"{ratio:.2f} times six passes of reading and looking up"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    corpus = parser.parse_args().corpus
    for figures in (
        new_processes(corpus),
        small_calls(),
        counting(corpus),
        calling_thread(corpus),
        slow_iterable(corpus),
    ):
        for name, figure in figures:
            print(f"| {name} | {figure} |", flush=True)


if __name__ == "__main__":
    main()
