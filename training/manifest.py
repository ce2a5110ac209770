"""The sources that `sources.toml` lists, and the annotated signals that are read from them."""

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntFlag, auto
from pathlib import Path

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Source:
    """One data set."""

    name: str
    path: str
    reader: str
    credit: str
    terms: str
    share: float = 0.0
    finishing_share: float | None = None
    held_out: tuple[str, ...] = ()

    def files(self, root: Path, pattern: str) -> list[Path]:
        """Return the records that may be fitted on."""
        paths = sorted((root / self.path).glob(pattern))
        if not paths:
            raise FileNotFoundError(f"{root / self.path} holds no {pattern} of {self.name}.")
        return [path for path in paths if path.name.split(".")[0] not in self.held_out]

    def records(self, root: Path) -> Iterator[dict]:
        """Yield each .npz record, with `signal` as floats of shape (channels, time)."""
        for path in self.files(root, "*.npz"):
            with np.load(path) as file:
                record = dict(file)
            raw = record["signal"]
            is_missing = (raw == -32768) & (raw.dtype == np.int16) & ("/ecg/" in self.path)
            signal = np.where(is_missing, np.nan, raw).astype(np.float64)
            yield record | {"signal": signal, "fs": float(record["fs"])}


def sources(part: str) -> list[Source]:
    """Return the sources of one part of the manifest, such as "ecg" or "ecg_noise"."""
    manifest = tomllib.loads(Path(__file__).with_name("sources.toml").read_text("utf-8"))
    return [Source(**entry) for entry in manifest[part]]


def marked(record: dict, channel: int, *names: str) -> NDArray:
    """Return which samples of a channel lie in a span that the source gave one of these names."""
    mask = np.zeros(record["signal"].shape[1], bool)
    for which, start, stop, code in record.get("spans", []):
        if which in (-1, channel) and record["span_names"][code] in names:
            mask[start:stop] = True
    return mask


class Known(IntFlag):
    """What is known of a sample."""

    BEATS = auto()  # every beat here is listed
    HEART = auto()
    CLEAN = auto()  # but for baseline wander, which is measured
    MOTION = auto()
    MUSCLE = auto()
    MILD_MUSCLE = auto()
    VENTRICULAR = auto()
    REJECTED = auto()  # by the people who graded it


@dataclass
class CleanSource:
    """One annotated source channel to make clips of. A PPG's pulses point up."""

    signal: NDArray
    fs: float
    beats: NDArray  # seconds: the middle of each QRS complex, or each pulse's steepest rise
    known: NDArray  # a `Known` for each sample
    ventricular_beats: NDArray | None = None

    def __post_init__(self) -> None:
        self.signal = self.signal.astype(np.float32)
        self.known = np.broadcast_to(self.known, self.signal.shape).astype(np.uint8)

    @property
    def seconds(self) -> float:
        """The length."""
        return len(self.signal) / self.fs


def flags(**masks: NDArray | bool) -> NDArray:
    """Return a `Known` for each sample, from a mask for some of its members."""
    return sum(np.uint8(Known[name.upper()]) * np.asarray(mask) for name, mask in masks.items())


def between(times: NDArray, chosen: NDArray, n: int, fs: float, margin: float = 0.0) -> NDArray:
    """Return which samples lie in the chosen intervals between `times`, or that near to one."""
    changes = np.zeros(n + 1, int)
    np.add.at(changes, np.clip((times[:-1][chosen] - margin) * fs, 0, n).astype(int), 1)
    np.add.at(changes, np.clip((times[1:][chosen] + margin) * fs, 0, n).astype(int), -1)
    return changes.cumsum()[:-1] > 0


def around(values: NDArray, fs: float, times: NDArray, before: float, after: float) -> NDArray:
    """Return a row of samples around each time."""
    offsets = np.arange(-round(before * fs), round(after * fs) + 1)
    return values.take(np.rint(times * fs).astype(int)[:, None] + offsets, mode="clip")


def likeness(rows: NDArray) -> NDArray:
    """Return each row's correlation with the median row."""
    rows = rows - rows.mean(axis=1, keepdims=True)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True) + 1e-12
    usual = np.median(rows, axis=0)
    return rows @ usual / (np.linalg.norm(usual) + 1e-12)
