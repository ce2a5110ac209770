"""The samples of one channel in one signal file.

They are unpacked here because wfdb (7.2.0) decodes only what its own reading of the header
describes, which fails on a length of 0 and on lines after the announced signals. It also
starts format 8 from 0 where the header leaves that to the ADC's zero, and is slower on short
pieces and on segments.
"""

from collections.abc import Iterator

import numpy as np

from ..._validation import Array, Floats
from .._decoding import decoding
from .folders import Folder
from .header import FORMATS, RecordHeader

# All the channels of a file are unpacked at once, so this bounds the memory that it takes.
BLOCK_SAMPLES = 2**22
DIFFERENCE_FORMAT = 8


class StoredChannel:
    """One channel of a single segment."""

    def __init__(self, folder: Folder, header: RecordHeader, index: int) -> None:
        self._folder, self._header = folder, header
        self.signal = header.signals[index]
        self._location = folder.locate(self.signal.file)
        self._bits, self._group_samples, self._group_bytes = FORMATS[self.signal.format]
        sizes = [x.samples_per_frame * (x.file == self.signal.file) for x in header.signals]
        self._frame_samples, self._place = sum(sizes), sum(sizes[:index])

    @property
    def is_seekable(self) -> bool:
        """Whether a stretch can be decoded without all that comes before it."""
        return self.signal.format != DIFFERENCE_FORMAT

    def count_frames(self) -> int:
        """Return the header's length or, where it has none, the file's."""
        frames = self._frames_in_file() if self._header.frames is None else self._header.frames
        if frames is None:
            raise ValueError(
                f"{self._location} is compressed, so its header must state the number of samples. "
                "Add it to the header's first line, after the rate."
            )
        return frames

    def refuse_truncated(self) -> None:
        """Raise if the file is missing, or shorter than its header says."""
        found, stated = self._frames_in_file(), self._header.frames
        if found is not None and stated is not None and found < stated:
            raise ValueError(
                f"{self._location} is truncated: it holds {found:,} of the {stated:,} samples that "
                "its header states. Copy or download it again, or correct the header's length."
            )

    def check_end(self) -> None:
        """Like `refuse_truncated`, and also for a compressed file, whose size tells nothing."""
        self.refuse_truncated()
        if not self._group_bytes:
            self._decompress(self.count_frames() - 1, self.count_frames())

    def blocks(self, frames: range) -> Iterator[Floats]:
        """Yield the samples of `frames`, short of any that a skew moves past the end."""
        signal, step = self.signal, max(1, BLOCK_SAMPLES // self._frame_samples)
        first = frames.start + signal.skew
        end = min(frames.stop + signal.skew, self.count_frames())
        read, level = self._unpack if self._group_bytes else self._decompress, signal.initial_value
        for block in range(first if self.is_seekable else 0, end, step):
            counts = read(block, min(block + step, end)).astype(np.float64).ravel()
            if self.is_seekable:
                counts[counts == -(2 ** (self._bits - 1))] = np.nan
            else:
                counts = counts.cumsum() + level
                level, counts = (
                    counts[-1],
                    counts[max(first - block, 0) * signal.samples_per_frame :],
                )
            yield (counts - signal.baseline) / signal.gain

    def _frames_in_file(self) -> int | None:
        size = max(0, self._folder.size(self.signal.file) - self.signal.byte_offset)
        if not self._group_bytes:
            return None
        return size * self._group_samples // (self._group_bytes * self._frame_samples)

    def _unpack(self, first: int, end: int) -> Array:
        group, skipped = divmod(first * self._frame_samples, self._group_samples)
        count, offset = (end - first) * self._frame_samples, group * self._group_bytes
        size = -(-(skipped + count) // self._group_samples) * self._group_bytes
        content = self._folder.read_part(self.signal.file, self.signal.byte_offset + offset, size)
        if len(content) * self._group_samples < (skipped + count) * self._group_bytes:
            raise ValueError(f"{self._location} is truncated. Copy or download it again.")
        # The last group of a file may be cut short.
        counts = _integers(content.ljust(size, b"\0"), self.signal.format)[skipped:][:count]
        return counts.reshape(end - first, -1)[:, self._place :][:, : self.signal.samples_per_frame]

    def _decompress(self, first: int, end: int) -> Array:
        import soundfile

        per_frame = self.signal.samples_per_frame
        with (
            self._folder.open(self.signal.file) as stream,
            decoding(self._location, "the FLAC file that its header describes"),
            soundfile.SoundFile(stream) as sound,
        ):
            sound.seek(first * per_frame + self.signal.byte_offset)  # Here it counts samples.
            counts = sound.read((end - first) * per_frame, "int32", always_2d=True)
            if counts.shape != ((end - first) * per_frame, self._frame_samples // per_frame):
                raise ValueError
            bits = {"PCM_S8": 8, "PCM_16": 16, "PCM_24": 24}[sound.subtype]
        return counts[:, self._place // per_frame] >> (32 - bits)


def _integers(content: bytes, code: int) -> Array:
    """Return the signed values in whole groups of bytes."""
    bits, _, size = FORMATS[code]
    if plain := {8: "i1", 16: "<i2", 61: ">i2", 32: "<i4"}.get(code):
        return np.frombuffer(content, plain)
    if code in (80, 160):
        return np.frombuffer(content, f"<u{size}").astype(np.int32) - 2 ** (bits - 1)
    byte = np.frombuffer(content, np.uint8).reshape(-1, size).T
    word = sum(byte[i].astype(np.uint32) << 8 * i for i in range(size))
    if code == 212:
        fields = [word, word >> 16 & 0xFF | word >> 4 & 0xF00]
    elif code == 310:
        fields = [word >> 1, word >> 17, word >> 11 & 0x1F | word >> 22 & 0x3E0]
    else:
        fields = [word, word >> 10, word >> 20] if code == 311 else [word]
    # Shifting up and back drops the other fields' bits, and extends the sign.
    return (np.column_stack(fields) << 32 - bits).view(np.int32).ravel() >> 32 - bits
