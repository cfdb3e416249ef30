import csv
import json
import random

import click
import numpy as np
import pytest
from click.testing import CliRunner
from scipy.sparse import csr_matrix

from filterd.cli.evaluate import command
from filterd.evaluation import EvaluationError, folds
from filterd.evaluation.estimators import JaccardNeighbours, RatioWords
from filterd.evaluation.names import VIEWS

HAM = "meeting notes agenda lunch garden review budget tomorrow"
SPAM = "winner prize claim cash bonus casino pills urgent"


def text(spam, generator):
    return " ".join(generator.sample((SPAM if spam else HAM).split(), 5)) + (" 0871-872-9755" if spam else "")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FILTERD_CONFIG", raising=False)
    (tmp_path / "config.yaml").write_text("")
    generator = random.Random(1)
    rows = [f"{'ham' if number % 3 else 'spam'}\t{text(not number % 3, generator)}\n" for number in range(120)]
    (tmp_path / "texts.tsv").write_text("".join(rows))
    return tmp_path


def run(words):
    return CliRunner().invoke(command, words.split(), catch_exceptions=False, standalone_mode=False).stdout


def results(words):
    return {record["model"]: record for record in map(json.loads, run(words + " --json").splitlines())}


def table(path):
    return list(csv.reader(path.read_text().splitlines()))


def test_every_model_beats_the_baseline_on_easy_text():
    found = results("texts.tsv --model all --folds 2 --fp-cost 1")
    assert set(found) == set(VIEWS)
    assert found.pop("majority")["error"] == pytest.approx(1 / 3)
    assert {name: record["error"] for name, record in found.items() if record["error"] > 0.1} == {}


def test_a_model_gets_the_same_figures_alone_as_beside_others(folder):
    generator = random.Random(2)
    rows = [f"{n % 2}\t{text((n % 2) != (generator.random() < 0.2), generator)}\n" for n in range(200)]
    (folder / "noisy.tsv").write_text("".join(rows))
    alone, beside = (results(f"noisy.tsv --folds 2 --model {names}")["svm"] for names in ("svm", "ensemble,svm"))
    assert 0 < alone["auc_loss"] == beside["auc_loss"]


def test_figures_by_fold_and_on_average(folder):
    # Fold 1 has rows 0, 2 and 4, with one false positive; fold 2 has the others, with one miss.
    rows = ["spam\t123456789", "spam\t12 34 56 7 8 9", "ham\t123-456-789", "ham\tb", "ham\tc", "spam\t123456789"]
    (folder / "few.tsv").write_text("\n".join(rows))
    (record,) = results("few.tsv --model phone --folds 2 --split interleaved").values()
    assert [(fold["fp_rate"], fold["fn_rate"], fold["ham"]) for fold in record["folds"]] == [(0.5, 0, 2), (0, 0.5, 1)]
    assert (record["fp_rate"], record["fn_rate"], record["auc_loss"], record["cost"]) == (0.25, 0.25, 0.25, 11)
    assert record["baseline"]["model"] == "majority"


def test_the_cost_of_a_false_positive_moves_the_threshold(folder):
    (folder / "unsure.tsv").write_text("spam\toffer\n" * 8 + "ham\toffer\n" * 2)
    cheap, dear = (results(f"unsure.tsv --model bayes-words --folds 2 --fp-cost {cost}") for cost in (1, 10))
    assert (cheap["bayes-words"]["fn_rate"], dear["bayes-words"]["fn_rate"]) == (0, 1)


def test_bernoulli_splits_numbers_at_the_mean_and_never_says_zero(folder):
    (folder / "numbers.csv").write_text("=a,b,spam\n9,1,1\n8,5,1\n0,5,0\n1,1,0\n1,1,0\n0,1,0\n")
    run("numbers.csv --model bernoulli --folds 2 --write-probabilities p.csv --report r.html")
    assert table(folder / "p.csv")[1:] == [
        ["'=a", "0.0014", "0.9986", "0.9986", "0.0014"],
        ["b", "0.5", "0.5", "0.75", "0.25"],
    ]
    with pytest.raises(EvaluationError, match="phone reads text"):
        run("numbers.csv --model phone")


def test_predictions_for_an_unlabelled_file(folder):
    (folder / "new.csv").write_text("id,subject,email\n17,Prize,claim cash\n4,Notes,meeting agenda\n")
    assert run("texts.tsv --model bayes-words --test new.csv") == "ID,Label\n17,1\n4,0\n"


def test_a_labelled_test_set_is_not_trained_on(folder):
    (folder / "flipped.tsv").write_text(f"ham\t{SPAM}\nspam\t{HAM}\n" * 200)
    record = results("texts.tsv --model bayes-words --test flipped.tsv")["bayes-words"]
    assert (record["error"], record["train_ham"], record["train_spam"]) == (1, 80, 40)


