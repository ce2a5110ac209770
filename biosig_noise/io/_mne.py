"""MNE's ``Raw``, and the formats of EEG and MEG systems that it decodes.

MNE joins segments end to end, fills skipped acquisition with zeros, and says so only in its
annotations. Here those become missing samples, as do the stretches that someone marked as bad.
"""

import re
import sys
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from .._validation import Floats
from ._clock import read_time, time_after
from ._decoding import check_gzip, check_unpacked, decoding, excess_of_gaps, library
from ._matlab import unpacked_size
from ._modality import guess_modality
from ._samples import OtherReading, fingerprint
from ._source import Channel, Source
from ._stored import StoredSignal

FOLDER_SUFFIXES = (".ds", ".mff", ".mefd")
SUFFIXES = [".fif", ".gdf", ".vhdr", ".ahdr", ".set", ".cnt", ".cdt", ".nedf", ".ns3", ".nxe"]
SUFFIXES += [".lay", ".snirf", ".sqd", ".con", *FOLDER_SUFFIXES]
# Other programs use these too, so MNE gets such a file only if it is no table.
SHARED_SUFFIXES = (".bin", ".dat", ".data", ".eeg", ".hdr", ".dap", ".rs3", ".cef")
# The files that lie beside a header, under its name.
PARTS = {".set": (".fdt",), ".lay": (".dat",), ".cdt": (".cdt.dpa", ".cdt.cef")}
PARTS |= {".vhdr": (".eeg", ".dat", ".vmrk"), ".ahdr": (".eeg", ".amrk")}

_KIND = "a recording that MNE reads, with all its files beside it"
_SEAM = re.compile(r"(?:(?:bad|edge)[ _])?boundary$|new segment", re.I)
_SKIPPED = re.compile(r"bad_acq_skip", re.I)
_BAD = re.compile(r"bad(?!_beats_only)", re.I)  # With that one, `to_mne` says the beats are right.
_SEAM_SECONDS = 0.1  # Missing on either side of a seam, so that no interval or window spans it.


class RawSource(Source):
    """The `Source` for a ``Raw``. `pauses` counts the samples missing before some of its own."""

    is_seekable = True

    def __init__(
        self, raw: Any, reject_by_annotation: bool = True, pauses: dict[int, int] | None = None
    ) -> None:
        from mne.io.constants import FIFF

        self._raw, self._pauses = raw, pauses or {}
        fs, count = float(raw.info["sfreq"]), int(raw.n_times)
        start = time_after(raw.info["meas_date"], raw.first_time)
        # Stretches of the Raw's own samples, and the channels that they are of, or none for all.
        self._missing: list[tuple[int, int, tuple[str, ...]]] = []
        for note in raw.annotations:
            text, onset = note["description"], note["onset"] - raw.first_time
            first, end = round(onset * fs), round((onset + note["duration"]) * fs)
            if _SEAM.match(text):
                if 0 < first < count:
                    margin = (
                        0
                        if self._pauses.get(first, 0) > 2 * _SEAM_SECONDS * fs
                        else max(round(_SEAM_SECONDS * fs), 1)
                    )
                    self._missing.append((first - margin, first + margin, ()))
                    if text.lower().startswith("new") and first not in self._pauses:
                        start = None  # After a pause of unknown length, clock times would be wrong.
            elif _SKIPPED.match(text) or (reject_by_annotation and _BAD.match(text)):
                self._missing.append((first, max(end, first + 1), note.get("ch_names", ())))
        self.channels = []
        for own, kind in zip(raw.info["chs"], raw.get_channel_types(), strict=True):
            name, unit = own["ch_name"], "V" if own["unit"] == FIFF.FIFF_UNIT_V else ""
            # MNE has no type for PPG, which therefore gets any other.
            is_ecg = kind == "ecg" and guess_modality(name) != "ppg"
            length = count + sum(self._pauses.values())
            self.channels.append(Channel(name, fs, length, unit, start, "ecg" if is_ecg else None))

    def read(self, channel: int, samples: range) -> tuple[Floats, str]:
        signal, shift = np.full(len(samples), np.nan), -samples.start
        for first, end in pairwise([0, *sorted(self._pauses), int(self._raw.n_times)]):
            shift += self._pauses.get(first, 0)
            first, end = max(first, -shift), min(end, len(samples) - shift)
            if first < end:
                signal[first + shift : end + shift] = self._unbroken(channel, first, end)
        return signal, self.unit(channel)

    def other_readings(self, channel: int) -> tuple[OtherReading, ...]:
        if not self._missing:
            return ()
        fs = float(self._raw.info["sfreq"])
        seams = np.array(sorted(self._pauses), dtype=np.float64)
        then = np.sort([0, *(seams - 0.5), *seams, self._raw.n_times])
        now = then + [sum(n for at, n in self._pauses.items() if at <= x) for x in then]
        plain = RawSource(self._raw)
        plain._missing = []
        return (OtherReading(fingerprint(StoredSignal(plain, channel), fs), then / fs, now / fs),)

    def _unbroken(self, channel: int, first: int, end: int) -> Floats:
        values = np.array(self._raw.get_data([channel], first, end)[0])
        for start, stop, names in self._missing:
            if not names or self.channels[channel].name in names:
                values[max(start - first, 0) : max(stop - first, 0)] = np.nan
        return values


