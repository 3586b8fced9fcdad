import inspect
import json
import os
import platform
import re
import signal
import subprocess
import sys
from importlib import metadata

import gensim.models
import numpy as np
import pytest
import smart_open
from gensim.models import KeyedVectors
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from gensim_torch_sgns import Word2Vec
from gensim_torch_sgns.callbacks import Checkpoint
from gensim_torch_sgns.cli import flags, main

SENTENCES = [["red", "fox", "runs", "café"], ["grey", "wolf", "sleeps", "\x1b[2J"]] * 200
TEXT = "".join(" ".join(sentence) + "\n" for sentence in SENTENCES)
TRAIN = ["train", "corpus.txt", "--workers", "1"]
COMMAND = [sys.executable, "-m", "gensim_torch_sgns"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "corpus.txt").write_text(TEXT, "utf-8")
    return tmp_path


@pytest.fixture(scope="module")
def expected():
    return Word2Vec(SENTENCES, workers=1).wv


@pytest.fixture
def refused(capsys):
    def check(arguments, cause):
        try:
            status = main(arguments)
        except SystemExit as exit:
            status = exit.code
        output = capsys.readouterr()
        assert status in (1, 2) and not output.out
        assert output.err.count("\n") == 1 and cause in output.err

    return check


def assert_same(wv, expected):
    assert wv.index_to_key == expected.index_to_key
    np.testing.assert_array_equal(wv.vectors, expected.vectors)


def load_model(path):
    return gensim.models.Word2Vec.load(path).wv


def load_binary(path):
    return KeyedVectors.load_word2vec_format(path, binary=True)


class Stopped(Exception):
    pass


class StoppingCheckpoint(Checkpoint):
    def on_epoch_end(self, model):
        super().on_epoch_end(model)
        raise Stopped


def stop_after_an_epoch(**arguments):
    with pytest.raises(Stopped):
        Word2Vec(**arguments, workers=1, callbacks=[StoppingCheckpoint("run")])


@pytest.mark.parametrize(
    ("arguments", "load"),
    [
        (["out"], load_model),
        (["out.gz"], load_model),
        (["out.kv"], KeyedVectors.load),
        (["out.txt"], KeyedVectors.load_word2vec_format),
        (["out.bin.gz"], load_binary),
        (["out.txt", "--format", "binary"], load_binary),
    ],
)
def test_each_format_opens_in_gensim(folder, expected, arguments, load):
    assert main([*TRAIN, "-o", *arguments]) == 0
    assert_same(load(arguments[0]), expected)
    assert sorted(os.listdir(folder)) == ["corpus.txt", arguments[0]]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.gz", TEXT),
        ("a.bz2", TEXT),
        ("a.xz", TEXT),
        ("bom", "\ufeff" + TEXT),
        ("crlf", TEXT.replace("\n", "\r\n")),
        ("cr", TEXT.replace("\n", "\r")),
        ("tabs", TEXT.replace(" ", "\t")),
        ("spaces", TEXT.replace(" f", "\u00a0f").replace(" w", "\u3000w")),
        ("gaps", TEXT.replace("\n", "\n" * 9)),
    ],
    ids=lambda value: value[:6],
)
def test_files_saved_in_other_ways_train_alike(expected, name, text):
    with smart_open.open(name, "wb") as file:
        file.write(text.encode())
    assert main(["train", name, "-o", "out", "--workers", "1"]) == 0
    assert_same(load_model("out"), expected)