def test_hold_out_and_the_folds_file(folder):
    printed = run("texts.tsv --model knn --holdout --write-folds folds.csv")
    assert "validation rows: knn" in printed
    assert "majority" in printed
    places = [row[2] for row in table(folder / "folds.csv")[1:]]
    assert [places.count(name) for name in ("train", "validation", "test")] == [72, 24, 24]


def test_a_mailbox_is_replayed_in_order_of_arrival(folder):
    for day in range(1, 29):
        path = folder / "mail" / ("spam" if day % 2 else "ham") / f"{99 - day}.eml"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"Received: by mx; {day} Jan 2027 09:00:00 +0000\n\n{SPAM if day % 2 else HAM}\n")
    record = results("mail --model bayes-words --replay --retrain-every 10")["bayes-words"]
    assert [(fold["train_ham"], fold["train_spam"], fold["spam"]) for fold in record["folds"]] == [
        (5, 5, 5),
        (10, 10, 4),
    ]


@pytest.mark.parametrize("split", ["stratified", "interleaved", "time"])
def test_no_fold_trains_on_what_it_tests(split):
    labels = np.arange(103) % 4 // 3
    plan = folds.k_fold(np.arange(103), labels, 5, split)
    tested = np.concatenate([fold.test for fold in plan.folds])
    assert len(set(tested)) == len(tested) == (85 if split == "time" else 103)
    for fold in plan.folds:
        assert not set(fold.train) & set(fold.test)
        assert split != "time" or fold.train.max() < fold.test.min()
        assert split != "stratified" or labels[fold.test].sum() == 5


def test_neighbours_are_the_nearest_by_jaccard_similarity():
    generator = np.random.default_rng(0)
    known, asked, labels = generator.random((60, 900)) < 0.3, generator.random((9, 900)) < 0.3, np.arange(60) % 2
    similarity = (asked[:, None] & known).sum(axis=2) / (asked[:, None] | known).sum(axis=2)
    model = JaccardNeighbours().fit(csr_matrix(known, dtype="f"), labels)
    expected = labels[np.argsort(-similarity)[:, :3]].mean(axis=1)
    assert model.predict_proba(csr_matrix(asked, dtype="f"))[:, 1] == pytest.approx(expected)


def test_ratio_words_are_common_and_lopsided():
    counts = np.zeros((40, 3))
    counts[:, 0], counts[:9, 1], counts[:3, 2] = 1, 1, 50
    assert list(RatioWords().fit(csr_matrix(counts), np.arange(40) // 20).columns_) == [1]


@pytest.mark.parametrize("order", ["{0},{1}", "{1},{0}"])
def test_the_report_shows_the_mistakes_of_the_best_model(folder, order):
    # Spam has one of the two, and ham has both or neither, which only a tree can tell.
    rows = [f"{n % 2 ^ n // 2 % 2},{n % 2},{n // 2 % 2}" for n in range(200)]
    (folder / "sizes.csv").write_text("\n".join(["label,a,b", *rows]))
    run(f"sizes.csv --model {order.format('bernoulli', 'forest')} --folds 2 --report report.html")
    assert "The worst mistakes of forest" in (folder / "report.html").read_text()


def test_the_report_is_self_contained_and_shows_mail_as_text(folder):
    with open(folder / "texts.tsv", "a") as file:
        file.write(f"ham\t<script>x</script> {SPAM}\n")
    run("texts.tsv --model bayes-words --report report.html")
    page = (folder / "report.html").read_text()
    assert "&lt;script&gt;x" in page
    assert not any(mark in page for mark in ("<script", "src=", "href=", "nan"))
    assert all(mark in page for mark in ("ROC curve", "<polyline", "Score histogram", "casino", "heat map"))


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("texts.tsv --holdout --folds 3", "choose one of"),
        ("texts.tsv --model svn", "'svn' is not one of"),
        ("texts.tsv --predictions texts.tsv", "already an input"),
        ("texts.tsv --report gone/report.html", "cannot write"),
        ("texts.tsv --folds 500", "cannot be divided"),
        ("ham.tsv", "9 ham and 0 spam"),
        ("sorted.tsv --split time --model knn", "sorted by class"),
    ],
)
def test_refusals_name_the_cause(folder, words, complaint):
    (folder / "ham.tsv").write_text("ham\ta\n" * 9)
    (folder / "sorted.tsv").write_text("ham\ta\n" * 9 + "spam\tb\n" * 9)
    with pytest.raises((EvaluationError, click.UsageError), match=complaint):
        run(words)
