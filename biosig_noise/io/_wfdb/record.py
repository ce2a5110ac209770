"""A WFDB record, with its segments joined."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..._validation import Floats
from .._source import Channel, Source
from .annotations import Annotations, read_annotations
from .folders import Folder
from .header import NULL, RecordHeader, SignalSpec, parse_header
from .samples import StoredChannel

# Micro is spelled with u, the micro sign or the Greek letter.
NANOVOLTS = {"V": 1e9, "mV": 1e6, "uV": 1e3, "\u00b5V": 1e3, "\u03bcV": 1e3, "nV": 1.0}


class _SegmentPart(NamedTuple):
    """The part of a read that lies in one segment."""

    stored: StoredChannel
    frames: range  # Counted from the segment's beginning.
    position: int  # The frame of the record at which they begin.


class Record(Source):
    """The `Source` for WFDB.

    The segments are joined here, so that each is checked and converted to one unit.
    """

    def __init__(self, folder: Folder, name: str, fs: float | None = None) -> None:
        self._folder, self._name = folder, name
        self._location = folder.locate(f"{name}.hea")
        self._header = self._read_header(name)
        # A variable layout opens with an empty segment that lists all the channels. In a fixed
        # one, any segment does.
        segments = self._header.segments
        self._variable = bool(segments) and segments[0][1] == 0
        layout = next((segment for segment, _ in segments if segment != NULL), None)
        listing = self._read_header(layout) if layout else self._header
        self._signals, start = listing.signals, self._header.start_time
        if start is None and segments and layout == segments[0][0]:
            start = listing.start_time
        if not self._signals:
            raise ValueError(f"{self._location} lists no signals. Pass a record that has some.")
        self.frame_rate = self._header.frame_rate  # The rate at which annotations count.
        # The format's default rate is only a guess, so it gives way to `fs`.
        self._given_rate = None if self._header.states_rate else fs
        self.channels = [
            Channel(signal.name, self._rate(signal), unit=signal.unit, start_time=start)
            for signal in self._signals
        ]

    def samples_per_frame(self, channel: int) -> int:
        """Return how many of a channel's samples each frame holds."""
        return self._signals[channel].samples_per_frame

    def length(self, channel: int) -> int:
        """Return a channel's number of samples, missing ones included."""
        frames = self._header.frames
        if frames is None:  # The other signals' files tell the length of one that has none.
            stored = [i for i, signal in enumerate(self._signals) if signal.file != NULL]
            for index in [channel] if channel in stored else stored[:1]:
                frames = StoredChannel(self._folder, self._header, index).count_frames()
        return (frames or 0) * self.samples_per_frame(channel)

    def annotations(self, channel: int, extension: str) -> Annotations:
        """Return the annotations in a file beside the header, at a channel's rate."""
        rate = self._rate(self._signals[channel])
        return read_annotations(self._folder, self._name, extension, self.frame_rate, rate)

    def check_pieces(self, channel: int) -> str | None:
        """Check every segment's file, and return the unit of all, if they can be read in pieces."""
        frames = range(self.length(channel) // self.samples_per_frame(channel))
        files = [piece.stored for piece in self._pieces(channel, frames)]
        if not all(stored.is_seekable for stored in files):
            return None
        for stored in files:
            stored.check_end()
        return self._common_unit(self._signals[channel], [stored.signal for stored in files])

    def read(self, channel: int, samples: range) -> tuple[Floats, str]:
        """Return consecutive samples in physical units, and their unit."""
        per_frame = self.samples_per_frame(channel)
        frames = range(samples.start // per_frame, -(-samples.stop // per_frame))
        pieces = list(self._pieces(channel, frames))
        for piece in pieces:
            piece.stored.refuse_truncated()
        unit = self._common_unit(self._signals[channel], [piece.stored.signal for piece in pieces])

        # Filled from left to right, so that a damaged file fails before the memory is touched.
        signal, filled = _allocate(len(frames) * per_frame), 0
        for stored, own_frames, position in pieces:
            own_unit = stored.signal.unit
            scale = 1 if own_unit == unit else NANOVOLTS[own_unit] / NANOVOLTS[unit]
            begin = (position - frames.start) * per_frame
            for block in stored.blocks(own_frames):
                signal[filled:begin] = np.nan
                filled = begin + len(block)
                np.multiply(block, scale, out=signal[begin:filled])
                begin = filled
        signal[filled:] = np.nan
        return signal[samples.start % per_frame :][: len(samples)], unit

    def _rate(self, signal: SignalSpec) -> float:
        return self._given_rate or self.frame_rate * signal.samples_per_frame

    def _read_header(self, name: str) -> RecordHeader:
        file = f"{name}.hea"
        return parse_header(self._folder.read(file), self._folder.locate(file))

    def _pieces(self, channel: int, frames: range) -> Iterator[_SegmentPart]:
        """Yield the parts of `frames` that have samples, opening no other segment."""
        if not self._header.segments and self._signals[channel].file != NULL:
            yield _SegmentPart(
                StoredChannel(self._folder, self._header, channel), frames, frames.start
            )
        begin = 0
        for name, length in self._header.segments:
            own = range(max(frames.start - begin, 0), min(frames.stop - begin, length))
            if own and name != NULL and (stored := self._find_in_segment(channel, name, length)):
                yield _SegmentPart(stored, own, begin + own.start)
            begin += length

    def _find_in_segment(self, channel: int, name: str, length: int) -> StoredChannel | None:
        segment = self._read_header(name)
        wanted = self._signals[channel]
        if segment.segments:
            raise self._misfit(name, "has segments of its own")

        namesakes = [i for i, signal in enumerate(segment.signals) if signal.name == wanted.name]
        if not namesakes and self._variable:
            return None
        if len(namesakes) != (expected := self.names.count(wanted.name)):
            raise self._misfit(
                name, f"has {len(namesakes)} channel(s) named {wanted.name!r}, not {expected}"
            )
        index = namesakes[self.names[:channel].count(wanted.name)]
        found = segment.signals[index]
        if found.samples_per_frame != wanted.samples_per_frame or not math.isclose(
            segment.frame_rate, self.frame_rate, rel_tol=1e-6
        ):
            raise self._misfit(name, f"does not store {wanted.name!r} at the record's rate")
        if found.file == NULL:
            return None
        stored = StoredChannel(self._folder, segment, index)
        if (frames := stored.count_frames()) != length:
            raise self._misfit(name, f"has a length of {frames}, not {length}")
        return stored

    def _misfit(self, segment: str, problem: str) -> ValueError:
        return ValueError(
            f"Segment {segment} of {self._location} {problem}. Correct the headers, or read that "
            "segment as a record of its own."
        )

    def _common_unit(self, listed: SignalSpec, stored: list[SignalSpec]) -> str:
        """Return the unit that all of `stored` can be given in, the listed one if possible."""
        units = {signal.unit for signal in stored}
        if not units or units | {listed.unit} <= NANOVOLTS.keys():
            return listed.unit
        if len(units) > 1:
            raise ValueError(
                f"Channel {listed.name!r} of {self._location} changes its unit between segments "
                f"({', '.join(sorted(units))}). Read them one at a time, or with start and stop."
            )
        return units.pop()


def _allocate(length: int) -> Floats:
    try:
        return np.empty(length)
    except MemoryError as error:
        raise MemoryError(
            f"{length:,} samples take {length * 8 / 1e9:.1f} GB, which is not free. Read parts "
            "with start and stop, or correct the length in the header if it is wrong."
        ) from error
