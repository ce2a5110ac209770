"""Adding noise and a device's filter to a source signal, and the labels that follow."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d, maximum_filter1d, uniform_filter1d
from scipy.signal import butter, sosfilt
from scipy.special import expit

from biosig_noise import Label
from biosig_noise.model import Finding
from biosig_noise.preprocessing import band_pass

from .clip import Clip
from .draw import Draw
from .noises import Noises
from .ppg_sources import pulse_slope


class Layer(NamedTuple):
    """One kind of noise. Levels are SNRs in dB, for a signal power of amplitude squared / 8."""

    label: Label
    chance: float
    levels: tuple[float, float]
    band: tuple[float, float | None] | None  # in which its level is measured; None is the baseline
    named_below: float


LAYERS = {
    "ecg": {
        "motion": Layer(Label.MOTION, 0.5, (-13, 25), (0.5, None), 23),
        "muscle": Layer(Label.MUSCLE, 0.4, (-6, 36), (8, 45), 27),
        "powerline": Layer(Label.INTERFERENCE, 0.12, (-12, 32), (30, None), 22),
        "wander": Layer(Label.WANDER, 0.35, (-22, 18), None, 7),
    },
    "ppg": {
        "motion": Layer(Label.MOTION, 0.62, (-14, 20), (0.6, None), 5),
        "muscle": Layer(Label.MUSCLE, 0.35, (0, 36), (4, None), 17),
        "powerline": Layer(Label.INTERFERENCE, 0.15, (-12, 32), (30, None), 18),
        "wander": Layer(Label.WANDER, 0.45, (-28, 10), None, -4),
    },
}
_FINDINGS = {"motion": Finding.MOTION, "muscle": Finding.MUSCLE, "wander": Finding.WANDER}
_DOUBT = 1.5  # dB, over which a noise goes from unlabelled to labelled


def beat_size(signal: NDArray, fs: float, modality: str) -> float:
    """Return the median peak-to-peak amplitude of a QRS complex or a pulse."""
    wave, length = band_pass(signal, fs, 1.5 if modality == "ecg" else 0.5), int(1.5 * fs)
    swings = np.sort(np.ptp(wave[: len(wave) // length * length].reshape(-1, length), axis=1))
    return float(swings[len(swings) // 2]) + 1e-9


def add_noise(
    clip: Clip,
    noises: Noises,
    draw: Draw,
    *,
    is_spared: bool,
    is_reduced: bool = False,
    has_powerline: bool = False,
    has_tremor: bool = False,
) -> None:
    """Filter a clip whose beat amplitude is about 1, and add noise unless `is_spared`."""
    modality, n, fs = noises.modality, len(clip.signal), clip.fs
    layers, parts = LAYERS[modality], {"heart": clip.signal}
    for name, layer in layers.items():
        # At a low rate, powerline interference is aliased and looks like any other tone.
        is_drawn = not is_spared and draw.chance(layer.chance)
        if (is_drawn or has_powerline) and fs >= 100 if name == "powerline" else is_drawn:
            noise = getattr(noises, name)(n, fs, draw)
            if name == "motion":
                noise = noise / (band_pass(noise, fs, *layer.band).std() + 0.05)
            parts[name] = noise * _bursts(n, fs, layer, draw) / 8**0.5
    if has_tremor:
        time, sway = np.arange(n) / fs, draw.uniform(0, 1.5) * draw.chance(0.5)
        tone = np.sin(2 * np.pi * draw.uniform(6, 11.5) * time + sway * draw.curve(time, 0.5))
        parts["muscle"] = tone / 2 * 10 ** (-draw.uniform(2, 20) / 20)
    if is_reduced or draw.chance(0.3 if modality == "ecg" else 0.45):
        rows = device_filter(np.array(list(parts.values())), fs, modality, draw, is_reduced)
        parts = dict(zip(parts, rows / beat_size(rows[0], fs, modality), strict=True))
    heart = parts.pop("heart")
    if modality == "ppg":
        clip.beats = _at_steepest_rise(heart, fs, clip.beats)
        if "motion" in parts and draw.chance(0.3):  # pressure on the sensor changes the pulse too
            swing = np.abs(band_pass(parts["motion"], fs, 0.1, 1))
            heart = band_pass(heart, fs, 0.2) * np.exp(-np.tanh(draw.scale(0.3, 3) * swing))
    clip.signal = heart + sum(parts.values())

    parts["wander"] = heart + parts.get("wander", 0)
    excess = {
        name: _excess(clip, parts.get(name), layer, modality) for name, layer in layers.items()
    }
    _name_windows(clip, layers, excess)


def device_filter(
    rows: NDArray, fs: float, modality: str, draw: Draw, is_reduced: bool = False
) -> NDArray:
    """Return signals as an amplifier, or a user's own cleaning, leaves them.

    A PPG that `is_reduced` loses the shape of its pulses.
    """
    rows, is_zero_phase = rows - rows[..., :1], draw.chance(0.5)
    if modality == "ecg":
        low, high = (
            draw.scale(0.2, 1.5) if draw.chance(0.8) else draw.scale(1.5, 7),
            draw.scale(15, 70),
        )
    else:
        low, high = draw.scale(0.15, 1), draw.scale(2.3, 14)
        if not is_reduced and draw.chance(0.15):
            # A hobby sensor's, which turns each pulse into a spike and a rebound.
            low, high = draw.scale(0.9, 2), draw.scale(4.5, 14)
        elif draw.chance(0.75 if is_reduced else 0.1):
            # A band for the heart rate, which leaves little but a sine.
            low, high, is_zero_phase = draw.uniform(0.5, 0.85), draw.uniform(2.3, 3.6), True
        elif is_reduced or draw.chance(0.06):  # the first derivative, or velocity plethysmogram
            return np.gradient(gaussian_filter1d(rows, 0.012 * fs), axis=-1)
    high = min(high, 0.45 * fs)
    if is_zero_phase:
        sections = _sections(int(draw.integers(2, 5)), _rounded(low / fs), _rounded(high / fs))
        pad = min(rows.shape[-1] - 1, round(2 * fs))
        rows = np.pad(rows, [(0, 0)] * (rows.ndim - 1) + [(pad, pad)], mode="reflect")
        return sosfilt(sections, sosfilt(sections, rows)[..., ::-1])[..., ::-1][..., pad:-pad]
    # A lower edge would delay the beats.
    high = min(max(high, 35 if modality == "ecg" else 4), 0.45 * fs)
    return sosfilt(
        _sections(int(draw.integers(1, 3)), _rounded(low / fs), _rounded(high / fs)), rows
    )


def _rounded(frequency: float) -> float:
    return 2 ** (np.floor(4 * np.log2(frequency)) / 4)


@lru_cache(maxsize=4096)
def _sections(order: int, low: float, high: float) -> NDArray:
    return butter(order, [low, high], "band", fs=1, output="sos")


def _at_steepest_rise(heart: NDArray, fs: float, beats: NDArray) -> NDArray:
    """Move all beats alike, to where the mean pulse now rises most steeply."""
    inside = beats[(beats > 0.2) & (beats < len(heart) / fs - 0.2)]
    if not len(inside):
        return beats
    slope, reach = (
        pulse_slope(heart, fs),
        min(0.16, 0.3 * np.diff(inside).mean() if len(inside) > 1 else 1),
    )
    shifts = np.linspace(-reach, reach, 41)
    rises = np.interp((inside[:, None] + shifts) * fs, np.arange(len(slope)), slope)
    weights = (rises / (np.abs(rises).max(axis=1, keepdims=True) + 1e-12)).mean(axis=0)
    weights = (weights - 0.85 * weights.max()).clip(0) + 1e-12
    return beats + shifts @ weights / weights.sum()


def _bursts(n: int, fs: float, layer: Layer, draw: Draw) -> NDArray | float:
    """Return a gain that is steady, or that switches on and off to a new level each time."""

    def level() -> float:
        violent = 20 * draw.random() * (layer.label == Label.MOTION and draw.chance(0.08))
        return 10 ** ((violent - draw.uniform(*layer.levels)) / 20)

    if layer.label == Label.WANDER or draw.chance(0.45):
        return level()
    gain, at, is_on = np.zeros(n), -round(draw.uniform(0, 3) * fs), draw.chance(0.5)
    while at < n:
        length = round((draw.scale(0.8, 12) if is_on else draw.scale(2, 20)) * fs)
        gain[max(at, 0) : max(at + length, 0)] = is_on * level()
        at, is_on = at + length, not is_on
    return uniform_filter1d(gain, max(1, round(draw.scale(0.05, 0.6) * fs))).clip(0)


def _excess(clip: Clip, noise: NDArray | None, layer: Layer, modality: str) -> NDArray:
    """Return by how many dB a noise in each window exceeds the level from which it is labelled."""
    if noise is None:
        return np.full(len(clip.classes), -99.0)
    if layer.band is None:
        # Smoothed until no cardiac wave is left, even at the lowest heart rate.
        baseline = gaussian_filter1d(
            clip.by_window(noise), 0.75 if modality == "ecg" else 1.1, mode="nearest"
        )
        power = 8 * (uniform_filter1d(baseline**2, 11) - uniform_filter1d(baseline, 11) ** 2)
    else:
        power = 8 * clip.by_window(band_pass(noise, clip.fs, *layer.band) ** 2)
        if modality == "ecg" and layer.label == Label.MOTION:
            # Slow drift is part of electrode motion, and can be far larger than the rest.
            sway = 8 * clip.by_window(band_pass(noise, clip.fs, 0.2) ** 2)
            power = np.minimum(sway, 5 * power)
        # A lull of half a second within a burst belongs to it, while its edges stay sharp.
        padded = np.pad(power, 2, mode="reflect")
        before, after = np.maximum(padded[:-4], padded[1:-3]), np.maximum(padded[3:-1], padded[4:])
        power = 0.6 * power + 0.4 * np.minimum(before, after)
    return 10 * np.log10(power.clip(1e-12)) + layer.named_below


def _name_windows(clip: Clip, layers: dict[str, Layer], excess: dict[str, NDArray]) -> None:
    """Label each window by its dominant noise. Wander is labelled only where it is alone."""
    is_known = ~clip.allowed[:, [Label.MOTION, Label.MUSCLE]].any(axis=1)
    for name, finding in _FINDINGS.items():
        chance = expit(excess[name] / _DOUBT)
        chance = np.maximum(chance, clip.classes[:, layers[name].label])
        clip.findings[:, finding] = np.where(is_known | (chance > 0.8), chance, np.nan)
    # A ventricular rhythm is a target only where noise does not hide it.
    is_hidden = np.maximum(excess["motion"] - 18, excess["muscle"] - 22)
    ventricular = clip.findings[:, Finding.VENTRICULAR]
    ventricular[(is_hidden > 0) & (ventricular == 1)] = np.nan
    ventricular[is_hidden > 7] = 0

    is_buried = maximum_filter1d(excess["motion"] - layers["motion"].named_below, 3) > 14
    clip.findings[is_buried & (clip.findings[:, Finding.HEART] == 1), Finding.HEART] = np.nan

    wander = expit(excess.pop("wander") / (1.6 * _DOUBT))
    levels = np.array(list(excess.values())).T
    strongest = levels.max(axis=1, keepdims=True)
    shares = np.exp((levels - strongest) / 3)
    named = expit(strongest / _DOUBT)
    # Where the source's own noise is not known, it may outweigh a mild addition.
    named *= np.where(is_known[:, None], 1, 0.5 + 0.5 * expit(strongest / 3 - 4))
    clip.classes *= 1 - named
    clip.classes[:, [layers[name].label for name in excess]] += (
        named * shares / shares.sum(1, keepdims=True)
    )
    clip.classes[:, Label.WANDER] += is_known * wander * (1 - clip.classes.sum(axis=1))
    clip.allowed[~is_known & (np.maximum(strongest[:, 0], 20 * wander - 15) > 3), Label.CLEAN] = (
        False
    )
