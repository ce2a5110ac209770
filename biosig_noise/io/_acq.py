"""BIOPAC's AcqKnowledge files, which bioread decodes."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import IO, Any

import numpy as np

from .._validation import Floats
from ._decoding import check_unpacked, decoding
from ._source import Channel, Source


class AcqFile(Source):
    """The `Source` for ``.acq``."""

    def __init__(self, path: Path) -> None:
        import bioread

        self._path = path
        with self._open() as stream:
            reader = bioread.reader_for_streaming(stream)
            start = _first_segment_time(reader.datafile.event_markers or [])
            self.channels = [
                Channel(x.name.strip(), x.samples_per_second, x.point_count, x.units.strip(), start)
                for x in reader.datafile.channels
            ]
            end = reader.data_start_offset + reader.data_length
            if not all(0 < x.samples_per_second < math.inf for x in reader.datafile.channels):
                raise ValueError
        if (size := path.stat().st_size) < end:
            raise ValueError(
                f"{path} is truncated: it ends at byte {size:,}, and its samples at {end:,}. Copy "
                "or save it again."
            )

    def read(self, channel: int, samples: range) -> tuple[Floats, str]:
        import bioread

        check_unpacked(self._path, 8 * self.length(channel))
        with self._open() as stream:
            values = bioread.read(stream, [channel]).channels[channel].data
            if len(values) != self.length(channel):
                raise ValueError
        return np.array(values[samples.start : samples.stop], np.float64), self.unit(channel)

    @contextmanager
    def _open(self) -> Iterator[IO[bytes]]:
        # bioread prints each fault, perhaps with text from the file. Our error reports it.
        logger, silence = logging.getLogger("bioread"), lambda _: False
        with self._path.open("rb") as stream, decoding(self._path, "an AcqKnowledge file"):
            logger.addFilter(silence)
            try:
                yield stream
            finally:
                logger.removeFilter(silence)


def _first_segment_time(markers: list[Any]) -> datetime | None:
    # Each segment opens with an "append" marker. Any other may have been added days later.
    first = next((marker for marker in markers if marker.type_code == "apnd"), None)
    # Some files count all markers from a later sample. bioread gives those before it as 2**31 up.
    if first is None or 0 < first.sample_index < 2**31:
        return None
    time = first.date_created_utc
    return time if time and time.timestamp() > 0 else None
