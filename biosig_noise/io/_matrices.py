"""Formats that are a header and then one matrix of samples: NumPy's ``.npy``, WAV and ISHNE."""

import math
import re
import struct
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
import pandas as pd

from .._validation import Floats
from ._clock import read_time
from ._decoding import BLOCK_BYTES, decoding, read_blocks
from ._source import Channel, Source

MAX_COLUMNS, MAX_ROWS = 32, 1000  # The most channels of a .npy file, by how they are laid out.

OPEN_ENDED = 0x7FFF0000  # A WAV recorder that cannot seek back states a size from here up.

# The length and offset of the samples, the date, the time, the number of leads, their codes, their
# resolutions in nV, and the rate. The patient's details lie between these, and are skipped.
ISHNE_HEADER = struct.Struct("<14x i 4x i 112x 3h 6x 3h h 12h 24x 12h 42x h 248x")
LEADS = "X Y Z I II III aVR aVL aVF V1 V2 V3 V4 V5 V6 ES AS AI"
LEAD_NAMES = dict(enumerate(LEADS.split(), start=2))
LEAD_FAULT = -32768


class NpyFile(Source):
    """The `Source` for NumPy's ``.npy``: samples without a rate, names or units.

    The file is not mapped, since touched pages would stay resident.
    """

    is_seekable = True

    def __init__(self, path: Path, fs: float | None) -> None:
        self._path = path.absolute()
        formats = np.lib.format
        with path.open("rb") as stream:
            try:
                is_first = formats.read_magic(stream) == (1, 0)
                read = formats.read_array_header_1_0 if is_first else formats.read_array_header_2_0
                shape, is_fortran, self._dtype = read(stream)
            except (ValueError, TypeError, SyntaxError, TokenError):
                raise ValueError(
                    f"{path} is truncated, or not a NumPy array. Save it again with numpy.save."
                ) from None
            self._offset = stream.tell()

        is_tall = len(shape) == 2 and shape[0] > shape[1]
        count = min(shape) if len(shape) == 2 else 1
        if (
            self._dtype.kind not in "iuf"
            or len(shape) not in (1, 2)
            or min(shape) <= 0
            or count > (MAX_COLUMNS if is_tall else MAX_ROWS)
        ):
            raise ValueError(
                f"{path} holds {self._dtype.name} of shape {shape}. Save real numbers shaped "
                f"(time,) or (channels, time), with at most {MAX_ROWS:,} channels in rows, or "
                f"{MAX_COLUMNS} in columns."
            )
        self.channels = [Channel("", fs, max(shape))] * count
        self._is_interleaved = is_tall != is_fortran
        stored = (path.stat().st_size - self._offset) // self._dtype.itemsize
        if stored < math.prod(shape):
            raise ValueError(
                f"{path} is truncated: it holds {stored:,} of the {math.prod(shape):,} values that "
                "its header states. Copy or save it again."
            )

    def read(self, channel: int, samples: range) -> tuple[Floats, str]:
        offset, columns = self._offset, len(self.channels)
        if not self._is_interleaved:
            offset += channel * self.length(0) * self._dtype.itemsize
            channel, columns = 0, 1
        return _read_column(self._path, offset, self._dtype, channel, columns, samples), ""

    def frame(self) -> pd.DataFrame:
        """Return all channels as columns, for when one of them holds times."""
        rows = range(self.length(0))
        return pd.DataFrame({i: self.read(i, rows)[0] for i in range(len(self.channels))})


class WavFile(Source):
    """The `Source` for WAV, which soundfile decodes. Integers come as the stored counts."""

    is_seekable = True

    def __init__(self, path: Path) -> None:
        import soundfile

        self._path = path.absolute()
        with decoding(path, "a WAV file"), path.open("rb") as stream:
            info = soundfile.info(stream)
            # libsndfile reads what is there, and only notes that more was stated.
            cut = re.search(r"^data : (\d+) \(should be (\d+)", info.extra_info, re.M)
            if cut and int(cut[2]) < int(cut[1]) < OPEN_ENDED:
                raise ValueError
            if "'ds64' chunk of" in info.extra_info:  # The same note, for RF64.
                raise ValueError
        bits = re.fullmatch(r"PCM_\D?(\d+)", info.subtype)
        self._full_scale = 2.0 ** (int(bits[1]) - 1) if bits else 1.0
        # 8 bits are stored without a sign, and libsndfile moves their middle to zero.
        self._middle = 128 if info.subtype == "PCM_U8" else 0
        self.channels = [Channel("", float(info.samplerate), info.frames)] * info.channels

    def read(self, channel: int, samples: range) -> tuple[Floats, str]:
        import soundfile

        signal, step = np.empty(len(samples)), BLOCK_BYTES // (8 * len(self.channels))
        with (
            decoding(self._path, "a WAV file"),
            self._path.open("rb") as stream,
            soundfile.SoundFile(stream) as sound,
        ):
            sound.seek(samples.start)
            for first in range(0, len(signal), step):
                part = signal[first : first + step]
                block = sound.read(len(part), always_2d=True)
                part[:] = block[:, channel].reshape(len(part)) * self._full_scale + self._middle
        return signal, ""


class IshneFile(Source):
    """The `Source` for ISHNE 1.0, the Holter format: 16-bit samples of each lead in turn."""

    is_seekable = True

    def __init__(self, path: Path) -> None:
        self._path = path.absolute()
        with decoding(path, "an ISHNE file"), path.open("rb") as stream:
            stated, self._offset, *fields, rate = ISHNE_HEADER.unpack(
                stream.read(ISHNE_HEADER.size)
            )
            count = fields[6]
            codes, self._nanovolts = fields[7:][:count], fields[19:][:count]
            if not 0 < count <= 12 or min(rate, *self._nanovolts) <= 0:
                raise ValueError
            if not ISHNE_HEADER.size <= self._offset <= (size := path.stat().st_size):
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
        signal = _read_column(self._path, self._offset, np.dtype("<i2"), channel, count, samples)
        signal[signal == LEAD_FAULT] = np.nan
        signal *= self._nanovolts[channel] / 1e6
        return signal, "mV"


def _read_column(
    path: Path, offset: int, dtype: np.dtype[Any], column: int, columns: int, rows: range
) -> Floats:
    """Read one of the `columns` of numbers that are stored row by row after `offset`."""
    signal = np.empty(len(rows))
    for first, block in read_blocks(path, offset, columns * dtype.itemsize, rows):
        values = np.frombuffer(block, dtype)[column::columns]
        signal[first - rows.start :][: len(values)] = values
    return signal
