"""Raw data, as people save it."""

import csv
import gzip
import io
import json
import pickle
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pandas as pd
import pytest
from gensim.models.callbacks import CallbackAny2Vec
from gensim.utils import tokenize
from hypothesis import given, settings
from hypothesis import strategies as st

from gensim_torch_sgns import Phrases, Texts, Word2Vec
from gensim_torch_sgns.texts.corpus import lower_words

from ..topics import SMALL, assert_same_weights

BODIES = ['The fox, a "red" one; runs', "", "Two\nlines | café 42", "Wolves\tsleep"]
EXPECTED = [["the", "fox", "a", "red", "one", "runs"], ["two", "lines", "café"], ["wolves", "sleep"]]
RECORDS = [{"id": number, "body": body, "title": "T"} for number, body in enumerate(BODIES)]
JSON = "".join(json.dumps(record) + "\n" for record in RECORDS)


def table(*above, **dialect):
    rows = [*above, list(RECORDS[0]), *(record.values() for record in RECORDS)]
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue()


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@settings(max_examples=300, derandomize=True, database=None)
@given(st.text() | st.text("aB1_ İß²٣-"))
def test_the_words_are_gensims(text):
    assert lower_words(text) == list(tokenize(text, lower=True))


FORMS = {
    "a.csv": table(),
    "BOM.CSV": "\ufeff" + table(),
    "semicolons.csv": "sep=;\r\n" + table(delimiter=";"),
    "title.csv": table(["My export, 2024"], []),
    "padded title.csv": table(["body", "", ""], ["", "", ""], delimiter=";") + ";;\r\n\r\n",
    "old Mac.csv": table(lineterminator="\r", quoting=csv.QUOTE_ALL),
    "joined.csv": table().splitlines(keepends=True)[0] + "\ufeff" + table(),
    "a.tsv": table(delimiter="\t"),
    "tabs.csv": table(delimiter="\t"),
    "a.CSV.GZ": gzip.compress(table().encode()),
    "a.jsonl": JSON,
    "windows.ndjson": "\ufeff" + JSON.replace("\n", "\r\n\r\n") + '{"body": null}\n{"body": NaN}\n{"id": 9}',
    "a.parquet": pd.DataFrame(RECORDS).to_parquet(),
}


@pytest.mark.parametrize("name", FORMS)
def test_each_form_gives_the_same_sentences(saved, name):
    texts = Texts(saved(name, FORMS[name]), field="body")
    assert list(texts) == list(texts) == list(pickle.loads(pickle.dumps(texts))) == EXPECTED


@pytest.mark.parametrize(
    ("name", "content", "field", "expected"),
    [
        ("a.tsv", 'n\tbody\n1\t"So" he said\n2\t"and\n', "body", [["so", "he", "said"], ["and"]]),
        ("a.csv", "body\nso, he said\nand\n", "body", [["so", "he", "said"], ["and"]]),
        ("a.csv", "body\nso he said\n", None, [["so", "he", "said"]]),
        ("a.csv", "n,body\n1," + "ab " * 100_000, "body", [["ab"] * 100_000]),
        ("a.jsonl", '{"n": 1, "basket": ["Oat Milk", 7, null]}\n{"basket": []}', None, [["Oat Milk", 7]]),
        ("a.jsonl", '["Oat Milk", "tea"]\n"Red Fox"', None, [["Oat Milk", "tea"], ["red", "fox"]]),
        ("a.parquet", pd.DataFrame({"n": [1, 2], "basket": [[3, 4], None]}).to_parquet(), None, [[3, 4]]),
        ("a.txt", "\ufeffRed Fox!\r\n\rWolf", None, [["red", "fox"], ["wolf"]]),
        ("a.csv", 'body\n"two\nlines"\n"a, b"\n', "body", [["two", "lines"], ["a", "b"]]),
        ("a.csv", "body\nso; he said\nand\nso\n", None, [["so", "he", "said"], ["and"], ["so"]]),
        ("a.tsv", "n\tbody\n" + "1\t\n" * 2000 + '2\t"So" he said', "body", [["so", "he", "said"]]),
        (
            "a.csv",
            pd.DataFrame({"body": [["A1", "B 2"], "[sic] it"]}).to_csv(),
            "body",
            [["A1", "B 2"], ["sic", "it"]],
        ),
        ("a.csv", "", "body", []),
    ],
    ids=lambda value: repr(value)[:12],
)
def test_what_is_read(saved, name, content, field, expected):
    assert list(Texts(saved(name, content), field)) == expected


