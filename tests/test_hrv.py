"""Heart rate variability."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import biosig_noise as bn

FS = 250


def swaying_peaks(low, high, seconds=300, fs=1000):
    """Return beats whose intervals sway by these amplitudes at 0.1 and 0.25 Hz."""
    times = [0.0]
    while (t := times[-1]) < seconds:
        times.append(t + 0.8 + low * np.sin(0.2 * np.pi * t) + high * np.sin(0.5 * np.pi * t))
    return np.rint(np.array(times) * fs).astype(int)


@pytest.mark.parametrize(("low", "high"), [(0.04, 0.02), (0.02, 0.05)])
def test_known_sways(low, high):
    measures = bn.hrv_from_peaks(swaying_peaks(low, high), 1000)
    assert measures["heart_rate"] == pytest.approx(75, rel=0.01)
    assert measures["sdnn"] == pytest.approx(1000 * np.hypot(low, high) / 2**0.5, rel=0.02)
    assert measures["lf_hf"] == pytest.approx((low / high) ** 2, rel=0.05)


@pytest.mark.filterwarnings("ignore")
def test_against_neurokit():
    nk = pytest.importorskip("neurokit2")
    peaks = swaying_peaks(0.04, 0.05)
    ours, theirs = bn.hrv_from_peaks(peaks, 1000), nk.hrv_time(peaks, 1000).iloc[0]
    assert_allclose(ours[["sdnn", "rmssd"]], theirs[["HRV_SDNN", "HRV_RMSSD"]], rtol=1e-9)
    assert ours["heart_rate"] == pytest.approx(60_000 / theirs["HRV_MeanNN"])
    # NeuroKit2 divides by the number of intervals, which is one more than that of their changes.
    assert ours["pnn50"] == pytest.approx(theirs["HRV_pNN50"], rel=1.1 / (len(peaks) - 2))
    assert ours["lf_hf"] == pytest.approx(nk.hrv_frequency(peaks, 1000)["HRV_LFHF"][0], rel=0.05)


@pytest.mark.parametrize("modality", ["ecg", "ppg"])
@pytest.mark.parametrize("fault", ["missing", "held", "motion"])
def test_intervals_across_a_fault_are_left_out(modality, fault):
    simulate = getattr(bn.datasets, f"simulate_{modality}")
    signal, peaks = simulate(300, FS, random_state=0, return_beats=True)
    spoiled, part = signal.copy(), slice(140 * FS, 155 * FS)
    jolts = 4 * bn.datasets.simulate_noise("motion", 15, FS, modality=modality, random_state=0)
    spoiled[part] = {"missing": np.nan, "held": 0.1, "motion": signal[part] + jolts}[fault]
    expected = bn.hrv_from_peaks(peaks, FS)
    for usable_only in {True, fault == "motion"}:
        (row,) = bn.HRVFeatures(FS, modality, usable_only=usable_only).fit_transform([spoiled])
        assert_allclose(row[:3], expected[:3], rtol=0.12)
        assert row[4] == pytest.approx(expected["lf_hf"], rel=0.35)
    report = bn.assess(spoiled, FS, modality)
    found = bn.hrv_from_peaks(bn.detect_beats(spoiled, FS, modality), FS, report=report)
    assert_allclose(found[:3], expected[:3], rtol=0.12)


def test_a_low_rate_adds_little_jitter():
    rmssd = [
        bn.HRVFeatures(fs, "ppg").fit_transform([bn.datasets.simulate_ppg(60, fs, random_state=0)])
        for fs in (20, 500)
    ]
    assert rmssd[0][0, 2] == pytest.approx(rmssd[1][0, 2], rel=0.15)


def test_ectopic_beats_can_be_left_out():
    ecg = bn.datasets.simulate_ecg(200, FS, ectopic_share=0.05, random_state=0)
    every, normal = (
        bn.HRVFeatures(FS, normal_only=x).fit_transform([ecg])[0] for x in (False, True)
    )
    assert normal[2] < every[2] / 3
    peaks = bn.detect_beats(ecg, FS)
    is_normal = bn.classify_beats(ecg, FS, peaks) == "N"
    assert_allclose(bn.hrv_from_peaks(peaks, FS, normal=is_normal), normal, rtol=0.05)


@pytest.mark.parametrize(("seconds", "n_known"), [(3, 1), (10, 4), (100, 4), (120, 5)])
def test_a_window_too_short_for_a_measure_gives_nan(seconds, n_known):
    ecg = bn.datasets.simulate_ecg(seconds, FS, heart_rate=75, random_state=0)
    hiss = np.random.default_rng(0).normal(size=len(ecg))
    table = bn.HRVFeatures(FS).fit_transform([ecg, hiss, 0 * ecg, np.nan * ecg])
    assert np.isfinite(table).sum(axis=1).tolist() == [n_known, 0, 0, 0]
    assert np.isfinite(table[0, :n_known]).all()
    with pytest.raises(ValueError, match="too short for two beats"):
        bn.HRVFeatures(FS).fit([ecg[:FS]])
