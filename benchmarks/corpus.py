"""The records of `corpus/test`, which no shipped model is fitted on, and their reference beats."""

from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from training.manifest import read_record

# The sets that have reference beats.
WITH_BEATS = {
    "ecg": ("svdb", "qtdb", "cudb", "cpsc2019", "wrist_exercise"),
    "ppg": ("bidmc", "cinc2015", "butppg", "galaxyppg", "welltory", "bami1", "troika"),
}
# Seconds by which a beat may follow its reference. A pulse's delay is fitted for each record.
DELAYS = {"ecg": np.zeros(1), "ppg": np.arange(-0.4, 1.6, 0.02)}
_LONGEST_INTERVAL = 3.0  # seconds; a longer one spans a stretch in which no beats were marked


class Reference(NamedTuple):
    """A record's true beats in seconds, and which of its RR intervals are reliable."""

    times: NDArray
    is_reliable: NDArray

    @classmethod
    def of(cls, record: dict) -> Self:
        """Read them from an ECG's annotations, or from the ECG that was taken with a PPG."""
        if "beats" not in record:
            return cls(record["beat_times"], record["interval_ok"])
        times = record["beats"] / record["fs"]
        return cls(times, np.diff(times) < _LONGEST_INTERVAL)

    def nearest(self, seconds: NDArray) -> NDArray:
        """Return the number of the beat that is nearest to each time."""
        return np.searchsorted((self.times[:-1] + self.times[1:]) / 2, seconds, side="right")

    def covers(self, seconds: NDArray) -> NDArray:
        """Tell which times lie in a reliable RR interval."""
        return np.pad(self.is_reliable, 1)[self.times.searchsorted(seconds)]


def files(folder: Path, pattern: str) -> list[Path]:
    """Return the matching files, or stop with what is missing."""
    found = sorted(folder.glob(pattern))
    if not found:
        raise SystemExit(f"No {pattern} in {folder}. See docs/benchmarks.md for the files needed.")
    return found


def records(root: Path, modality: str, *names: str, part: str = "test") -> list[dict]:
    """Return the records of some sets, with `signal` shaped (channels, time)."""
    folders = (root / "corpus" / part / modality / name for name in names)
    return [read_record(path) for folder in folders for path in files(folder, "*.npz")]


def with_beats(root: Path, modality: str, *names: str) -> list[dict]:
    """Return only the records that have a reliable reference RR interval."""
    annotated = (x for x in records(root, modality, *names) if {"beats", "beat_times"} & x.keys())
    return [record for record in annotated if Reference.of(record).is_reliable.any()]


def channels(record: dict, modality: str) -> NDArray:
    """Return the channels that are scored, each alone: every lead, or a PPG's first."""
    return record["signal"] if modality == "ecg" else record["signal"][:1]