@pytest.mark.parametrize(
    ("name", "content", "field", "cause"),
    [
        ("a.csv", table(), None, "say which field .*: 'id', 'body', 'title'"),
        ("a.csv", table(["Title"], delimiter=";"), "text", "no field 'text'.*: 'id', 'body', 'title'"),
        ("a.csv", 'id,text\n1,"Jaws" is good\n2,good film', None, "say which field .*: 'id', 'text'"),
        ("a.csv", "id,text\n1,a, b\n2,a, b, c\n3,a, b, c, d", "text", "line 2: .* this row 3"),
        ("a.csv", "body\n85123 22375", "body", "only codes like '85123 22375'"),
        ("a.json", json.dumps(RECORDS, indent=1), "body", "must be saved as JSON Lines"),
        ("a.csv", "body,body\na,b", "body", "more than one field 'body'"),
        ("a.csv", table() + "7,a,b,c\n", "body", "a.csv, line 7: .* this row 4"),
        ("a.csv", table() + '7,"never closed,T\n8,a,T', "body", "a.csv, line 7: its quotation marks"),
        ("a.csv", table().encode("utf-16"), "body", "a.csv must be saved as UTF-8"),
        ("a.csv", table().encode("cp1252"), "body", "a.csv must be saved as UTF-8"),
        ("a.jsonl", JSON, None, "say which field .*: 'id', 'body', 'title'"),
        ("a.jsonl", JSON, "text", "no field 'text'"),
        ("a.jsonl", JSON, "id", "line 1: 0 is neither text nor a list"),
        ("a.jsonl", JSON + '{"body": "cut', "body", "a.jsonl, line 5: each line must be"),
        ("a.json", json.dumps(RECORDS), "body", "must be saved as JSON Lines"),
        ("a.txt", JSON, None, "looks like JSON Lines"),
        ("a.txt", "words", "body", "has no fields"),
        ("a.parquet", FORMS["a.parquet"], "text", "no field 'text'.*: 'id', 'body', 'title'"),
        ("a.parquet", FORMS["a.parquet"][:-9], "body", "a.parquet cannot be read as Parquet"),
    ],
    ids=lambda value: repr(value)[:12],
)
def test_what_is_refused(saved, name, content, field, cause):
    with pytest.raises(ValueError, match=cause):
        Word2Vec(Texts(saved(name, content), field))


def test_a_nested_folder(saved, tmp_path):
    for name in "b/c/a.jsonl", "a.csv", "b/a.parquet":
        saved(name, FORMS[name.rpartition("/")[2]])
    for name in ".DS_Store", ".git/a.csv", "b/._a.csv", "README.txt":
        saved(name, b"\xff\0")
    assert list(Texts(tmp_path, field="body")) == EXPECTED * 3


@pytest.mark.parametrize("name", ["a.CSV.GZ", "a.jsonl"])
def test_a_url(saved, tmp_path, name):
    saved(name, FORMS[name])
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            assert list(Texts(f"http://127.0.0.1:{server.server_port}/{name}?v=1", "body")) == EXPECTED
        finally:
            server.shutdown()


def test_it_is_tokenised_once_until_it_is_edited(saved):
    seen = []
    texts = Texts(saved("a.jsonl", JSON * 50), "body", lambda text: seen.append(text) or lower_words(text))
    model = Word2Vec(texts, **SMALL, callbacks=[CallbackAny2Vec()])
    Word2Vec(Phrases(texts)[texts], **SMALL)
    assert len(seen) == 150
    assert_same_weights(model, Word2Vec(EXPECTED * 50, **SMALL, callbacks=[CallbackAny2Vec()]))
    saved("a.jsonl", JSON)
    assert list(texts) == EXPECTED


def test_a_pass_that_is_given_up_leaves_no_half_memory(saved):
    texts = Texts(saved("a.txt", "red fox\n" * 100_000 + "wolf " * 50_000))
    next(iter(texts))
    assert [list(map(len, texts)) for _ in range(2)] == [[2] * 100_000 + [50_000]] * 2
