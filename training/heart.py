"""One channel that shows a heart, with its beats, and the noise that it already holds.

Added noise has an exact level, but a real recording's own noise can only be estimated. So each
level is a pair of bounds, and the network may answer anything between them.
"""

from dataclasses import dataclass
from enum import IntFlag, auto
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import median_filter, uniform_filter1d

from biosig_noise.model import Noise
from biosig_noise.preprocessing import band_pass

#: The band of the waves in Hz, in which noise counts against the SNR.
BANDS = {"ecg": (0.5, 40), "ppg": (0.5, 12)}
NOISE_RATE = 4  # bounds a second
LEAST, MOST = 0, 1
UNBOUNDED = 1e6  # as a noise's power over the signal's

# Seconds before and after a beat: those that hold its largest swing, and those that hold its waves.
_SWING = {"ecg": (0.06, 0.06), "ppg": (0.2, 0.35)}
_WAVES = {"ecg": (0.35, 0.65), "ppg": (0.25, 0.75)}
_ROW_RATE = {"ecg": 90, "ppg": 30}
_QRS_SECONDS = 0.075
# Motion lies below the first frequency and muscle noise above the second, in Hz. The factor is all
# muscle noise in the band of the waves over that part of it.
_SPLIT = {"ecg": (10, 15, 1.3), "ppg": (4, 5, 1.6)}
# In dB: a heart's own beats differ by this much, so a fainter difference need not be noise.
_NATURAL_VARIATION = {"ecg": 24, "ppg": 13}
# Beside a noise that is made on purpose, the other kind has at most this many times its power.
# Muscle noise is named from a far lower power than motion is.
_MOST_OF_OTHER = {Noise.MUSCLE: 3, Noise.MOTION: 0.1}


class Known(IntFlag):
    """What is known of a sample. The last five are people's verdicts, for setting limits."""

    BEATS = auto()  # every beat here is listed
    HEART = auto()
    VENTRICULAR = auto()
    CLEAN = auto()
    MOTION = auto()
    MUSCLE = auto()
    ACCEPTED = auto()
    REJECTED = auto()


@dataclass
class Heart:
    """A signal to make clips of. A PPG's pulses point up."""

    signal: NDArray
    fs: float
    beats: NDArray  # seconds: the middle of each QRS complex, or each pulse's steepest rise
    known: NDArray  # a `Known` for each sample
    # (time, 3, 2): the least and the most power of all noise, motion and muscle, over the signal's.
    noise: NDArray
    ventricular_beats: NDArray | None = None

    def __post_init__(self) -> None:
        self.signal = self.signal.astype(np.float32)
        self.known = np.broadcast_to(self.known, self.signal.shape).astype(np.uint8)

    @property
    def seconds(self) -> float:
        """The length."""
        return len(self.signal) / self.fs

    def part(self, start: float, stop: float) -> "Heart":
        """Return the stretch between two times."""
        samples = slice(round(start * self.fs), round(stop * self.fs))
        beats = self.beats[(self.beats > start) & (self.beats < stop)] - samples.start / self.fs
        noise = self.noise[int(start * NOISE_RATE) : int(stop * NOISE_RATE) + 1]
        return Heart(self.signal[samples], self.fs, beats, self.known[samples], noise)

    def at_noise_rate(self, values: NDArray) -> NDArray:
        """Return for each row of `noise` the middle one of some values per sample."""
        samples = ((np.arange(len(self.noise)) + 0.5) * self.fs / NOISE_RATE).astype(int)
        return values.take(samples, mode="clip")

    def where(self, flag: Known) -> NDArray:
        """Tell for each row of `noise` whether a flag is set."""
        return self.at_noise_rate(self.known) & flag > 0

    def bound_noise(self, where: NDArray, *, at_least_db: float, kind: Noise | None = None) -> None:
        """Record that the SNR against one kind, or against each, is at least this high.

        More noise than that counts only where it was measured for sure.
        """
        least, most = np.moveaxis(self.noise, -1, 0)
        bounded = np.ix_(where, range(3) if kind is None else [kind])
        most[bounded] = np.maximum(most.clip(max=power_at(at_least_db)), least)[bounded]

    def attribute_noise(self, kind: Noise, *, at_most_db: float) -> None:
        """Record that people made one kind of noise on purpose, so the noise is mostly that."""
        other = Noise.MOTION if kind == Noise.MUSCLE else Noise.MUSCLE
        least, most = np.moveaxis(self.noise, -1, 0)
        least[:, kind] = least[:, kind].clip(power_at(at_most_db))
        most[:, kind] = np.maximum(most[:, Noise.ALL], 2 * least[:, kind])
        least[:, other] = 0
        most[:, other] = np.minimum(most[:, other], _MOST_OF_OTHER[kind] * least[:, kind])

    def reject(self, modality: str, share: float, at_most_db: float) -> None:
        """Record that graders rejected it whole, which holds at least for its wildest share."""
        self.known |= np.uint8(Known.REJECTED)
        swings = np.abs(in_band(self.signal, self.fs, modality))
        activity = uniform_filter1d(uniform_filter1d(swings, round(2 * self.fs)), round(self.fs))
        activity = self.at_noise_rate(activity)
        is_unmeasured = self.noise[:, Noise.ALL, MOST] >= UNBOUNDED
        is_wild = is_unmeasured & (activity >= np.quantile(activity, 1 - share))
        self.noise[is_wild, Noise.ALL, LEAST] = power_at(at_most_db)


