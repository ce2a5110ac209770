"""The labelled sets that the benchmarks score, made from the publishers' files.

docs/benchmarks.md says which files go where. Labels are per sample, and -1 is not scored.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import wfdb
from numpy.typing import NDArray
from scipy.io import loadmat
from scipy.ndimage import maximum_filter1d
from scipy.signal import butter, sosfiltfilt
from scipy.signal.windows import tukey

import biosig_noise as bn
from biosig_noise import Label

MITDB_FS = 360
MINUTE = 60 * MITDB_FS
PACED = {"102", "104", "107", "217"}
BEAT_SYMBOLS = list("NLRejAaJSVEF/fQ")
# The full `em` repeats itself after 590 s, so only the start of each noise record is used.
NOISE_SECONDS = {"em": 290, "ma": 900, "bw": 550}


@dataclass
class Case:
    """One labelled recording."""

    signal: NDArray
    labels: NDArray
    fs: float
    subject: str


@dataclass
class Patient:
    """One lead of a MIT-BIH record in mV, with its cardiologists' annotations."""

    name: str
    signal: NDArray
    beats: NDArray
    symbols: NDArray
    is_clean: NDArray

    @property
    def beat_size(self) -> float:
        """The median peak-to-peak size of the first beats."""
        return float(np.median([np.ptp(self.signal[b - 18 : b + 18]) for b in self.beats[1:300]]))

    def noise_rms(self, snr_db: float) -> float:
        """Return the noise's RMS at an SNR, with the beat's size squared over 8 as signal power."""
        return self.beat_size / 8**0.5 / 10 ** (snr_db / 20)

    def case(self, signal: NDArray, labels: NDArray) -> Case:
        """Return a changed signal, rounded to the recorder's own steps of 5 µV."""
        return Case(np.round(signal * 200) / 200, labels, MITDB_FS, self.name)


def files(folder: Path, pattern: str) -> list[Path]:
    """Return the matching files, or stop with what is missing."""
    found = sorted(folder.glob(pattern))
    if not found:
        raise SystemExit(f"No {pattern} in {folder}. See docs/benchmarks.md for the files needed.")
    return found


def patients(root: Path, *, paced: bool = False, lead: int = 0) -> Iterator[Patient]:
    """Yield the MIT-BIH records in `root`."""
    for header in files(root / "mitdb", "*.hea"):
        if header.stem in PACED and not paced:
            continue
        signal = bn.read_recording(header, channel=lead).signal
        notes = wfdb.rdann(str(header.with_suffix("")), "atr")
        symbols = np.array(notes.symbol)
        is_clean = np.ones(len(signal), bool)
        for change in np.flatnonzero(symbols == "~"):
            # Bits 0 and 4 above the lead's number say that it is noisy or unreadable.
            is_clean[notes.sample[change] :] = notes.subtype[change] & (0b10001 << lead) == 0
        is_beat = np.isin(symbols, BEAT_SYMBOLS)
        yield Patient(header.stem, signal, notes.sample[is_beat], symbols[is_beat], is_clean)


def noise_record(root: Path, name: str) -> NDArray:
    """Return the start of a noise record in mV, shaped (time, 2), at 360 Hz."""
    excerpt = root / "nstdb_noise_excerpt.npz"
    if excerpt.exists():
        return np.load(excerpt)[name] / 200
    (header,) = files(root / "nstdb", f"{name}.hea")
    leads = [bn.read_recording(header, i, stop=NOISE_SECONDS[name]).signal for i in (0, 1)]
    return np.column_stack(leads)


def recorded_noise(root: Path) -> dict[Label, NDArray]:
    """Return electrode motion, and muscle noise without its drift."""
    drift_filter = butter(2, 10, "high", fs=MITDB_FS, output="sos")
    return {
        Label.MOTION: noise_record(root, "em"),
        Label.MUSCLE: sosfiltfilt(drift_filter, noise_record(root, "ma"), axis=0),
    }


def _failure(kind: int, n: int, rng: np.random.Generator) -> NDArray:
    """Return a held, railed, humming or hissing sensor, in units of the beat's size."""
    time = np.arange(n) / MITDB_FS
    if kind == 0:
        return np.zeros(n)
    if kind == 1:
        return 4 * (-1.0) ** np.cumsum(rng.random(n) < 0.4 / MITDB_FS)
    if kind == 2:
        mains = np.sin(2 * np.pi * rng.choice([50, 60]) * time)
        swell = 1 + 0.3 * np.sin(2 * np.pi * 0.2 * time)
        return rng.uniform(0.2, 2) * mains * swell + 0.02 * rng.standard_normal(n)
    return 0.01 * rng.standard_normal(n) + 0.02 * rng.standard_normal(n).cumsum() / MITDB_FS**0.5


