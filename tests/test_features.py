from concurrent.futures import ThreadPoolExecutor

import naive
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from biosig_noise import QualityFeatures, SpectralFeatures, TimeFeatures

pytestmark = pytest.mark.usefixtures("no_feature_cache")

ALL = ["mean", "variance", "median", "skewness", "kurtosis", "zcr", "energy", "rms"]
ACTIVITIES = ["mav", "waveform_length", "slope_sign_changes"]
SHAPES = ["mean_frequency", "median_frequency", "spectral_entropy"]
transformers = pytest.mark.parametrize(
    "transformer",
    [
        TimeFeatures(),
        TimeFeatures(["median"]),
        TimeFeatures(["zcr"]),
        TimeFeatures(["slope_sign_changes"]),
        TimeFeatures(["sample_entropy"]),
        SpectralFeatures(100),
        SpectralFeatures(100, features=["median_frequency"]),
        SpectralFeatures(100, relative=True, segment=0.9),
        QualityFeatures(100),
        QualityFeatures(100, "ppg"),
    ],
    ids=repr,
)


@pytest.fixture
def counts():
    return np.random.default_rng(0).integers(-30_000, 30_000, (12, 200))


@given(
    st.lists(st.integers(-2000, 2000), min_size=1, max_size=80),
    st.sampled_from([0, 2**23, -(2**31)]),
    st.sampled_from([1, 2**-20]),
    st.booleans(),
)
def test_time_features_equal_exact_arithmetic(values, offset, unit, cross_mean):
    window = (np.array(values, dtype=float) + offset) * unit
    features = TimeFeatures(ALL, crossings="mean" if cross_mean else "zero")
    expected = naive.time_features(window, cross_mean)
    for name, value in zip(ALL, features.fit_transform([window])[0], strict=True):
        assert value == pytest.approx(expected[name], rel=1e-11, abs=1e-11 * unit**2 + 1e-11), name


def test_defaults_follow_scipy():
    windows = np.random.default_rng(0).gamma(2, size=(5, 720)) - 1
    table = TimeFeatures().set_output(transform="pandas").fit_transform(windows)
    assert table.columns.tolist() == ALL[:-1]
    assert_allclose(table["skewness"], stats.skew(windows, axis=1))
    assert_allclose(table["kurtosis"], stats.kurtosis(windows, axis=1))


@pytest.mark.parametrize("level", [0.0, 0.1, -1e-7, 2**23 + 0.3])
def test_a_flat_window_has_no_shape_and_no_power(level):
    flat = np.full((1, 719), level)
    shape = TimeFeatures(["variance", "skewness", "kurtosis", "zcr"], crossings="mean")
    assert not shape.fit_transform(flat).any()
    assert not SpectralFeatures(360).fit_transform(flat).any()
    assert not SpectralFeatures(360, relative=True).fit_transform(flat).any()
    assert not SpectralFeatures(360, features=SHAPES).fit_transform(flat).any()
    assert not TimeFeatures([*ACTIVITIES[1:], "sample_entropy"]).fit_transform(flat).any()


def test_an_offset_changes_no_shape_and_no_power():
    windows = np.random.default_rng(0).integers(-3, 4, (4, 719)).astype(float)
    for features in TimeFeatures(["variance", "skewness", "kurtosis"]), SpectralFeatures(360):
        assert_allclose(
            features.fit_transform(windows + 2**23), features.fit_transform(windows), rtol=1e-12
        )


@given(
    st.integers(0, 1000),
    st.integers(60, 300),
    st.sampled_from([100, 128, 513.625]),
    st.none() | st.integers(40, 60),
)
def test_band_powers_equal_scipy(seed, length, fs, segment_length):
    window = np.random.default_rng(seed).normal(3, 1, length).cumsum()
    bands = {"all": (0, None), "low": (0, 15), "mid": (15, 30), "high": (30, fs / 2)}
    segment = segment_length and segment_length / fs
    powers = SpectralFeatures(fs, bands=bands, segment=segment).fit_transform([window])[0]
    expected = [naive.band_power(window, fs, *band, segment_length) for band in bands.values()]
    assert_allclose(powers, expected, rtol=1e-8)
    assert powers[1:].sum() == pytest.approx(powers[0])