class Recorded(NamedTuple):
    """Some recordings of one kind of noise."""

    records: list[NDArray]
    fs: float


def power_at(snr: float) -> float:
    """Return the noise's power over the signal's at an SNR in dB."""
    return 10 ** (-snr / 10)


def unknown_noise(seconds: float, most: float = UNBOUNDED) -> NDArray:
    """Return a `Heart.noise` that is anywhere from none to `most`."""
    return np.tile(np.float32([0, most]), (int(seconds * NOISE_RATE) + 1, 3, 1))


def in_band(signal: NDArray, fs: float, modality: str) -> NDArray:
    """Return what lies in the band of the waves."""
    low, high = BANDS[modality]
    return band_pass(signal, fs, low, min(high, 0.45 * fs))


def beat_size(signal: NDArray, fs: float, modality: str, beats: NDArray) -> float:
    """Return the typical beat's peak-to-peak amplitude, in the band of the waves."""
    wave, beats = in_band(signal, fs, modality), beats[(beats > 0) & (beats < len(signal) / fs)]
    if len(beats) < 2:  # as in ventricular fibrillation
        beats, reach = np.arange(0.75, len(signal) / fs - 0.5, 1.5), (0.75, 0.75)
        return float(np.median(np.ptp(around(wave, fs, beats, *reach), axis=1))) + 1e-12
    rows = around(wave, fs, beats, *_SWING[modality])
    # Noise inflates each single pulse, while a mean would blur QRS complexes of several shapes.
    swings = np.ptp(rows.mean(axis=0) if modality == "ppg" else rows, axis=-1)
    return float(np.median(swings)) + 1e-12


def measure_noise(
    signal: NDArray, fs: float, modality: str, beats: NDArray, is_listed: NDArray
) -> NDArray:
    """Return a `Heart.noise` from how far each beat differs from its neighbours.

    Slow differences count as motion and fast ones as muscle noise. A beat that is early or late may
    differ for reasons of its own, so it gives only an upper bound of motion.
    """
    noise = unknown_noise(len(signal) / fs)
    if len(beats) < 3:
        return noise
    slowest, fastest = BANDS[modality]
    motion_below, muscle_above, muscle_factor = _SPLIT[modality]
    offsets = np.arange(-_WAVES[modality][0], _WAVES[modality][1], 1 / _ROW_RATE[modality])
    times = beats[:, None] + offsets
    # Each moment belongs to one beat. A QRS complex is left out, since it varies with breathing.
    intervals = np.diff(beats)
    before, after = np.r_[intervals[0], intervals], np.r_[intervals, intervals[-1]]
    reach_before, reach_after = _WAVES[modality]
    counts = (offsets > -reach_before * before[:, None]) & (offsets < reach_after * after[:, None])
    counts &= (np.abs(offsets) > _QRS_SECONDS) | (modality == "ppg")
    counts &= (times > 0) & (times < len(signal) / fs)
    counts &= is_listed.take((times * fs).astype(int), mode="clip")

    swings = around(in_band(signal, fs, modality), fs, beats, *_SWING[modality])
    sizes = np.ptp(_typical_rows(swings), axis=1, keepdims=True) + 1e-12
    bins = (times * NOISE_RATE).astype(int).clip(0, len(noise) - 1)

    def mean_in_bins(values: NDArray) -> NDArray:
        # The neighbouring bins add a little, and fill one that lies within a QRS complex.
        totals, weights = (
            np.convolve(np.bincount(bins[counts], x[counts], len(noise)), [0.1, 1, 0.1], "same")
            for x in (np.broadcast_to(values, times.shape), np.ones(times.shape))
        )
        return np.where(weights > 0.8, totals / weights.clip(0.8), UNBOUNDED)

    def difference(low: float, high: float) -> NDArray:
        wave = band_pass(signal, fs, low, min(high, 0.45 * fs))
        rows = np.interp(times * fs, np.arange(len(wave)), wave)
        return 8 * (_unexplained(rows, counts, scales=modality == "ppg") / sizes) ** 2

    usual = median_filter(after, 9, mode="mirror")
    is_regular = (np.abs(np.log([before / usual, after / usual])) < 0.13).all(axis=0)
    is_regular = (is_regular & np.roll(is_regular, 1) & np.roll(is_regular, -1))[:, None]
    muscle = muscle_factor * mean_in_bins(difference(muscle_above, fastest))
    # Baseline wander reaches a little into the band, and the lower bound leaves that out.
    most_motion = difference(slowest, motion_below)
    least_motion = mean_in_bins(difference(1.5 * slowest, motion_below) * is_regular)
    # An odd beat among quiet ones is the heart's doing.
    by_beat = (most_motion * counts).sum(axis=1) / counts.sum(axis=1).clip(1) + 1e-12
    damping = np.minimum(2 * median_filter(by_beat, 7, mode="mirror") / by_beat, 1)[:, None]
    most_motion = mean_in_bins(most_motion * np.where(is_regular, 1, damping))

    least_motion = np.minimum(least_motion, most_motion) - 0.2 * muscle
    least_motion *= least_motion > power_at(_NATURAL_VARIATION[modality])
    # Sharp motion reaches into the muscle's band.
    least_muscle = (muscle - 0.04 * most_motion).clip(0)
    is_measured = most_motion < UNBOUNDED
    bounds = np.array(
        [[0.85 * least_motion, 1.3 * most_motion], [0.85 * least_muscle, 1.2 * muscle]]
    )
    bounds = bounds.transpose(2, 0, 1)[is_measured]
    noise[is_measured] = np.concatenate([bounds.sum(axis=1, keepdims=True), bounds], axis=1)
    return noise


