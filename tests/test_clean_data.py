"""`usable_windows` and `denoise`."""

from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_up import prediction_of

import biosig_noise as bn
from biosig_noise import Label
from biosig_noise.datasets import simulate_ecg, simulate_noise, simulate_ppg
from biosig_noise.io import StoredSignal, as_signal
from biosig_noise.model import Finding, Noise
from biosig_noise.quality import QualityReport, _denoise, denoise, usable_windows

FS = 250
ECG = simulate_ecg(40, FS, random_state=0)
TIMES = np.arange(len(ECG)) / FS
MIDDLE = slice(12 * FS, 28 * FS)
BURST = np.interp(TIMES, [10, 11, 29, 30], [0, 1, 1, 0])


def rms(values):
    return np.sqrt(np.mean(values**2))


def sine(hertz, times=TIMES):
    return np.sin(2 * np.pi * hertz * times + 1)


@pytest.fixture(scope="module")
def plain():
    return bn.assess(ECG, FS)


def stated(base, signal, labels, levels=None):
    """Return a report on `signal` with the beats of `base`, and these labels by the half second."""
    beats = base._prediction
    made_up = prediction_of(len(beats.proba), base.fs, label=labels, levels=levels, hum=50)
    prediction = made_up._replace(times=beats.times, peaks=beats.peaks)
    return QualityReport(prediction, as_signal(signal, base.fs, base.modality), 0.8)


def with_flats(*stretches):
    signal = ECG.copy()
    for start, stop in stretches:
        signal[start * FS : stop * FS] = 0
    return signal


def test_windows_start_with_each_stretch():
    signal = with_flats((3, 5), (26, 29))
    windows, table = usable_windows(signal, FS)
    # One fixed grid would keep only those from 10 and 30 s.
    assert table["start"].tolist() == [5, 15, 29]
    assert table["end_sample"].tolist() == [3750, 6250, 9750]
    np.testing.assert_array_equal(windows[2], ECG[7250:9750])
    assert usable_windows(signal, FS, step=4)[1]["start"].tolist() == [5, 9, 13, 29]


def test_windows_pass_in_every_channel():
    leads = np.array([with_flats((3, 5)), -with_flats((26, 29))])
    report = bn.assess(leads, FS)
    windows, table = usable_windows(leads, report=report)
    assert table["start"].tolist() == [5, 15, 29]
    np.testing.assert_array_equal(windows[1], leads[:, 3750:6250])
    quality = np.array([own.sample_quality[3750:6250] for own in report.channels.values()])
    assert table["quality"][1] == pytest.approx(quality.mean())
    assert table["min_quality"][1] == quality.min()
    gaps = [~own.usable_mask for own in report.channels.values()]
    np.testing.assert_array_equal(np.isnan(denoise(leads, report=report)), gaps)


def test_a_report_of_another_lead_counts_beside_the_signals_own():
    signal, other = with_flats((3, 5)), bn.assess(with_flats((26, 29)), FS)
    assert usable_windows(signal, report=other)[1]["start"].tolist() == [5, 15, 29]
    assert np.isnan(denoise(signal, report=other)).sum() == 5 * FS


def test_windows_have_clock_times():
    start = datetime(2025, 3, 1, 8)
    series = pd.Series(with_flats((3, 5)), pd.date_range(start, periods=len(ECG), freq="4ms"))
    assert usable_windows(series)[1]["end_time"][0] == start + timedelta(seconds=15)


def test_nothing_usable_gives_a_defined_result(plain):
    windows, table = usable_windows(np.zeros((2, 5000)), FS)
    assert windows.shape == (0, 2, 2500)
    assert table.dtypes.equals(usable_windows(ECG, report=plain)[1].dtypes)
    assert table.empty
    assert usable_windows(ECG, report=plain, window=60)[0].shape == (0, 15_000)
    assert np.isnan(denoise(np.zeros(5000), FS)).all()


def test_a_stored_signal_is_read_only_where_the_windows_lie(tmp_path, monkeypatch):
    np.save(tmp_path / "ecg.npy", with_flats((3, 5), (26, 29)))
    recording = bn.open_recording(tmp_path / "ecg.npy", fs=FS)
    report, reads, read = bn.assess(recording), [], StoredSignal.__getitem__
    monkeypatch.setattr(StoredSignal, "__getitem__", lambda x, at: reads.append(at) or read(x, at))
    windows, _ = usable_windows(recording, report=report)
    assert reads == [slice(1250, 6250), slice(7250, 9750)]
    np.testing.assert_array_equal(windows[0], ECG[1250:3750])


