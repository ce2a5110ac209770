"""WAV, which soundfile decodes."""

import re
from pathlib import Path

import numpy as np

from .._validation import Floats
from ._decoding import BLOCK_BYTES, decoding
from ._source import Channel, Source

OPEN_ENDED = 0x7FFF0000  # A recorder that cannot seek back states a size from here up.


class WavFile(Source):
    """The `Source` for WAV. Integers come as the counts that were stored."""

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
