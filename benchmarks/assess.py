"""`assess` on the labelled sets: as shipped, on unseen subjects, on an unseen set, and NeuroKit2.

python benchmarks/fit_models.py DATA_FOLDER --held-out MODEL_FOLDER
python benchmarks/assess.py DATA_FOLDER --held-out MODEL_FOLDER --neurokit
"""

import argparse
import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import sets
from joblib import Parallel, delayed
from numpy.typing import NDArray
from sklearn.metrics import balanced_accuracy_score, f1_score, roc_auc_score
from training.sources import N_FOLDS, fold_of, noise_part

import biosig_noise as bn
from biosig_noise.quality._network import Network

NEUROKIT_CUT_OFF = 0.66


class Scored(NamedTuple):
    """One case's truth and results, at about 16 instants a second."""

    truth: NDArray
    label: NDArray
    quality: NDArray
    usable: NDArray


def _pooled(results: list[Scored]) -> Scored:
    pooled = Scored(*map(np.concatenate, zip(*results, strict=True)))
    return Scored(*(column[pooled.truth >= 0] for column in pooled))


def macro_f1(results: list[Scored]) -> float:
    """Return the mean F1 of the classes that occur."""
    truth, label, *_ = _pooled(results)
    return f1_score(truth, label, labels=np.unique(truth), average="macro")


def dice(results: list[Scored]) -> float:
    """Return the overlap of what is noisy and what is not called clean."""
    truth, label, *_ = _pooled(results)
    return f1_score(truth > 0, label != bn.Label.CLEAN)


def balanced_accuracy(results: list[Scored]) -> float:
    """Score whole cases, rejecting one if less than half of it is usable."""
    rejected = [result.usable.mean() < 0.5 for result in results]
    return balanced_accuracy_score([result.truth[0] == 1 for result in results], rejected)


def auroc(results: list[Scored]) -> float:
    """Score whole cases by their mean quality."""
    return roc_auc_score([r.truth[0] for r in results], [-r.quality.mean() for r in results])


def share_kept(results: list[Scored]) -> float:
    """Return the usable share of the scored samples."""
    return _pooled(results).usable.mean()


def share_rejected(results: list[Scored]) -> float:
    """Return the share of the scored samples that is not usable."""
    return 1 - share_kept(results)


# Each set's loader, its figure, and the source that it comes from.
FIGURES = [
    (sets.ecg_stress, macro_f1, "mitdb"),
    (sets.ecg_protocol, macro_f1, "ecgnext"),
    (sets.ecg_bursts, dice, "mitdb"),
    (sets.ecg_leads, balanced_accuracy, "cinc2011"),
    (sets.ecg_handheld, auroc, "cinc2017"),
    (sets.ecg_arrhythmia, share_kept, "mitdb"),
    (sets.ecg_nuisance, share_kept, "mitdb"),
    (sets.ppg_running, dice, "troika"),
    (sets.ppg_graded, balanced_accuracy, "graded"),
    (sets.ppg_probe_off, share_rejected, None),
]


def detector(fs: float, modality: str, model: Path | None) -> bn.NoiseDetector:
    """Return a detector with the weights in a file, or with the shipped ones."""
    result = bn.NoiseDetector(fs, modality)
    if model is not None:
        result.network_ = cache(Network.load)(model)
    return result


