"""All hearts and noises that clips are made of, and cutting a clip out of a heart."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from biosig_noise.labels import run_edges
from biosig_noise.model import WINDOW_SECONDS, Finding, Noise

from . import ecg_sources, ppg_sources, simulated
from .clip import Clip
from .draw import Draw, played
from .heart import LEAST, NOISE_RATE, Heart, Known, beat_size
from .manifest import MANIFEST, Part, read_sources
from .noises import Noises

READERS = {"ecg": ecg_sources, "ppg": ppg_sources}
# Beats a minute: the fastest that is supported, and the slowest that is labelled too fast.
FASTEST = {"ecg": (310, 340), "ppg": (250, 280)}
# How often a simulated heart is drawn, beside the manifest's shares of recorded ones.
_SIMULATED_SHARES = {"ecg": {"drawn": 14, "package": 4}, "ppg": {"drawn": 34, "package": 4}}


@dataclass
class Library:
    """What is read from the data folder, for each modality."""

    hearts: dict[str, dict[str, list[Heart]]]  # by the name of their source
    shares: dict[str, dict[str, float]]
    noises: dict[str, Noises]

    @classmethod
    def read(cls, root: Path, part: Part = "fit", manifest: Path = MANIFEST) -> Self:
        """Read the hearts for fitting or for validation. The noises are the same for both."""
        hearts, shares, recorded = {}, {}, {}
        for modality, readers in READERS.items():
            sources = read_sources(root, modality, part, manifest)
            found = {x.name: list(getattr(readers, x.reader)(x)) for x in sources}
            hearts[modality] = found
            shares[modality] = {x.name: x.share for x in sources if found[x.name]}
            for source in read_sources(root, f"{modality}_noise", "fit", manifest):
                recorded |= getattr(readers, source.reader)(source)
        return cls(hearts, shares, {name: Noises(name, recorded) for name in READERS})

    @cached_property
    def ventricular_episodes(self) -> list[Heart]:
        """The recorded ventricular rhythms of 4 s or more, cut into parts of up to a minute."""
        episodes = []
        for heart in self._ecgs():
            is_ventricular = heart.known & Known.VENTRICULAR > 0
            for first, last in pairwise(run_edges(is_ventricular)):
                starts = np.arange(first / heart.fs, last / heart.fs - 4, 60)
                if is_ventricular[first]:
                    episodes += [heart.part(at, min(at + 60, last / heart.fs)) for at in starts]
        return episodes

    @cached_property
    def ectopic_hearts(self) -> list[Heart]:
        """The recorded ECGs that have ventricular beats."""
        return [
            heart
            for heart in self._ecgs()
            if heart.ventricular_beats is not None and len(heart.ventricular_beats)
        ]

    def _ecgs(self) -> list[Heart]:
        return [heart for hearts in self.hearts["ecg"].values() for heart in hearts]


class Setting(NamedTuple):
    """What a clip is made from, and its modality, length in samples and sampling rate."""

    library: Library
    modality: str
    n: int
    fs: float
    draw: Draw

    @property
    def noises(self) -> Noises:
        """The modality's noises."""
        return self.library.noises[self.modality]

    @property
    def seconds(self) -> float:
        """The clip's length."""
        return self.n / self.fs

    def at_rate(self, fs: float) -> Self:
        """Return the same with another sampling rate."""
        return self._replace(n=round(self.seconds * fs), fs=float(fs))


def heart_clip(setting: Setting, origin: str | None = None, rate: float | None = None) -> Clip:
    """Return a stretch of a heart with no noise added, played faster or slower.

    `origin` is "drawn" or "package" for a simulated heart, "ventricular" for such a rhythm, or a
    source's name; by default any, by their shares. `rate` is the heart rate wanted, in a minute.
    """
    library, modality, n, fs, draw = setting
    while True:
        name = origin or draw.weighted(library.shares[modality] | _SIMULATED_SHARES[modality])
        heart, is_recorded = _draw_heart(setting, name, rate)
        speed = _draw_speed(heart, modality, rate, draw) if is_recorded else 1.0
        if heart.seconds < 0.75 * setting.seconds:
            continue
        speed = min(speed, heart.seconds / setting.seconds)
        start = draw.random() * max(heart.seconds - speed * setting.seconds, 0)
        samples = ((start + np.arange(n) * speed / fs) * heart.fs).astype(int)
        known, beats = heart.known.take(samples, mode="clip"), (heart.beats - start) / speed
        beats = beats[(beats > -1) & (beats < setting.seconds + 1)]
        is_too_fast = len(beats) > 2 and 60 / np.median(np.diff(beats)) > FASTEST[modality][0]
        if np.mean(known > 0) > 0.5 * draw.random() + 0.2 and not is_too_fast:
            break
    if modality == "ppg" and is_recorded and rate is None and draw.chance(0.5):
        signal, beats = _with_sinus_arrhythmia(setting, heart, start, speed, beats)
    else:
        signal = played(heart.signal, start * heart.fs, speed * heart.fs / fs, n)
    clip = Clip.unknown(signal / beat_size(signal, fs, modality, beats), fs, modality)
    clip.beats, clip.is_listed = beats, known & Known.BEATS > 0

    def windows(flag: Known) -> NDArray:
        return clip.by_window(known & flag > 0) > 0.7

    has_heart, findings = windows(Known.HEART), clip.findings
    findings[has_heart | windows(Known.MOTION | Known.MUSCLE), Finding.FAILURE] = 0
    findings[has_heart, Finding.HEART] = 1
    if modality == "ppg":
        findings[has_heart | windows(Known.BEATS), Finding.UPRIGHT] = 1
    # Sped up, a wide beat of any kind looks ventricular.
    findings[has_heart & (speed < 1.5) | windows(Known.REJECTED), Finding.VENTRICULAR] = 0
    findings[windows(Known.VENTRICULAR), Finding.VENTRICULAR] = 1

    quarters = (np.arange(len(findings))[:, None] + [0.25, 0.75]) * WINDOW_SECONDS
    rows = ((start + speed * quarters) * NOISE_RATE).astype(int)
    clip.noise[:, : Noise.WANDER] = heart.noise.take(rows, axis=0, mode="clip").mean(axis=1)
    if not 0.7 < speed < 1.4:  # its noise has moved to other frequencies, or out of the band
        clip.noise[..., LEAST] = 0
    clip.noise[:, Noise.POWERLINE] = 0  # it is taken out of the sources
    return clip


