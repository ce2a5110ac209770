"""The hearts and the recorded noises that training clips are made of, and their folds."""

from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from zlib import crc32

import numpy as np
import sets
from numpy.typing import NDArray
from scipy.signal import resample_poly

import biosig_noise as bn
from biosig_noise.labels import run_edges

N_FOLDS = 4
# What goes when a data set is left out. The noise records go with the records they are added to.
LEFT_OUT = {
    "ecg": {"mitdb": {"mitdb", "nstdb"}}
    | {name: {name} for name in ("ecgnext", "cinc2011", "cinc2017")},
    "ppg": {name: {name} for name in ("troika", "graded")},
}


@dataclass
class Heart:
    """A recording to add noise to, with what is known of each sample before that."""

    signal: NDArray
    fs: float
    is_clean: NDArray
    is_readable: NDArray
    source: str
    fold: int


def fold_of(subject: str) -> int:
    """Return a subject's fold, which is the same in every set."""
    return (
        crc32(subject.encode()) % 363 % N_FOLDS
    )  # of all moduli, this deals the small sets evenly


def noise_part(noise: NDArray, fold: int) -> NDArray:
    """Return the quarter of a noise record that only this fold's subjects ever get."""
    return np.array_split(noise, N_FOLDS)[fold]


def resampled(signal: NDArray, fs: float, new_fs: float) -> NDArray:
    """Resample by a nearby simple ratio."""
    ratio = Fraction(new_fs / fs).limit_denominator(40 if new_fs > fs / 4 else 200)
    return resample_poly(signal - signal[0], *ratio.as_integer_ratio(), padtype="line")


def _looks_clean(signal: NDArray, fs: float, slack: float = 0.1) -> NDArray:
    """Label as clean, by the quality features, the samples of an ECG that has no such labels."""
    names = ["baseline_mismatch", "noise_floor", "baseline_wander", "interference"]
    windows = bn.WindowSegmenter(fs, context=2).transform(signal)
    table = bn.QualityFeatures(fs, features=names, context=2, n_jobs=1).fit_transform(windows)
    is_clean = (table - slack < [0.6, 0.4, 0.5, 0]).all(axis=1)
    return is_clean.take(np.arange(len(signal)) // round(2 * fs), mode="clip")


def _stretches(case: sets.Case, keep: NDArray, source: str, least: float) -> list[Heart]:
    edges = run_edges(keep)
    parts = [slice(*pair) for pair in pairwise(edges) if keep[pair[0]]]
    return [
        Heart(case.signal[part], case.fs, keep[part], keep[part], source, fold_of(case.subject))
        for part in parts
        if part.stop - part.start >= least * case.fs
    ]


def ecg_hearts(root: Path) -> dict[str, list[Heart]]:
    """Return the real ECGs, in groups that are drawn from alike."""
    hearts: dict[str, list[Heart]] = {}
    leads = (sets.patients(root, paced=True, lead=lead) for lead in (0, 1))
    for first, second in zip(*leads, strict=True):
        fold, both = fold_of(first.name), first.is_clean & second.is_clean
        hearts.setdefault("mitdb", []).append(
            Heart(first.signal, 360, first.is_clean, first.is_clean, "mitdb", fold)
        )
        # Other views of the same heart. The cardiologists let much noise pass in the second
        # lead, whose beats are small, so the further a view turns to it the less clean is trusted.
        for degrees in -60, -25, 25, 60, 90:
            angle = np.radians(degrees)
            signal = (np.cos(angle) * first.signal + np.sin(angle) * second.signal).astype(
                np.float32
            )
            is_clean = both & _looks_clean(signal, 360, slack=0.35 if abs(degrees) < 45 else 0.15)
            hearts.setdefault("mitdb turned", []).append(
                Heart(signal, 360, is_clean, both, "mitdb", fold)
            )
    unlabelled = {
        "ecgnext": sets.ecg_protocol(root) + sets.ecg_protocol(root, lead="ECG_REF"),
        "cinc2011": sets.ecg_leads(root),
        "cinc2017": sets.ecg_handheld(root),
    }
    for source, cases in unlabelled.items():
        for case in cases:
            if (case.labels == 0).any():
                keep = (case.labels == 0) & _looks_clean(case.signal, case.fs)
                hearts.setdefault(source, []).extend(_stretches(case, keep, source, 8))
    return hearts


def ppg_hearts(root: Path) -> dict[str, list[Heart]]:
    """Return the real PPGs that their publishers marked as free of artifacts."""
    hearts: dict[str, list[Heart]] = {}
    for source, cases in ("troika", sets.ppg_running(root)), ("graded", sets.ppg_graded(root)):
        for case in cases:
            hearts.setdefault(source, []).extend(_stretches(case, case.labels == 0, source, 3))
    return hearts


def simulated_heart(modality: str, seconds: float, fs: float, rng: np.random.Generator) -> Heart:
    """Return a simulated heart of any rate and rhythm."""
    simulate = bn.datasets.simulate_ecg if modality == "ecg" else bn.datasets.simulate_ppg
    signal = simulate(
        seconds,
        fs,
        heart_rate=rng.choice(
            [rng.uniform(30, 50), *rng.uniform(50, 110, 2), rng.uniform(110, 220)]
        ),
        irregularity=rng.uniform(0, 1) * (rng.random() < 0.3),
        ectopic_share=rng.uniform(0, 0.5) * (rng.random() < 0.25),
        random_state=int(rng.integers(2**31)),
    )
    known = np.ones(len(signal), bool)
    return Heart(signal, fs, known, known, "simulated", int(rng.integers(N_FOLDS)))


def ecg_noises(root: Path) -> dict[str, NDArray]:
    """Return the recorded noises, by what they stand for."""
    recorded = sets.recorded_noise(root)
    return {
        "jolts": recorded[bn.Label.MOTION],
        "muscle": recorded[bn.Label.MUSCLE],
        "wander": sets.noise_record(root, "bw"),
    }
