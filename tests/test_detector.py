"""The report's tables, and the estimator behind `assess`."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import biosig_noise as bn
from biosig_noise import Label, datasets
from biosig_noise.quality import THRESHOLD

FS = 250


@pytest.fixture(scope="module")
def ecg():
    return datasets.make_recording(duration=300, random_state=0)


@pytest.fixture(scope="module")
def report(ecg):
    return bn.assess(ecg.signal, ecg.fs)


@given(
    st.floats(100, 600),
    st.floats(2, 40),
    st.lists(
        st.tuples(st.floats(0, 1), st.floats(0, 3), st.sampled_from([np.nan, 0.2])), max_size=5
    ),
    st.floats(0, 1),
)
def test_every_view_of_a_report_tells_the_same(fs, seconds, faults, threshold):
    signal = datasets.make_recording(fs=fs, duration=41, random_state=0).signal[: int(seconds * fs)]
    for place, length, value in faults:
        signal[int(place * len(signal)) :][: int(length * fs) + 1] = value
    report = bn.assess(signal, fs, threshold=threshold)
    labels, quality, usable = report.sample_labels, report.sample_quality, report.usable_mask
    assert len(labels) == len(quality) == len(usable) == len(signal)
    assert ((quality >= 0) & (quality <= 1)).all()
    assert (labels[np.isnan(signal)] == Label.SENSOR_FAILURE).all()
    assert_array_equal(usable, (quality >= threshold) & (labels != Label.SENSOR_FAILURE))
    assert (quality[labels == Label.CLEAN] >= THRESHOLD).all()
    assert_array_equal(report.sample_proba.argmax(axis=1), labels)

    intervals, windows = report.intervals, report.windows
    for table in intervals, windows:
        assert_array_equal(table["start"], [0, *table["end"][:-1]])
        assert table["end"].iloc[-1] == len(signal) / fs
    lengths = ((intervals["end"] - intervals["start"]) * fs).round().astype(int)
    assert_array_equal(intervals["label"].repeat(lengths), labels)
    assert_array_equal(intervals["usable"].repeat(lengths), usable)
    lacks_beats = intervals["reason"].str.contains("no single beats")
    kinds = 8 * intervals["label"] + 2 * intervals["grade"] + lacks_beats
    assert np.diff(kinds).all(), "neighbours are merged"
    assert_array_equal(
        intervals["reason"] == "",
        (intervals["label"] == Label.CLEAN)
        & (intervals["grade"] == bn.Grade.READABLE)
        & ~lacks_beats,
    )
    assert_array_equal(windows.filter(like="p_").to_numpy().argmax(axis=1), windows["label"])
    assert (windows["usable_share"][windows["usable"]] > 0).all()
    first, last = np.sort(np.random.default_rng(0).integers(len(signal), size=(2, 50)), axis=0)
    throughout = [usable[a : b + 1].all() for a, b in zip(first, last, strict=True)]
    assert_array_equal(report.is_usable_between(first, last), throughout)
    assert not report.is_usable_between([-1, 0], [0, len(signal)]).any()
    assert (np.diff(report.peaks) > 0).all()
    assert_allclose(report.peaks, report.beat_times * fs, atol=0.12 * fs)
    assert (np.diff(report.beat_times) > 0).all()
    assert_allclose(windows.filter(like="p_").sum(axis=1), 1, rtol=1e-5)
    assert windows["usable_share"] @ (windows["end"] - windows["start"]) == pytest.approx(
        usable.sum() / fs
    )

    covered = np.zeros(len(signal), bool)
    for stretch in report.usable_stretches().itertuples():
        covered[stretch.start_sample : stretch.end_sample] = True
    assert_array_equal(covered, usable)
    summary = report.summary()
    assert summary["usable_share"] == pytest.approx(usable.mean())
    assert summary["mean_quality"] == pytest.approx(quality.mean(), abs=1e-5)
    assert summary["muscle_s"] == pytest.approx(np.sum(labels == Label.MUSCLE) / fs)


def test_usable_stretches_of_a_least_length():
    signal = datasets.simulate_ecg(30, FS, random_state=0)
    signal[10 * FS : 12 * FS] = signal[21 * FS] = np.nan
    report = bn.assess(signal, FS)
    assert report.usable_stretches(9)[["start", "end"]].to_numpy().tolist() == [[0, 10], [12, 21]]
    assert report.usable_stretches(60).empty
    assert "missing for 4 ms" in report.intervals["reason"].tolist()


def test_the_threshold_moves_what_is_usable_and_nothing_else():
    swelling = np.linspace(0, 3, 120 * FS) * datasets.simulate_noise(
        "muscle", 120, FS, random_state=0
    )
    report = bn.assess(datasets.simulate_ecg(120, FS, random_state=0) + swelling, FS)
    strict, lenient = report.with_threshold(0.95), report.with_threshold(0.05)
    assert strict.usable_mask.sum() < report.usable_mask.sum() < lenient.usable_mask.sum()
    assert_array_equal(strict.sample_labels, report.sample_labels)
    with pytest.raises(ValueError, match="from 0 to 1; got 50"):
        report.with_threshold(50)


def test_reprs_keep_a_channel_name_as_text(ecg):
    report = bn.assess(bn.Recording(ecg.signal, ecg.fs, "<b>II", "mV"))
    assert "ECG <b>II, 300.0 s at 250 Hz" in repr(report)
    page = report._repr_html_()
    assert "&lt;b&gt;II" in page
    assert "flat for" in page


def test_plot(report):
    display = report.plot(start=10, stop=200)
    assert {"clean", "sensor failure", "signal", "quality"} <= set(display.artists_)
    assert display.ax_.get_xlim() == (10, 200)
    widths = [path.get_extents().width for path in display.artists_["unusable"].get_paths()]
    assert sum(widths) == pytest.approx(np.sum(~report.usable_mask) / FS)


def test_it_predicts_unfitted_and_in_a_pipeline(ecg, report):
    detector = bn.NoiseDetector(FS)
    assert_array_equal(detector.predict(ecg.signal), report.sample_labels)
    assert [len(part) for part in detector.predict([ecg.signal, ecg.signal[:999]])] == [75_000, 999]
    assert detector.predict_proba(ecg.signal.reshape(2, -1)).shape == (2, 37_500, 6)
    assert_array_equal(bn.clean_mask(detector, ecg.signal), report.sample_labels == Label.CLEAN)
    pipeline = make_pipeline(FunctionTransformer(np.negative), detector)
    assert_array_equal(pipeline.predict(ecg.signal), report.sample_labels)
    assert_array_equal(pipeline.fit_predict(ecg.signal), report.sample_labels)
    assert bn.evaluate(pipeline, ecg.signal, ecg.labels).macro_f1 > 0.9
    assert cross_val_score(detector, *bn.split_recording(ecg.signal, ecg.labels), cv=2).min() > 0.85


def hissy_device(seed):
    """Its own hiss is as loud as mild muscle noise elsewhere, and its owner calls that clean."""
    signal = datasets.simulate_ecg(120, FS, random_state=seed)
    hiss = datasets.simulate_noise("muscle", 120, FS, random_state=seed)
    labels = np.repeat([Label.CLEAN, Label.MUSCLE] * 2, 30 * FS)
    return signal + signal.std() * np.where(labels, 1.2, 0.25) * hiss, labels


def test_fit_adapts_to_a_device_and_forgets_no_other_class(ecg):
    signals, labels = zip(*map(hissy_device, range(6)), strict=True)
    detector = bn.NoiseDetector(FS)
    before = detector.score(signals[4:], labels[4:])
    fitted = pickle.loads(pickle.dumps(clone(detector).fit(signals[:4], labels[:4])))
    assert before < 0.7 < 0.9 < fitted.score(signals[4:], labels[4:])
    assert detector.score(signals[4:], labels[4:]) == before, "the shipped model is untouched"
    recall = bn.evaluate(fitted, ecg.signal, ecg.labels).per_class["recall"]
    assert recall[["motion", "sensor failure"]].min() > 0.8
    with pytest.raises(ValueError, match="not fitted for PPG"):
        fitted.set_params(modality="ppg").predict(signals[0])


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (np.zeros(75_000), "one class or none"),
        (np.full(75_000, -1), "one class or none"),
        (np.full(75_000, 7), "only the values of Label"),
        (np.zeros(150), "do not match the signal"),
    ],
)
def test_bad_labels(ecg, y, message):
    with pytest.raises(ValueError, match=message):
        bn.NoiseDetector(FS).fit(ecg.signal, y)


def test_its_predictions_name_clusters(ecg):
    names = bn.NoiseDetector(FS).predict(ecg.signal)
    model = bn.WindowedModel(bn.make_noise_pipeline(FS, n_clusters=6, random_state=0))
    assert bn.evaluate(model.fit(ecg.signal, names), ecg.signal, ecg.labels).macro_f1 > 0.85
