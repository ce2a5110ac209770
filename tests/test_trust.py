"""What is called usable has the right beats, and nothing else that repeats passes for a heart.

Real recordings here are of subjects that the models were not fitted on.
"""

import numpy as np
import pytest
from pass_rates import passes
from scipy.signal import butter, resample_poly, sosfiltfilt

import biosig_noise as bn
from biosig_noise import Label, datasets

FS = 250
SIMULATE = {"ecg": datasets.simulate_ecg, "ppg": datasets.simulate_ppg}
modalities = pytest.mark.parametrize("modality", ["ecg", "ppg"])
subjects = passes(5, of=6)


def heart(modality, seed=0, seconds=60, fs=FS, heart_rate=70):
    signal, beats = SIMULATE[modality](
        seconds, fs, heart_rate=heart_rate, random_state=seed, return_beats=True
    )
    return signal - np.median(signal), beats / fs


def bells(n, centres, width):
    return np.exp(-0.5 * ((np.arange(n)[:, None] / FS - centres) / width) ** 2).sum(axis=1)


def band(signal, low, high, fs=FS):
    return sosfiltfilt(butter(3, [low, high], "band", fs=fs, output="sos"), signal)


def right_intervals(report, truth, slack=0.08):
    """Return for each RR interval whether it is usable, and whether it joins two true beats."""
    peaks = report.peaks
    nearest = np.searchsorted((truth[1:] + truth[:-1]) / 2, peaks / report.fs)
    is_near = np.abs(truth[nearest] - peaks / report.fs) < slack
    is_right = is_near[1:] & is_near[:-1] & (np.diff(nearest) == 1)
    return report.has_usable_beats_between(peaks[:-1], peaks[1:]), is_right


def assert_read(signal, fs, modality, truth):
    is_usable, is_right = right_intervals(bn.assess(signal, fs, modality), truth)
    assert np.sum(is_usable & is_right) >= 0.9 * (len(truth) - 1)
    assert np.sum(is_usable & ~is_right) <= 1


def records(data_dir, name):
    for path in sorted((data_dir / "corpus/test" / name).glob("*.npz")):
        with np.load(path) as file:
            record = dict(file)
        yield record | {"signal": np.where(record["signal"] == -32768, np.nan, record["signal"])}


@pytest.mark.parametrize(
    ("after", "width", "height"),
    [(0.28, 0.04, 2), (0.3, 0.03, -1.5), (-0.18, 0.002, 4)],
    ids=["tall T wave", "deep T wave", "pacing spike"],
)
@subjects
def test_a_second_large_wave_does_not_double_the_rate(seed, after, width, height):
    ecg, truth = heart("ecg", seed)
    assert_read(ecg + height * ecg.max() * bells(len(ecg), truth + after, width), FS, "ecg", truth)


@subjects
def test_a_tall_diastolic_wave_is_no_pulse(seed):
    ppg, truth = heart("ppg", seed, heart_rate=60)
    assert_read(
        ppg + 0.4 * np.ptp(band(ppg, 0.5, 8)) * bells(len(ppg), truth + 0.33, 0.07),
        FS,
        "ppg",
        truth,
    )


@pytest.mark.parametrize(
    ("modality", "rate"), [("ecg", 30), ("ecg", 300), ("ppg", 30), ("ppg", 240)]
)
@subjects
def test_the_ends_of_the_range_of_rates(seed, modality, rate):
    own = min(rate, 100)
    signal, truth = heart(modality, seed, seconds=120, heart_rate=own)
    assert_read(signal, FS * rate / own, modality, truth * own / rate)


@modalities
@pytest.mark.parametrize("rate", [330, 400, 500, 600, 750])
@subjects
def test_a_faster_heart_never_passes_at_half_its_rate(modality, seed, rate):
    signal, truth = heart(modality, seed, seconds=200)
    report = bn.assess(signal, FS * rate / 70, modality)
    is_usable, is_right = right_intervals(report, truth * 70 / rate, slack=0.04)
    assert np.sum(is_usable & ~is_right) <= 0.01 * len(truth)
    if rate >= 400:
        assert report.usable_mask.mean() < 0.05
    if rate == 400:
        assert report.intervals["reason"].str.contains("faster than").any()


@pytest.mark.parametrize(
    ("modality", "low", "high"),
    [("ecg", 0.5, 40), ("ecg", 5, 20), ("ppg", 0.5, 8), ("ppg", 0.7, 3)],
)
@subjects
def test_a_signal_that_the_user_has_filtered(seed, modality, low, high):
    signal, truth = heart(modality, seed)
    assert_read(band(signal, low, high), FS, modality, truth)


@modalities
@subjects
def test_held_and_coarsely_quantised_signals(modality, seed):
    signal, truth = heart(modality, seed, fs=1000)
    hold = 8 if modality == "ecg" else 20
    assert_read(signal[::hold].repeat(hold), 1000, modality, truth)
    assert_read(np.round(40 * signal / np.ptp(signal)), 1000, modality, truth)