@given(st.lists(st.integers(-5, 5), min_size=1, max_size=80), st.integers(0, 6))
def test_activities_equal_the_obvious_ones(values, least_step):
    result = TimeFeatures(ACTIVITIES, slope_threshold=least_step).fit_transform([values])[0]
    assert_allclose(result, naive.activities(values, least_step))


@given(
    st.integers(0, 1000),
    st.integers(7, 150),
    st.integers(1, 5),
    st.sampled_from([0.05, 0.2, 0.9, 50]),
    st.sampled_from([0, 2**31]),
)
def test_sample_entropy_equals_the_obvious_count(seed, length, order, tolerance, offset):
    windows = np.random.default_rng(seed).integers(-3, 4, (3, length)).cumsum(axis=1)
    entropy = TimeFeatures(["sample_entropy"], entropy_order=order, entropy_tolerance=tolerance)
    expected = [naive.sample_entropy(window, order, tolerance) for window in windows]
    assert_allclose(entropy.fit_transform(windows + offset)[:, 0], expected, atol=1e-12)


def test_sample_entropy_of_white_noise_is_its_theoretical_value():
    noise = np.random.default_rng(0).normal(size=(1, 20_000))
    chance = 2 * stats.norm.cdf(0.2 / np.sqrt(2)) - 1
    assert_allclose(TimeFeatures(["sample_entropy"]).fit_transform(noise), -np.log(chance), 0.01)


@pytest.mark.parametrize("length", [3, 500_001])
def test_sample_entropy_refuses_lengths_past_its_limits(length):
    with pytest.raises(ValueError, match="4 to 500,000"):
        TimeFeatures(["sample_entropy"]).fit(np.zeros((1, length)))


@given(st.integers(0, 1000), st.integers(60, 300), st.none() | st.integers(4, 60))
def test_spectral_shapes_equal_scipy(seed, length, segment_length):
    window = np.random.default_rng(seed).normal(3, 1, length)
    shapes = SpectralFeatures(50, features=SHAPES, segment=segment_length and segment_length / 50)
    expected = naive.spectral_shapes(window, 50, segment_length)
    assert_allclose(shapes.fit_transform([window])[0], expected, rtol=1e-9)


def test_features_of_different_kernels_come_in_the_order_asked(counts):
    bands = {"QRS": (5, 20), "low": (0, 5)}
    for transformer, names in [
        (TimeFeatures(), ["sample_entropy", "rms", "mav", "mean"]),
        (SpectralFeatures(100, bands=bands, relative=True), ["low", "spectral_entropy", "QRS"]),
    ]:
        alone = [transformer.set_params(features=[name]).fit_transform(counts) for name in names]
        together = transformer.set_params(features=names).fit_transform(counts)
        assert_array_equal(together, np.hstack(alone))
        assert transformer.get_feature_names_out().tolist() == names


def test_relative_power_of_a_tone():
    tone = np.sin(2 * np.pi * 80 * np.arange(2000) / 1000)
    assert_allclose(SpectralFeatures(1000, relative=True).fit_transform([tone]), [[1, 1]])
    assert_allclose(SpectralFeatures(1000).fit_transform([tone]), [[0.5, 0.5]])


@transformers
def test_every_container_gives_the_same_result(transformer, counts):
    expected = transformer.fit_transform(counts.astype(float))
    read_only = counts.astype(float)
    read_only.flags.writeable = False
    forms = [
        counts.tolist(),
        pd.DataFrame(counts),
        pd.DataFrame(counts).astype("Int64"),
        counts.astype(np.int16),
        counts.astype(">i2"),
        counts.astype(np.float32),
        np.asfortranarray(counts),
        np.repeat(counts.astype(float), 2, axis=1)[:, ::2],
        read_only,
    ]
    for form in forms:
        assert_array_equal(transformer.fit_transform(form), expected)


@transformers
def test_the_input_is_left_alone(transformer, counts):
    windows = counts.astype(float)
    transformer.fit_transform(windows)
    assert_array_equal(windows, counts)
    assert windows.flags.writeable


@transformers
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("place", [0, 77, -1])
def test_a_gap_spoils_its_own_window_only(transformer, counts, bad, place):
    windows = counts.astype(float)
    expected = transformer.fit_transform(windows)
    windows[4, place], expected[4] = bad, np.nan
    assert_array_equal(transformer.transform(windows), expected)