def test_a_folder_and_a_url_train_like_the_file(folder, expected):
    (folder / "parts").mkdir()
    for name in "ab":
        (folder / "parts" / name).write_text(TEXT[: len(TEXT) // 2], "utf-8")
    for corpus in "parts", f"file://{folder}/corpus.txt":
        assert main(["train", corpus, "-o", "out", "--workers", "1"]) == 0
        assert_same(load_model("out"), expected)


def test_flags_reach_the_constructor():
    given = "--vector-size 7 --min_count 2 --sg 1 --sample 0 --no-shrink-windows --max-final-vocab 99"
    assert main([*TRAIN, "-o", "out", *given.split(), "--noise", "log_uniform", "--comment", "hi"]) == 0
    model = Word2Vec.load("out")
    assert (model.vector_size, model.min_count, model.sg, model.sample) == (7, 2, 1, 0)
    assert (model.shrink_windows, model.max_final_vocab) == (False, 99)
    assert (model.noise, model.comment) == ("log_uniform", "hi")


def test_help_lists_every_parameter_and_needs_no_torch():
    process = subprocess.run(
        [sys.executable, "-v", *COMMAND[1:], "train", "-h"], capture_output=True, text=True
    )
    names = {*inspect.signature(gensim.models.Word2Vec).parameters, "device", "deterministic", "objective"}
    assert all(flags.flag(name) in process.stdout for name in names - set(flags.NOT_FLAGS))
    assert "import 'gensim'" in process.stderr and "import 'torch'" not in process.stderr


def test_with_no_corpus_the_neighbours_mean_something(folder, capsys):
    assert main(["train", "--workers", "1"]) == 0
    lines = dict(line.strip().split(":") for line in capsys.readouterr().out.splitlines() if ":" in line)
    assert "four" in lines["three"] and "february" in lines["january"]
    assert os.listdir(folder) == ["corpus.txt"]


def test_progress_goes_to_stderr_and_tokens_cannot_drive_the_terminal(capsys):
    assert main([*TRAIN, "-o", "out", "--progress"]) == 0
    output = capsys.readouterr()
    assert "%|" in output.err and "%|" not in output.out
    assert "\\x1b[2J" in output.out and "\x1b" not in output.out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train absent.txt -o out", "absent.txt"),
        ("train corpus.txt", "-o OUT"),
        ("train corpus.txt -o out --min-count 999", "min_count"),
        ("train corpus.txt -o out --vector-size 0", "vector_size"),
        ("train corpus.txt -o out --negative -1", "negative"),
        ("train corpus.txt -o out --window 0", "window"),
        ("train corpus.txt -o out --epochs 0", "epochs"),
        ("train corpus.txt -o out --workers 0", "workers"),
        ("train corpus.txt -o out --window wide", "--window"),
        ("train corpus.txt -o out --engine steam", "engine"),
        ("train corpus.txt -o out --alpha 10 --sample 0", "alpha"),
        ("train corpus.txt -o out --resume", "--checkpoint"),
        ("train corpus.txt -o out --resume --checkpoint absent", "absent"),
        ("train corpus.txt -o out --resume --checkpoint /dev/null", "not a checkpoint"),
        ("compare absent.txt", "absent.txt"),
        ("fly", "invalid choice"),
    ],
)
def test_errors_are_one_line_and_keep_the_old_output(folder, refused, arguments, cause):
    (folder / "out").write_text("old")
    refused(arguments.split(), cause)
    assert (folder / "out").read_text() == "old"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (TEXT.encode("utf-16"), "odd must be UTF-8"),
        (TEXT.encode("latin-1"), "odd must be UTF-8"),
    ],
    ids=["empty", "utf-16", "latin-1"],
)
def test_unusable_files_are_refused_by_cause(folder, refused, content, cause):
    (folder / "odd").write_bytes(content)
    refused(["train", "odd", "-o", "out"], cause)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train corpus.txt -o ./corpus.txt", "overwrite the corpus"),
        ("train corpus.txt -o link", "overwrite the corpus"),
        ("train file://{}/corpus.txt -o corpus.txt", "overwrite the corpus"),
        ("train . -o corpus.txt", "overwrite the corpus"),
        ("train . -o out", "folder of the corpus"),
        ("train corpus.txt -o out --checkpoint corpus.txt", "overwrite the corpus"),
        ("train corpus.txt -o out --checkpoint out", "overwrite the checkpoint"),
        ("train corpus.txt -o absent/out", "absent"),
        ("train corpus.txt -o out --checkpoint absent/run", "absent"),
        ("train corpus.txt -o out --tensorboard link/logs", "link/logs"),
        ("compare corpus.txt --report corpus.txt", "overwrite the corpus"),
    ],
)
def test_outputs_are_checked_before_training(folder, refused, monkeypatch, arguments, cause):
    monkeypatch.setattr(Word2Vec, "build_vocab", lambda *_, **__: pytest.fail("training started"))
    os.link("corpus.txt", "link")
    refused([word.format(folder) for word in arguments.split()], cause)
    assert (folder / "corpus.txt").read_text("utf-8") == TEXT


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
@pytest.mark.parametrize("name", ["out", "out.kv", "out.txt"])
def test_a_write_that_fails_keeps_the_old_file(folder, refused, expected, name):
    import resource

    (folder / name).write_text("old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        refused([*TRAIN, "-o", name], "too large")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (folder / name).read_text() == "old" and len(os.listdir(folder)) == 2


def test_a_stopped_run_resumes_to_the_same_vectors(expected, refused):
    stop_after_an_epoch(corpus_file="corpus.txt")
    arguments = [*TRAIN, "-o", "out", "--checkpoint", "run"]
    refused(arguments, "add --resume")
    refused([*arguments, "--resume", "--window", "3"], "--window contradicts run, which has window=5")
    for _ in "unfinished", "finished":
        assert main([*arguments, "--resume", "--window", "5", "--device", "cpu"]) == 0
        assert_same(load_model("out"), expected)
        assert_same(load_model("run"), expected)


@pytest.mark.parametrize("token", ["new york", "line\nbreak", 0])
def test_no_word2vec_file_is_written_that_cannot_be_read_back(refused, token):
    stop_after_an_epoch(sentences=[[token, "fox"]] * 9)
    refused([*TRAIN, "-o", "out.txt", "--checkpoint", "run", "--resume"], f"cannot hold the token {token!r}")
    assert not os.path.exists("out.txt")


def test_tensorboard_gets_each_epochs_loss():
    assert main([*TRAIN, "-o", "out", "--tensorboard", "logs", "--epochs", "3"]) == 0
    log = EventAccumulator("logs").Reload()
    [loss] = [tag for tag in log.Tags()["scalars"] if "loss" in tag]
    assert len(log.Scalars(loss)) == 3


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_exits_with_130_and_writes_nothing(folder):
    arguments = [*COMMAND, *TRAIN, "-o", "out", "--epochs", "10000000", "--progress"]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE) as process:
        try:
            process.stderr.read(1)
            process.send_signal(signal.SIGINT)
            errors = process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert process.returncode == 130 and b"Traceback" not in errors
    assert os.listdir(folder) == ["corpus.txt"]


