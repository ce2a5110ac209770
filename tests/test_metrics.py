import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn import metrics
from sklearn.cluster import KMeans
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.mixture import GaussianMixture

from biosig_noise import NoiseClusterer, evaluate, evaluate_labels, label_scorer
from biosig_noise.metrics._agreement import label_agreement

X = [[0.0], [0.1], [0.2], [5.0], [5.1]]


def test_the_papers_binary_table():
    truth = np.repeat([0, 0, 1, 3], [295, 5, 96, 54])
    predicted = np.repeat([0, 2, 0, 2], [295, 5, 96, 54])
    binary = evaluate_labels(truth, predicted).binary
    assert binary.confusion.to_numpy().tolist() == [[295, 5], [96, 54]]
    assert round(binary.accuracy, 3) == 0.776
    assert binary.per_class.loc["clean", ["precision", "recall"]].round(3).tolist() == [
        0.754,
        0.983,
    ]


@given(st.lists(st.tuples(st.integers(-1, 3), st.integers(-1, 4)), max_size=60))
def test_scores_equal_scikit_learns_on_the_labelled_items(pairs):
    truth, predicted = np.array([*pairs, (1, 1)]).T
    scores = evaluate_labels(truth, predicted)
    truth, predicted = truth[truth >= 0], predicted[truth >= 0]
    options = {"labels": np.unique(truth), "zero_division": 0}
    table = metrics.precision_recall_fscore_support(truth, predicted, **options)
    assert_allclose(scores.per_class.T, table)
    assert scores.accuracy == pytest.approx(np.mean(truth == predicted))
    for average in "macro", "weighted":
        expected = metrics.f1_score(truth, predicted, average=average, **options)
        assert getattr(scores, f"{average}_f1") == pytest.approx(expected)
    assert scores.confusion.to_numpy().sum() == len(truth)
    assert scores.binary.accuracy == pytest.approx(np.mean((truth == 0) == (predicted == 0)))


@given(st.integers(0, 1000), st.integers(30, 3000), st.integers(2, 4), st.integers(1, 8))
def test_agreement_is_adjusted_mutual_information(seed, n, n_classes, n_clusters):
    rng = np.random.default_rng(seed)
    codes = rng.integers(n_classes, size=n)
    ids = np.where(rng.random(n) < 0.5, codes, rng.integers(n_clusters, size=n))
    expected = pytest.approx(metrics.adjusted_mutual_info_score(codes, ids), abs=1e-9)
    assert label_agreement(codes, ids) == expected
    assert label_agreement(codes.repeat(5), ids.repeat(5), items_per_draw=5) == expected


@pytest.mark.parametrize(("codes", "ids"), [([0, 0, 0], [1, 1, 1]), ([0, 1], [0, 1]), ([2], [0])])
def test_labels_that_cannot_judge_clusters_reward_nothing(codes, ids):
    with pytest.warns(UndefinedMetricWarning, match="too few or all of one class"):
        assert label_agreement(np.array(codes), np.array(ids)) == 0


def test_the_report_uses_words():
    scores = evaluate_labels([[0, 3], [3]], [[0, -1], [3]])
    assert scores.confusion.columns.tolist() == ["clean", "sensor failure", "unlabelled"]
    assert "accuracy 0.667" in repr(scores)
    assert "Clean against noisy: accuracy 1.000" in repr(scores)


def test_own_classes_are_not_taken_for_labels():
    truth, predicted = ["rest", "walk", "cough"], ["rest", "cough", "cough"]
    assert evaluate_labels(truth, predicted).binary is None
    assert evaluate_labels(truth, predicted, clean="rest").binary.accuracy == 1
    assert evaluate_labels(["Clean", "x"], ["x", "x"]).binary.accuracy == 0.5
    assert evaluate_labels(np.array([b"clean", b"x"]), ["clean", "x"]).accuracy == 1
    assert evaluate_labels([0, 10], [0, 10]).per_class.index.tolist() == ["class 0", "class 10"]
    with pytest.raises(ValueError, match="none of the classes"):
        evaluate_labels(truth, predicted, clean="still")


@pytest.mark.parametrize("model", [NoiseClusterer(2), KMeans(2), GaussianMixture(2)])
def test_cluster_ids_are_refused(model):
    for score in evaluate, label_scorer():
        with pytest.raises(ValueError, match="cluster 0 need not be clean"):
            score(model.fit(X), X, [0, 0, 0, 1, 1])


def test_scorer():
    model = NoiseClusterer(2, random_state=0).fit(X, [0, 0, 0, 1, 1])
    y = [[0, -1, -1], [2, 1]]
    assert label_scorer("accuracy")(model, X, y) == pytest.approx(2 / 3)
    assert label_scorer(binary=True)(model, X, y) == 1
    with pytest.warns(UndefinedMetricWarning):
        assert label_scorer()(model, X, [-1] * 5) == 0


@pytest.mark.parametrize(
    ("truth", "predicted", "message"),
    [
        ([0, 1, 1], [0, 1], "3 labels against 2 predictions"),
        ([[0], [1, 1]], [[0, 1], [1]], "do not match"),
        ([True, False], [0, 1], "does not say which is clean"),
        ([-1, -1], [0, 1], "every true label is -1"),
        (["clean", "motion"], [0, 1], "mix numbers and text"),
    ],
)
def test_bad_labels(truth, predicted, message):
    with pytest.raises(ValueError, match=message):
        evaluate_labels(truth, predicted)


@pytest.mark.parametrize("missing", [-1, None, np.nan, pd.NA, ""], ids=repr)
def test_long_runs_of_strings_count_each_sample(missing):
    truth = np.repeat(np.array(["clean", missing, "motion", "clean"], object), [50, 7, 30, 13])
    predicted = np.repeat(["clean", "motion"], [60, 40])
    confusion = evaluate_labels(truth, predicted).confusion
    assert confusion.to_numpy().tolist() == [[50, 13], [3, 27]]
