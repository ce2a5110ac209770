"""Score the networks on the validation subjects: python -m training.validate DATA_FOLDER.

These tables serve to choose between fits, and to set the limits in `biosig_noise.model`. The
benchmarks' test sets serve for neither.
"""

import argparse
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.metrics import balanced_accuracy_score, f1_score

from biosig_noise import Label
from biosig_noise.model import (
    NOISE_LIMITS,
    Finding,
    Network,
    Noise,
    Outputs,
    name_noise,
    predict,
    shipped_network,
)
from biosig_noise.quality import THRESHOLD

from .clip import Clip
from .confidence import rightness
from .draw import Draw
from .heart import Heart, Known, beat_size
from .library import Library
from .scenarios import SCENARIOS, draw_clip

_VERDICTS = {Known.CLEAN: Label.CLEAN, Known.MOTION: Label.MOTION, Known.MUSCLE: Label.MUSCLE}
# The recorded noises that are added, and their SNRs in dB over all frequencies.
_STRESS = {Label.MOTION: ("electrode", (0, 12)), Label.MUSCLE: ("muscle", (6, 18))}


def by_scenario(network: Network, library: Library, n_clips: int) -> pd.DataFrame:
    """Return for each scenario the error of the SNR, and how right the beats and findings are."""
    rows = {}
    for number, scenario in enumerate(x for x in SCENARIOS if getattr(x, network.modality)):
        draw, windows, intervals = Draw(number), [], []
        for _ in range(n_clips):
            clip = draw_clip(library, network.modality, 20, draw, [scenario])
            outputs, example = predict(network, clip.inputs(), False), clip.example()
            highest, lowest = example.snr[:, Noise.ALL].T.clip(-99, 99)
            error = np.abs(outputs.snr[:, Noise.ALL] - (highest + lowest) / 2)
            is_known = (highest < lowest + 2) & (highest > -10) & (highest < 25)
            truth, said = example.findings.T, outputs.findings.T > 0
            windows.append([np.where(is_known, error, np.nan), *truth, *said])
            heart = expit(outputs.findings[(outputs.bounds.mean(axis=1) * 2).astype(int)])
            quality = np.minimum(outputs.confidence(network), heart[:, Finding.HEART])
            seconds = np.diff(outputs.bounds)[:, 0]
            intervals.append([rightness(outputs, clip, network), quality >= THRESHOLD, seconds])
        errors, *findings = np.hstack(windows)
        is_right, is_usable, seconds = np.hstack(intervals)
        rows[scenario.make.__name__] = {
            "SNR error": pd.Series(errors).median(),
            "precision": pd.Series(is_right[is_usable > 0]).mean(),
            "usable": np.average(is_usable, weights=seconds),
        }
        for finding, (word, value) in product(
            (Finding.VENTRICULAR, Finding.FAILURE), (("found", 1), ("false", 0))
        ):
            said = findings[len(Finding) + finding][findings[finding] == value]
            rows[scenario.make.__name__][f"{finding.name.lower()} {word}"] = pd.Series(said).mean()
    return pd.DataFrame(rows).T


def readable_limits(network: Network, library: Library) -> pd.DataFrame:
    """Return the balanced accuracy of "mostly readable" against each source's graders, by limit."""
    rows = {}
    for name, hearts in library.hearts[network.modality].items():
        graded = [x for x in hearts if x.known[0] & (Known.ACCEPTED | Known.REJECTED)]
        if not graded:
            continue
        is_rejected = [bool(heart.known[0] & Known.REJECTED) for heart in graded]
        each = [_outputs(network, heart.signal, heart.fs) for heart in graded]
        rows[name] = {}
        for limit in range(6, 23):
            limits = _limits(network, {Noise.ALL: limit})
            shares = [np.mean(_is_unreadable(network, outputs, limits)) for outputs in each]
            rows[name][limit] = balanced_accuracy_score(is_rejected, np.greater(shares, 0.5))
    return pd.DataFrame(rows).rename_axis("limit")


