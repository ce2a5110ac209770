"""What the network sees of each window: levels in dB, relative to the beats nearby.

Nothing here depends on the signal's gain, offset or polarity.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import fft
from scipy.ndimage import maximum_filter1d, minimum_filter1d, uniform_filter1d

from .._kernels.frames import frame_extremes, frame_levels, projections, running_quantile
from .._kernels.resample import resample, sinc_table
from .._kernels.shapes import Edges, band_gain
from .._kernels.similarity import PIECE_HOPS, mismatches
from .._kernels.spectrum import hann
from .._validation import Array
from ._designs import Design, Match
from ._stretch import FRAMES_A_SECOND, Stretch

# How many windows back and ahead the evidence for one window reaches.
PAST_WINDOWS = 120
NEAR_WINDOWS = 8

_TONES = (50, 60, 55)  # the last tells a mains line from broadband noise
_TINY = 1e-13  # in power; float32 resolves no more of a stretch's range
_LEVELS = (-66, 40)


class Evidence(NamedTuple):
    """One row for each window."""

    features: Array
    present: Array  # the share of living samples
    hum: Array  # the power at 50 and 60 Hz that broadband noise does not explain, over the beats'
    wander: Array  # in dB above the level that is plainly not clean
    clipping: Array  # the share of samples on a rail


def gather_evidence(stretch: Stretch, design: Design) -> Evidence:
    """Measure a stretch."""
    n_frames = len(stretch.present)
    bands = _bands(stretch, design)
    length = design.rate // FRAMES_A_SECOND
    levels = {name: frame_levels(band, n_frames, length) for name, band in bands.items()}
    extremes = frame_extremes(stretch.samples, stretch.borders).T
    tones = _tone_powers(stretch, design)
    repeats = [
        _repeat_errors(bands[match.band], match, design.rate, n_frames) for match in design.matches
    ]

    powers = [*(level[0] for level in levels.values()), *repeats, *tones, extremes[5]]
    for name in design.detailed:
        _, quietest, median, low, high = levels[name]
        powers += [quietest, median, (high - low) ** 2]
    present = stretch.present.reshape(-1, 2).mean(axis=1)
    size, history = _references(levels, repeats[0], design, present)
    size = size.repeat(2)
    relative = np.clip(_decibels(np.array(powers, np.float32)) - size, *_LEVELS)
    clipping = _clipping(extremes) * (stretch.present > 0.5)
    # Noise that is rounded to a few steps repeats values too, so only a nearly still frame counts.
    stillness = np.clip(4 * extremes[4] - 3, 0, 1)
    shares = [clipping, stillness, _lopsidedness(levels[design.sharp_band])]
    by_frame = np.vstack([relative / 20, shares]) * (stretch.present > 0)
    by_frame = np.vstack([by_frame, stretch.present]).astype(np.float32)
    features = np.hstack([by_frame.T.reshape(len(present), -1), history.T / 20], dtype=np.float32)

    hum = ((tones[:2] - 1.25 * tones[2]) / 10 ** (size / 10)).clip(-1, 1)
    wander = _by_window(relative[list(levels).index("wander")]) - design.plain_wander
    wander = running_quantile(wander.astype(np.float64), NEAR_WINDOWS, NEAR_WINDOWS, 0.5)
    return Evidence(features, present, _by_window(hum).T, wander, _by_window(clipping))


def _decibels(power: Array) -> Array:
    return 10 * np.log10(power + np.float32(_TINY))


def _by_window(by_frame: Array) -> Array:
    return (by_frame[..., ::2] + by_frame[..., 1::2]) / 2


@lru_cache(maxsize=8)
def _gains(n: int, rate: int, bands: tuple[Edges, ...]) -> Array:
    frequency = fft.rfftfreq(n, 1 / rate)
    return np.array([band_gain(frequency, edges) for edges in bands], np.float32)


def _bands(stretch: Stretch, design: Design) -> dict[str, Array]:
    """Return each band at the design's rate, followed by some seconds of padding."""
    n = len(stretch.present) * design.rate // FRAMES_A_SECOND
    table = sinc_table(stretch.fs, design.passed, design.stopped)
    signal = resample(stretch.samples, table, stretch.origin, stretch.fs / design.rate, n)
    # The transform joins the end to the start, so lead the one gently back to the other.
    n_padded = fft.next_fast_len(n + 8 * design.rate, real=True)
    signal = np.append(signal, np.linspace(signal[-1], signal[0], n_padded - n, dtype=np.float32))
    gains = _gains(n_padded, design.rate, tuple(design.bands.values()))
    bands = fft.irfft(fft.rfft(signal, workers=1) * gains, n_padded, workers=1)
    return dict(zip(design.bands, bands, strict=True))


