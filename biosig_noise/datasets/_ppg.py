"""A clean PPG."""

from typing import Literal, overload

import numpy as np

from .._validation import Floats, Indices
from ._checks import Seed, check_timing, make_generator
from ._rhythm import Rhythm, draw_rhythm, nearest_samples
from ._shapes import drift, sample_times, sum_of_waves


@overload
def simulate_ppg(
    duration: float,
    fs: float,
    *,
    heart_rate: float | None = ...,
    irregularity: float = ...,
    ectopic_share: float = ...,
    random_state: Seed = ...,
    return_beats: Literal[False] = ...,
) -> Floats: ...
@overload
def simulate_ppg(
    duration: float,
    fs: float,
    *,
    heart_rate: float | None = ...,
    irregularity: float = ...,
    ectopic_share: float = ...,
    random_state: Seed = ...,
    return_beats: Literal[True],
) -> tuple[Floats, Indices]: ...
def simulate_ppg(
    duration: float,
    fs: float,
    *,
    heart_rate: float | None = None,
    irregularity: float = 0.0,
    ectopic_share: float = 0.0,
    random_state: Seed = None,
    return_beats: bool = False,
) -> Floats | tuple[Floats, Indices]:
    """Simulate a clean finger PPG, with the pulses pointing up.

    Parameters
    ----------
    duration : float
        Seconds, from 1 up to 35 million samples.
    fs : float
        Sampling rate, from 15 to 1000 Hz.
    heart_rate : float, optional
        Mean beats a minute, from 30 to 220. By default the subject's own, from 55 to 90.
    irregularity : float, default=0.0
        From 0, sinus rhythm, to 1, like atrial fibrillation: the intervals are random, and a
        pulse after a short one is weak.
    ectopic_share : float, default=0.0
        Share of the beats that are early and weak, with a compensatory pause. At most 0.5,
        which is bigeminy.
    random_state : int or RandomState, optional
        Each seed is another subject, and the same one at every sampling rate. With the same
        arguments, `simulate_ecg` records the same heart.
    return_beats : bool, default=False
        Whether to return the beats too.

    Returns
    -------
    signal : ndarray of shape (round(duration * fs),)
        In arbitrary units: pulses about 1 high, on an offset several times that.
    beats : ndarray of int
        The sample of each systolic peak. Only with `return_beats`.

    Examples
    --------
    >>> ppg, beats = simulate_ppg(60, 64, heart_rate=72, random_state=0, return_beats=True)
    >>> ppg.shape, 68 <= len(beats) <= 76
    ((3840,), True)
    """
    duration, fs = check_timing(duration, fs, "ppg")
    times = sample_times(duration, fs)
    heart, finger, baseline = make_generator(random_state).spawn(3)
    rhythm = draw_rhythm(duration, heart_rate, irregularity, ectopic_share, heart)
    pulse_height = finger.uniform(0.6, 1.5)
    peaks = rhythm.times + finger.uniform(0.3, 0.4)  # the pulse's journey to the finger
    signal = pulse_height * (
        _pulses(times, peaks, rhythm, finger) + _baseline(times, rhythm, baseline)
    )
    return (signal, nearest_samples(peaks, len(times), fs)) if return_beats else signal


def _pulses(times: Floats, peaks: Floats, rhythm: Rhythm, rng: np.random.Generator) -> Floats:
    """Return the systolic wave, its reflection after the notch, and the run-off under both."""
    stretch = min(rhythm.mean_interval, 1.2) ** 0.6
    upstroke = rng.uniform(0.055, 0.072) * stretch
    delay = rng.uniform(0.27, 0.33) * stretch
    # The faster the heart, the more the reflection merges with the next pulse.
    reflection = rng.uniform(0.12, 0.32) * min(rhythm.mean_interval / 0.7, 1.0)
    run_off = rng.uniform(0.25, 0.45)
    waves = [  # peak, height, rise, fall
        (peaks, 1 - run_off, upstroke, rng.uniform(0.09, 0.115) * stretch),
        (peaks + delay, reflection, 0.06 * stretch, 0.13 * stretch),
        (peaks, run_off, upstroke, 0.45 * max(rhythm.mean_interval, 0.6)),
    ]
    # A heart that had longer to fill ejects more.
    filling = np.minimum(rhythm.intervals / rhythm.mean_interval, 1.5) ** 0.6
    gain = np.where(rhythm.is_ectopic, rng.uniform(0.35, 0.6), 1.0) * filling
    gain *= 1 - rng.uniform(0.03, 0.1) * rhythm.breathing(peaks) + rng.normal(0, 0.02, len(peaks))
    signal = np.zeros(len(times))
    for peak, height, rise, fall in waves:
        signal += sum_of_waves(times, peak=peak, height=height * gain, rise=rise, fall=fall)
    return signal


def _baseline(times: Floats, rhythm: Rhythm, rng: np.random.Generator) -> Floats:
    """Return the offset, breathing's wander, the vessels' slow tone and the detector's noise."""
    offset, breath, slow, floor = rng.uniform([5, 0.03, 0.03, 0.001], [10, 0.1, 0.08, 0.004])
    baseline = offset - breath * rhythm.breathing(times) + slow * drift(times, 6, rng)
    return baseline + rng.normal(0, floor, len(times))
