"""Naming and finding noise, on subjects that the shipped networks were not fitted on.

python benchmarks/assess.py DATA_FOLDER [--neurokit]
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import noises
import numpy as np
import pandas as pd
import peers
import sets
from numpy.typing import NDArray
from sklearn.metrics import f1_score
from tables import show

import biosig_noise as bn

_N_STREAMED = 4  # cases


class Scored(NamedTuple):
    """One case's truth and results, at about 16 instants a second."""

    truth: NDArray
    label: NDArray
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


def share_kept(results: list[Scored]) -> float:
    """Return the usable share of the scored samples."""
    return _pooled(results).usable.mean()


def share_rejected(results: list[Scored]) -> float:
    """Return the share of the scored samples that is not usable."""
    return 1 - share_kept(results)


def share_named(results: list[Scored]) -> float:
    """Return the share of the scored samples that is not called clean."""
    return np.mean(_pooled(results).label != bn.Label.CLEAN)


Figure = Callable[[list[Scored]], float]
_NAMES = {
    macro_f1: "macro F1",
    dice: "Dice",
    share_kept: "share kept",
    share_rejected: "share rejected",
    share_named: "share named noise",
}


def labelled_sets(root: Path) -> dict[str, tuple[list[sets.Case], Figure]]:
    """Return each set's cases and its figure. A name begins with the modality."""
    patients = list(enumerate(sets.unseen_patients(root)))
    noise = noises.recorded(root, noises.unseen_motion(root))
    mild = noises.excerpt(root, "bw"), noises.excerpt(root, "ma")
    ectopic = [patient for _, patient in patients if "V" in patient.symbols]
    seen = sets.seen_records(root, "ecg", "ecgnext")
    return {
        "ecg_protocol": ([x for x in sets.ecg_protocol(root) if x.subject not in seen], macro_f1),
        "ecg_kinds": (sets.ecg_kinds(root), macro_f1),
        "ecg_bursts": ([sets.with_bursts(x, noise, seed) for seed, x in patients], dice),
        "ecg_unmarked": ([x.case(x.signal, x.is_clean - 1) for _, x in patients], share_named),
        "ecg_arrhythmia": ([sets.around_ventricular_beats(x) for x in ectopic], share_kept),
        "ecg_nuisance": ([sets.with_nuisances(x, *mild, seed) for seed, x in patients], share_kept),
        "ppg_running": (sets.ppg_running(root), dice),
        "ppg_probe_off": (sets.ppg_probe_off(root), share_rejected),
    }


def _thinned(case: sets.Case, *results: NDArray) -> Scored:
    return Scored(*(values[:: max(1, int(case.fs // 16))] for values in (case.labels, *results)))


def assessed(case: sets.Case, modality: str) -> Scored:
    """Assess one case. These sets mark no baseline wander, so it counts as clean."""
    report = bn.assess(case.signal, case.fs, modality)
    labels = report.sample_labels
    labels[labels == bn.Label.WANDER] = bn.Label.CLEAN
    return _thinned(case, labels, report.usable_mask)


def by_neurokit(cases: list[sets.Case], modality: str, figure: Figure) -> float | str:
    """Return the figure of NeuroKit2's template match; for Dice, at its best cut-off."""
    if figure in (macro_f1, share_named):
        return "names no noise"
    pairs = [(x, peers.NeuroKit(x.signal, x.fs, modality).quality("templatematch")) for x in cases]
    cut_offs = 1 - np.geomspace(0.002, 0.6, 20) if figure is dice else [peers.CUT_OFFS[modality]]
    return max(
        figure([_thinned(case, (q < cut).astype(int), q >= cut) for case, q in pairs])
        for cut in cut_offs
    )


def stream_agreement(cases: list[sets.Case], delay: float) -> dict[str, float]:
    """Return the share of an ECG's samples on which a live stream agrees with `assess`."""
    labels, grades, verdicts = [], [], []
    for case in cases:
        report, stream = bn.assess(case.signal, case.fs), bn.NoiseDetector(case.fs).stream(delay)
        live = pd.concat([stream.push(case.signal), stream.close()])
        lengths = ((live["end"] - live["start"]) * case.fs).round().astype(int)
        labels.append(np.mean(live["label"].repeat(lengths) == report.sample_labels))
        grades.append(np.mean(live["grade"].repeat(lengths) == report.sample_grades))
        verdicts.append(np.mean(live["usable"].repeat(lengths) == report.usable_mask))
    return {"Label": np.mean(labels), "Grade": np.mean(grades), "Usable or not": np.mean(verdicts)}


def main() -> None:
    """Print a row for each set, and for each delay of the stream."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--neurokit", action="store_true", help="add NeuroKit2, which is slow")
    options = parser.parse_args()
    rows, labelled = {}, labelled_sets(options.data)
    for name, (cases, figure) in labelled.items():
        row = rows[f"`{name}`"] = {"Figure": _NAMES[figure]}
        row["Ours"] = figure([assessed(case, name[:3]) for case in cases])
        if options.neurokit:
            row["NeuroKit2"] = by_neurokit(cases, name[:3], figure)
    show("Set", rows)
    cases = labelled["ecg_kinds"][0]
    cases = cases[:: len(cases) // _N_STREAMED][:_N_STREAMED]
    show("Delay", {f"{delay} s": stream_agreement(cases, delay) for delay in (3, 5, 10, 21)})


if __name__ == "__main__":
    main()
