"""ISHNE, the Holter format: a header, then 16-bit samples of each lead in turn."""

import struct
from pathlib import Path

import numpy as np

from .._validation import Floats
from ._clock import read_time
from ._decoding import decoding, read_column
from ._source import Channel, Source

# The length and offset of the samples, the date, the time, the number of leads, their codes, their
# resolutions in nV, and the rate. The patient's details lie between these, and are skipped.
HEADER = struct.Struct("<14x i 4x i 112x 3h 6x 3h h 12h 24x 12h 42x h 248x")
LEADS = "X Y Z I II III aVR aVL aVF V1 V2 V3 V4 V5 V6 ES AS AI"
LEAD_NAMES = dict(enumerate(LEADS.split(), start=2))
LEAD_FAULT = -32768


class IshneFile(Source):
    """The `Source` for ISHNE 1.0."""

    is_seekable = True

    def __init__(self, path: Path) -> None:
        self._path = path.absolute()
        with decoding(path, "an ISHNE file"), path.open("rb") as stream:
            stated, self._offset, *fields, rate = HEADER.unpack(stream.read(HEADER.size))
            count = fields[6]
            codes, self._nanovolts = fields[7:][:count], fields[19:][:count]
            if not 0 < count <= 12 or min(rate, *self._nanovolts) <= 0:
                raise ValueError
            if not HEADER.size <= self._offset <= (size := path.stat().st_size):
                raise ValueError
        length = (size - self._offset) // (2 * count)
        # Some writers count the samples of one lead, and others those of all.
        if stated > length and stated != length * count:
            raise ValueError(
                f"{path} is truncated: it holds {length:,} of the {stated:,} samples that its "
                "header states. Copy or export it again."
            )
        start = read_time(" ".join(map(str, fields[:6])), "%d %m %Y %H %M %S")
        self.channels = [
            Channel(LEAD_NAMES.get(code, ""), float(rate), length, "mV", start, "ecg")
            for code in codes
        ]

    def read(self, channel: int, samples: range) -> tuple[Floats, str]:
        count = len(self.channels)
        signal = read_column(self._path, self._offset, np.dtype("<i2"), channel, count, samples)
        signal[signal == LEAD_FAULT] = np.nan
        signal *= self._nanovolts[channel] / 1e6
        return signal, "mV"
