"""All the clips that a model is fitted on, measured."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import sets
from numpy.typing import NDArray
from scipy.signal import butter, sosfilt

from biosig_noise import Label
from biosig_noise.quality._designs import DESIGNS
from biosig_noise.quality._evidence import Evidence, gather_evidence
from biosig_noise.quality._stretch import Stretch

from . import sources
from .clip import RATES, Clip, log_uniform, stretch_of
from .faults import add_failure, add_flutter, add_gaps, add_pause, add_pop, lifeless
from .noise import add_noise, beat_size, swamp

LONGEST_SECONDS = 150
# How many clips each group of hearts gives.
N_CLIPS = {
    "ecg": {
        "mitdb": 3500,
        "mitdb turned": 4000,
        "ecgnext": 1000,
        "cinc2011": 4000,
        "cinc2017": 1800,
        "simulated": 2000,
    },
    "ppg": {"troika": 1500, "graded": 1500, "simulated": 3000},
}
N_LIFELESS = {"ecg": 400, "ppg": 500}


def make_pool(root: Path, modality: str, seed: int) -> list[tuple[Clip, Evidence]]:
    """Return each clip, without its samples, and what the network sees of it."""
    rng = np.random.default_rng(seed)
    labelled = _labelled_ecg if modality == "ecg" else _labelled_ppg
    clips = chain(
        _made_clips(root, modality, N_CLIPS[modality], rng, swamped=False),
        _lifeless_clips(modality, rng),
        labelled(root, rng),
        swamped_clips(root, seed) if modality == "ecg" else [],
    )
    return [measured(clip, modality) for clip in clips]


def measured(clip: Clip, modality: str) -> tuple[Clip, Evidence]:
    """Return a clip without its samples, and what the network sees of it."""
    stretch = Stretch.of(clip.signal, clip.fs, range(len(clip.allowed)))
    return replace(clip, signal=np.empty(0)), gather_evidence(stretch, DESIGNS[modality])


def swamped_clips(root: Path, seed: int) -> Iterator[Clip]:
    """Yield ECGs under steady noise, which without them would be learnt as flutter."""
    counts = {group: count // 10 for group, count in N_CLIPS["ecg"].items()}
    return _made_clips(root, "ecg", counts, np.random.default_rng([seed, 1]), swamped=True)


def _draw_seconds(rng: np.random.Generator) -> float:
    return log_uniform(rng, 2, 15) if rng.random() < 0.25 else rng.uniform(15, 110)


def _as_another_device(
    signal: NDArray, fs: float, modality: str, rng: np.random.Generator, pace: float
) -> tuple[NDArray, float]:
    """Return the signal `pace` times as fast, at another rate, and often with another bandwidth."""
    new_fs = float(rng.choice(RATES[modality]))
    signal = sources.resampled(signal, fs * pace, new_fs)
    if rng.random() < 0.3:
        signal = sosfilt(
            butter(1, log_uniform(rng, 0.05, 0.7), "high", fs=new_fs, output="sos"), signal
        )
    top = rng.uniform(28, 100) if modality == "ecg" else rng.uniform(4, 15)
    if rng.random() < 0.25 and top < 0.45 * new_fs:
        signal = sosfilt(butter(int(rng.integers(2, 5)), top, fs=new_fs, output="sos"), signal)
    return signal * rng.choice([-1, 1]), new_fs


def _crop(
    signal: NDArray,
    fs: float,
    modality: str,
    seconds: float,
    pace: float,
    rng: np.random.Generator,
    *known: NDArray,
) -> tuple[NDArray, float, list[NDArray]]:
    """Return a random stretch as another device would give it, with what is known of it."""
    n = min(len(signal), round(max(seconds, 2.2) * fs * pace))
    pace = min(pace, n / fs / 2.2)
    start = int(rng.integers(len(signal) - n + 1))
    signal, new_fs = _as_another_device(
        signal[start : start + n].astype(float), fs, modality, rng, pace
    )
    return signal, new_fs, [stretch_of(values, start, n, len(signal)) for values in known]


def _made_clips(
    root: Path, modality: str, counts: dict[str, int], rng: np.random.Generator, *, swamped: bool
) -> Iterator[Clip]:
    hearts = sources.ecg_hearts(root) if modality == "ecg" else sources.ppg_hearts(root)
    recorded = sources.ecg_noises(root) if modality == "ecg" else {}
    for group, n_clips in counts.items():
        for _ in range(n_clips):
            seconds, pace = _draw_seconds(rng), log_uniform(rng, 0.75, 1.35)
            if group == "simulated":
                heart, pace = sources.simulated_heart(modality, seconds + 1, 500, rng), 1
            else:
                heart = hearts[group][rng.integers(len(hearts[group]))]
            if group.startswith("mitdb") and rng.random() < 0.15:
                pace = rng.uniform(1.35, 1.9)  # for tachycardia with real shapes
            known = heart.is_clean, heart.is_readable
            signal, fs, known = _crop(heart.signal, heart.fs, modality, seconds, pace, rng, *known)
            clip = Clip.unknown(signal, fs, heart.source, heart.fold)
            is_clean, is_readable = (clip.by_window(values) == 1 for values in known)
            clip.allowed[is_readable, Label.SENSOR_FAILURE] = False
            clip.allowed[is_clean, 1:] = False
            clip.answers[is_readable, 0] = 1
            if swamped:
                swamp(clip, beat_size(clip, modality), rng)
            else:
                _spoil(clip, modality, recorded, rng)
            yield clip


def _lifeless_clips(modality: str, rng: np.random.Generator) -> Iterator[Clip]:
    for _ in range(N_LIFELESS[modality]):
        fs = float(rng.choice([*RATES[modality], 1000]))
        signal = lifeless(modality, _draw_seconds(rng), fs, rng)
        clip = Clip.unknown(signal, fs, "simulated", int(rng.integers(sources.N_FOLDS)))
        clip.mark(np.ones(len(signal), bool), [Label.SENSOR_FAILURE], readable=0)
        yield clip


def _spoil(
    clip: Clip, modality: str, recorded: dict[str, NDArray], rng: np.random.Generator
) -> None:
    size = beat_size(clip, modality)
    if modality == "ecg" and rng.random() < 0.15:
        add_pause(clip, size, rng)
    elif modality == "ecg" and rng.random() < 0.03:
        add_flutter(clip, size, rng)
    if rng.random() < 0.8:
        add_noise(clip, modality, size, recorded, rng)
    if modality == "ecg" and rng.random() < 0.15:
        add_pop(clip, size, rng)
    if rng.random() < 0.3:
        add_failure(clip, modality, size, rng)
    if rng.random() < 0.1:
        add_gaps(clip, rng)
    if rng.random() < 0.5:
        step = size / log_uniform(rng, 40, 600)
        clip.signal = np.round(clip.signal / step) * step


def _marked_clips(
    cases: list[sets.Case],
    source: str,
    modality: str,
    n_each: int,
    paces: tuple[float, float],
    rng: np.random.Generator,
) -> Iterator[tuple[Clip, NDArray]]:
    """Yield stretches of recordings that are labelled sample by sample, and those labels."""
    for case in cases:
        for _ in range(n_each):
            pace = log_uniform(rng, *paces)
            signal, fs, (labels,) = _crop(
                case.signal, case.fs, modality, _draw_seconds(rng), pace, rng, case.labels
            )
            yield Clip.unknown(signal, fs, source, sources.fold_of(case.subject)), labels


def _judged_clips(
    cases: list[sets.Case], source: str, divide: float, n_each: int, rng: np.random.Generator
) -> Iterator[Clip]:
    """Yield ECGs that have one label for the whole, with good and bad weighing the same."""
    share_bad = np.mean([case.labels[0] for case in cases])
    for case in cases:
        is_bad = case.labels[0] == 1
        for copy in range(n_each * (2 if is_bad else 1)):
            signal, fs = case.signal, case.fs
            # Resampling would blur the exact repeats of a rail, so those stay as they are.
            if copy and np.mean(np.diff(signal) == 0) < 0.5:
                signal, fs = _as_another_device(
                    signal, fs, "ecg", rng, log_uniform(rng, 0.85, 1.18)
                )
            clip = Clip.unknown(
                signal[: round(LONGEST_SECONDS * fs)], fs, source, sources.fold_of(case.subject)
            )
            clip.verdict = float(not is_bad), divide
            clip.weight = 0.25 / share_bad if is_bad else 0.5 / (1 - share_bad)
            yield clip


def _labelled_ecg(root: Path, rng: np.random.Generator) -> Iterator[Clip]:
    for clip, labels in _marked_clips(
        sets.ecg_protocol(root), "ecgnext", "ecg", 190, (0.85, 1.18), rng
    ):
        clip.mark(labels == Label.CLEAN, [Label.CLEAN], readable=1)
        for label in Label.MOTION, Label.MUSCLE:
            clip.mark(labels == label, [label], readable=np.nan)
        yield clip
    yield from _judged_clips(sets.ecg_leads(root), "cinc2011", 0.6, 5, rng)
    yield from _judged_clips(sets.ecg_handheld(root), "cinc2017", 0.65, 5, rng)


def _labelled_ppg(root: Path, rng: np.random.Generator) -> Iterator[Clip]:
    for clip, labels in _marked_clips(sets.ppg_running(root), "troika", "ppg", 30, (0.7, 1.2), rng):
        clip.mark(labels == 0, [Label.CLEAN], readable=1)
        clip.mark(labels == 1, [Label.MOTION], readable=0)
        yield clip
    for clip, labels in _marked_clips(sets.ppg_graded(root), "graded", "ppg", 8, (0.8, 1.25), rng):
        if labels[0]:
            clip.mark(labels == 1, [Label.MOTION, Label.SENSOR_FAILURE], readable=0)
            clip.weight = 7  # they are an eighth of the set
        else:
            clip.mark(labels == 0, [Label.CLEAN], readable=1)
        yield clip
