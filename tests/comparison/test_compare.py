import gzip
import json
import subprocess
import sys
from html.parser import HTMLParser

import gensim.models
import numpy as np
import pytest
from gensim.models import KeyedVectors
from scipy.special import expit

from gensim_torch_sgns import compare
from gensim_torch_sgns.comparison import experiment, inputs
from gensim_torch_sgns.comparison.loss import sample_loss
from gensim_torch_sgns.comparison.neighbours import agreement
from gensim_torch_sgns.comparison.processes import GENSIM, train_apart
from gensim_torch_sgns.evaluation.tasks import read_tasks, score
from gensim_torch_sgns.evaluation.words import Analogies, WordPairs
from tests.benchmarks import walks

MARKUP = ["<script>alert(1)</script>", "</svg><img>", "$\\frac$", "a&amp;b", "\x1b[31m", "東京"]


def topical_sentences(decorate=str):
    """Each sentence draws on one of five topics of twelve words."""
    random = np.random.default_rng(0)
    return [[decorate(f"t{n % 5}w{w}") for w in random.integers(12, size=10)] for n in range(1500)]


def random_vectors(words, size=4, seed=0):
    wv = KeyedVectors(size)
    wv.add_vectors(words, np.random.default_rng(seed).normal(size=(len(words), size)))
    for rank, word in enumerate(words):
        wv.set_vecattr(word, "count", len(words) - rank)
    return wv


@pytest.fixture
def no_training(monkeypatch):
    monkeypatch.setattr(experiment, "train_apart", lambda *_: pytest.fail("training started"))


def test_analogy_score_equals_gensims_with_words_in_several_cases(tmp_path):
    words = [form for n in range(12) for form in (f"ab{n}", f"Ab{n}", f"AB{n}")]
    questions = np.random.default_rng(1).choice([*words, "unknown"], (1000, 4))
    path = tmp_path / "questions.txt"
    path.write_text(": all of these are\n" + "".join(" ".join(q) + "\n" for q in questions))
    wv = random_vectors(words)
    accuracy, sections = wv.evaluate_word_analogies(str(path))
    result = Analogies.read(path).score(wv)
    assert 0 < result.points == pytest.approx(100 * accuracy)
    assert (result.covered, result.total) == (len(sections[-1]["correct"] + sections[-1]["incorrect"]), 1000)


def test_word_pair_score_equals_gensims(tmp_path):
    words = [f"w{n}" for n in range(30)] + ["W3"]
    path = tmp_path / "pairs.tsv"
    path.write_text(
        "# note\nfirst\tsecond\tscore\n" + "".join(f"W{n}\tw{n + 3}\t{n % 7}\n" for n in range(30))
    )
    wv = random_vectors(words)
    result = WordPairs.read(path).score(wv)
    assert result.points == pytest.approx(100 * wv.evaluate_word_pairs(str(path))[1][0])
    assert (result.covered, result.total) == (27, 30)


def test_sets_that_the_vocabulary_barely_covers_are_left_out():
    assert score(random_vectors(["tiger", "cat", "love", "sex", "book", "paper"])) == {}
    every_word = sorted({word for pair in read_tasks()["WordSim-353"].pairs for word in pair[:2]})
    assert score(random_vectors(every_word))["WordSim-353"].covered == 353


def test_agreement_is_full_for_a_rotation_and_slight_for_other_vectors():
    words = [f"w{n}" for n in range(400)]
    one, rotated = random_vectors(words, 16), random_vectors(words, 16)
    rotated.vectors = rotated.vectors[:, ::-1]
    assert agreement(one, rotated) == 100
    assert agreement(one, random_vectors(words, 16, seed=1)) < 5
    assert agreement(random_vectors(words[:5]), one) is None


def exact_loss(model, hidden, target):
    if model.hs:
        signs = 1 - 2.0 * model.wv.get_vecattr(target, "code")
        return -np.log(expit(signs * (model.syn1[model.wv.get_vecattr(target, "point")] @ hidden))).sum()
    noise = model.wv.expandos["count"] ** 0.75
    noise /= noise.sum()
    noise[target] = 0
    logits = model.syn1neg @ hidden
    return -np.log(expit(logits[target])) - model.negative * noise @ np.log(expit(-logits))