@modalities
@subjects
def test_a_simulator_s_exactly_regular_heart(modality, seed):
    signal, truth = heart(modality, seed)
    first, last = np.rint((truth[[10, 11]] - 0.3) * FS).astype(int)
    cycle = signal[first:last] - np.linspace(signal[first], signal[last], last - first)
    assert_read(np.tile(cycle, 60), FS, modality, 0.3 + np.arange(60) * len(cycle) / FS)


@pytest.mark.parametrize(("period", "gain"), [(0.635, 3), (0.47, 1.5), (1.3, 5)])
@subjects
def test_a_scanner_s_spikes_are_not_the_heart(seed, period, gain):
    ecg, truth = heart("ecg", seed, heart_rate=63)
    spikes = np.gradient(bells(len(ecg), np.arange(0.2, 60, period), 0.012))
    report = bn.assess(ecg + gain * np.ptp(ecg) * spikes / np.ptp(spikes), FS)
    is_usable, is_right = right_intervals(report, truth)
    assert np.sum(is_usable & ~is_right) <= 0.05 * len(truth)
    assert report.usable_stretches(3, grade=bn.Grade.READABLE).empty


@subjects
def test_a_ppg_that_a_logger_rescales_is_no_failed_sensor(seed):
    (ppg, truth), rng = heart("ppg", seed), np.random.default_rng(seed)
    gains, offsets = (x.repeat(6 * FS) for x in (rng.uniform(0.3, 2, 10), rng.normal(size=10)))
    report = bn.assess(gains * ppg + np.ptp(ppg) * offsets, FS, "ppg")
    is_usable, is_right = right_intervals(report, truth)
    assert np.mean(report.sample_labels == Label.SENSOR_FAILURE) < 0.02
    assert np.sum(is_usable & is_right) > 0.8 * len(truth)
    assert np.sum(is_usable & ~is_right) <= 2


@pytest.mark.parametrize("fs", [50, 200])
@subjects
def test_a_marker_in_each_pulse_hides_none(seed, fs):
    ppg, truth = heart("ppg", seed, fs=fs)
    ppg[np.rint(truth * fs).astype(int)] = 3 * np.ptp(ppg)
    assert_read(ppg, fs, "ppg", truth)


@pytest.mark.parametrize("sign", [1, -1])
@subjects
def test_a_pulse_that_falls_fast_is_not_turned_over(seed, sign):
    _, truth = heart("ppg", seed)
    since = np.arange(60 * FS)[:, None] / FS - truth
    pulses = np.exp(-0.5 * (since / np.where(since < 0, 0.085, 0.06)) ** 2).sum(axis=1)
    pulses += 0.25 * bells(len(pulses), truth + 0.3, 0.08)
    assert_read(sign * pulses, FS, "ppg", truth)


@subjects
def test_four_seconds_of_good_pulses_are_usable_alone(seed):
    windows = heart("ppg", seed, seconds=80, heart_rate=None)[0].reshape(-1, 4 * FS)
    assert np.mean([bn.assess(x, FS, "ppg").usable_mask.all() for x in windows]) >= 0.9


@subjects
def test_a_runner_s_saturated_strap_is_no_ventricular_rhythm(seed):
    (ecg, _), rng = heart("ecg", seed, heart_rate=150), np.random.default_rng(seed)
    phase = 2 * np.pi * np.cumsum(2.7 + 0.5 * band(rng.normal(size=len(ecg)), 0.05, 0.5)) / FS
    strides = (
        np.sin(phase) + 0.4 * np.sin(2 * phase + 1) + 2 * band(rng.normal(size=len(ecg)), 1, 8)
    )
    report = bn.assess((ecg + 1.5 * np.ptp(ecg) * strides).clip(-1.5, 1.5), FS)
    named = report.intervals[report.intervals["reason"].str.contains("ventricular")]
    assert (named["end"] - named["start"]).sum() < 1


def test_real_hum_and_motion_with_no_heart_are_no_fibrillation(data_dir):
    signal = np.loadtxt(data_dir / "reported/hum_and_motion_called_vf.csv", skiprows=2)
    assert bn.assess(signal, 200).usable_mask.mean() < 0.02


