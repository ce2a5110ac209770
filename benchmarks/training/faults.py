"""Failing sensors, and the things that look like them but are not."""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d, maximum_filter1d, uniform_filter1d

from biosig_noise import Label

from .clip import Clip, log_uniform


def add_failure(clip: Clip, modality: str, size: float, rng: np.random.Generator) -> None:
    """Replace a stretch, or the whole clip, with what a failed sensor gives."""
    seconds = clip.seconds if rng.random() < 0.3 else min(log_uniform(rng, 2, 80), clip.seconds)
    start = np.clip(rng.uniform(-2, clip.seconds - seconds + 2), 0, clip.seconds - seconds)
    where = (clip.time >= start) & (clip.time < start + seconds)
    part, time = clip.signal[where], clip.time[where]
    kind = rng.choice(
        ["hiss", "tone", "drift", "rails", "clipped", "dead"], p=[0.27, 0.2, 0.1, 0.1, 0.15, 0.18]
    )
    level = np.median(part) + size * rng.normal() * (rng.random() < 0.4)
    hiss = _hiss(len(part), clip.fs, rng)
    drift = (
        size * log_uniform(rng, 0.002, 1) * _drift(len(part), clip.fs, rng) * (rng.random() < 0.7)
    )
    if kind == "hiss":
        part = level + drift + size * log_uniform(rng, 0.002, 1) * hiss
    elif kind == "tone":
        loudness = size * log_uniform(rng, 0.03, 5)
        floor = log_uniform(rng, 0.001, 0.3) * (rng.random() < 0.8)
        part = (
            level + loudness * (_tone(time, modality, rng) + floor * hiss) + (floor > 0) * drift / 5
        )
    elif kind == "drift":
        decay = rng.normal() * np.exp((start - time) / log_uniform(rng, 0.5, 20))
        part = (
            level
            + size * (decay + log_uniform(rng, 1e-5, 3e-3) * hiss)
            + drift * (modality == "ecg")
        )
    elif kind == "rails":
        flips = np.cumsum(rng.random(len(part)) < log_uniform(rng, 0.3, 5) / clip.fs)
        part = level + size * log_uniform(rng, 1, 30) * (-1.0) ** flips
    elif kind == "clipped":
        lost = rng.uniform(0.35, 0.9)
        below = lost * rng.choice([0, 0.5, 1, rng.random()])
        part = np.clip(part, *np.quantile(part, [below, 1 - (lost - below)]))
    else:
        part = np.full(len(part), rng.choice([level, np.nan]))
    clip.signal[where] = part
    clip.mark(where, [Label.SENSOR_FAILURE], readable=0)


def lifeless(modality: str, seconds: float, fs: float, rng: np.random.Generator) -> NDArray:
    """Return a signal that a formula gives, with none of the texture of a real failure."""
    time = np.arange(round(seconds * fs)) / fs
    match rng.integers(6):
        case 0:
            return _hiss(len(time), fs, rng)
        case 1:
            return _tone(time, modality, rng)
        case 2:
            return (time / seconds) ** log_uniform(rng, 0.5, 2)
    # Where the rate divides the mains' frequency, only rounding errors are left of this.
    return np.sin(2 * np.pi * rng.choice([50, 60]) * time + rng.choice([0, rng.uniform(0, 7)]))


def add_pop(clip: Clip, size: float, rng: np.random.Generator) -> None:
    """Let an ECG's electrode jump once and settle. The beats around it stay readable."""
    since = clip.time - rng.uniform(-0.3, clip.seconds)
    ringing = np.cos(2 * np.pi * log_uniform(rng, 0.3, 8) * since)
    jump = np.exp(-since.clip(0) / log_uniform(rng, 0.04, 0.6)) * ringing * (since > 0)
    added = size * log_uniform(rng, 1.5, 25) * gaussian_filter1d(jump, 0.01 * clip.fs)
    clip.signal = clip.signal + rng.choice([-1, 1]) * added
    reach = maximum_filter1d(np.abs(added), round(clip.fs / 2)) / size
    clip.allowed[clip.by_window(reach > 0.1) > 0, Label.MOTION] = True
    clip.answers[clip.by_window(reach > 0.1) > 0] = np.nan
    clip.mark(reach > 1.2, [Label.MOTION], readable=0)