@pytest.mark.parametrize("sg", [0, 1])
@pytest.mark.parametrize("hs", [0, 1])
def test_the_sampled_loss_is_the_mean_over_every_example(sg, hs):
    sentences = topical_sentences()
    model = gensim.models.Word2Vec(
        sentences, sg=sg, hs=hs, negative=0 if hs else 3, window=2, shrink_windows=False, sample=0, workers=1
    )
    losses = []
    for sentence in sentences[:50]:
        for at, word in enumerate(sentence):
            context = model.wv[sentence[max(at - 2, 0) : at] + sentence[at + 1 : at + 3]]
            hiddens = context if sg else [context.mean(axis=0)]
            losses += [exact_loss(model, hidden, model.wv.key_to_index[word]) for hidden in hiddens]
    assert sample_loss(model, sentences[:50] * 100) == pytest.approx(np.mean(losses), rel=0.01)


def test_gensim_gets_a_clean_file_of_the_same_words(tmp_path):
    (tmp_path / "folder").mkdir()
    messy = tmp_path / "folder" / "messy.txt.gz"
    messy.write_bytes(gzip.compress("\ufeffa\tb\u00a0c\r\n\r\n1  2\r".encode()))
    for corpus in (
        messy,
        messy.parent,
        [("a", "b", "c"), [], np.array([1, 2])],
        map(str.split, ["a b c", "1 2"]),
    ):
        given = inputs.prepare(corpus, tmp_path / "clean", as_iterable=False)
        assert (given.way_in, given.source) == ("corpus_file", str(tmp_path / "clean"))
        assert (tmp_path / "clean").read_bytes() == b"a b c\n1 2\n"


@pytest.mark.parametrize(("token", "as_iterable"), [("new york", False), ((1, 2), False), ("york", True)])
def test_a_list_is_handed_over_if_asked_or_if_no_file_can_hold_it(tmp_path, token, as_iterable):
    corpus = [["in", token]]
    given = inputs.prepare(corpus, tmp_path / "clean", as_iterable)
    assert given.way_in == "sentences" and given.source is corpus and given.sample == corpus
    with pytest.raises(TypeError, match="generator"):
        inputs.prepare(iter(corpus), tmp_path / "clean", as_iterable)


def test_the_sample_is_bounded_and_spans_the_corpus(tmp_path, monkeypatch):
    monkeypatch.setattr(inputs, "SAMPLE_WORDS", 100)
    sample = inputs.prepare([[n, n] for n in range(5000)], tmp_path / "clean", True).sample
    assert 25 <= len(sample) <= 50 and sample[0][0] == 0 and sample[-1][0] > 4800


@pytest.mark.parametrize(
    ("arguments", "error", "cause"),
    [
        ({"window": 0}, ValueError, "window"),
        ({"windows": 3}, TypeError, "windows"),
        ({"callbacks": [print]}, TypeError, "callbacks"),
        ({"seeds": [1], "seed": 2}, ValueError, "seeds"),
        ({"word_pairs": "corpus.txt"}, ValueError, "corpus.txt holds no word pair"),
        ({"analogies": ["corpus.txt"]}, ValueError, "corpus.txt holds no analogy"),
        ({"report": "absent/report.html"}, FileNotFoundError, "absent"),
        ({"corpus": "absent.txt"}, FileNotFoundError, "absent.txt"),
        ({"corpus": [["a"], None]}, TypeError, "sentence 1"),
    ],
)
def test_bad_arguments_are_refused_before_training(
    tmp_path, monkeypatch, no_training, arguments, error, cause
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "corpus.txt").write_text("a b\n")
    with pytest.raises(error, match=cause):
        compare(**{"corpus": "corpus.txt"} | arguments)


def test_a_report_without_matplotlib_names_the_extra(tmp_path, monkeypatch, no_training):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match="pip install matplotlib"):
        compare([["a"]], report=tmp_path / "report.html")


