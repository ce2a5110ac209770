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


class AcqFile:
    """The `Source` for ``.acq``."""

    def __init__(self, path: Path) -> None:
        import bioread

        self._path = path
        with self._open() as stream:
            reader = bioread.reader_for_streaming(stream)
            self._channels = reader.datafile.channels
            self._start = _first_segment_time(reader.datafile.event_markers or [])
            end = reader.data_start_offset + reader.data_length
            if not all(0 < x.samples_per_second < math.inf for x in self._channels):
                raise ValueError
        if (size := path.stat().st_size) < end:
            raise ValueError(
                f"{path} is truncated: it ends at byte {size:,}, and its samples at {end:,}. Copy "
                "or save it again."
            )

    @property
    def names(self) -> list[str]:
        """The channels' names."""
        return [channel.name.strip() for channel in self._channels]

    def rate(self, channel: int) -> float:
        """Return a channel's sampling rate in Hz."""
        return float(self._channels[channel].samples_per_second)

    def length(self, channel: int) -> int:
        """Return a channel's number of samples."""
        return int(self._channels[channel].point_count)

    def unit(self, channel: int) -> str:
        """Return a channel's unit."""
        return self._channels[channel].units.strip()

    def start_time(self, channel: int) -> datetime | None:
        """Return when the first segment was begun, in UTC."""
        return self._start

    def check_pieces(self, channel: int) -> str | None:
        """Return None: bioread decodes a channel from its beginning."""
        return None

    def read(self, channel: int, samples: range) -> tuple[Floats, str]:
        """Return consecutive samples in physical units, and their unit."""
        import bioread

        with self._open() as stream:
            values = bioread.read(stream, [channel]).channels[channel].data
            if len(values) != self.length(channel):
                raise ValueError
        return np.array(values[samples.start : samples.stop], np.float64), self.unit(channel)

    @contextmanager
    def _open(self) -> Iterator[IO[bytes]]:
        # bioread prints each fault, perhaps with text from the file. Our error reports it.
        logger, silence = logging.getLogger("bioread"), lambda _: False
        with self._path.open("rb") as stream:
            logger.addFilter(silence)
            try:
                yield stream
            except Exception:  # bioread reads on after a fault, and then fails in any way at all.
                raise ValueError(
                    f"{self._path} is truncated, damaged, or not an AcqKnowledge file. Copy or "
                    "save it again."
                ) from None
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
