"""Adding noise to a clean clip, and the labels that follow from its level."""

from typing import NamedTuple

import numpy as np
import sets
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d, minimum_filter1d, uniform_filter1d
from scipy.signal import butter, oaconvolve, sosfiltfilt

import biosig_noise as bn
from biosig_noise import Label

from .clip import Clip, log_uniform
from .sources import noise_part, resampled


class Layer(NamedTuple):
    """One kind of noise. Levels are SNRs in dB, with the beat's size squared over 8 as signal."""

    label: Label
    chance: float
    levels: tuple[float, float]
    named_below: float
    clean_above: float
    fade: float  # seconds


LAYERS = {
    "ecg": {
        "jolts": Layer(Label.MOTION, 0.45, (-14, 19), 16, 23, 0.2),
        "wander": Layer(Label.MOTION, 0.25, (-12, 18), 2, 9, 2.0),
        "muscle": Layer(Label.MUSCLE, 0.4, (-2, 27), 22, 30, 0.2),
        "hum": Layer(Label.INTERFERENCE, 0.15, (-8, 32), 19, 27, 0.2),
    },
    "ppg": {
        "jolts": Layer(Label.MOTION, 0.45, (-20, 24), 6, 14, 0.3),
        "wander": Layer(Label.MOTION, 0.3, (-24, 12), -12, -2, 2.0),
        "muscle": Layer(Label.MUSCLE, 0.3, (-2, 32), 14, 22, 0.2),
        "hum": Layer(Label.INTERFERENCE, 0.2, (-8, 32), 14, 22, 0.2),
    },
}
# The band in which beats are read, and the noise's peak over the beats' that leaves an even chance.
READING = {"ecg": (5, 25, 0.6), "ppg": (0.6, 5, 0.8)}


def beat_size(clip: Clip, modality: str) -> float:
    """Return the usual peak-to-peak size of a QRS complex or a pulse."""
    signal = clip.signal if modality == "ecg" else clip.band(clip.signal, 0.4, 8)
    span = round((0.1 if modality == "ecg" else 1) * clip.fs)
    swings = maximum_filter1d(signal, span) - minimum_filter1d(signal, span)
    return float(np.median(maximum_filter1d(swings, round(2 * clip.fs))))


def add_noise(
    clip: Clip, modality: str, size: float, recorded: dict[str, NDArray], rng: np.random.Generator
) -> None:
    """Add bursts of each noise, and name each window after those that stand out most."""
    layers = LAYERS[modality]
    recorded = recorded if rng.random() < 0.65 else {}
    excess = np.full((len(layers), len(clip.allowed)), -np.inf)
    hindering = np.zeros(len(clip.signal))
    heart = clip.signal.copy()
    for row, (name, layer) in enumerate(layers.items()):
        # A slow sensor shows mains only as an alias, which no one can tell from other tones.
        if rng.random() > layer.chance or (name == "hum" and clip.fs < 125):
            continue
        noise = _unit_noise(clip, name, modality, recorded, rng)
        gain = _bursts(clip, layer, rng)
        added = size / 8**0.5 * gain * noise
        clip.signal = clip.signal + added
        hindering += added * (name != "hum")
        span = round((6 if name == "wander" else 2) * clip.fs)
        power = uniform_filter1d(noise**2, span) - uniform_filter1d(noise, span) ** 2
        level = 10 * np.log10(clip.by_window(gain**2 * power.clip(0)) + 1e-12)
        excess[row] = level + layer.named_below
    doubt = np.array([[layer.clean_above - layer.named_below] for layer in layers.values()])
    _name_windows(clip, [layer.label for layer in layers.values()], excess, doubt)
    clip.answers[:, 1:] = np.where(excess > 0, 1, np.where(excess < -doubt, 0, np.nan))[:3].T
    readable = _readability(clip, heart, hindering, *READING[modality])
    clip.answers[:, 0] = np.where(readable < 0.2, readable, readable * clip.answers[:, 0])


def swamp(clip: Clip, size: float, rng: np.random.Generator) -> None:
    """Bury a stretch of ECG, or all of it, in steady noise of one band, or leave only the noise."""
    low = log_uniform(rng, 0.4, 8)
    high = min(max(low * log_uniform(rng, 1.8, 10), 2), 0.45 * clip.fs)
    sections = butter(int(rng.integers(2, 5)), [low, high], "band", fs=clip.fs, output="sos")
    noise = sosfiltfilt(sections, rng.normal(size=len(clip.signal)))
    seconds = np.inf if rng.random() < 0.4 else log_uniform(rng, 4, 60)
    where = np.abs(clip.time - rng.uniform(0, clip.seconds)) < seconds / 2
    noise *= (
        size
        * log_uniform(rng, 0.4, 20)
        * uniform_filter1d(1.0 * where, round(clip.fs / 5))
        / noise.std()
    )
    labels = [Label.MOTION, *[Label.MUSCLE] * (high > 20)]
    if rng.random() < 0.35:
        clip.signal = np.where(where, np.median(clip.signal), clip.signal) + noise
        clip.mark(where, [*labels, Label.SENSOR_FAILURE], readable=0)
        return
    readable = _readability(clip, clip.signal, noise, *READING["ecg"])
    clip.signal = clip.signal + noise
    clip.mark(where, labels, readable=1)
    clip.answers[:, 0] *= readable


