"""Non-cardiac signals: sensor failure, periodic artifacts and filtered noise."""

import numpy as np
from numpy.typing import NDArray
from scipy.signal import lfilter

from biosig_noise.preprocessing import band_pass

from .draw import Draw, unit, wave


def failed_sensor(n: int, fs: float, modality: str, draw: Draw) -> NDArray:
    """Return what a sensor gives off the body, in units of the beat amplitude."""
    time, hiss = np.arange(n) / fs, _hiss(n, fs, modality, draw)
    drift = (
        draw.normal(size=n).cumsum() / fs**0.5
        if draw.chance(0.5)
        else draw.curve(time, draw.scale(1.5, 9))
    )
    drift *= draw.chance(0.7)
    match draw.weighted({"hiss": 4, "tone": 3, "drift": 1.5, "saturation": 1.2, "breathing": 0.7}):
        case "hiss":
            return draw.scale(0.002, 1) * (hiss + draw.scale(0.2, 10) * drift)
        case "tone":
            floor = draw.scale(0.001, 0.3) * draw.chance(0.8)
            return draw.scale(0.03, 5) * (_tone(time, modality, draw) + floor * (hiss + drift))
        case "drift":
            decay = np.exp(-time / draw.scale(0.5, 20)) if draw.chance(0.7) else time / 10
            return draw.normal() * decay + draw.scale(1e-5, 3e-3) * hiss * draw.chance(0.8)
        case "saturation":
            return draw.scale(1, 30) * np.clip(
                draw.scale(3, 300) * draw.curve(time, draw.scale(0.15, 3)), -1, 1
            )
    phase = 2 * np.pi * draw.scale(0.1, 0.42 if draw.chance(0.8) else 0.8) * time + draw.curve(
        time, 4
    )
    return draw.scale(0.2, 5) * (
        np.sin(phase) + 0.2 * np.sin(2 * phase + 1) + draw.scale(1e-3, 0.05) * hiss
    )


def periodic_shape(n: int, fs: float, modality: str, draw: Draw) -> NDArray:
    """Return a test signal, a counter, a looped buffer, gain steps or another organ's rhythm."""
    kind = draw.weighted(
        {"edges": 5, "smooth": 9, "sine": 3, "tremor": 1, "digital": 1.6, "body": 1.5}
    )
    time = np.arange(n) / fs
    rate = draw.scale(0.45, 4.5) if draw.chance(0.8) else draw.scale(0.15, 12)
    cycles = rate * time + draw.uniform(0, 20)
    match kind:
        case "edges":
            wobble = draw.chance(0.3) * draw.scale(0.01, 0.1) * draw.curve(time, 2)
            shape = _edges(cycles + wobble, rate, draw)
            if draw.chance(0.45):
                shape = _amplified(shape, fs, 0.025, draw)
        case "smooth":  # only their exact repetition tells some of these from beats
            shape = _smooth(cycles, rate, fs, modality, draw)
        case "sine":
            shape = np.sin(2 * np.pi * cycles)
            if draw.chance(0.3):
                shape = shape.clip(-draw.uniform(0, 1), draw.uniform(0.4, 2))
        case "tremor":
            phase = 2 * np.pi * draw.uniform(7.5 if modality == "ecg" else 5, 13) * time
            sway = draw.uniform(0, 0.5) * draw.chance(0.5)
            shape = np.sin(phase + 3 * sway * draw.curve(time, 0.5))
            shape *= 1 + sway * draw.curve(time, 1)
        case "body":
            shape = _other_organ(time, fs, modality, draw)
        case _:
            shape = _digital(n, draw)
    hiss = draw.scale(0.0005, 0.04) * _hiss(n, fs, modality, draw) * draw.chance(0.65)
    drift = draw.scale(0.01, 0.5) * draw.curve(time, 5) * draw.chance(0.15)
    return (
        draw.sign() * draw.scale(0.3, 5) * (unit(shape / (np.ptp(shape) or 1)) / 3 + hiss + drift)
    )


def _edges(cycles: NDArray, rate: float, draw: Draw) -> NDArray:
    """Return a shape with sudden steps."""
    phase, step = cycles % 1, cycles.astype(int)
    match draw.weighted({"pulses": 3, "sawtooth": 2, "stairs": 3, "levels": 1}):
        case "pulses":
            return 1.0 * (phase < draw.one_of([0.5, draw.uniform(0.08, 0.5), 0.1 * min(rate, 4)]))
        case "sawtooth":
            return phase
        case "stairs":
            stairs = draw.uniform(1.01, 1.4) ** (step % draw.integers(3, 30))
            settling = np.exp(-phase / draw.scale(0.1, 1)) * draw.uniform(0.1, 2) * draw.chance(0.5)
            return stairs * (1 + settling)
    return draw.normal(size=step.max() + 1)[step]


