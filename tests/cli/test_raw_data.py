"""The commands on tables, and `evaluate` and `tune`."""

import json
import shlex

import pytest

from gensim_torch_sgns import Doc2Vec, FastText, KeyedVectors, Texts, Word2Vec  # noqa: F401 (a printed call names Texts)
from gensim_torch_sgns.cli import main

from ..documents.samples import assert_same_model
from ..topics import CORPUS, assert_same_weights, written

QUICK = ["--workers=1", "--vector-size=16", "--min-count=1"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data" / "more").mkdir(parents=True)
    (tmp_path / "data" / "it's.jsonl").write_text(
        "".join(json.dumps({"id": "x", "basket": s}) + "\n" for s in CORPUS)
    )
    written(CORPUS, tmp_path / "plain.txt")
    return tmp_path


@pytest.mark.parametrize("corpus", ["data", "data/it's.jsonl"])
def test_a_table_is_never_read_as_words(corpus, capsys):
    assert main(["train", corpus, "-o", "model"]) == 1
    assert "'id', 'basket'" in capsys.readouterr().err
    assert main(["train", corpus, "-o", "model", "--field", "basket", *QUICK]) == 0
    assert_same_weights(Word2Vec.load("model"), Word2Vec(CORPUS, workers=1, vector_size=16))


def test_nor_is_one_under_another_name(folder, capsys):
    (folder / "data" / "it's.jsonl").rename(folder / "dump")
    assert main(["train", "dump", "-o", "model"]) == 1 and "JSON Lines" in capsys.readouterr().err


@pytest.mark.parametrize(("flags", "words"), [([], {"Red,", "fox"}), (["--tokenize"], {"red", "fox"})])
def test_a_nested_folder_of_plain_text(folder, flags, words):
    (folder / "data" / "it's.jsonl").rename(folder / "data" / ".DS_Store")
    (folder / "data" / "more" / "a.txt").write_text("Red, fox")
    assert main(["train", "data", "-o", "data/more/model", *QUICK]) == 1
    assert main(["train", "data", "-o", "model", *QUICK, *flags]) == 0
    assert set(Word2Vec.load("model").wv.index_to_key) == words


def test_codes_in_a_table_beside_plain_text(folder, capsys):
    (folder / "data" / "it's.jsonl").rename(folder / "data" / ".hidden")
    (folder / "data" / "a.csv").write_text("basket\n85123A 22375")
    (folder / "data" / "notes.txt").write_text("Notes")
    assert main(["train", "data", "-o", "model", *QUICK]) == 1 and "both plain" in capsys.readouterr().err
    assert main(["train", "data", "-o", "model", "--field=basket", "--split", *QUICK]) == 0
    assert set(Word2Vec.load("model").wv.index_to_key) == {"85123A", "22375"}


def test_each_command_takes_fasttext(capsys):
    flags = ["plain.txt", "--model=fasttext", "--bucket=50", *QUICK]
    assert main(["train", *flags, "-o", "model", "--checkpoint=run"]) == 0
    assert main(["train", *flags, "-o", "again", "--checkpoint=run", "--resume"]) == 0
    assert_same_weights(FastText.load("again"), FastText(CORPUS, bucket=50, workers=1, vector_size=16))
    assert main(["evaluate", "model", "--next-item=plain.txt"]) == 0
    assert main(["tune", *flags, "--task=next_item", "--seconds=1"]) == 0
    assert "  FastText(corpus_file=" in capsys.readouterr().out
    assert main(["compare", *flags, "--no-second-seed"]) == 0
    assert main(["train", "plain.txt", "-o", "model", "--bucket=50"]) == 1
    assert "--model word2vec does not take --bucket" in capsys.readouterr().err


def test_each_command_takes_doc2vec(capsys):
    flags = ["plain.txt", "--model=doc2vec", "--dm=0", "--dbow-words=1", *QUICK]
    assert main(["train", *flags, "-o", "model", "--checkpoint=run"]) == 0
    assert main(["train", *flags, "-o", "again", "--checkpoint=run", "--resume"]) == 0
    expected = Doc2Vec(corpus_file="plain.txt", dm=0, dbow_words=1, workers=1, vector_size=16)
    assert_same_model(Doc2Vec.load("again"), expected)
    assert main(["evaluate", "model", "--next-item=plain.txt"]) == 0
    assert main(["tune", *flags, "--task=next_item", "--seconds=1", "-o", "best"]) == 0
    assert_same_model(eval(capsys.readouterr().out.splitlines()[-1].strip()), Doc2Vec.load("best"))
    assert main(["compare", *flags, "--no-second-seed"]) == 0


@pytest.mark.parametrize(
    ("model", "own"), [("doc2vec", ["--dm-mean=0"]), ("fasttext", ["--bucket=2000", "--max-n=0"])]
)
def test_the_same_flags_resume_and_another_model_does_not(capsys, model, own):
    command = ["train", "plain.txt", "-o", "model", "--checkpoint=run", *QUICK]
    assert main([*command, f"--model={model}", *own]) == 0
    assert main([*command, f"--model={model}", *own, "--resume"]) == main([*command, *own, "--resume"]) == 0
    assert main([*command, "--model=word2vec", "--resume"]) == 1
    assert f"--model contradicts run, which has model='{model}'" in capsys.readouterr().err


def test_tags_come_from_a_field_and_their_vectors_are_written(capsys):
    flags = ["data", "--field=basket", "--tag=id", "-o", "a.vec", *QUICK]
    assert main(["train", *flags]) == 1 and "--tag is for --model doc2vec" in capsys.readouterr().err
    assert main(["train", *flags, "--model=doc2vec"]) == 0
    assert KeyedVectors.load_word2vec_format("a.vec").index_to_key == ["x"]


def test_a_token_that_the_format_cannot_hold_is_refused_before_training(folder, capsys, monkeypatch):
    (folder / "a.jsonl").write_text('["oat milk"]')
    monkeypatch.setattr(Word2Vec, "train", lambda *_, **__: 1 / 0)
    assert main(["train", "a.jsonl", "-o", "a.vec", *QUICK]) == 1 and "'oat milk'" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["model", "a.kv", "a.vec", "a.bin"])