def quiet_clip(setting: Setting, origin: str | None = None, rate: float | None = None) -> Clip:
    """Return a `heart_clip` that has little noise, known beats and no ventricular rhythm."""
    while True:
        clip = heart_clip(setting, origin, rate)
        is_ventricular = (clip.findings[:, Finding.VENTRICULAR] == 1).any()
        if clip.is_quiet and clip.usual_interval > 0 and not is_ventricular:
            return clip


def plain_heart(setting: Setting, rate: float | None = None) -> NDArray:
    """Return the samples of a quiet recorded heart, at its own rate or at any that is given."""
    library, modality, n, fs, draw = setting
    while True:
        heart = draw.one_of(library.hearts[modality][draw.weighted(library.shares[modality])])
        recorded_rate = _heart_rate(heart)
        speed = draw.scale(0.8, 1.25) if rate is None else rate / recorded_rate
        if 20 < recorded_rate < 140 and heart.seconds > speed * setting.seconds:
            start = draw.uniform(0, heart.seconds - speed * setting.seconds)
            part = heart.part(start, start + speed * setting.seconds)
            is_plain = part.where(Known.BEATS) & ~part.where(Known.VENTRICULAR)
            if np.mean(is_plain & (part.noise[:, Noise.ALL].max(axis=1) < 0.1)) > 0.7:
                break
    signal = played(heart.signal, start * heart.fs, speed * heart.fs / fs, n)
    return signal / beat_size(signal, fs, modality, np.empty(0))


def _draw_heart(setting: Setting, name: str, rate: float | None) -> tuple[Heart, bool]:
    """Return a heart, and whether it is recorded and not simulated."""
    library, modality, _, _, draw = setting
    seconds = setting.seconds + 1
    match name:
        case "drawn":
            return getattr(simulated, modality)(seconds, draw, rate), False
        case "package":
            return simulated.from_the_package(modality, seconds, draw, rate), False
        case "ventricular":
            if library.ventricular_episodes and draw.chance(0.6):
                return draw.one_of(library.ventricular_episodes), True
            if library.ectopic_hearts and draw.chance(0.55):
                heart = draw.one_of(library.ectopic_hearts)
                return simulated.tachycardia(seconds, heart, draw), False
            return simulated.fibrillation(seconds, draw), False
    return draw.one_of(library.hearts[modality][name]), True


def _heart_rate(heart: Heart) -> float:
    """Return the beats a minute, or 1 if too few are known."""
    return 60 / np.median(np.diff(heart.beats[:200])) if len(heart.beats) > 3 else 1


def _draw_speed(heart: Heart, modality: str, rate: float | None, draw: Draw) -> float:
    """Return how many times as fast a recorded heart is played."""
    if rate is not None:
        # In exercise the QRS complex stays as wide as at rest, so it must not be squeezed much.
        return float(np.clip(rate / _heart_rate(heart), 0.8, 1.8 if modality == "ecg" else 2.5))
    is_noisy = np.mean(heart.noise[:, Noise.ALL, LEAST] > 0.05) > 0.3
    if draw.chance(0.76) or is_noisy or len(heart.beats) < 4:
        return draw.scale(0.76, 1.32)
    wanted = draw.scale(32, 110) if draw.chance(0.3) else draw.scale(100, FASTEST[modality][0])
    return max(wanted / _heart_rate(heart), 0.6 if modality == "ecg" else 0.5)


def _with_sinus_arrhythmia(
    setting: Setting, heart: Heart, start: float, speed: float, beats: NDArray
) -> tuple[NDArray, NDArray]:
    """Play a PPG at a speed that sways with breathing, since most recorded ones have little HRV."""
    draw = setting.draw
    time = np.arange(round(setting.seconds * speed * heart.fs) + 2) / heart.fs
    period = draw.scale(2.5, 10) * speed
    sway = np.sin(2 * np.pi * time / period + draw.curve(time, 5))
    sway += draw.curve(time, period / 2) / 2
    warped = time + min(draw.scale(0.02, 0.13) * period / 2 / np.pi, 0.08) * sway
    first = max(int((start - 1) * heart.fs), 0)
    part = heart.signal[first : first + len(time) + 2 * round(heart.fs)].astype(float)
    signal = np.interp((start + warped) * heart.fs - first, np.arange(len(part)), part - part[0])
    moved = beats + np.interp(beats * speed, warped, time - warped) / speed
    return played(signal, 0, speed * heart.fs / setting.fs, setting.n), moved