def _unit_noise(
    clip: Clip, name: str, modality: str, recorded: dict[str, NDArray], rng: np.random.Generator
) -> NDArray:
    n = len(clip.signal)
    if name == "jolts" and modality == "ecg" and rng.random() < 0.25:
        return _taps(n, clip.fs, rng)
    if name not in recorded:
        kind, seed = {"jolts": "motion"}.get(name, name), int(rng.integers(2**31))
        return bn.datasets.simulate_noise(
            kind, clip.seconds + 1, clip.fs, modality=modality, random_state=seed
        )[:n]
    clip.sources.add("nstdb")
    angle, pace = rng.uniform(0, 2 * np.pi), log_uniform(rng, 0.75, 1.35)
    if rng.random() < 0.5:
        angle = np.pi / 2 * rng.integers(4)
    record = noise_part(recorded[name], clip.fold) @ [np.cos(angle), np.sin(angle)]
    needed = round((clip.seconds + 1) * sets.MITDB_FS * pace * 1.05)
    start = rng.integers(len(record))
    record = np.pad(record, (0, needed), mode="reflect")[start : start + needed]
    noise = resampled(record, sets.MITDB_FS * pace, clip.fs)[:n]
    return (noise - noise.mean()) / noise.std()


def _taps(n: int, fs: float, rng: np.random.Generator) -> NDArray:
    """Return the nearly regular spikes of a tapped electrode or of steps, which mimic beats."""
    rate = log_uniform(rng, 1, 6)
    count = round(2 * rate * n / fs) + 2
    places = (np.cumsum(rng.lognormal(0, rng.uniform(0.02, 0.25), count)) - 0.9) * fs / rate
    heights = rng.lognormal(0, rng.uniform(0.1, 0.7), count)
    train = np.bincount(places.clip(0, n).astype(int), heights, n + 1)[:n]
    time, width = np.arange(round(0.8 * fs)) / fs, log_uniform(rng, 0.006, 0.05)
    shape = np.exp(-0.5 * (time / width - 3) ** 2)
    for _ in range(2):  # a rebound, and a slow recovery
        later = width * rng.uniform(1, 4)
        shape += rng.normal(-0.1, 0.35) * np.exp(
            -0.5 * ((time - 3 * width) / later - rng.uniform(1, 3)) ** 2
        )
    taps = oaconvolve(train, shape)[:n]
    return rng.choice([-1, 1]) * (taps - taps.mean()) / (taps.std() + 1e-9)


def _bursts(clip: Clip, layer: Layer, rng: np.random.Generator) -> NDArray:
    """Return a gain that switches on and off at random, to a new level each time."""
    gain, at, is_on = np.zeros(len(clip.signal)), 0, rng.random() < 0.5
    shortest = max(1.5, 3 * layer.fade)
    longest = log_uniform(rng, 3 * shortest, rng.choice([20, 300]))
    while at < len(gain):
        n = round(log_uniform(rng, shortest, longest) * (1 if is_on else 2) * clip.fs)
        gain[at : at + n] = is_on * 10 ** (-rng.uniform(*layer.levels) / 20)
        at, is_on = at + n, not is_on
    return uniform_filter1d(gain, max(1, round(layer.fade * rng.uniform(0.3, 1.5) * clip.fs))).clip(
        0
    )


def _name_windows(clip: Clip, labels: list[Label], excess: NDArray, doubt: NDArray) -> None:
    """Allow the noises within 5 dB of the strongest. Where none is plain, old labels stand too."""
    strongest = excess.max(axis=0)
    # A burst's first and last window are partly clean.
    is_plain = (strongest > 0) & (minimum_filter1d(strongest, 3) > strongest - 30)
    is_plain |= strongest > 12
    # Noise that the heart came with may be stronger than a mild addition.
    clip.allowed[is_plain & ((clip.allowed.sum(axis=1) == 1) | (strongest > 12))] = False
    clip.allowed[is_plain, Label.CLEAN] = False
    for label, own, unclear in zip(labels, excess, doubt, strict=True):
        clip.allowed[:, label] |= (own > -unclear) & (own > strongest - 5)


def _readability(
    clip: Clip, heart: NDArray, noise: NDArray, low: float, high: float, even: float
) -> NDArray:
    beats = np.median(maximum_filter1d(np.abs(clip.band(heart, low, high)), round(2 * clip.fs)))
    peaks = clip.by_window(np.abs(clip.band(noise, low, high)), np.maximum)
    nearby = np.minimum(uniform_filter1d(maximum_filter1d(peaks, 3), 3), 4 * peaks)
    return 1 / (1 + (nearby.clip(0) / beats / even) ** 5)
