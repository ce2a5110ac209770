"""How much noise the shipped networks report, on signals whose true SNR is known."""

import numpy as np
import pytest
from pass_rates import passes
from scipy.signal import butter, sosfiltfilt

import biosig_noise as bn
from biosig_noise import Grade, datasets

FS = 250
modalities = pytest.mark.parametrize("modality", ["ecg", "ppg"])
subjects = passes(8, of=10)


def in_band(signal, modality):
    edges = 0.5, 40 if modality == "ecg" else 12
    return sosfiltfilt(butter(2, edges, "band", fs=FS, output="sos"), signal)


def heart(modality, seed, seconds=40):
    """Return a signal whose power is 1, as the noise stress test counts it."""
    signal, beats = getattr(datasets, f"simulate_{modality}")(
        seconds, FS, random_state=seed, return_beats=True
    )
    wave, reach = in_band(signal, modality), round(FS * (0.05 if modality == "ecg" else 0.35))
    size = np.median([np.ptp(wave[beat - reach : beat + reach]) for beat in beats[1:-1]])
    return signal / size * 8**0.5


def noise(kind, modality, snr, seed, seconds=40):
    samples = datasets.simulate_noise(kind, seconds, FS, modality=modality, random_state=seed)
    return samples / in_band(samples, modality).std() / 10 ** (snr / 20)


def overall(levels):
    return -10 * np.log10(np.mean(10 ** (-np.nan_to_num(np.asarray(levels, float), nan=-30) / 10)))


# In a PPG, fainter motion than this cannot be told from the pulses' own changes.
@pytest.mark.parametrize(
    ("modality", "snr"), [("ecg", 0), ("ecg", 10), ("ecg", 18), ("ppg", 0), ("ppg", 12)]
)
@pytest.mark.parametrize("kind", ["motion", "muscle"])
@subjects
def test_the_snr_is_that_of_the_added_noise_and_of_its_kind(modality, kind, snr, seed):
    added = noise(kind, modality, snr, seed)
    windows = bn.assess(heart(modality, seed) + added, FS, modality).windows
    truth = -10 * np.log10(np.mean(in_band(added, modality).reshape(-1, 2 * FS) ** 2, axis=1))
    # A pulse is as smooth and as slow as motion, so that less of the two can be told apart.
    slack = 5 if (modality, kind) == ("ppg", "motion") else 3
    for column in "snr", f"snr_{kind}":
        found = [overall(levels) for levels in windows[column].to_numpy().reshape(-1, 4)]
        assert np.median(np.abs(found - truth)) < slack
    other = "muscle" if kind == "motion" else "motion"
    assert overall(windows[f"snr_{other}"]) > snr + 5


@modalities
@pytest.mark.parametrize(
    ("column", "hertz", "snr"),
    [("snr_wander", 0.25, -8), ("snr_powerline", 50, 5), ("snr_powerline", 60, 15)],
)
@subjects
def test_wander_and_hum_have_their_own_level_and_stay_readable(modality, column, hertz, snr, seed):
    signal = heart(modality, seed)
    signal += 2**0.5 * 10 ** (-snr / 20) * np.sin(2 * np.pi * hertz * np.arange(len(signal)) / FS)
    report = bn.assess(signal, FS, modality)
    assert overall(report.windows[column]) == pytest.approx(snr, abs=6)
    assert np.mean(report.sample_grades == Grade.READABLE) > 0.9


@modalities
@subjects
def test_motion_twice_as_large_as_the_signal_is_neither_mild_nor_training_data(modality, seed):
    signal, motion = heart(modality, seed), noise("motion", modality, 0, seed)
    signal += 2 * signal.std() * motion / motion.std()
    report = bn.assess(signal, FS, modality)
    mild = report.intervals[report.intervals["reason"].str.contains("mild")]
    assert (mild["end"] - mild["start"]).sum() < 0.2 * report.duration
    assert len(bn.usable_windows(signal, report=report)[0]) == 0


@subjects
def test_r_waves_with_their_tops_cut_off_are_not_readable(seed):
    signal = heart("ecg", seed)
    report = bn.assess(signal.clip(max=np.quantile(signal, 0.96)), FS)
    assert np.mean(report.sample_grades == Grade.BEATS_ONLY) > 0.95
    assert report.intervals["reason"].str.contains("clipping").all()


@pytest.mark.parametrize(("modality", "limit"), [("ecg", 27), ("ecg", 14), ("ppg", 19)])
@subjects
def test_steady_noise_near_a_limit_does_not_flicker(modality, limit, seed):
    hiss = np.random.default_rng(seed).normal(size=60 * FS)
    hiss /= in_band(hiss, modality).std() * 10 ** (limit / 20)
    assert len(bn.assess(heart(modality, seed, 60) + hiss, FS, modality).intervals) <= 7


def test_the_quiet_start_of_a_real_record_does_not_flicker(data_dir):
    report = bn.assess(bn.read_recording(data_dir / "wfdb_records/a103l", "II", stop=100))
    assert len(report.intervals) <= 5
    assert np.mean(report.sample_grades == Grade.READABLE) > 0.95  # it has one burst, at 11 s
