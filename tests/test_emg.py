"""Denoising and classifying multichannel EMG."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import biosig_noise as bn

FS = 1000


@pytest.fixture(scope="module")
def gestures():
    return bn.datasets.make_gestures(random_state=0)


@given(st.integers(1, 8) | st.floats(0.3, 0.99), st.booleans(), st.integers(0, 99))
def test_the_denoiser_is_scikit_learn_s_round_trip(n_components, scale, seed):
    noisy = bn.datasets.simulate_emg(1, FS, random_state=seed)[0] * np.arange(1, 9)[:, None] + 50
    pipe = make_pipeline(StandardScaler(with_std=scale), PCA(n_components, svd_solver="full"))
    expected = pipe.inverse_transform(pipe.fit_transform(noisy.T)).T
    denoiser = bn.ChannelPCADenoiser(n_components, scale=scale)
    assert_allclose(np.hstack(denoiser.fit_transform([noisy[:, :300], noisy[:, 300:]])), expected)
    windows = bn.WindowSegmenter(FS, 0.25).transform([noisy])
    assert_allclose(np.hstack(denoiser.fit_transform(windows)), expected)


def test_three_sources_in_eight_channels_gain_what_theory_says():
    noisy, clean = bn.datasets.simulate_emg(20, FS, snr_db=6, random_state=0)
    assert 20 * np.log10(clean.std() / (noisy - clean).std()) == pytest.approx(6, abs=0.05)
    (rebuilt,) = bn.ChannelPCADenoiser(3, scale=False).fit_transform([noisy])
    gain = 20 * np.log10((noisy - clean).std() / (rebuilt - clean).std())
    assert gain == pytest.approx(10 * np.log10(8 / 3), abs=0.4)


def test_gaps_and_constant_channels():
    noisy, _ = bn.datasets.simulate_emg(2, FS, random_state=0)
    noisy[2], noisy[4, 10], noisy[5, 20] = 7, np.nan, np.inf
    before = noisy.copy()
    (rebuilt,) = bn.ChannelPCADenoiser(3).fit_transform([noisy])
    assert_array_equal(noisy, before)
    assert np.flatnonzero(np.isnan(rebuilt).any(axis=0)).tolist() == [10, 20]
    assert_allclose(rebuilt[2, 21:], 7)


@pytest.mark.parametrize(
    ("n_components", "X", "message"),
    [
        (5, [np.eye(4, 50)], "from 1 to the 4 channels"),
        (1.5, [np.eye(4, 50)], "share of the variance"),
        (2, np.eye(4, 50), r"as \[x\]"),
        (2, [np.eye(5000, 4)], "time by channels"),
        (2, [np.ones((4, 50))], "all constant"),
        (2, [np.full((4, 50), np.nan)], "too few"),
    ],
)
def test_bad_input_to_the_denoiser(n_components, X, message):
    with pytest.raises(ValueError, match=message):
        bn.ChannelPCADenoiser(n_components).fit(X)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"classifier": "knn", "metric": "manhattan", "scaler": "minmax"},
        {"classifier": "knn", "metric": "seuclidean", "scaler": "minmax"},
        {"classifier": "knn", "metric": "mahalanobis", "pca": 5},
        {"classifier": "SVM", "kernel": "linear", "pca": 0.95},
        {"classifier": RandomForestClassifier(20, random_state=0)},
    ],
)
def test_every_classifier_tells_gestures_of_unseen_trials(gestures, options):
    windows, y, trials = gestures
    model = bn.make_emg_pipeline(FS, **options)
    assert cross_val_score(model, windows, y, groups=trials, cv=GroupKFold(3)).mean() > 0.75


def test_a_search_with_the_denoiser_and_named_columns(gestures):
    windows, y, trials = gestures
    model = make_pipeline(bn.ChannelPCADenoiser(), bn.make_emg_pipeline(FS, "svm"))
    search = GridSearchCV(model, {"channelpcadenoiser__n_components": [1, 5]}, cv=GroupKFold(3))
    assert search.fit(windows, y, groups=trials).best_params_.popitem()[1] == 5
    table = bn.make_emg_pipeline(FS)[:-1].set_output(transform="pandas").fit_transform(windows)
    assert table.shape == (256, 64)
    assert "ch3__log_rms" in table


def test_dead_and_changed_channels_and_gaps(gestures):
    windows, y, _ = gestures
    windows = windows.copy()
    windows[:, 3] = 0
    model = bn.make_emg_pipeline(FS).fit(windows, y)
    assert model.score(windows, y) > 0.9
    denoiser = bn.ChannelPCADenoiser().fit(windows)
    for use in model.predict, denoiser.transform:
        with pytest.raises(ValueError, match="same channels"):
            use(windows[:, :7])

    windows[9, 0, 0] = np.nan
    with pytest.raises(ValueError, match="the first being row 9"):
        model.predict(windows)
    whole = bn.WindowedModel(bn.make_emg_pipeline(FS, window=0.25))
    (labels,) = whole.fit_predict([np.hstack(windows)], [y.repeat(250)])
    assert np.flatnonzero(labels[::250] == -1).tolist() == [9]


def test_plots():
    noisy, _ = bn.datasets.simulate_emg(1, FS, random_state=0)
    denoiser = bn.ChannelPCADenoiser(3).fit([noisy])
    scree = bn.plotting.plot_scree(denoiser).artists_
    assert_allclose(scree["kept"].datavalues, denoiser.explained_variance_ratio_[:3])
    (rebuilt,) = denoiser.transform([noisy])
    lines = bn.plotting.plot_denoising(noisy, rebuilt, FS).artists_
    assert np.corrcoef(lines["after"][5].get_ydata(), rebuilt[5])[0, 1] == pytest.approx(1)


def test_real_gestures(data_dir):
    with np.load(data_dir / "myo_gestures.npz") as data:
        trials, y = data["signal"][0], data["gesture"].repeat(19)
    first, second, _ = (bn.WindowSegmenter(200, 0.26).transform(x) for x in trials)
    model, second = bn.make_emg_pipeline(200).fit(first, y), second.copy()
    assert model.score(second, y) > 0.9
    second[:, 3] = 0
    assert model.score(second, y) > 0.8, "an electrode that dies later costs little"