def _typical_rows(rows: NDArray) -> NDArray:
    """Return for each beat the median of the fifteen around it."""
    firsts = (np.arange(len(rows)) // 3 * 3 - 6).clip(0, max(len(rows) - 15, 0))
    firsts, places = np.unique(firsts, return_inverse=True)
    return np.median(rows[firsts[:, None] + np.arange(min(15, len(rows)))], axis=1)[places]


def _unexplained(rows: NDArray, counts: NDArray, *, scales: bool) -> NDArray:
    """Return each beat less the typical one, or less a neighbour if that is more like it.

    With `scales`, their heights may differ somewhat, as those of pulses do with breathing.
    """
    others = [np.roll(rows, by, axis=0) for by in range(-4, 5) if by % len(rows)]
    models = np.array([_typical_rows(rows), *others]) * counts
    if scales:
        gains = (models * rows).sum(axis=2) / ((models**2).sum(axis=2) + 1e-30)
        models *= gains.clip(0.7, 1.4)[..., None]
    rests = rows * counts - models
    # A neighbour must be far better, or it would be chosen for happening to share the noise.
    errors = (rests**2).sum(axis=2) * np.r_[1, [2] * len(others)][:, None]
    return rests[errors.argmin(axis=0), np.arange(len(rows))]


def flags(**masks: NDArray | bool) -> NDArray:
    """Return a `Known` for each sample, from a mask for some of its members."""
    return sum(np.uint8(Known[name.upper()]) * np.asarray(mask) for name, mask in masks.items())


def between(times: NDArray, chosen: NDArray, n: int, fs: float, margin: float = 0.0) -> NDArray:
    """Return which samples lie in the chosen intervals between `times`, or that near to one."""
    changes = np.zeros(n + 1, int)
    np.add.at(changes, np.clip((times[:-1][chosen] - margin) * fs, 0, n).astype(int), 1)
    np.add.at(changes, np.clip((times[1:][chosen] + margin) * fs, 0, n).astype(int), -1)
    return changes.cumsum()[:-1] > 0


def around(values: NDArray, fs: float, times: NDArray, before: float, after: float) -> NDArray:
    """Return a row of samples around each time."""
    offsets = np.arange(-round(before * fs), round(after * fs) + 1)
    return values.take(np.rint(times * fs).astype(int)[:, None] + offsets, mode="clip")


def likeness(rows: NDArray) -> NDArray:
    """Return each row's correlation with the median row."""
    rows = rows - rows.mean(axis=1, keepdims=True)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True) + 1e-12
    usual = np.median(rows, axis=0)
    return rows @ usual / (np.linalg.norm(usual) + 1e-12)