def test_masked_and_nullable_samples_are_gaps(counts):
    nullable = pd.DataFrame(counts).astype("Int64")
    nullable.iloc[2, 5] = pd.NA
    for windows in nullable, np.ma.masked_array(counts, nullable.isna()):
        spoiled = np.isnan(TimeFeatures().fit_transform(windows)).all(axis=1)
        assert np.flatnonzero(spoiled).tolist() == [2]


@transformers
def test_channels_are_measured_apart_and_named(transformer, counts):
    single = transformer.fit_transform(counts)
    names = transformer.get_feature_names_out()
    windows = counts.reshape(4, 3, 200).astype(float)
    windows[1, 2, 0] = np.nan
    expected = single.reshape(4, -1)
    expected[1] = np.nan
    assert_array_equal(transformer.fit_transform(windows), expected)
    assert transformer.get_feature_names_out().tolist() == [
        f"ch{channel}__{name}" for channel in range(3) for name in names
    ]


@transformers
def test_threads_change_nothing(transformer):
    windows = np.random.default_rng(0).normal(size=(2700, 201))
    expected = transformer.set_params(n_jobs=1).fit_transform(windows)
    transformer.set_params(n_jobs=None)
    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(transformer.transform, [windows] * 4):
            assert_array_equal(result, expected)


@pytest.mark.parametrize(
    ("transformer", "message"),
    [
        (SpectralFeatures(), "fs is missing"),
        (SpectralFeatures(-1), "fs must be a positive"),
        (SpectralFeatures("360"), "fs must be a positive"),
        (SpectralFeatures(50), "high_freq_power.*Nyquist.*25 Hz.*pass bands"),
        (SpectralFeatures(100, bands={"emg": (20, 150)}), "emg.*Nyquist"),
        (SpectralFeatures(100, bands={"x": (9, 3)}), "low < high"),
        (SpectralFeatures(100, bands={"x": 9}), "low < high"),
        (SpectralFeatures(100, bands={"x": (1.1, 1.2)}), "no frequency.*Widen"),
        (SpectralFeatures(100, bands=[(1, 2)]), "must map names"),
        (SpectralFeatures(100, segment=3), "does not fit windows of 2 s"),
        (QualityFeatures(), "fs is missing"),
        (QualityFeatures(64), "too low to judge ECG.*100 Hz"),
        (QualityFeatures(10, "ppg"), "too low to judge PPG.*15 Hz"),
        (QualityFeatures(100, "eeg"), "'ecg', 'ppg'"),
        (QualityFeatures(360), "last 0.555556 s.*at least 1 s"),
        (QualityFeatures(100, context=1), "same context"),
        (QualityFeatures(100, features="low_ratio"), "one of 'no_pulse'"),
        (TimeFeatures(["mode"]), "one of 'mean'.*'mode'"),
        (TimeFeatures(["rms", "rms"]), "each once"),
        (TimeFeatures([]), "at least one"),
        (TimeFeatures(crossings="median"), "'zero', 'mean'"),
        (TimeFeatures(slope_threshold=-1), "slope_threshold must"),
        (TimeFeatures(["sample_entropy"], entropy_order=0), "entropy_order must"),
        (TimeFeatures(["sample_entropy"], entropy_tolerance=0), "entropy_tolerance must"),
        (SpectralFeatures(100, features=["peak"]), "'total_power'.*'mean_frequency'"),
        (TimeFeatures(n_jobs=0), "n_jobs must"),
    ],
)
def test_bad_parameters(transformer, message, counts):
    with pytest.raises(ValueError, match=message):
        transformer.fit(counts)


@pytest.mark.parametrize(
    ("windows", "message"),
    [
        (np.zeros(200), "WindowSegmenter cuts"),
        (pd.DataFrame(np.zeros((20_000, 12))), "time by channels"),
        (np.zeros((5000, 2)), "time by channels"),
        ([[1, 2, 3], [1, 2]], "unequal length"),
        ([["1", "a"]], "numbers only"),
        (np.zeros((3, 100)), r"shape \(200,\) and got \(100,\)"),
        (np.zeros((3, 2, 100)), r"shape \(200,\) and got \(2, 100\)"),
    ],
)
def test_bad_windows(windows, message, counts):
    with pytest.raises(ValueError, match=message):
        TimeFeatures().fit(counts).transform(windows)