def test_evaluate(name, capsys):
    main(["train", "plain.txt", "-o", name, "--sample=0", *QUICK])
    capsys.readouterr()
    assert main(["evaluate", name, "--next-item", "data", "--field", "basket", "--json"]) == 0
    scores = json.loads(capsys.readouterr().out)
    assert scores["hit rate@10"]["points"] == 100 * sum(s[-1] != s[-2] for s in CORPUS) / 800
    assert main(["evaluate", name]) == 0 and "covers 0 of 353" in capsys.readouterr().out


@pytest.mark.parametrize("corpus", [["plain.txt"], ["data/it's.jsonl", "--field=basket"]])
def test_tune_prints_calls_that_give_its_model_again(capsys, corpus):
    assert (
        main(
            ["tune", *corpus, "--task=next_item", "--seconds=2", "-o", "best", "--no-shrink-windows", *QUICK]
        )
        == 0
    )
    *_, command, call = capsys.readouterr().out.splitlines()
    best = Word2Vec.load("best")
    assert main(shlex.split(command)[1:]) == 0
    assert_same_weights(Word2Vec.load("best"), best)
    assert_same_weights(eval(call.strip()), best)


def test_compare_scores_the_next_item(capsys):
    assert main(["compare", "data", "--field=basket", "--next-item=data", "--no-second-seed", *QUICK]) == 0
    table = capsys.readouterr().out
    for expected in (
        "most popular: hit rate@10",
        "gensim-torch-sgns",
        "first-run compiling",
        "Neighbours shared:",
    ):
        assert expected in table
