"""Real torchrun jobs, over loopback."""

import gzip
import pickle
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from gensim.models import Word2Vec as Gensim

from gensim_torch_sgns import Word2Vec

from ..documents.samples import assert_same_model, sorted_rightly
from ..topics import assert_same_weights, purity, train, untrained, written
from .jobs import CORPUS

RANKS = 3


def torchrun(*arguments, ranks=RANKS):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    launcher = [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={ranks}"]
    command = [*launcher, "--master-addr=127.0.0.1", f"--master-port={port}", "-m", *map(str, arguments)]
    return subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, timeout=300)


def results_of(job, folder, ranks=range(RANKS)):
    run = torchrun("tests.distributed.jobs", job, folder)
    assert (run.returncode == 0) == (len(ranks) == RANKS), run.stderr
    return [pickle.loads((folder / f"{job}{rank}.pickle").read_bytes()) for rank in ranks]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ranks")
    text = Path(written(CORPUS, folder / "corpus.txt")).read_bytes()
    (folder / "corpus.txt.gz").write_bytes(gzip.compress(text))
    (folder / "parts").mkdir()
    lines = text.splitlines(keepends=True)
    for name, part in {"a.gz": lines[:100], "b": lines[100:6000], "c": [], "d.gz": lines[6000:]}.items():
        (folder / "parts" / name).write_bytes((gzip.compress if ".gz" in name else bytes)(b"".join(part)))
    (folder / "unlike").mkdir()
    words = text.split()[:20_000]
    for length in 4, 20, 100:  # a file for each rank
        lines = [b" ".join(words[at : at + length]) for at in range(0, len(words), length)]
        (folder / "unlike" / f"{length}.gz").write_bytes(gzip.compress(b"\n".join(lines)))
    return folder


@pytest.fixture(scope="module")
def outcomes(folder):
    ranks = results_of("scenarios", folder)
    return {name: [results[name] for results in ranks] for name in ranks[0]}


@pytest.mark.parametrize(
    "name",
    [
        "file",
        "compressed",
        "folder",
        "list",
        "stream",
        "generator",
        "torch",
        "subwords",
        "tiny",
        "mixed engines",
        "callbacks on one",
    ],
)
def test_every_rank_ends_with_one_good_model_of_the_whole_corpus(outcomes, name):
    first, *others = outcomes[name]
    assert isinstance(first, Word2Vec), first
    alone = untrained(CORPUS[:400] if name == "tiny" else CORPUS)
    assert first.wv.index_to_key == alone.wv.index_to_key
    np.testing.assert_array_equal(first.wv.expandos["count"], alone.wv.expandos["count"])
    assert (first.corpus_count, first.corpus_total_words) == (alone.corpus_count, alone.corpus_total_words)
    for other in others:
        assert_same_weights(first, other)
    topical = [word for word in first.wv.index_to_key if word[0] != "z"]
    assert purity(first.wv.vectors_for_all(topical)) > 0.95


@pytest.mark.parametrize(("name", "tags"), [("documents", 8000), ("tagged", 400)])
def test_every_rank_ends_with_every_documents_vector(outcomes, name, tags):
    first, *others = outcomes[name]
    assert len(first.dv) == tags and first.corpus_count == 8000
    for other in others:
        assert_same_model(first, other)
    assert sorted_rightly(first.dv.vectors, first.dv.vectors) > 0.95


def test_the_learning_rate_follows_all_ranks(outcomes):
    """The shares are uneven here: the longest one sees the epoch to its end, and no further."""
    ends = sorted(progresses[-1] for progresses in outcomes["rates"])
    assert 0.95 < ends[-1] < 1
    assert ends[0] < 0.9


def test_the_learning_rate_ignores_the_lengths_of_a_ranks_sentences(outcomes):
    assert all(0.95 < progresses[-1] < 1 for progresses in outcomes["rates by file"])


def test_totals_are_of_all_ranks_and_locks_hold(outcomes):
    alone = untrained(CORPUS)
    totals = train(alone, CORPUS, compute_loss=True)
    for words, model in outcomes["locked"]:
        assert words == totals
        assert model.running_training_loss == pytest.approx(alone.running_training_loss, rel=0.25)
        assert model.wv.vectors[0].tobytes() == np.full(16, -0.0, np.float32).tobytes()


def test_rank_0_alone_writes(outcomes, folder):
    assert outcomes["saved"] == [None] * RANKS
    assert [path.name for path in folder.glob("model*")] == ["model0"]
    assert {path.parent.name for path in folder.glob("board*/*")} == {"board0"}
    assert len(Gensim.load(str(folder / "model0")).wv) == 4040


def test_traffic_follows_the_rows_touched(outcomes):
    assert all(0 < sent < 50_000 for sent in outcomes["few rows"])  # less than a byte per row of the model


def test_refusals_name_the_parameter(outcomes):
    assert set(outcomes["other window"]) == {
        "ValueError: the ranks differ in window: 5 on rank 0, 6 on rank 1"
    }
    assert all(error.startswith("ValueError: max_vocab_size") for error in outcomes["max_vocab_size"])


def test_divergence_is_an_error_on_ranks_with_no_words_too(outcomes):
    assert all(str(error).startswith("FloatingPointError") for error in outcomes["diverging"])


def test_an_iterable_that_runs_dry_is_refused(outcomes):
    assert all("cache_corpus=True" in str(error) for error in outcomes["one pass"])


def test_ranks_that_read_in_different_orders_are_warned(outcomes):
    assert outcomes["same order"] == [[]] * RANKS
    assert all("different orders" in warning for [warning] in outcomes["other order"])


@pytest.mark.parametrize("name", ["raising", "raising first", "raising last"])
def test_an_error_on_one_rank_stops_the_others(outcomes, name):
    assert [str(error).split(":")[0] for error in outcomes[name]] == [
        "RuntimeError",
        "ZeroDivisionError",
        "RuntimeError",
    ]


def test_a_killed_rank_stops_the_others_and_the_job_resumes(outcomes, folder):
    assert all(error.startswith("RuntimeError") for error in results_of("killed", folder, ranks=(0, 2)))
    assert Word2Vec.load(folder / "checkpoint").unfinished_run["epochs_done"] == 2
    for model in results_of("resumed", folder):
        assert_same_weights(model, outcomes["unbroken"][0])


def test_the_command(folder):
    flags = ["--distributed", "--vector-size=16", "--workers=1", "--sample=0", "-o", folder / "by-command"]
    flags += ["--checkpoint", folder / "checkpoint-of-command"]
    run = torchrun("gensim_torch_sgns", "train", folder / "corpus.txt", *flags, ranks=2)
    assert run.returncode == 0, run.stderr
    assert (run.stdout + run.stderr).count("by-command") == 1
    assert purity(Gensim.load(str(folder / "by-command")).wv) == 1
    assert Word2Vec.load(folder / "checkpoint-of-command").unfinished_run["epochs_done"] == 5


def test_without_a_launcher(monkeypatch):
    monkeypatch.delenv("RANK", raising=False)
    with pytest.raises(RuntimeError, match="torchrun"):
        Word2Vec(CORPUS, distributed=True)