def test_compare_prints_json_alone(capfd):
    assert main(["compare", "corpus.txt", "--json", "--seeds", "4", "7", "--vector-size", "100"]) == 0
    result = json.loads(capfd.readouterr().out)
    assert result["words"] == 1600 and result["parameters"]["vector_size"] == 100
    for trainer in result["ours"], result["gensim"]:
        assert [run["seed"] for run in trainer["runs"]] == [4, 7]
        assert trainer["seconds"] == pytest.approx(np.mean([run["seconds"] for run in trainer["runs"]]))


def test_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"gensim-torch-sgns {metadata.version('gensim-torch-sgns')}\n"


@pytest.mark.parametrize("arguments", [[*TRAIN, "-o", "m"], ["train", "--help"]], ids=" ".join)
def test_a_reader_that_leaves_ends_it_quietly(arguments, folder):
    reader, writer = os.pipe()
    os.close(reader)
    ended = subprocess.run([*COMMAND, *arguments], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert ended.stderr == b"" and ended.returncode in (0, 141)
    assert (folder / "m").exists() == ("-o" in arguments)


def test_check_tests_and_times_the_cpu_engines(capsys, monkeypatch):
    monkeypatch.setattr("gensim_torch_sgns.cli.survey._TIMED_SECONDS", 0.01)
    monkeypatch.setattr("gensim_torch_sgns.engines.gpu.lanes.BATCH_SLOTS", 2**15)
    assert main(["check"]) == 0
    lines = capsys.readouterr().out
    assert "auto picks" in lines and f"Python {platform.python_version()}" in lines
    for engine in "numba", "torch":
        assert re.search(rf"{engine} +cpu +agrees with the reference, [\d.]+M words/s", lines)