def ecg_stress(root: Path, noise: dict[Label, NDArray] | None = None, lead: int = 0) -> list[Case]:
    """Real ECG in the paper's 15-minute protocol, with recorded noise and simulated failures."""
    noise = noise or recorded_noise(root)
    protocol = [Label.MOTION] * 2 + [Label.MUSCLE] + [Label.SENSOR_FAILURE] * 2
    cases = []
    for patient in patients(root, lead=lead):
        rng = np.random.default_rng(int(patient.name))
        signal = patient.signal[: 15 * MINUTE].copy()
        labels = np.where(patient.is_clean[: 15 * MINUTE], Label.CLEAN, -1)
        failures = iter(rng.permutation(4))
        for turn, label in enumerate(rng.permutation(protocol)):
            minute = slice((3 * turn + 2) * MINUTE, (3 * turn + 3) * MINUTE)
            labels[minute] = label
            if label == Label.SENSOR_FAILURE:
                halves = [_failure(next(failures), MINUTE // 2, rng) for _ in range(2)]
                signal[minute] = np.median(signal[minute]) + patient.beat_size * np.hstack(halves)
                continue
            start = rng.integers(len(noise[label]) - MINUTE)
            added = noise[label][start : start + MINUTE, rng.integers(2)]
            levels = added.reshape(-1, 2 * MITDB_FS).std(axis=1)
            rms = np.sqrt(np.mean(levels**2))
            snr_db = rng.choice([0, 6, 12] if label == Label.MOTION else [6, 12, 18])
            signal[minute] += (added - added.mean()) * patient.noise_rms(snr_db) / rms
            is_pause = np.repeat(levels < rms / 2, 2 * MITDB_FS)
            labels[minute][is_pause] = -1
        cases.append(patient.case(signal, labels))
    return cases


def ecg_stress_second_lead(root: Path) -> list[Case]:
    """Return `ecg_stress` on each record's other lead, on which no feature was tuned."""
    return ecg_stress(root, lead=1)


def ecg_protocol(root: Path, lead: str = "ECG_Wrist") -> list[Case]:
    """Wrist ECG at rest, with an electrode tapped, and with the arm at work."""
    fs = 1000
    cases = []
    for path in files(root / "ecgnext", "*.mat"):
        parts, labels, level = [], [], 0.0
        for activity, part in loadmat(path, simplify_cells=True)[lead].items():
            part = part[: len(part) - len(part) % (2 * fs)]
            parts.append(part - np.median(part[:fs]) + level)  # joined without a step
            level = np.median(parts[-1][-fs:])
            moving = Label.MOTION if activity == "ElectTap" else Label.MUSCLE
            labels.append(np.full(len(part), Label.CLEAN if "NoMot" in activity else moving))
            labels[-1][: 4 * fs] = labels[-1][-4 * fs :] = -1  # the activity starts and stops
        cases.append(Case(np.hstack(parts), np.hstack(labels), fs, path.stem))
    return cases


def ppg_running(root: Path) -> list[Case]:
    """Wrist PPG on a treadmill, with artifacts marked sample by sample."""
    (signals,) = files(root / "troika_artifacts", "scaled_ppgs.npy")
    marks = np.load(signals.with_name("seg_labels.npy")).astype(int)
    subjects = np.repeat(np.arange(1, 13), [10, 10, 9, 9, 9, 10, 9, 10, 10, 10, 9, 8])
    rows = zip(np.load(signals), marks, subjects, strict=True)
    return [Case(signal, labels, 64, str(subject)) for signal, labels, subject in rows]


def _whole(signal: NDArray, is_bad: bool, fs: float, subject: object) -> Case:
    return Case(signal.astype(float), np.full(len(signal), int(is_bad), np.int8), fs, str(subject))


def ecg_bursts(root: Path, noise: dict[Label, NDArray] | None = None) -> list[Case]:
    """Ten minutes a patient, with a burst of 2-5 s (labelled 1) in every 20 s."""
    noise, fs = noise or recorded_noise(root), MITDB_FS
    cases = []
    for patient in patients(root):
        rng = np.random.default_rng(int(patient.name))
        signal = patient.signal[-10 * MINUTE :].copy()
        labels = np.where(patient.is_clean[-10 * MINUTE :], 0, -1)
        for slot in range(0, len(signal), 20 * fs):
            kind, length = rng.choice([Label.MOTION, Label.MUSCLE]), rng.integers(2 * fs, 5 * fs)
            start = slot + rng.integers(2 * fs, 13 * fs)
            added = noise[kind][rng.integers(len(noise[kind]) - length) :][:length, rng.integers(2)]
            added = (added - added.mean()) * tukey(length, 0.1)
            rms = patient.noise_rms(0 if kind == Label.MOTION else 9)
            signal[start : start + length] += added * rms / added.std()
            labels[start - fs // 2 : start + length + fs // 2] = -1  # half a second of tolerance
            labels[start : start + length] = 1
        cases.append(patient.case(signal, labels))
    return cases


def ecg_nuisance(root: Path, noise: dict[str, NDArray] | None = None) -> list[Case]:
    """Readable ECG: two minutes each untouched, with wander, hum and mild muscle noise."""
    noise, n = noise or {name: noise_record(root, name) for name in ("bw", "ma")}, 2 * MINUTE
    cases = []
    for patient in patients(root, paced=True):
        rng = np.random.default_rng(int(patient.name))
        start = rng.integers(len(noise["bw"]) - n)
        hum = np.sin(2 * np.pi * rng.choice([50, 60]) * np.arange(n) / MITDB_FS)
        nuisances = (noise["bw"][start:][:n, 0], 6), (hum, 12), (noise["ma"][start:][:n, 0], 18)
        signal = patient.signal[-4 * n :].copy()
        for block, (added, snr_db) in zip(signal.reshape(4, n)[1:], nuisances, strict=True):
            block += (added - added.mean()) * patient.noise_rms(snr_db) / added.std()
        cases.append(patient.case(signal, np.where(patient.is_clean[-4 * n :], 0, -1)))
    return cases


def ecg_arrhythmia(root: Path) -> list[Case]:
    """Whole records, scored for half a second either side of each ventricular beat."""
    cases = []
    for patient in patients(root, paced=True):
        is_ventricular = np.zeros(len(patient.signal), bool)
        is_ventricular[patient.beats[patient.symbols == "V"]] = True
        is_scored = maximum_filter1d(is_ventricular, MITDB_FS) & patient.is_clean
        cases.append(patient.case(patient.signal, np.where(is_scored, 0, -1)))
    return cases


def ecg_leads(root: Path) -> list[Case]:
    """Ten-second leads; 1 was judged unacceptable. Exactly flat ones are left out as too easy."""
    (table,) = files(root / "cinc2011", "lead_labels.csv")
    cases = []
    for record, *labels in np.loadtxt(table, delimiter=",", dtype=int):
        leads = np.loadtxt(table.with_name(f"{record}.txt.gz"), delimiter=",")[:, 1:].T
        cases += [
            _whole(x, y, 500, record) for x, y in zip(leads, labels, strict=True) if np.ptp(x)
        ]
    return cases


def ecg_handheld(root: Path) -> list[Case]:
    """Whole records from a handheld device; 1 was judged too noisy to classify."""
    (table,) = files(root / "cinc2017", "labels.csv")
    return [
        _whole(loadmat(table.with_name(f"{name}.mat"))["val"][0], label == "~", 300, name)
        for name, label in np.loadtxt(table, delimiter=",", dtype=str)
    ]


def ppg_graded(root: Path) -> list[Case]:
    """Three seconds of finger PPG each; 1 was graded C (corrupted), 0 was graded A or B."""
    cases = []
    for path in files(root / "ppg_graded", "*.npz"):
        data = np.load(path)
        rows = zip(data["signal"], data["grade"], data["subject"], strict=True)
        cases += [_whole(x, g == "C", float(data["fs"]), f"{path.stem}{s}") for x, g, s in rows]
    return cases


def ppg_probe_off(root: Path) -> list[Case]:
    """Both lights of an oximeter that is on no finger."""
    tables = [pd.read_csv(path) for path in files(root / "probe_off", "*.csv")]
    return [
        _whole(t[name].to_numpy(), True, 250, name) for t in tables for name in ("ppg1", "ppg2")
    ]