def test_gensims_process_holds_neither_our_modules_nor_our_memory(tmp_path, monkeypatch):
    (tmp_path / "module_names.py").write_text(
        "import sys\nclass Names:\n    def __iter__(self):\n        yield list(sys.modules)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    from module_names import Names

    ballast = np.ones(400_000_000, np.uint8)
    trained = train_apart(GENSIM, {"sentences": Names(), "min_count": 1})
    modules = set(trained.model.wv.index_to_key)
    assert "gensim" in modules and not modules & {"gensim_torch_sgns", "numba", "torch"}
    assert 30e6 < trained.peak_memory < ballast.nbytes


def test_a_trainers_error_reaches_the_caller():
    with pytest.raises(RuntimeError, match="min_count"):
        compare([["too", "rare"]])


def test_an_error_in_one_of_gensims_threads_does_not_hang():
    with pytest.raises(RuntimeError, match="gensim's own trainer failed"):
        train_apart(GENSIM, {"sentences": [["only"] * 9], "hs": 1, "sample": 0})


def test_a_script_needs_no_main_guard(tmp_path):
    (tmp_path / "script.py").write_text(
        "import json\n"
        "from gensim_torch_sgns import compare\n"
        "result = compare([['a b', 'c', 'd']] * 99, second_seed=False, workers=-1, objective='nce')\n"
        "print(json.dumps(result.to_dict()))\n"
    )
    process = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, check=True)
    result = json.loads(process.stdout)
    assert (result["words"], result["way_in"]) == (297, "sentences")
    assert result["parameters"]["workers"] >= 1
    assert result["ours"]["loss"] is result["gensim"]["loss"] is None


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.texts = [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture(scope="module")
def reported(tmp_path_factory):
    def decorate(word):
        return MARKUP[int(word[3:]) % len(MARKUP)] + word

    folder = tmp_path_factory.mktemp("report")
    pairs = [(decorate("t0w0"), decorate(f"t{n % 2}w{n}"), 1 - n % 2) for n in range(1, 12)]
    (folder / "mine.tsv").write_text("".join(f"{a}\t{b}\t{same}\n" for a, b, same in pairs), "utf-8")
    files = {"word_pairs": folder / "mine.tsv", "report": folder / "report.html"}
    comparison = compare(
        topical_sentences(decorate), **files, sg=1, sample=0, epochs=3, workers=1, engine="numba"
    )
    return comparison, Page(files["report"].read_text("utf-8"))


def test_both_trainers_are_measured_alike(reported):
    comparison, _ = reported
    assert comparison.speed_up == comparison.gensim.seconds / comparison.ours.seconds
    assert comparison.not_covered == ["analogy", "WordSim-353", "SimLex-999"]
    assert min(comparison.agreement, comparison.gensim_agreement) > 80
    assert comparison.ours.loss == pytest.approx(comparison.gensim.loss, rel=0.05)
    for trainer in comparison.ours, comparison.gensim:
        assert trainer.words_per_second * trainer.seconds == pytest.approx(15_000 * 3)
        assert trainer.scores["mine.tsv"] > 80
        assert len(trainer.loss_by_epoch) == 3 and trainer.loss_by_epoch[0] > trainer.loss_by_epoch[-1]
        assert f"{trainer.loss:.3f}" in str(comparison)


def test_the_report_stands_alone_and_tokens_stay_text(reported):
    _, page = reported
    assert page.tags.count("svg") == 3
    assert not {"script", "img", "link"} & set(page.tags)
    assert all(link.startswith("#") for link in page.links)
    text = "".join(page.texts)
    assert all(markup.replace("\x1b", "\\x1b") in text for markup in MARKUP) and "\x1b" not in text


def test_the_walk_benchmark_follows_edges_and_scores_labels():
    ring = np.array([(n, (n + 1) % 40) for n in range(40)])
    paths = walks.random_walks(ring)
    assert paths.shape == (400, 80) and set(np.diff(paths).ravel() % 40) == {1, 39}
    labels = {str(n): [n % 3] for n in range(90)}
    wv = random_vectors(list(labels), size=3)
    assert walks.micro_f1(wv, labels) < 60
    wv.vectors = 9 * np.eye(3)[np.arange(90) % 3]
    assert walks.micro_f1(wv, labels) == 100


@pytest.mark.parametrize("rating", ["NaN", "inf", "7,5", "n/a"])
def test_a_rating_that_is_no_number_is_an_error_that_names_the_line(tmp_path, rating):
    (path := tmp_path / "pairs.tsv").write_text(
        f"first\tsecond\trating\nred\tfox\t1\n\nred\twolf\t{rating}\n"
    )
    with pytest.raises(ValueError, match=r"pairs\.tsv, line 4: a rating must be a number"):
        read_tasks(word_pairs=[path])


def test_the_loss_of_long_vectors_in_wide_windows():
    corpus = [list("abcdefghij") * 20]
    untrained = gensim.models.Word2Vec(vector_size=300, window=80, sample=0)
    untrained.build_vocab(corpus)
    assert sample_loss(untrained, corpus) == pytest.approx(np.log(2) * (1 + 5 * 0.9), rel=0.02)