class MneFile(RawSource):
    """The `Source` for whatever ``mne.io.read_raw`` opens."""

    def __init__(self, path: Path, reject_by_annotation: bool = True) -> None:
        mne = library("mne", path, "mne")
        self._path = path
        if path.suffix.lower() == ".gz":
            check_gzip(path)
        elif path.suffix.lower() == ".set":
            check_unpacked(path, unpacked_size(path))
        with decoding(path, _KIND):
            raw = mne.io.read_raw(path.absolute(), verbose="critical")
            raw.info["subject_info"] = None  # So that not even a pickle holds it.
        is_brainvision = path.suffix.lower() in (".vhdr", ".ahdr")
        super().__init__(raw, reject_by_annotation, _pauses(path, raw) if is_brainvision else None)
        self.read(0, range(self.length(0))[-1:])  # Finds a truncated file now.

    def read(self, channel: int, samples: range) -> tuple[Floats, str]:
        with decoding(self._path, _KIND):
            return super().read(channel, samples)


def is_raw(x: Any) -> bool:
    """Tell whether an input is an MNE ``Raw``."""
    # MNE is optional and slow to import, and whoever holds a Raw has imported it.
    return isinstance(x, getattr(sys.modules.get("mne.io"), "BaseRaw", ()))


def as_annotated(x: Any, reject_by_annotation: bool) -> Any:
    """Return an input as it is or, not to reject by them, a ``Raw`` without its marks of bad."""
    if isinstance(x, list | tuple) and x and is_raw(x[0]):
        return [as_annotated(channel, reject_by_annotation) for channel in x]
    if reject_by_annotation or not is_raw(x):
        return x
    x = x.copy()
    texts = x.annotations.description
    x.annotations.delete(
        [i for i, text in enumerate(texts) if not (_SEAM.match(text) or _SKIPPED.match(text))]
    )
    return x


def _pauses(path: Path, raw: Any) -> dict[int, int]:
    """Return BrainVision's pauses, and raise if its samples are cut short.

    MNE takes the length from the size of the file, and keeps only the first segment's date.
    """
    header, fs, count = path.read_text("latin-1"), raw.info["sfreq"], int(raw.n_times)
    settings = {key.lower(): x.strip() for key, x in re.findall(r"(?m)^(\w+) *=(.*)", header)}
    named = path.with_name(Path(settings.get("markerfile") or "?").name)
    files = [x for x in (named, path.with_suffix(path.suffix[:2] + "mrk")) if x.is_file()]
    text = files[0].read_text("latin-1") if files else ""
    markers = re.findall(r"(?m)^Mk\d+=([^,]*),[^,]*,(\d+)(?:,[^,\n]*,[^,\n]*,(\d{20}))?", text)

    stated = int(x) if (x := settings.get("datapoints", "")).isdecimal() else 0
    last_marker = max((int(position) for _, position, _ in markers), default=0)
    bits = re.sub(r"\D", "", settings.get("binaryformat", ""))
    is_binary = bits and settings.get("dataformat", "").upper() == "BINARY"
    frame = int(bits) // 8 * len(raw.ch_names) if is_binary and path.suffix == ".vhdr" else 1
    if stated > count or last_marker > count + fs or Path(raw.filenames[0]).stat().st_size % frame:
        raise ValueError(
            f"{raw.filenames[0]} is truncated after {count:,} samples: it ends within one, or "
            "before the length in its header or its last marker. Copy it again or, to read what is "
            "there, cut all three files to that length."
        )

    pauses: dict[int, int] = {}
    segments = [
        (int(position) - 1, read_time(date, "%Y%m%d%H%M%S%f"))
        for kind, position, date in markers
        if kind == "New Segment" and int(position) <= count
    ]
    for (first, began), (end, resumed) in pairwise(segments):
        if (
            began
            and resumed
            and (pause := round((resumed - began).total_seconds() * fs) - (end - first)) > -fs
        ):
            pauses[end] = max(pause, 0)
    if excess := excess_of_gaps(count + sum(pauses.values()), count):
        raise ValueError(f"{path} has long pauses. {excess} Export each segment by itself.")
    return pauses
