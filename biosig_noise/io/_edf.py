"""EDF and BDF: a header, then data records that each hold a stretch of every channel.

edfio decodes. It is handed the header and a few records at a time, because it would load a BDF
file whole, and would join the records of a discontinuous file as if there were no gaps.
"""

import math
import re
from bisect import bisect_left
from collections.abc import Iterator
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from .._validation import Floats, Indices
from ._clock import read_time, time_after
from ._decoding import excess_of_gaps, read_blocks
from ._source import Channel, Source

# Places in the header, from the format's specification.
PERSONAL, RECORDING = slice(8, 168), slice(88, 168)
START = slice(168, 184)
VARIANT, RECORD_COUNT, SIGNAL_COUNT = slice(192, 197), slice(236, 244), slice(252, 256)
FIXED_BYTES, LABEL_BYTES, BYTES_BEFORE_SIZE = 256, 16, 216
ONSET = re.compile(rb"([-+]\d{1,15}(?:\.\d*)?)\x14")


class EdfFile(Source):
    """The `Source` for EDF, EDF+, BDF and BDF+."""

    def __init__(self, path: Path) -> None:
        self._path = path.absolute()
        self._placed: dict[int, Indices] = {}
        try:
            stated = self._read_header()
            described = self._decode(b"")
            self._signals, self._duration = described.signals, described.data_record_duration
            is_valid = all(0 < signal.sampling_frequency < math.inf for signal in self._signals)
        except (ValueError, ArithmeticError, LookupError, UnboundLocalError):
            is_valid = False
        if not is_valid:  # Outside the handler, whose error may quote the patient's details.
            raise ValueError(f"{path} has no valid EDF or BDF header. Copy or export it again.")
        if not self._signals:
            raise ValueError(f"{path} holds only annotations. Pass the file with the signals.")
        self._records = (path.stat().st_size - len(self._header)) // self._record_bytes
        if self._records < stated:
            raise ValueError(
                f"{path} is truncated: it holds {self._records:,} of the {stated:,} data records "
                f"that its header states, and ends at {self._records * self._duration:g} s. Copy "
                "or export it again."
            )
        self.channels = [
            Channel(_text(x.label), x.sampling_frequency, unit=_text(x.physical_dimension))
            for x in self._signals
        ]

    def length(self, channel: int) -> int:
        """Return a channel's number of samples, missing ones included."""
        size = self._signals[channel].samples_per_data_record
        return int(self._starts(channel)[-1]) + size if self._records else 0

    def start_time(self, channel: int) -> datetime | None:
        """Return the header's start, plus the first record's onset, which holds any fraction."""
        if self._onset_offset is None or not self._records:
            return self._start
        _, record = next(self._blocks(range(1)))
        onset = ONSET.match(record, self._onset_offset)
        try:
            return time_after(self._start, float(onset[1]) if onset else 0)
        except OverflowError:
            return None

    def check_pieces(self, channel: int) -> str | None:
        """Check a channel's scale and gaps, and return its unit."""
        self._check_calibration(channel)
        self._check_gaps(channel, self.length(channel), range(self._records))
        return self.unit(channel)

    def read(self, channel: int, samples: range) -> tuple[Floats, str]:
        """Return consecutive samples in physical units, and their unit."""
        self._check_calibration(channel)
        size, starts = self._signals[channel].samples_per_data_record, self._starts(channel)
        first, end = (bisect_left(starts, x) for x in (samples.start - size + 1, samples.stop))
        self._check_gaps(channel, len(samples), range(first, end))
        signal = np.full(len(samples), np.nan)
        for record, block in self._blocks(range(first, end)):
            values = self._decode(block).signals[channel].data.reshape(-1, size)
            places = np.add.outer(starts[record : record + len(values)], np.arange(size))
            inside = (places >= samples.start) & (places < samples.stop)
            signal[places[inside] - samples.start] = values[inside]
        return signal, self.unit(channel)

    def _read_header(self) -> int:
        """Find how the records are laid out, and return how many the header states."""
        with self._path.open("rb") as stream:
            fixed = stream.read(FIXED_BYTES)
            count = int(fixed[SIGNAL_COUNT])
            fields = stream.read(FIXED_BYTES * max(count, 0))
        # Blanked, so that not even a pickle holds the patient's details.
        blanked = fixed[: PERSONAL.start].ljust(PERSONAL.stop) + fixed[PERSONAL.stop :]
        self._header, self._is_bdf = blanked + fields, fixed.startswith(b"\xff")
        sizes = [
            int(fields[BYTES_BEFORE_SIZE * count + 8 * i :][:8]) * (3 if self._is_bdf else 2)
            for i in range(count)
        ]
        if min(sizes) <= 0 or len(fields) < FIXED_BYTES * count:
            raise ValueError
        self._record_bytes = sum(sizes)
        self._start, self._has_gaps = _stated_start(fixed), fixed[VARIANT].endswith(b"+D")
        self._onset_offset = None
        labels = [fields[LABEL_BYTES * i :][1:LABEL_BYTES].strip() for i in range(count)]
        if self._has_gaps or b"DF Annotations" in labels:
            self._onset_offset = sum(sizes[: labels.index(b"DF Annotations")])
        return int(fixed[RECORD_COUNT])

    def _decode(self, records: bytes) -> Any:
        import edfio

        header = bytearray(self._header)
        header[RECORD_COUNT] = b"%-8d" % (len(records) // self._record_bytes)
        read = edfio.read_bdf if self._is_bdf else edfio.read_edf
        return read(bytes(header) + records, header_encoding="latin-1")

    def _blocks(self, records: range) -> Iterator[tuple[int, bytes]]:
        return read_blocks(self._path, len(self._header), self._record_bytes, records)

    def _starts(self, channel: int) -> range | Indices:
        """Return the sample at which each record begins."""
        size = self._signals[channel].samples_per_data_record
        if not self._has_gaps:
            return range(0, self._records * size, size)
        if channel not in self._placed:
            self._placed[channel] = self._place_records(channel, size)
        return self._placed[channel]

    def _place_records(self, channel: int, size: int) -> Indices:
        rate = self._signals[channel].sampling_frequency
        elapsed = np.minimum((self._onsets - self._onsets[:1]) * rate, 2.0**62)
        gaps = elapsed - np.arange(self._records) * size
        # Onsets are rounded, so an overlap of less than a sample is none.
        if (overlaps := np.diff(gaps) <= -1).any():
            raise ValueError(
                f"{self._path}: time runs backwards at data record {overlaps.argmax() + 2}. "
                "Export the recording again."
            )
        gaps = np.maximum.accumulate(np.rint(gaps))
        return np.arange(self._records) * size + gaps.astype(np.intp)

    @cached_property
    def _onsets(self) -> Floats:
        onsets: list[float] = []
        for _, block in self._blocks(range(self._records)):
            for offset in range(self._onset_offset or 0, len(block), self._record_bytes):
                if not (match := ONSET.match(block, offset)):
                    raise ValueError(
                        f"{self._path}: data record {len(onsets) + 1} does not say when it "
                        "begins. Export the recording again."
                    )
                onsets.append(float(match[1]))
        return np.array(onsets)

    def _check_gaps(self, channel: int, length: int, records: range) -> None:
        size = self._signals[channel].samples_per_data_record
        if excess := excess_of_gaps(length, len(records) * size):
            raise ValueError(
                f"{self._path} jumps in time after data record "
                f"{np.diff(self._starts(channel)).argmax() + 1}. {excess} Read the parts with "
                "start and stop."
            )

    def _check_calibration(self, channel: int) -> None:
        # edfio would return uncalibrated numbers.
        signal = self._signals[channel]
        try:
            ranges = [signal.physical_range, signal.digital_range]
            is_valid = all(0 < abs(high - low) < math.inf for low, high in ranges)
        except ValueError:
            is_valid = False
        if not is_valid:
            raise ValueError(
                f"Channel {self.names[channel]!r} of {self._path} has no valid physical and "
                "digital range, so its values cannot be scaled. Export the recording again."
            )


def _text(field: str) -> str:
    return field.partition("\0")[0].strip()  # Some writers end a field as C does, with no blanks.


def _stated_start(fixed: bytes) -> datetime | None:
    """Return the start in a header, unless it has been anonymised."""
    both = fixed[START].decode("latin-1").replace(" ", "0")
    date, time = re.sub(r"\D", ".", both[:8]), re.sub(r"\D", ".", both[8:])
    # EDF+ has the whole year here, and X for a date that is withheld.
    stated = re.match(r"Startdate (X|\d\d-\w{3}-\d{4})\b", fixed[RECORDING].decode("latin-1"))
    if stated:
        start = read_time(f"{stated[1]} {time}", "%d-%b-%Y %H.%M.%S")
    else:  # Two digits stand for 1985 to 2084.
        century = 19 if date[6:] >= "85" else 20
        start = read_time(f"{date[:6]}{century}{date[6:]} {time}", "%d.%m.%Y %H.%M.%S")
    # The format's first day is what anonymisers write.
    return None if start and start.date() == datetime(1985, 1, 1).date() else start