def _repeat_errors(band: Array, match: Match, rate: int, n_frames: int) -> Array:
    """Return for each frame the mismatch of the piece that starts or is centred nearest to it."""
    length = rate // FRAMES_A_SECOND
    hop = round(match.piece * rate / PIECE_HOPS)
    least, most = (round(lag * rate) for lag in match.lags)
    errors = mismatches(band[None, : n_frames * length], hop, least, most)[0]
    pieces = (np.arange(n_frames) * length + length // 2) // hop - PIECE_HOPS // 2
    return errors.take(pieces, mode="clip")


@lru_cache(maxsize=64)
def _tone_waves(fs: float, lowest: float) -> Array:
    """Return tapered cosines and sines, whose squared projections add up to a tone's power."""
    taper = hann(2 * round(fs / FRAMES_A_SECOND))
    tones = np.array(_TONES)
    waves = np.exp(2j * np.pi * np.outer(tones, np.arange(len(taper))) / fs) * taper
    waves -= waves.sum(axis=1, keepdims=True) * taper / taper.sum()
    waves[np.abs(tones - fs * np.round(tones / fs)) < lowest] = 0
    if fs < 2 * _TONES[-1]:  # its alias would fall on the mains' own
        waves[-1] = 0
    return (np.vstack([waves.real, waves.imag]) * 2**0.5 / taper.sum()).astype(np.float32)


def _tone_powers(stretch: Stretch, design: Design) -> Array:
    waves = _tone_waves(stretch.fs, design.lowest_tone)
    starts = stretch.borders[:-1] - waves.shape[1] // 4
    cosine, sine = np.split(projections(stretch.samples, starts, waves).T, 2)
    return cosine**2 + sine**2


def _references(
    levels: dict[str, Array], repeat_errors: Array, design: Design, present: Array
) -> tuple[Array, Array]:
    """Return the beats' size in dB, and how the last minute's usual levels compare with it."""
    unknown = np.where(present > 0, 0, np.nan)
    low, high = levels[design.beat_band][3:].astype(np.float64)
    swings = (maximum_filter1d(high, 2) - minimum_filter1d(low, 2)) * (present > 0).repeat(2)
    # Two seconds hold a beat even at 30 a minute.
    sizes = _decibels(maximum_filter1d(swings, 2 * FRAMES_A_SECOND)[1::2] ** 2) + unknown
    size = running_quantile(sizes, NEAR_WINDOWS, NEAR_WINDOWS, 0.5)
    floor = _by_window(_decibels(levels[design.floor_band][2])) + unknown
    mismatch = _by_window(_decibels(repeat_errors)) + unknown
    history = [
        running_quantile(values, PAST_WINDOWS, NEAR_WINDOWS, share) - size
        for values, share in [(sizes, 0.5), (floor, 0.15), (mismatch, 0.15)]
    ]
    return np.nan_to_num(size).astype(np.float32), np.nan_to_num(np.clip(history, *_LEVELS))


def _clipping(extremes: Array) -> Array:
    """Return each frame's share of samples that stay on the extreme of the seconds around it."""
    low, high, at_low, at_high = extremes[:4]
    lowest = minimum_filter1d(low, 4 * FRAMES_A_SECOND + 1)
    highest = maximum_filter1d(high, 4 * FRAMES_A_SECOND + 1)
    return np.minimum(at_low * (low == lowest) + at_high * (high == highest), 1)


def _lopsidedness(levels: Array) -> Array:
    """Tell whether each frame's peak points the way that those around it do."""
    low, high = levels[3:].astype(np.float64)
    lean = high + low
    usual = uniform_filter1d(lean * np.abs(lean), 8 * FRAMES_A_SECOND + 1, mode="constant")
    scale = uniform_filter1d(lean**2, 8 * FRAMES_A_SECOND + 1, mode="constant").clip(_TINY)
    return np.tanh(lean * usual / scale**1.5)
