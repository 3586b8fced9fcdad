"""Which words train which tags, by every way in."""

import gzip
import json

import gensim.models
import numpy as np
import pytest
from gensim.models.doc2vec import TaggedDocument, TaggedLineDocument

from gensim_torch_sgns import Doc2Vec, Texts
from gensim_torch_sgns.corpus.tags import MOST_TAGS

from ..topics import train
from .samples import DOCUMENTS, LATE, TEXTS, assert_same_model, sorted_rightly, tagged, trained, untrained

GAPPY = [[] if number % 7 == 3 else words for number, words in enumerate(TEXTS)]


def moved(model, start):
    return (model.dv.vectors != start.dv.vectors).any(1)


class Stream:
    def __iter__(self):
        tags = [None]
        for tags[0], words in enumerate(GAPPY):
            yield TaggedDocument(words, tags)


@pytest.mark.parametrize(
    ("name", "end", "start"),
    [("a", "\n", ""), ("a", "\r\n", "\ufeff"), ("a", "\r", ""), ("a.gz", " \t\n", "")],
)
def test_a_tag_is_its_lines_number(tmp_path, name, end, start):
    text = (start + "".join(" ".join(words) + end for words in GAPPY)).encode()
    (path := tmp_path / name).write_bytes(gzip.compress(text) if name == "a.gz" else text)
    expected = trained(tagged(GAPPY))
    assert_same_model(trained(None, corpus_file=path), expected)
    assert_same_model(trained(TaggedLineDocument(str(path))), expected)
    assert moved(expected, untrained(tagged(GAPPY))).tolist() == list(map(bool, GAPPY))


def test_iterables_give_what_a_list_does():
    expected = trained(tagged(GAPPY))
    assert_same_model(trained(Stream()), expected)
    assert_same_model(trained(iter(Stream()), cache_corpus=True), expected)
    assert_same_model(trained(tagged(GAPPY, lambda number: np.array([number]))), expected)


def test_texts_take_tags_from_a_field(tmp_path):
    records = [{"id": [number, "all"], "text": words} for number, words in enumerate(GAPPY)]
    (path := tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, records)))
    documents = [TaggedDocument(record["text"], [str(record["id"][0]), "all"]) for record in records]
    assert_same_model(trained(Texts(path, "text", tag="id")), trained(documents))
    path.write_text('{"id": 1, "text": "a b"}\n{"id": null, "text": "c d"}')
    with pytest.raises(ValueError, match=r"a\.jsonl, line 2: None is neither a tag"):
        trained(Texts(path, "text", tag="id"))


@pytest.mark.usefixtures("replicas_on_short_runs")
def test_every_one_of_uneven_lines_trains(tmp_path):
    lines = [" ".join(words * (300 if number < 8 else 1)) for number, words in enumerate(TEXTS * 10)]
    (path := tmp_path / "a").write_text("\n".join(lines))
    start = Doc2Vec(vector_size=16)
    start.build_vocab(corpus_file=path)
    assert moved(trained(None, corpus_file=path, workers=4, dm=0, epochs=1), start).all()


def test_every_word_of_a_long_document_trains_its_tag():
    model = trained(tagged(TEXTS + LATE), dm=0)
    assert sorted_rightly(model.dv.vectors[200:], model.dv.vectors[:200]) == 1
    assert model.corpus_count == 204 and model.corpus_total_words == 96_000


def test_high_int_tags_are_rows_and_are_warned_of():
    with pytest.warns(UserWarning, match="20,004 makes as many rows.*use strings"):
        model = trained(tagged(TEXTS[:5], lambda number: [20_000 + number]))
    assert len(model.dv) == 20_005


def test_tags_that_the_model_lacks_are_warned_of_and_change_no_other():
    model = untrained()
    with pytest.warns(UserWarning, match="some tags are not in dv"):
        train(model, tagged(tags=lambda number: ["new", 200, 7]))
    assert np.flatnonzero(moved(model, untrained())).tolist() == [7]


@pytest.mark.parametrize(
    ("document", "parameters", "message"),
    [
        (TaggedDocument(["a0"], "123"), {}, "tags of document 200 .*'123': pass a list"),
        (TaggedDocument(["a0"], 5), {}, "pass a list"),
        (TaggedDocument(["a0"], [["x"]]), {}, "cannot be a tag"),
        (TaggedDocument(["a0"], [10**12]), {}, "Use strings"),
        (TaggedDocument(["a0"], [0] * (MOST_TAGS + 1)), {}, "document 200 .* the most is 1,000"),
        (TaggedDocument(["a0"], [0, 1]), {"dm_concat": 1}, "has 2 tags: dm_concat needs dm_tag_count=1"),
        (["a0"], {}, "document 200 .* pass TaggedDocument"),
    ],
)
def test_a_bad_document_is_named(document, parameters, message):
    with pytest.raises((TypeError, ValueError), match=message):
        trained([*DOCUMENTS, document], **parameters)


@pytest.mark.parametrize("dm", [0, 1])
def test_as_many_tags_as_the_limit_or_none(dm):
    documents = tagged(TEXTS[:20], lambda number: range(MOST_TAGS * (number % 2)))
    assert moved(trained(documents, dm=dm, epochs=1), untrained(documents)).all()


@pytest.mark.parametrize("tag", [None, "id"])
def test_a_record_with_no_words_keeps_its_place(tmp_path, tag):
    gappy = [[], [], *GAPPY * 3, []]
    records = (json.dumps({"id": number, "words": words}) for number, words in enumerate(gappy))
    (tmp_path / "a.jsonl").write_text("\n".join(records))
    texts = Texts(tmp_path / "a.jsonl", "words", tag=tag)
    expected = trained(tagged(gappy, lambda number: [str(number) if tag else number]), epochs=1)
    for _ in "read", "replayed":
        assert_same_model(trained(texts, epochs=1), expected)
    np.testing.assert_array_equal(expected.infer_vectors(texts), expected.infer_vectors(gappy))


def test_an_unknown_number_leaves_the_names_alone():
    model = trained(tagged(tags=lambda number: [number, "all"]))
    before = model.dv.vectors.copy()
    with pytest.warns(UserWarning, match="not in dv"):
        model.train([TaggedDocument(TEXTS[0], [len(TEXTS)])], total_examples=1, epochs=1)
    np.testing.assert_array_equal(model.dv.vectors, before)


def test_an_added_int_key_takes_its_own_row_in_an_update():
    model = trained(DOCUMENTS[:100])
    model.dv.add_vectors([101, "new"], added := model.infer_vectors(TEXTS[:2]))
    model.build_vocab(DOCUMENTS[100:], update=True)
    assert model.dv.index_to_key == [*range(200), "new"]
    np.testing.assert_array_equal(model.dv.vectors[[101, 200]], added)


def test_tags_that_gensims_update_has_broken_are_refused():
    named = tagged(tags=lambda number: [str(number)])
    theirs = gensim.models.Doc2Vec(named[:150], vector_size=8, epochs=1)
    theirs.build_vocab(named[150:], update=True)
    with pytest.raises(ValueError, match="do not match its rows"):
        Doc2Vec.from_gensim(theirs).build_vocab(named, update=True)


def test_a_dry_run_keeps_the_tags_for_later():
    model = Doc2Vec()
    model.build_vocab(DOCUMENTS, dry_run=True)
    model.prepare_vocab()
    model.prepare_weights()
    assert len(model.dv) == len(DOCUMENTS)