def _thinned(case: sets.Case, *results: NDArray) -> Scored:
    return Scored(*(values[:: max(1, int(case.fs // 16))] for values in (case.labels, *results)))


def assessed(case: sets.Case, modality: str, model: Path | None) -> Scored:
    """Judge one case."""
    report = detector(case.fs, modality, model).assess(case.signal)
    return _thinned(case, report.sample_labels, report.sample_quality, report.usable_mask)


def fold_cases(load: Callable, root: Path, fold: int, cases: list[sets.Case]) -> list[sets.Case]:
    """Return a fold's subjects. Any noise is added anew, from the fold's part of the records."""
    if load in (sets.ecg_stress, sets.ecg_bursts):
        cases = load(root, {k: noise_part(v, fold) for k, v in sets.recorded_noise(root).items()})
    elif load is sets.ecg_nuisance:
        cases = load(root, {k: noise_part(sets.noise_record(root, k), fold) for k in ("bw", "ma")})
    return [case for case in cases if fold_of(case.subject) == fold]


def neurokit_quality(signal: NDArray, fs: float, modality: str, by_beat: bool) -> NDArray:
    """Return NeuroKit2's template match for stretches of about 10 s, and 0 where it fails."""
    import neurokit2 as nk

    clean, rate = getattr(nk, f"{modality}_clean"), getattr(nk, f"{modality}_quality")
    parts = []
    for part in np.array_split(signal, max(1, round(len(signal) / fs / 10))):
        with warnings.catch_warnings(action="ignore"):
            try:
                quality = rate(clean(part, int(fs)), sampling_rate=int(fs), method="templatematch")
            except Exception:  # it raises many kinds of error where it finds too few beats
                quality = 0
        quality = np.nan_to_num(quality)
        parts.append((quality if by_beat else quality.mean()) * np.ones(len(part)))
    return np.concatenate(parts)


def by_neurokit(cases: list[sets.Case], modality: str, figure: Callable) -> float:
    """Return NeuroKit2's figure. For Dice it judges each beat, at its best cut-off."""
    if figure is macro_f1:
        return np.nan
    qualities = Parallel(-1)(
        delayed(neurokit_quality)(c.signal, c.fs, modality, figure is dice) for c in cases
    )
    pairs = list(zip(cases, qualities, strict=True))
    cut_offs = 1 - np.geomspace(0.002, 0.6, 20) if figure is dice else [NEUROKIT_CUT_OFF]
    return max(
        figure([_thinned(case, (q < cut).astype(int), q, q >= cut) for case, q in pairs])
        for cut in cut_offs
    )


def stream_agreement(root: Path) -> pd.DataFrame:
    """Return the share of the samples on which a live stream says what `assess` does."""
    records = [bn.read_recording(x, 0, stop=900) for x in sets.files(root / "nstdb", "11?e*.hea")]
    rows = {}
    for delay in 3, 5, 10, 21:
        labels, verdicts = [], []
        for record in records:
            report, stream = bn.assess(record), bn.NoiseDetector(record.fs).stream(delay)
            live = pd.concat([stream.push(record.signal), stream.close()])
            lengths = ((live["end"] - live["start"]) * record.fs).round().astype(int)
            labels.append(np.mean(live["label"].repeat(lengths) == report.sample_labels))
            verdicts.append(np.mean(live["usable"].repeat(lengths) == report.usable_mask))
        rows[f"delay {delay} s"] = {"label": np.mean(labels), "usable": np.mean(verdicts)}
    return pd.DataFrame(rows)


def main() -> None:
    """Print a row for each set."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--held-out", type=Path, metavar="MODEL_FOLDER")
    parser.add_argument("--neurokit", action="store_true")
    options = parser.parse_args()
    rows = {}
    for load, figure, source in FIGURES:
        modality, cases = load.__name__[:3], load(options.data)
        row = {"shipped": figure([assessed(case, modality, None) for case in cases])}
        if options.held_out and source:
            row["unseen subjects"] = figure(
                [
                    assessed(case, modality, options.held_out / f"{modality}-fold{fold}.npz")
                    for fold in range(N_FOLDS)
                    for case in fold_cases(load, options.data, fold, cases)
                ]
            )
            model = options.held_out / f"{modality}-no-{source}.npz"
            row["unseen set"] = figure([assessed(case, modality, model) for case in cases])
        if options.neurokit:
            row["NeuroKit2"] = by_neurokit(cases, modality, figure)
        rows[f"{load.__name__}, {figure.__name__}"] = row
    print(pd.DataFrame(rows).T.round(3).to_string())
    print("\nA stream's agreement with assess:", stream_agreement(options.data).round(3), sep="\n")


if __name__ == "__main__":
    main()
