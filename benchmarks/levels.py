"""Is the SNR right, and does "readable" agree with people? On subjects that no fit has seen.

python benchmarks/levels.py DATA_FOLDER
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import corpus
import noises
import numpy as np
import sets
from numpy.typing import NDArray
from scipy.io import loadmat
from scipy.signal import butter, sosfiltfilt
from sets import FS, Case
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from tables import show

import biosig_noise as bn
from training.manifest import marked

_BAND = butter(2, [0.5, 40], "band", fs=FS, output="sos")
_SPAN = 2  # seconds, over which levels are compared and the strap is graded
_RANGES = (-10, 0), (0, 10), (10, 20)  # of the true SNR, in dB
_NO_SIGNAL = -30.0  # dB, in place of NaN


def snr_errors(root: Path) -> dict[str, dict[str, str]]:
    """Return the median size of the error in dB, and its median, under each recorded noise."""
    rng, rows = np.random.default_rng(0), {}
    for label, noise in noises.recorded(root, noises.unseen_motion(root)).items():
        pairs = []
        for patient in sets.unseen_patients(root):
            n = patient.block(1, 120)
            for snr in -5, 5, 15:
                added = noise[rng.integers(len(noise) - n) :][:n, rng.integers(2)]
                added = added * patient.noise_rms(snr) / sosfiltfilt(_BAND, added).std()
                powers = [(sosfiltfilt(_BAND, added) / patient.noise_rms(0)) ** 2]
                powers.append(10 ** (_levels(bn.assess(patient.signal[:n] + added, FS)) / -10))
                levels = -10 * np.log10(np.reshape(powers, (2, -1, _SPAN * FS)).mean(axis=2))
                pairs.append(levels[:, patient.is_clean[:n].reshape(-1, _SPAN * FS).all(axis=1)])
        truth, found = np.hstack(pairs)
        errors = {
            (low, high): (found - truth)[(truth > low) & (truth < high)] for low, high in _RANGES
        }
        rows[label.text.capitalize()] = {
            f"{low} to {high} dB": f"{np.median(np.abs(x)):.1f} ({np.median(x):+.1f})"
            for (low, high), x in errors.items()
        }
    return rows


def chest_strap(root: Path) -> Iterator[Case]:
    """Yield each record, with 1 where its author graded it 4, and 0 for the grades 1 and 2."""
    for record in corpus.records(root, "ecg", "chest_strap"):
        marks = marked(record, 0, "grade 1", "grade 2"), marked(record, 0, "grade 4")
        yield Case(record["signal"][0], np.select(marks, [0, 1], -1), record["fs"], "")


def twelve_leads(root: Path) -> Iterator[Case]:
    """Yield each lead of CinC 2011 that is not flat throughout, with 1 if it was rejected."""
    seen = sets.seen_records(root, "ecg", "cinc2011")
    for name, *grades in np.loadtxt(root / "cinc2011/lead_labels.csv", delimiter=",", dtype=int):
        if str(name) not in seen:
            leads = np.loadtxt(root / f"cinc2011/{name}.txt.gz", delimiter=",").T[1:]
            pairs = zip(leads, grades, strict=True)
            yield from (_whole(lead, grade, 500) for lead, grade in pairs if np.ptp(lead))


def handheld(root: Path) -> Iterator[Case]:
    """Yield each record of CinC 2017, with 1 if it was too noisy to classify."""
    seen = sets.seen_records(root, "ecg", "cinc2017")
    for name, label in np.loadtxt(root / "cinc2017/labels.csv", delimiter=",", dtype=str):
        if name not in seen:
            yield _whole(loadmat(root / f"cinc2017/{name}.mat")["val"][0], label == "~", 300)


def fingers(root: Path) -> Iterator[Case]:
    """Yield each strip of finger PPG, with 1 if it was graded C."""
    seen = sets.seen_records(root, "ppg", "ppg_graded")
    with np.load(root / "ppg_graded/icu.npz") as file:
        for strip, grade, subject in zip(
            *map(file.get, ("signal", "grade", "subject")), strict=True
        ):
            if str(subject) not in seen:
                yield _whole(strip, grade == "C", file["fs"].item())


def agreement(cases: Iterator[Case], modality: str, seconds: float | None) -> dict[str, object]:
    """Return how far we agree with people, who judged each so many `seconds`, or each whole."""
    rows = []
    for case in cases:
        report = bn.assess(case.signal, case.fs, modality)
        n = round(seconds * case.fs) if seconds else len(case.signal)
        is_readable = report.sample_grades == bn.Grade.READABLE
        columns = case.labels, _levels(report), is_readable, report.usable_mask
        rows.append(
            np.array(columns)[:, : len(case.signal) // n * n].reshape(4, -1, n).mean(axis=2)
        )
    truth, snr, readable, usable = np.hstack(rows)
    truth, snr, readable, usable = (
        x[np.isin(truth, [0, 1])] for x in (truth, snr, readable, usable)
    )
    return {
        "Rejected, of all": f"{int(truth.sum())} of {len(truth)}",
        "Readable": balanced_accuracy_score(truth, readable < 0.5),
        "Usable": balanced_accuracy_score(truth, usable < 0.5),
        "SNR, AUROC": roc_auc_score(truth, -snr),
        "Rejected, yet readable": np.mean(readable[truth == 1] >= 0.5),
    }


def _whole(signal: NDArray, label: int, fs: float) -> Case:
    return Case(signal.astype(float), np.full(len(signal), int(label)), fs, "")


def _levels(report: bn.QualityReport) -> NDArray:
    return np.nan_to_num(report.sample_snr.astype(float), nan=_NO_SIGNAL)


def main(root: Path) -> None:
    """Print the two tables."""
    show("Error in dB (bias)", snr_errors(root))
    graded = {
        "`chest_strap`": (chest_strap, "ecg", _SPAN),
        "CinC 2011": (twelve_leads, "ecg", None),
        "CinC 2017": (handheld, "ecg", None),
        "`ppg_graded`": (fingers, "ppg", None),
    }
    show("Set", {name: agreement(load(root), *rest) for name, (load, *rest) in graded.items()})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
