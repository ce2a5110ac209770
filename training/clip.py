"""A short signal with its targets, and its conversion to a training example."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from biosig_noise.model import (
    CONFIGS,
    WINDOW_SECONDS,
    Finding,
    Inputs,
    Noise,
    count_windows,
    sample_at,
)

from .draw import SHAPE_RATE, shape_time, train, wave
from .heart import LEAST, MOST, UNBOUNDED, in_band, power_at

# SNRs in dB. Below the first, motion may move a peak.
_MOVES_PEAKS = {"ecg": 20, "ppg": 5}
# Below the first, noise may hide a ventricular rhythm, and below the second it does.
_HIDES_RHYTHM = 7, 0
_HIDES_HEART = -14
_NO_HEART = -10, -18  # noise with no heart under it looks like any noise in this range


class Example(NamedTuple):
    """The network's input and targets. NaN is a target that is not known."""

    rows: NDArray
    measures: NDArray
    bumps: NDArray
    findings: NDArray
    snr: NDArray  # (windows, noises, 2): the highest and the lowest level that is right, in dB


@dataclass
class Clip:
    """A training clip, in which the typical beat has a peak-to-peak amplitude of 1."""

    signal: NDArray
    fs: float
    modality: str
    beats: NDArray
    is_listed: NDArray  # for each sample: whether `beats` has every beat here
    findings: NDArray  # (windows, findings): 1, 0 or NaN
    noise: NDArray  # (windows, noises, 2): the least and the most power, over the signal's

    @classmethod
    def unknown(cls, signal: NDArray, fs: float, modality: str) -> Self:
        """Return a clip of which nothing is known yet."""
        n_windows = count_windows(len(signal), fs)
        findings = np.full((n_windows, len(Finding)), np.nan)
        findings[:, [Finding.OTHER_MODALITY, Finding.TOO_FAST]] = 0
        noise = np.tile([0, UNBOUNDED], (n_windows, len(Noise), 1))
        is_listed = np.zeros(len(signal), bool)
        return cls(signal, fs, modality, np.empty(0), is_listed, findings, noise)

    @property
    def seconds(self) -> float:
        """The clip's length."""
        return len(self.signal) / self.fs

    @property
    def time(self) -> NDArray:
        """Each sample's seconds."""
        return np.arange(len(self.signal)) / self.fs

    @property
    def usual_interval(self) -> float:
        """The median RR interval in seconds, or NaN unless most beats are known."""
        is_known = len(self.beats) > 2 and self.is_listed.mean() > 0.7
        return float(np.median(np.diff(self.beats))) if is_known else np.nan

    @property
    def is_quiet(self) -> bool:
        """Whether most of it is known to hold little noise."""
        limit = power_at(15 if self.modality == "ecg" else 9)
        return bool(np.mean(self.noise[:, Noise.ALL, MOST] < limit) > 0.5)

    def by_window(self, values: NDArray) -> NDArray:
        """Return the mean in each window of a value per sample."""
        starts = sample_at(np.arange(len(self.findings)) * WINDOW_SECONDS, self.fs)
        return np.add.reduceat(values, starts, dtype=float) / np.diff(starts, append=len(values))

    def count_noise(self, kind: Noise, samples: NDArray, *, is_certain: bool = True) -> None:
        """Add to the levels some motion or muscle noise that the signal has been given.

        What is not certain to be noise, such as a flattened top, raises only the upper bound.
        """
        power = 8 * self.by_window(in_band(samples, self.fs, self.modality) ** 2)
        for noise in kind, Noise.ALL:
            self.noise[:, noise] += power[:, None] * [is_certain, 1]

    def remove_beats(self, part: slice) -> None:
        """Record that some samples hold no beat."""
        places = self.beats * self.fs
        self.beats = self.beats[(places < part.start) | (places >= part.stop)]
        self.is_listed[part] = True

    def mark_heartless(self, part: slice, failure: float = 1) -> NDArray:
        """Record that some samples show no heart, and return the windows that they fill.

        `failure` is 1 if they are a failed sensor's, 0 if they are motion, and NaN for either.
        """
        where = np.zeros(len(self.signal))
        where[part] = 1
        share = self.by_window(where)
        is_touched, is_filled = share > 0, share > 0.6
        self.findings[is_touched], self.noise[is_touched] = np.nan, (0, UNBOUNDED)
        absent = [Finding.HEART, Finding.VENTRICULAR, Finding.OTHER_MODALITY, Finding.TOO_FAST]
        self.findings[np.ix_(is_filled, absent)] = 0
        self.findings[is_filled, Finding.FAILURE] = failure
        if failure != 1:
            loud = [Noise.ALL, Noise.MOTION] if failure == 0 else [Noise.ALL]
            self.noise[np.ix_(is_filled, loud)] = [power_at(snr) for snr in _NO_HEART]
        return is_filled

    def inputs(self) -> Inputs:
        """Return what the network is given."""
        return Inputs.of(self.signal, self.fs, range(len(self.findings)), CONFIGS[self.modality])

    def example(self) -> Example:
        """Return the clip as the network is fitted on it."""
        inputs, config = self.inputs(), CONFIGS[self.modality]
        n, time = len(inputs.rows), shape_time(4 * config.bump, 4 * config.bump + 2 / SHAPE_RATE)
        ones = np.ones(len(self.beats))
        bumps = train(n, config.rate, self.beats, ones, time, wave(time, 0, config.bump)).clip(0, 1)
        samples = sample_at(np.arange(n) / config.rate, self.fs)
        bumps[~self.is_listed.take(samples, mode="clip")] = np.nan
        for start, stop in inputs.gaps:
            bumps[start:stop] = 0
        findings, snr = self._findings_under_noise(), self.snr()
        findings[inputs.valid < 0.3], snr[inputs.valid < 0.7] = np.nan, (np.inf, -np.inf)
        return Example(*(part.astype(np.float16) for part in (*inputs[:2], bumps, findings, snr)))

    def snr(self) -> NDArray:
        """Return `noise` in dB."""
        return -10 * np.log10(self.noise.clip(1e-9))

    def _findings_under_noise(self) -> NDArray:
        """Return the findings that can still be told, since the network must not learn to guess."""
        findings, snr = self.findings.copy(), self.snr()
        highest, lowest = snr[:, Noise.MOTION].T
        limit = _MOVES_PEAKS[self.modality]
        findings[:, Finding.MOTION] = np.select([highest < limit, lowest > limit], [1, 0], np.nan)
        # The noise of a second and a half, since one window says little of a rhythm.
        power = np.convolve(self.noise[:, Noise.ALL, LEAST], [1 / 3] * 3, "same")
        ventricular, heart = findings[:, Finding.VENTRICULAR], findings[:, Finding.HEART]
        ventricular[(power > power_at(_HIDES_RHYTHM[0])) & (ventricular == 1)] = np.nan
        ventricular[power > power_at(_HIDES_RHYTHM[1])] = 0
        heart[(power > power_at(_HIDES_HEART)) & (heart == 1)] = np.nan
        return findings
