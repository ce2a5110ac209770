"""From a DataFrame to windows, and channels of several modalities."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import ColumnTransformer
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GroupKFold,
    HalvingGridSearchCV,
    cross_val_score,
    train_test_split,
)
from sklearn.pipeline import make_pipeline

import biosig_noise as bn
from biosig_noise import datasets

FS = 100


@pytest.fixture(scope="module")
def frame():
    parts = []
    for seed, subject in enumerate("abc"):
        ecg = datasets.simulate_ecg(40, FS, random_state=seed)
        labels = np.repeat(["clean", "noisy"] * 2, 10 * FS)
        ecg += (labels == "noisy") * 0.3 * np.random.default_rng(seed).normal(size=len(ecg))
        signals = {"ECG": ecg, "PPG": datasets.simulate_ppg(40, FS, random_state=seed)}
        others = {"label": labels, "subject": subject}
        parts.append(pd.DataFrame({"time": np.arange(len(ecg)) / FS} | signals | others))
    return pd.concat(parts, ignore_index=True)


def cut(frame, channels="ECG", **options):
    options = {"labels": "label", "groups": "subject"} | options
    return bn.windows_from_table(frame, FS, channels=channels, **options)


def test_the_windows_are_those_of_each_subject(frame):
    windows, y, groups = cut(frame, ["ECG", "PPG"], context=1, step=1.5)
    segmenter = bn.WindowSegmenter(FS, step=1.5, context=1)
    parts = [rows for _, rows in frame.groupby("subject")]
    assert_array_equal(windows, segmenter.transform([x[["ECG", "PPG"]] for x in parts]))
    assert_array_equal(y, np.concatenate(segmenter.window_labels([x["label"] for x in parts])))
    assert_array_equal(groups, np.repeat(list("abc"), len(windows) // 3))


TIMES = {
    "seconds": lambda t: t + 5,
    "milliseconds": lambda t: np.rint(1000 * t).astype(int),
    "Unix nanoseconds": lambda t: 1_700_000_000 * 10**9 + np.rint(1e9 * t).astype(np.int64),
    "minutes": lambda t: t / 60,
    "samples": lambda t: np.rint(FS * t),
    "dates": lambda t: pd.Timestamp("2025-03-30 00:59", tz="UTC") + pd.to_timedelta(t, unit="s"),
}


@pytest.mark.filterwarnings("ignore:.*in no window")
@given(
    st.sampled_from([*TIMES, "time index", "row numbers"]),
    st.lists(st.tuples(st.integers(0, 1800), st.integers(3, 400), st.booleans()), max_size=4),
    st.booleans(),
)
def test_no_window_crosses_a_subject_a_jump_or_a_gap(kind, holes, is_interleaved):
    count = np.tile(np.arange(1800), 2)
    table = pd.DataFrame({"x": np.arange(3600.0), "subject": np.repeat([7, 3], 1800)})
    if kind in TIMES:
        table["Time"] = TIMES[kind](count / FS)
    elif kind == "time index":
        table.index = pd.to_timedelta(count / FS, unit="s")
    is_kept = np.ones(3600, bool)
    for start, length, is_nan in holes:
        if is_nan:
            table.iloc[start : start + length, 0] = np.nan
        else:
            is_kept[start : start + length] = False
    is_valid = is_kept & table["x"].notna().to_numpy()
    table = table[is_kept]
    if is_interleaved and kind != "row numbers":
        table = table.iloc[np.argsort(count[is_kept], kind="stable")]
    windows, y, groups = bn.windows_from_table(table, FS, channels="x", groups="subject")
    expected, start = [], 0
    while start + 200 <= 3600:
        fits = is_valid[start : start + 200].all() and start // 1800 == (start + 199) // 1800
        expected += [start] * int(fits)
        start += 200 if fits else 1
    assert y is None
    assert_allclose(np.sort(windows, axis=0), np.add.outer(expected, np.arange(200)), atol=1e-3)
    assert_array_equal(groups, np.where(windows[:, 0] < 1800, 7, 3))


@pytest.mark.parametrize(
    ("fs", "name", "times"),
    [
        (125, "time", lambda t: t + np.random.default_rng(0).normal(0, 0.003, len(t))),
        (125, "sample_time", lambda t: np.ceil(5 * t + 1e-9) / 5),
        (1024, "time", lambda t: np.rint(1000 * t)),
        (700, "Time (ms)", lambda t: np.rint(1000 * t).astype(int)),
        (250, "time", lambda t: (t + 36_000).astype(np.float32)),
        (125, "recorded_at", lambda t: pd.to_datetime(t, unit="s")),
    ],
)
def test_times_as_devices_write_them(fs, name, times):
    seconds = np.arange(60 * fs) / fs + 100 * (np.arange(60 * fs) >= 31 * fs)
    table = pd.DataFrame({name: times(seconds), "x": np.arange(60.0 * fs)})
    windows, _, _ = bn.windows_from_table(table, fs, channels="x")
    assert_array_equal(windows[:, 0], fs * np.r_[0:30:2, 31:59:2])
    assert_array_equal(np.diff(windows), 1)


def test_a_large_loss_is_told(frame):
    with pytest.warns(UserWarning, match="33% of the rows are in no window"):
        cut(frame.assign(ECG=frame["ECG"].mask((frame.index % 100 == 0) & (frame.index < 4000))))


def test_the_whole_pipeline_takes_its_own_windows(frame):
    windows, y, _ = cut(frame, context=2)
    pipeline = bn.make_noise_pipeline(FS, n_clusters=2, random_state=0)
    assert_array_equal(pipeline.fit_predict(windows, y), pipeline[1:].fit_predict(windows, y))
    with pytest.raises(ValueError, match="already cut"):
        bn.WindowedModel(pipeline).fit(windows, y)


def test_a_restarted_clock_parts_two_stretches(frame):
    _, _, groups = cut(frame, groups=None, window=3)
    assert_array_equal(groups, np.repeat([0, 1, 2], 13))


def test_polars_gives_the_same(frame):
    polars = pytest.importorskip("polars")
    other = polars.DataFrame({name: column.tolist() for name, column in frame.items()})
    for found, expected in zip(cut(other), cut(frame), strict=True):
        assert_array_equal(found, expected)
    assert_array_equal(bn.WindowSegmenter(FS).transform(other[["ECG"]]), cut(frame)[0])
    assert bn.assess(other["PPG"][:4000], FS).modality == "ppg"


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda x: x, {"channels": "ecg"}, r"channels must name one column.*'ECG'"),
        (lambda x: x, {"channels": "label"}, "Column 'label' must hold numbers"),
        (lambda x: x.sample(frac=1, random_state=0), {}, "shuffled"),
        (lambda x: x.drop(columns="time").sample(frac=1, random_state=0), {}, "shuffled"),
        (lambda x: x.assign(time=x["time"] * 1.28), {}, "78.125"),
        (lambda x: x.assign(time=x["time"].astype(str)), {}, "pandas.to_datetime"),
        (lambda x: x.assign(subject=x["subject"].where(x.index > 5)), {}, "empty in some rows"),
        (lambda x: x[:0], {}, "has 0 rows"),
    ],
)
def test_bad_tables(frame, change, options, message):
    with pytest.raises(ValueError, match=message):
        cut(change(frame), **options)


def test_scikit_learn_s_tools_take_the_windows(frame):
    windows, y, groups = cut(frame)
    model = make_pipeline(bn.QualityFeatures(FS), LogisticRegression())
    folds = {"groups": groups, "cv": GroupKFold(3)}
    assert cross_val_score(model, windows, y, scoring="roc_auc", **folds).min() > 0.95
    search = HalvingGridSearchCV(model, {"logisticregression__C": [1e-9, 10]}, cv=2, random_state=0)
    assert search.fit(windows, y).best_params_ == {"logisticregression__C": 10}
    table = model[0].set_output(transform="pandas").fit_transform(windows)
    found = permutation_importance(
        model[1].fit(table, y), table, y, scoring="neg_log_loss", n_repeats=1, random_state=0
    )
    assert found.importances_mean[table.columns.get_loc("flat")] == pytest.approx(0, abs=1e-15)
    assert found.importances_mean.max() > 0.001


def test_some_of_the_windows_still_know_their_context(frame):
    train, _ = train_test_split(cut(frame, context=2)[0], random_state=0)
    for windows in train, pickle.loads(pickle.dumps(train)), train.astype("f4"):
        assert_allclose(windows, train, atol=1e-6)
        with pytest.raises(ValueError, match="context=2, but QualityFeatures has context=0"):
            bn.QualityFeatures(FS).fit(windows)
    assert bn.QualityFeatures(FS).fit_transform(train[:, 200:-200]).shape == (45, 13)


@pytest.mark.parametrize("kind", [bn.QualityFeatures, bn.LearnedFeatures])
def test_each_channel_has_its_own_modality_and_name(frame, kind):
    signals = frame[["ECG", "PPG"]][:1000]
    windows = bn.WindowSegmenter(FS).transform(signals)
    alone = [
        kind(FS, name).set_output(transform="pandas").fit_transform(np.asarray(windows[:, i]))
        .add_prefix(f"{name}__")
        for i, name in enumerate(signals)
    ]  # fmt: skip
    for X, modality in (windows, ["ecg", "ppg"]), (np.array(windows), {"ECG": "ecg", "PPG": "ppg"}):
        table = kind(FS, modality).set_output(transform="pandas").fit_transform(X)
        pd.testing.assert_frame_equal(table, pd.concat(alone, axis=1))
    with pytest.raises(ValueError, match=r"Set modality=\['ecg', 'ppg'\]"):
        kind(FS).fit(windows)
    with pytest.raises(ValueError, match="3 entries"):
        kind(FS, ["ecg"] * 3).fit(np.array(windows))


def test_the_order_of_named_channels_is_held(frame):
    leads = frame[:1000].assign(a=frame["ECG"], b=frame["ECG"])
    model = make_pipeline(bn.WindowSegmenter(FS), bn.TimeFeatures()).fit(leads[["a", "b"]])
    with pytest.raises(ValueError, match="in the same order"):
        model.transform(leads[["b", "a"]])
    with pytest.raises(ValueError, match="in the same order"):
        model.fit([leads[["a", "b"]], leads[["b", "a"]]])
    with pytest.raises(ValueError, match=r"'time' is no signal.*windows_from_table"):
        model.fit(leads[["time", "a"]])


def test_a_frame_goes_through_the_whole_pipeline(frame):
    one = frame[frame["subject"] == "a"]
    pipeline = bn.make_noise_pipeline(
        FS, {"ECG": "ecg", "PPG": "ppg"}, n_clusters=2, random_state=0
    )
    model = bn.WindowedModel(pipeline).fit(one[["ECG", "PPG"]], one["label"])
    assert np.mean(model.predict(one[["ECG", "PPG"]]) == one["label"]) > 0.9
    branches = [(x, bn.make_noise_pipeline(FS, x)[:-1], [x]) for x in ("ECG", "PPG")]
    by_column = ColumnTransformer(branches).fit_transform(one)
    assert_array_equal(by_column, pipeline[:-1].fit_transform(one[["ECG", "PPG"]]))