def _smooth(cycles: NDArray, rate: float, fs: float, modality: str, draw: Draw) -> NDArray:
    """Return a shape that repeats exactly, and has no sudden step."""
    phase = cycles % 1
    kinds = {"harmonics": 3, "ramps": 2, "rounded": 3, "bells": 2, "ringing": 2, "loop": 2.5}
    match draw.weighted(kinds):
        case "harmonics":
            heights = [1, *(draw.uniform(0, 1.3 / k) for k in range(2, draw.integers(3, 7)))]
            turns = (k * cycles + draw.random() for k in range(1, len(heights) + 1))
            return sum(h * np.sin(2 * np.pi * turn) for h, turn in zip(heights, turns, strict=True))
        case "ramps":
            return np.interp(phase, [0, draw.one_of([0.5, draw.uniform(0.05, 0.5)]), 1], [0, 1, 0])
        case "rounded":
            if modality == "ppg" and draw.chance(0.5):
                shape = phase if draw.chance(0.6) else _edges(cycles, rate, draw)
                return band_pass(shape, fs, 0.05, min(draw.scale(2.5, 9), 0.45 * fs))
            return _amplified(_edges(cycles, rate, draw), fs, 0.2, draw)
        case "bells":
            if draw.chance(0.3):
                return np.abs(np.sin(np.pi * cycles))
            # Between these widths lies the simplest simulator's QRS complex.
            is_impulse = modality == "ecg" and draw.chance(0.4)
            width = (
                max(draw.scale(0.0005, 0.003), 0.3 / fs) if is_impulse else draw.scale(0.035, 0.2)
            )
            return wave((phase - 0.5) / rate, 0, min(width, 0.2 / rate))
        case "ringing":
            hertz, since = draw.scale(3, 30 if modality == "ecg" else 10), phase / rate
            return np.exp(-since * hertz / draw.scale(0.6, 5)) * np.sin(2 * np.pi * hertz * since)
    loop = draw.band(400, 400 * rate, rate / 2, max(rate, draw.scale(3, 40)))
    return np.interp(phase, np.arange(400) / 400, loop, period=1)


def _other_organ(time: NDArray, fs: float, modality: str, draw: Draw) -> NDArray:
    """Return rhythmic bursts of EMG, an EEG's alpha rhythm, or fast breathing."""
    n, sway = len(time), draw.scale(0.02, 0.2) * draw.curve(time, 2)
    if modality == "ecg" and draw.chance(0.6):
        phase = (draw.scale(0.5, 3) * time + sway) % 1
        effort = draw.scale(0.01, 0.2) + wave(phase, 0.5, draw.scale(0.05, 0.2))
        return effort * draw.band(n, fs, draw.uniform(15, 30), 200)
    if draw.chance(0.5):
        return draw.band(n, fs, 8, 12) + draw.scale(0.2, 1) * draw.band(n, fs, 0.5, 30)
    phase, inhaled = (draw.uniform(0.2, 0.45) * time + sway) % 1, draw.uniform(0.3, 0.45)
    rise = np.sin(phase / inhaled * np.pi / 2) ** 2
    return np.where(phase < inhaled, rise, np.exp((inhaled - phase) * draw.uniform(5, 9)))


def _amplified(shape: NDArray, fs: float, slowest: float, draw: Draw) -> NDArray:
    """Return a shape after an amplifier's low-pass filter and, most often, its high-pass."""
    for _ in range(draw.integers(1, 3)):
        keep = np.exp(-1 / (fs * draw.scale(slowest / 10, slowest)))
        shape = lfilter([1 - keep], [1, -keep], shape - shape[0])
    keep = np.exp(-1 / (fs * draw.scale(0.1, 5)))
    return lfilter([keep, -keep], [1, -keep], shape) if draw.chance(0.6) else shape


def _digital(n: int, draw: Draw) -> NDArray:
    """Return a digital artifact: a counter, or rounding errors."""
    count = np.arange(n) + draw.integers(9999) * draw.chance(0.7)
    if draw.chance(0.35):  # the rounding errors of a sine that is sampled at its zeros
        fs = draw.one_of([1, 100, 120, 125])  # they depend on how the time is computed
        return np.sin(2 * np.pi * (draw.integers(1, 7) * fs / 2) * (count / fs))
    count = (
        count
        // draw.one_of([1, 1, 2, 5, 8])
        * draw.one_of([1, 1, 3, 7])
        % 2 ** draw.integers(4, 10)
    )
    return 1.0 * (count ^ count >> 1 if draw.chance(0.4) else count)


def filtered_noise(n: int, fs: float, modality: str, draw: Draw) -> NDArray:
    """Return steady noise in the band of the cardiac signal."""
    if draw.chance(0.5):
        low, high = draw.uniform(0.4, 1), draw.scale(1.8, 8)
    else:
        low = draw.scale(0.3, 10 if modality == "ecg" else 3)
        high = low * draw.scale(2.8, 12)
    return draw.scale(0.1, 3) * draw.band(n, fs, low, high)


def _hiss(n: int, fs: float, modality: str, draw: Draw) -> NDArray:
    if draw.chance(0.55):
        return draw.normal(size=n) if draw.chance(0.85) else draw.uniform(-1.7, 1.7, n)
    corner, slope = draw.scale(12, 100) / (1 if modality == "ecg" else 3), draw.uniform(0, 0.6)
    return draw.coloured(n, fs, lambda f: (f + 0.1) ** -slope / (1 + (f / corner) ** 2))


def _tone(time: NDArray, modality: str, draw: Draw) -> NDArray:
    """Return powerline interference, or for PPG also the aliased flicker of a lamp."""
    frequency = draw.one_of([50, 60]) + draw.normal(0, 0.04) * draw.chance(0.7)
    if modality == "ppg" and draw.chance(0.4):
        frequency = draw.scale(5, 40)
    phase, overtones = (
        2 * np.pi * frequency * time + draw.uniform(0, 7) * draw.chance(0.8),
        draw.chance(0.4),
    )
    tone = np.sin(phase) + sum(
        overtones * draw.uniform(0, 0.8 / k) * np.sin(k * phase + k) for k in (2, 3)
    )
    return tone * (
        1 + draw.uniform(0, 0.4) * draw.chance(0.5) * np.sin(draw.uniform(0.3, 3) * time)
    )