def test_bad_parameters_are_refused(plain, monkeypatch):
    with pytest.raises(ValueError, match="window must be a positive number of seconds"):
        usable_windows(ECG, report=plain, window=0)
    with pytest.raises(TypeError, match="clean must be True or False"):
        usable_windows(ECG, report=plain, clean="no")
    with pytest.raises(ValueError, match="Pass the report of this signal"):
        denoise(ECG[:-1], report=plain)
    monkeypatch.setattr("biosig_noise.windows._grid.MAX_VALUES", 1000)
    with pytest.raises(ValueError, match=r"301 windows.*Choose a step of at least"):
        usable_windows(ECG, report=plain, step=0.1)


@settings(max_examples=20)
@given(st.integers(0, 2**32), st.floats(0.1, 4), st.booleans())
def test_any_labels_are_followed_to_the_sample(plain, seed, window, clean):
    rng = np.random.default_rng(seed)
    labels = rng.integers(6, size=80).repeat(rng.integers(1, 9, 80))[:80]
    signal = ECG + 0.03 * rng.standard_normal(len(ECG)) + sine(0.2)
    level = np.where(labels == Label.CLEAN, 45, 5)
    levels = {Noise.WANDER: level, Noise.MUSCLE: level}
    report = stated(plain, signal, labels, levels)
    usable, is_clean = report.usable_mask, report.sample_labels == Label.CLEAN

    windows, table = usable_windows(signal, report=report, window=window, clean=clean)
    length, good, expected, start = windows.shape[1], is_clean if clean else usable, [], 0
    while start + length <= len(signal):
        if (bad := np.flatnonzero(~good[start : start + length])).size:
            start += bad[-1] + 1
        else:
            expected.append(start)
            start += length
    whole = usable_windows(signal, report=report, window=length / FS, clean=clean)[1]
    assert whole["start_sample"].tolist() == expected
    samples = table["start_sample"].to_numpy()[:, None] + np.arange(length)
    assert good[samples].all()
    np.testing.assert_array_equal(windows, signal[samples])

    out = denoise(signal, report=report)
    np.testing.assert_array_equal(np.isfinite(out), usable)
    assert out[is_clean].tobytes() == signal[is_clean].tobytes()
    # No step: beside a clean sample, nothing is changed yet.
    is_beside = np.convolve(is_clean, [1, 1, 1], "same").astype(bool) & usable
    np.testing.assert_array_equal(out[is_beside], signal[is_beside])
    # No leak: what the unusable samples hold makes no difference.
    wild = np.where(usable, signal, 1e6)
    np.testing.assert_array_equal(denoise(wild, report=stated(plain, wild, labels, levels)), out)


@pytest.mark.parametrize(
    ("fs", "hertz"), [(250, 50), (250, 60.3), (100, 50), (100, 60), (120, 60), (1000, 50)]
)
def test_hum_is_removed_also_when_aliased(fs, hertz):
    ecg = simulate_ecg(12, fs, random_state=0)
    times = np.arange(len(ecg)) / fs
    hum = 0.3 * sine(hertz, times) + 0.05 * sine(3 * hertz, times) * (fs == 1000)
    assert rms(denoise(ecg + hum, fs) - ecg) < 0.03 * rms(hum)


def test_muscle_noise_is_removed_and_the_r_waves_keep_their_height(plain):
    noise = 0.08 * BURST * simulate_noise("muscle", 40, FS, random_state=0)
    error = denoise(ECG + noise, FS) - ECG
    peaks = plain.peaks[(plain.peaks > MIDDLE.start) & (plain.peaks < MIDDLE.stop)]
    qrs = peaks[:, None] + np.arange(-12, 13)
    assert rms(error[MIDDLE]) < 0.5 * rms(noise[MIDDLE])
    assert rms(error[qrs]) < rms(noise[qrs])
    assert abs(error[peaks].mean()) < 0.05 * ECG[peaks].mean()


@pytest.mark.parametrize("heart_rate", [40, 70, 140])
def test_wander_is_removed_at_the_neighbours_level_and_spares_the_st_segment(heart_rate):
    ecg = 5 + simulate_ecg(40, FS, heart_rate=heart_rate, random_state=0)
    base, noisy = bn.assess(ecg, FS), ecg + BURST * (1 + sine(0.15))
    labels = np.repeat([Label.CLEAN, Label.WANDER, Label.CLEAN], [18, 44, 18])
    error = denoise(noisy, report=stated(base, noisy, labels)) - ecg
    peaks = base.peaks[(base.peaks > MIDDLE.start) & (base.peaks < MIDDLE.stop)]
    assert rms(error[MIDDLE]) < 0.06  # mV, of 1.2
    assert rms(error[peaks + 25] - error[peaks - 20]) < 0.025


