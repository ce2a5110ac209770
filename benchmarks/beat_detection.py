"""`detect_beats` beside other detectors, and how a detector fares in what `assess` keeps.

python benchmarks/beat_detection.py DATA_FOLDER [--held-out MODEL_FOLDER]
"""

import argparse
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import neurokit2 as nk
import numpy as np
import pandas as pd
import sets
import sleepecg
from assess import detector
from numpy.typing import NDArray
from pairing import matches
from scipy.io import loadmat
from wfdb.processing import xqrs_detect

import biosig_noise as bn

Detector = Callable[[NDArray, float], NDArray]

ECG_DETECTORS: dict[str, Detector] = {
    "detect_beats": bn.detect_beats,
    "sleepecg": sleepecg.detect_heartbeats,
    "NeuroKit2": lambda x, fs: nk.ecg_findpeaks(nk.ecg_clean(x, fs), fs)["ECG_R_Peaks"],
    "wfdb XQRS": lambda x, fs: xqrs_detect(x, fs, verbose=False),
}
PPG_DETECTORS: dict[str, Detector] = {
    "detect_beats": lambda x, fs: bn.detect_beats(x, fs, "ppg"),
    "NeuroKit2": lambda x, fs: nk.ppg_findpeaks(nk.ppg_clean(x, fs), fs)["PPG_Peaks"],
}


def tally(truth: NDArray, found: NDArray, fs: float, scored: NDArray | None = None) -> NDArray:
    """Return the beats that are paired and all beats, on both sides. Their ratio is F1."""
    is_paired = np.concatenate(matches(truth, found, fs))
    if scored is not None:
        is_paired = is_paired[scored.take(np.concatenate([truth, found]), mode="clip")]
    return np.array([is_paired.sum(), len(is_paired)])


def f1(tallies: list[NDArray]) -> float:
    """Pool some tallies."""
    return np.divide(*np.sum(tallies, axis=0))


def annotated_part(patient: sets.Patient) -> NDArray:
    """Leave out record 207's ventricular flutter, which by custom is not scored."""
    scored = np.ones(len(patient.signal), bool)
    if patient.name == "207":
        for i in np.flatnonzero(np.diff(patient.beats) > 3 * sets.MITDB_FS):
            scored[patient.beats[i] + 55 : patient.beats[i + 1] - 54] = False
    return scored


def stress_records(root: Path) -> list[tuple[NDArray, NDArray]]:
    """Return the first lead and the beats of the noise stress records."""
    return [
        (bn.read_recording(path, 0).signal, bn.read_beat_annotations(path, 0)["sample"].to_numpy())
        for path in sets.files(root / "nstdb", "11?e*.hea")
    ]


def ecg_table(root: Path, names: list[str]) -> pd.DataFrame:
    """Score each detector on each lead, and time it against the last."""
    fs, rows = sets.MITDB_FS, {}
    leads = [list(sets.patients(root, paced=True, lead=lead)) for lead in (0, 1)]
    for name in names:
        detect, row = ECG_DETECTORS[name], {}
        detect(leads[0][0].signal[:9000], fs)
        for column, patients in zip(["first lead", "second lead"], leads, strict=True):
            start = time.perf_counter()
            found = [np.asarray(detect(p.signal, fs), int) for p in patients]
            row.setdefault("time", time.perf_counter() - start)
            pairs = zip(patients, found, strict=True)
            row[column] = f1([tally(p.beats, x, fs, annotated_part(p)) for p, x in pairs])
        row["noise stress"] = f1([tally(y, detect(x, fs), fs) for x, y in stress_records(root)])
        rows[name] = row
    table = pd.DataFrame(rows).T
    return table.assign(time=table["time"] / table["time"].iloc[-1])


def ppg_table(root: Path) -> pd.DataFrame:
    """Score pulses against the simultaneous ECG's beats, at each recording's best delay."""
    running = [loadmat(path)["sig"][:2] for path in sets.files(root / "troika", "*.mat")]
    bedside = [bn.read_recording(root / "wfdb_records/a103l", x, stop=260) for x in ("II", "PLETH")]
    groups = {
        "running": [(ecg, ppg, 125) for ecg, ppg in running],
        "the 30 s of rest before": [(ecg[:3750], ppg[:3750], 125) for ecg, ppg in running],
        "a103l": [(bedside[0].signal, bedside[1].signal, 250)],
    }

    def best(detect: Detector, ecg: NDArray, ppg: NDArray, fs: int) -> NDArray:
        beats, pulses = bn.detect_beats(ecg, fs), np.asarray(detect(ppg, fs))
        delays = (np.arange(0, 0.8, 0.02) * fs).astype(int)
        return max((tally(beats + delay, pulses, fs) for delay in delays), key=lambda x: x[0])

    return pd.DataFrame(
        {
            group: {name: f1([best(x, *c) for c in cases]) for name, x in PPG_DETECTORS.items()}
            for group, cases in groups.items()
        }
    )


def usable_table(root: Path, model: Path | None) -> pd.DataFrame:
    """Score the libraries' detectors inside and outside the usable stretches of noisy records."""
    fs, records = sets.MITDB_FS, stress_records(root)
    masks = [detector(fs, "ecg", model).assess(signal).usable_mask for signal, _ in records]
    rows = {}
    for name in "sleepecg", "NeuroKit2":
        found = [(y, np.asarray(ECG_DETECTORS[name](x, fs)), fs) for x, y in records]
        pairs = list(zip(found, masks, strict=True))
        rows[name] = {
            "everywhere": f1([tally(*beats) for beats in found]),
            "usable": f1([tally(*beats, mask) for beats, mask in pairs]),
            "unusable": f1([tally(*beats, ~mask) for beats, mask in pairs]),
            "share kept": np.concatenate(masks).mean(),
        }
    return pd.DataFrame(rows).T


def main() -> None:
    """Print the tables."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--held-out", type=Path, metavar="MODEL_FOLDER")
    parser.add_argument("--detectors", nargs="+", choices=ECG_DETECTORS, default=[*ECG_DETECTORS])
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    print("ECG, F1:", ecg_table(options.data, options.detectors).round(4), sep="\n")
    print("\nPPG, F1:", ppg_table(options.data).round(3), sep="\n")
    print("\nF1 by verdict, shipped model:", usable_table(options.data, None).round(3), sep="\n")
    if options.held_out:
        table = usable_table(options.data, options.held_out / "ecg-no-mitdb.npz")
        print("\nThe same, fitted on no MIT-BIH record or noise:", table.round(3), sep="\n")


if __name__ == "__main__":
    main()