def add_gaps(clip: Clip, rng: np.random.Generator) -> None:
    """Drop short stretches, as a radio link does."""
    for start in rng.uniform(0, clip.seconds, 1 + rng.poisson(clip.seconds / 15)):
        clip.signal[round(start * clip.fs) :][: round(log_uniform(rng, 0.01, 2) * clip.fs)] = np.nan


def add_pause(clip: Clip, size: float, rng: np.random.Generator) -> None:
    """Let the heart of an ECG rest for some seconds, while its baseline and noise floor go on."""
    n, second = round(rng.uniform(1.5, 6) * clip.fs), round(clip.fs)
    if len(clip.signal) < n + 8 * second:
        return
    activity = uniform_filter1d(np.abs(clip.band(clip.signal, 2, 30)), second // 8)
    start = rng.integers(3 * second, len(clip.signal) - n - 4 * second)
    start, stop = (at + activity[at : at + second].argmin() for at in (start, start + n))
    floor = np.quantile(np.abs(clip.band(clip.signal, 25, 45)), 0.3)
    hiss = _hiss(stop - start, clip.fs, rng)
    hiss *= floor / np.quantile(np.abs(clip.band(hiss, 25, 45)), 0.3)
    sway = size * 0.02 * _drift(stop - start, clip.fs, rng) * np.hanning(stop - start)
    line = np.linspace(clip.signal[start], clip.signal[stop], stop - start)
    if hiss.std() < size / 30:
        clip.signal[start:stop] = line + hiss + sway


def add_flutter(clip: Clip, size: float, rng: np.random.Generator) -> None:
    """Replace the beats of a stretch of ECG with the waves of ventricular flutter."""
    start, seconds = rng.uniform(-5, clip.seconds - 2), log_uniform(rng, 6, 40)
    share = uniform_filter1d(
        1.0 * (np.abs(clip.time - start - seconds / 2) < seconds / 2), round(clip.fs / 5)
    )

    def sway(depth: float) -> NDArray:
        knots = np.arange(0, clip.seconds + 2, rng.uniform(0.4, 1.5))
        return np.exp(np.interp(clip.time, knots, rng.normal(0, depth, len(knots))))

    phase = 2 * np.pi * np.cumsum(rng.uniform(3, 5.5) * sway(rng.uniform(0.04, 0.15))) / clip.fs
    waves = np.sin(phase) + sum(
        rng.uniform(0, 0.5 / k) * sway(0.5) * np.sin(k * phase + rng.uniform(0, 7)) for k in (2, 3)
    )
    waves = rng.uniform(0.25, 0.8) * sway(rng.uniform(0.1, 0.4)) * waves + 0.005 * _hiss(
        len(phase), clip.fs, rng
    )
    clip.signal += share * (np.median(clip.signal) + size * waves - clip.signal)


def _hiss(n: int, fs: float, rng: np.random.Generator) -> NDArray:
    white = rng.normal(size=n) if rng.random() < 0.85 else rng.uniform(-1, 1, n)
    if rng.random() < 0.45:
        white = gaussian_filter1d(white, fs * log_uniform(rng, 0.001, 0.012), mode="wrap")
    return white / white.std()


def _drift(n: int, fs: float, rng: np.random.Generator) -> NDArray:
    walk = rng.normal(size=n).cumsum() / fs**0.5
    if rng.random() < 0.5:
        walk = uniform_filter1d(uniform_filter1d(walk, round(fs)), round(fs))
    return walk - walk[0]


def _tone(time: NDArray, modality: str, rng: np.random.Generator) -> NDArray:
    """Return mains, or for PPG also the flicker of a lamp as a sensor's sampling folds it down."""
    frequency = rng.choice([50, 60]) + rng.normal(0, 0.04) * (rng.random() < 0.7)
    phase = 2 * np.pi * frequency * time + rng.uniform(0, 7)
    overtones = rng.random() < 0.4
    if modality == "ppg" and rng.random() < 0.5:
        phase, overtones = phase * log_uniform(rng, 5, 40) / frequency, True
    tone = np.sin(phase) + sum(
        overtones * rng.uniform(0, 0.8 / k) * np.sin(k * phase + k) for k in (2, 3)
    )
    swell = rng.uniform(0, 0.4) * (rng.random() < 0.5) * np.sin(rng.uniform(0.3, 3) * time)
    return tone * (1 + swell)