def with_mixed_noise(muscle_size):
    muscle = simulate_noise("muscle", 40, FS, random_state=1)
    return ECG + BURST * (muscle_size * muscle + 0.2 * sine(50) + 2 * sine(0.25))


def test_mixed_noise_is_removed():
    assert rms((denoise(with_mixed_noise(0.06), FS) - ECG)[MIDDLE]) < 0.07


def test_louder_muscle_noise_is_removed_from_a_mixture_in_any_unit():
    noisy = with_mixed_noise(0.15)
    out = denoise(noisy, FS)
    assert rms((out - ECG)[MIDDLE]) < 0.7 * rms((noisy - with_mixed_noise(0))[MIDDLE])
    for gain, offset in (1e-6, 0), (-2000, 1e9):
        scaled = denoise(gain * noisy + offset, FS)
        np.testing.assert_allclose((scaled - offset) / gain, out, atol=1e-4)


def test_motion_alone_stays_but_noise_under_it_goes(plain):
    noisy = ECG + 0.05 * sine(35)
    alone = denoise(noisy, report=stated(plain, noisy, Label.MOTION))
    np.testing.assert_array_equal(alone, noisy)
    under = denoise(noisy, report=stated(plain, noisy, Label.MOTION, {Noise.MUSCLE: 15}))
    assert rms(under - ECG) < 0.5 * rms(noisy - ECG)


def changed_windows(noisy, report):
    return np.flatnonzero((denoise(noisy, report=report) != noisy).reshape(80, -1).any(axis=1))


@pytest.mark.parametrize("noise", [Noise.POWERLINE, Noise.MUSCLE, Noise.WANDER])
def test_a_filter_begins_under_its_limit_and_goes_on_just_above_it(plain, noise):
    limit, noisy = _denoise.FILTERED_BELOW["ecg"][noise], with_mixed_noise(0.06)
    levels = np.repeat([limit + 1, 45, limit - 3, limit + 1, 45], [10, 10, 30, 10, 20])
    report = stated(plain, noisy, Label.MOTION, {noise: levels})
    assert changed_windows(noisy, report).tolist() == list(range(20, 60))
    mine = {"start": [10], "end": [20], "usable": [None], "label": ["clean"]}
    assert changed_windows(noisy, report.with_corrections(mine)).tolist() == list(range(40, 60))


def test_wander_that_is_too_small_for_a_label_is_removed(plain):
    noisy, levels = ECG + 0.5 * sine(0.2), {Noise.WANDER: 8}
    out, flat = (denoise(x, report=stated(plain, x, Label.CLEAN, levels)) for x in (noisy, ECG))
    assert (out - flat)[MIDDLE].std() < 0.05 * (noisy - ECG).std()


def test_a_label_from_the_user_gets_its_filter(plain):
    mine = {"start": [10], "end": [20], "usable": [None], "label": ["muscle"]}
    report = stated(plain, ECG, Label.CLEAN).with_corrections(mine)
    assert changed_windows(ECG, report).tolist() == list(range(20, 40))


def test_a_ventricular_rhythm_keeps_its_waves(plain):
    flutter = sine(5) + 0.3 * sine(10) + 0.15 * sine(15)
    noisy = flutter + 0.1 * sine(45) + sine(0.2)
    report = stated(plain, noisy, Label.MUSCLE, {Noise.WANDER: 0})
    report._prediction.findings[:, Finding.VENTRICULAR] = 1
    report._prediction = report._prediction._replace(peaks=np.empty(0, int), times=np.empty(0))
    assert rms((denoise(noisy, report=report) - flutter)[MIDDLE]) < 0.02


@pytest.mark.parametrize("fs", [25, 125])
def test_tremor_is_removed_from_a_ppg(fs):
    ppg = 1e5 + simulate_ppg(20, fs, random_state=0)
    tremor = 0.5 * ppg.std() * sine(9, np.arange(len(ppg)) / fs)
    assert rms(denoise(ppg + tremor, fs, "ppg") - ppg) < 0.3 * rms(tremor)


def test_the_pieces_of_a_long_run_join(monkeypatch):
    noisy = simulate_ecg(120, 125, random_state=0) + 0.2 * sine(50, np.arange(15_000) / 125)
    report = stated(bn.assess(noisy, 125), noisy, Label.INTERFERENCE, {Noise.MUSCLE: 15})
    whole = denoise(noisy, report=report)
    monkeypatch.setattr(_denoise, "BLOCK_VALUES", 1000)
    np.testing.assert_allclose(denoise(noisy, report=report), whole, atol=1e-3)
