"""Fitting the model behind `classify_beats`, at the peaks that the shipped network finds."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.signal import resample_poly

import biosig_noise as bn
from biosig_noise.beats import write_classifier

from .manifest import Source, read_sources
from .pairing import matches

# The lead and the rate of each copy of a record.
_VIEWS = (0, 360), (0, 128), (1, 360)
_N_SIMULATED = 40


class Annotated(NamedTuple):
    """One lead, with the sample and the class of each true beat."""

    signal: NDArray
    fs: float
    beats: NDArray
    classes: NDArray


def fit_beat_classifier(root: Path, origin: dict, file: Path) -> None:
    """Fit on the manifest's `beats` and on simulated ones, and write the model."""
    sources, seed = read_sources(root, "beats"), origin["seed"]
    recorded = map(_mitdb, sources)
    tables, classes = zip(*map(_detected, chain(*recorded, _simulated(seed))), strict=True)
    write_classifier(
        bn.BeatClassifier(seed).fit(pd.concat(tables), np.concatenate(classes)), file, origin
    )


def _mitdb(source: Source) -> Iterator[Annotated]:
    """Yield each record in each lead and rate, with the cardiologists' annotations."""
    for header in (source.folder / f"{name}.hea" for name in source.records):
        for lead, fs in _VIEWS:
            ecg, notes = bn.read_recording(header, lead), bn.read_beat_annotations(header, lead)
            signal = resample_poly(ecg.signal, fs, round(ecg.fs), padtype="line")
            beats = notes["sample"].to_numpy() * fs / ecg.fs
            yield Annotated(signal, fs, beats, bn.beat_classes(notes["symbol"]))


def _simulated(seed: int) -> Iterator[Annotated]:
    """Yield normal beats in fibrillation and in noise, of which the database has few patients."""
    rng, fs, seconds = np.random.default_rng(seed), 250, 400
    for state in range(seed * _N_SIMULATED, (seed + 1) * _N_SIMULATED):
        signal, beats = bn.datasets.simulate_ecg(
            seconds,
            fs,
            heart_rate=rng.uniform(55, 140),
            irregularity=rng.uniform(0.5, 1) * (state % 4 > 0),
            random_state=state,
            return_beats=True,
        )
        for kind, lowest in ("motion", 3), ("muscle", 6):
            noise = bn.datasets.simulate_noise(kind, seconds, fs, random_state=state)
            signal = bn.datasets.add_noise(signal, noise, rng.uniform(lowest, 24), fs=fs)
        yield Annotated(signal, fs, beats, np.full(len(beats), "N"))


def _detected(lead: Annotated) -> tuple[pd.DataFrame, NDArray]:
    """Return the features and the classes of the true beats among those that are detected."""
    peaks = bn.detect_beats(lead.signal, lead.fs)
    is_found, is_true = matches(lead.beats, peaks, lead.fs)
    return bn.beat_features(lead.signal, lead.fs, peaks)[is_true], lead.classes[is_found]