def naming_limits(network: Network, library: Library) -> pd.DataFrame:
    """Return the macro F1 under natural and added noise, by the limits of motion and muscle."""
    hearts = [heart for hearts in library.hearts["ecg"].values() for heart in hearts]
    judged = list({id(x): x for x in hearts if np.any(x.known & sum(_VERDICTS))}.values())
    # The short records are of one activity each, and the long ones were judged by cardiologists.
    sets = {
        "natural": [
            (_outputs(network, x.signal, x.fs), _labels(x)) for x in judged if x.seconds < 200
        ],
        "added": list(_stressed(network, library, [x for x in judged if x.seconds >= 200])),
    }
    rows = {}
    for motion, muscle in product(range(15, 21), range(25, 32)):
        limits, row = _limits(network, {Noise.MOTION: motion, Noise.MUSCLE: muscle}), {}
        for name, cases in sets.items():
            truth = np.concatenate([labels for _, labels in cases])
            said = np.concatenate(
                [_named(outputs, limits)[1].argmax(axis=1) for outputs, _ in cases]
            )
            said[said == Label.WANDER] = Label.CLEAN
            truth, said = truth[truth >= 0], said[truth >= 0]
            row[name] = f1_score(truth, said, labels=list(_VERDICTS.values()), average="macro")
            row[f"{name}: clean named"] = np.mean(said[truth == Label.CLEAN] != Label.CLEAN)
        rows[motion, muscle] = row
    return pd.DataFrame(rows).T.rename_axis(["motion", "muscle"])


def _stressed(
    network: Network, library: Library, hearts: list[Heart]
) -> Iterator[tuple[Outputs, NDArray]]:
    """Yield each heart with a burst of recorded noise in every 30 s, and its windows' labels."""
    draw = Draw(0)
    for heart in hearts:
        signal, labels, window = heart.signal.astype(float), _labels(heart), round(heart.fs / 2)
        size = beat_size(signal, heart.fs, "ecg", heart.beats)
        for first in range(20, len(labels) - 40, 60):
            label, length = draw.one_of(list(_STRESS)), int(draw.integers(6, 31))
            name, levels = _STRESS[label]
            noise = library.noises["ecg"].replayed(name, length * window, heart.fs, draw)
            gain = size / 8**0.5 / 10 ** (draw.uniform(*levels) / 20)
            signal[first * window : (first + length) * window] += gain * noise
            labels[first - 1 : first + length + 1] = Label.UNLABELLED
            labels[first : first + length] = label
        yield _outputs(network, signal, heart.fs), labels


def _labels(heart: Heart) -> NDArray:
    """Return people's verdict on each window, or -1."""
    clip = Clip.unknown(heart.signal, heart.fs, "ecg")
    marked = [clip.by_window(heart.known & flag > 0) > 0.5 for flag in _VERDICTS]
    return np.select(marked, list(_VERDICTS.values()), Label.UNLABELLED)


def _outputs(network: Network, signal: NDArray, fs: float) -> Outputs:
    return predict(
        network, Clip.unknown(signal.astype(float), fs, network.modality).inputs(), False
    )


def _limits(network: Network, changed: dict[Noise, float]) -> NDArray:
    limits = NOISE_LIMITS[network.modality].copy()
    limits[list(changed)] = list(changed.values())
    return limits


def _named(outputs: Outputs, limits: NDArray) -> tuple[NDArray, NDArray]:
    failure = outputs.findings[:, Finding.FAILURE]
    return name_noise(outputs.snr, failure, outputs.inputs.valid, limits)


def _is_unreadable(network: Network, outputs: Outputs, limits: NDArray) -> NDArray:
    presence, _ = _named(outputs, limits)
    failure, valid = outputs.findings[:, Finding.FAILURE], outputs.inputs.valid
    has_failed = (failure > 0) | (valid < 0.5)
    return (presence[:, Noise.ALL] > 0) | has_failed | outputs.bent_waves(network).any(axis=1)


def report(network: Network, library: Library, n_clips: int = 150) -> str:
    """Return all tables of one network as text."""
    tables = [by_scenario(network, library, n_clips), readable_limits(network, library)]
    if network.modality == "ecg":
        tables.append(naming_limits(network, library))
    return "\n\n".join(table.round(3).to_string(na_rep="") for table in tables)


def main() -> None:
    """Print the tables of the networks that are in the package."""
    parser = argparse.ArgumentParser(prog="python -m training.validate", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that sources.toml's paths lie in")
    library = Library.read(parser.parse_args().data, "validation")
    for modality in library.hearts:
        print(modality.upper(), report(shipped_network(modality), library), "", sep="\n")


if __name__ == "__main__":
    main()