@modalities
@pytest.mark.parametrize("hertz", [0.7, 1.2, 2.1])
def test_repeating_is_not_beating(modality, hertz):
    cycles = hertz * np.arange(40 * FS) / FS
    hiss = np.random.default_rng(0).normal(size=len(cycles))
    shapes = {
        "sine": np.sin(2 * np.pi * cycles),
        "square": 1.0 * (cycles % 1 < 0.5),
        "triangle": np.abs(cycles % 1 - 0.5),
        "sawtooth": cycles % 1,
        "pulses": 1.0 * (cycles % 1 < 0.15),
        "gain steps": 1.2 ** (cycles // 1 % 9),
        "counter": np.arange(len(cycles)) % round(FS / hertz) / FS,
        "filtered noise": 10 * band(hiss[::-1], 0.6 * hertz, 2.5 * hertz),
    }
    shares = {
        name: bn.assess(x + hiss / 300, FS, modality).usable_mask.mean()
        for name, x in shapes.items()
    }
    assert {name: share for name, share in shares.items() if share > 0.05} == {}


@pytest.mark.parametrize(("given", "said"), [("ecg", "ppg"), ("ppg", "ecg")])
@subjects
def test_the_other_modality_is_named(seed, given, said):
    intervals = bn.assess(heart(given, seed)[0], FS, said).intervals
    assert not intervals["usable"].any()
    assert intervals["reason"].str.contains("check modality").any()


@modalities
def test_noise_over_a_heart_is_not_called_no_heartbeat(modality):
    signal, _ = heart(modality)
    noise = datasets.simulate_noise("motion", 60, FS, modality=modality, random_state=0)
    report = bn.assess(datasets.add_noise(signal, noise, -20), FS, modality)
    assert np.mean(report.sample_labels == Label.MOTION) > 0.95


@pytest.mark.parametrize("fs", [15, 25, 64, 100, 125, 500])
def test_white_noise_is_not_named_hum(fs):
    hiss = np.random.default_rng(fs).normal(size=60 * fs)
    assert not bn.assess(hiss, fs, "ppg").intervals["reason"].str.contains("Hz").any()


@modalities
def test_quality_is_the_chance_that_the_beats_are_right(modality):
    quality, is_right = [], []
    edges = (3, 30) if modality == "ecg" else (0.5, 6)
    for seed, snr_db in enumerate(np.linspace(-9, 6, 14)):
        signal, truth = heart(modality, seed, seconds=120, heart_rate=None)
        noise = band(np.random.default_rng(seed).normal(size=len(signal)), *edges)
        report = bn.assess(datasets.add_noise(signal, noise, snr_db), FS, modality)
        quality.append(report.sample_quality[(report.peaks[1:] + 2 * report.peaks[:-1]) // 3])
        is_right.append(right_intervals(report, truth, slack=0.1)[1])
    quality, is_right = np.concatenate(quality), np.concatenate(is_right)
    assert is_right[quality >= 0.8].mean() > 0.95
    assert is_right[quality < 0.3].mean() < 0.6


def test_usable_intervals_of_a_holter_database(data_dir):
    counts = np.zeros(3)
    for record in records(data_dir, "ecg/svdb"):
        truth = record["beats"] / record["fs"]
        is_usable, is_right = right_intervals(
            bn.assess(record["signal"][0], record["fs"]), truth, 0.15
        )
        counts += np.sum(is_usable & is_right), is_usable.sum(), len(truth) - 1
    assert counts[0] / counts[1] > 0.997
    assert counts[0] / counts[2] > 0.98


def test_ventricular_flutter_and_fibrillation_stay_usable_and_say_so(data_dir):
    kept, reasons = [], []
    for record in records(data_dir, "ecg/cudb"):
        report = bn.assess(record["signal"][0], record["fs"])
        is_marked = np.zeros(len(report.signal), bool)
        for _, start, stop, code in record["spans"]:
            is_marked[start:stop] |= (
                record["span_names"][code] == "ventricular flutter/fibrillation"
            )
        kept += [report.usable_mask[is_marked].mean()] if is_marked.any() else []
        beatless = report.intervals[report.intervals["reason"].str.contains("no single beats")]
        reasons += beatless["reason"].tolist()
        middles = ((beatless["start"] + beatless["end"]) / 2 * report.fs).astype(int)
        assert not report.has_usable_beats_between(middles, middles).any()
    assert np.mean(kept) > 0.75, "over the patients"
    assert all("fibrillation" in reason for reason in reasons)
    assert len(reasons) >= len(kept)


def test_recorded_electrode_motion_alone_is_no_heart(data_dir):
    noisy, clean = (
        bn.read_recording(data_dir / name, 0).signal for name in ("nstdb/118e06", "mitdb/118")
    )
    for start in 780, 1260, 1500:  # later parts of the noise record than the training has
        assert bn.assess((noisy - clean)[start * 360 :][: 80 * 360], 360).usable_mask.mean() < 0.05


def test_broad_pulses_give_a_calm_heart_a_small_rmssd(data_dir):
    wrist = bn.read_recording(data_dir / "devices/empatica/BVP.csv", start=58, stop=78)
    table = bn.rr_intervals(wrist)
    assert table["usable"].iloc[1:-1].all()  # the outer two end in a pulse that may be cut off
    assert np.sqrt(np.mean(np.diff(table["rr"]) ** 2)) < 50


def test_a_real_ppg_gives_the_same_beats_at_a_watch_s_rate(data_dir):
    pleth = bn.read_recording(data_dir / "wfdb_records/a103l", "PLETH", stop=150).signal
    slow = resample_poly(pleth, 1, 10, padtype="line")
    assert_read(-slow, 25, "ppg", bn.detect_beats(pleth, 250, "ppg") / 250)
