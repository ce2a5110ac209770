"""A record's annotation file, which wfdb decodes."""

import re
import struct
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from ..._files import PathLike, check_free, write_file
from ..._validation import Array, Indices
from ...labels import CLASSES
from .folders import Folder

SUFFIXES = (".hea", ".dat", ".mat")  # of the record itself
END_OF_FILE = b"\0\0"
# bxb takes a "~" for unreadable only with both these bits, which are those of signals 0 and 1.
SHUTDOWN = 0x30
#: Follows the label in the note of a "~" that is the user's verdict.
CORRECTED = " (corrected)"
_CODES = {"N": 1, "V": 5, "F": 6, "S": 9, "Q": 13, "~": 14}
_NOTE, _SKIP, _SUBTYPE, _CHAN, _AUX = 22, 59, 61, 62, 63
_LONGEST_STEP, _LONGEST_SKIP = 1023, 2**31 - 1


class Annotations(NamedTuple):
    """Annotations in order of time."""

    samples: Indices
    symbols: Array
    subtypes: Indices


def read_annotations(
    folder: Folder, record: str, extension: str, frame_rate: float, rate: float
) -> Annotations:
    """Return a record's annotations, counted in samples at `rate`."""
    import wfdb

    if not isinstance(extension, str) or not re.fullmatch(r"\.?\w+", extension):
        raise ValueError(f"extension must be a file's suffix, such as 'atr'; got {extension!r}.")
    extension = extension.removeprefix(".")
    location = folder.locate(f"{record}.{extension}")
    try:
        content = folder.read(f"{record}.{extension}")
    except FileNotFoundError:
        raise FileNotFoundError(
            f"There is no annotation file {location}. Pass as extension the suffix of the record's "
            "annotation file, such as 'atr' or 'qrs'."
        ) from None
    try:
        if not content.endswith(END_OF_FILE):  # wfdb would return those up to the cut.
            raise ValueError
        # A copy, since wfdb reads only files, and this one may have come from PhysioNet.
        with TemporaryDirectory() as scratch:
            Path(scratch, "record.atr").write_bytes(content)
            found = wfdb.read_annotations(Path(scratch, "record.atr"))
        subtypes, notes = np.array(found.subtype, np.intp), found.aux_note
        samples = np.rint(found.sample * (rate / (found.fs or frame_rate))).astype(np.intp)
    except Exception:  # On a damaged file, a decoder fails in any way at all.
        raise ValueError(
            f"{location} is truncated, or not a WFDB annotation file. Copy or download it again."
        ) from None
    # In our mark for one unreadable channel, the other bits of SHUTDOWN are only there for bxb.
    noisy = subtypes & 0x0F
    our_notes = [label.text + ending for label in CLASSES for ending in ("", CORRECTED)]
    is_ours = np.isin(notes, our_notes) & np.isin(noisy, [1, 2, 4, 8])
    is_ours &= subtypes & SHUTDOWN == SHUTDOWN
    subtypes[is_ours] = (noisy | noisy << 4)[is_ours].astype(np.int8)
    order = np.argsort(samples, kind="stable")
    return Annotations(samples[order], np.array(found.symbol, object)[order], subtypes[order])


def encode_annotations(
    samples: Array,
    rate: float,
    symbols: Sequence[str],
    notes: Sequence[str],
    subtypes: Sequence[int] | None = None,
    chan: int = 0,
) -> bytes:
    """Return the bytes that ``wfdb.wrann`` writes for annotations that count at `rate`.

    That takes milliseconds for even one annotation, which a batch of short files would notice.
    """
    if not len(samples):
        return END_OF_FILE
    resolution = f"## time resolution: {str(rate).removesuffix('.0')}"
    # A step back and a step of no type end the notes that describe the file.
    words = [_word(_NOTE, 0), _note(resolution), _skip(-1), _word(0, 1)]
    steps = np.diff(samples, prepend=0).tolist()
    for step, symbol, note, subtype in zip(
        steps, symbols, notes, subtypes or [0] * len(steps), strict=True
    ):
        while step > _LONGEST_STEP:
            words.append(_skip(skipped := min(step, _LONGEST_SKIP)))
            step -= skipped
        words.append(_word(_CODES[symbol], step))
        if subtype:
            words.append(_word(_SUBTYPE, subtype & 0xFF))
        if chan:  # It holds for all that follow.
            words.append(_word(_CHAN, chan))
            chan = 0
        if note:
            words.append(_note(note))
    return b"".join([*words, END_OF_FILE])


def _word(code: int, value: int) -> bytes:
    return struct.pack("<H", code << 10 | value)


def _skip(samples: int) -> bytes:
    return _word(_SKIP, 0) + struct.pack("<hH", samples >> 16, samples & 0xFFFF)


def _note(text: str) -> bytes:
    return _word(_AUX, len(text)) + text.encode("ascii") + b"\0" * (len(text) % 2)


def write_annotations(path: PathLike, content: bytes, *, overwrite: bool) -> None:
    """Write what `encode_annotations` returned, under a name that is no part of a record."""
    file = check_free(path, overwrite=overwrite)
    if file.suffix.lower() in ("", *SUFFIXES):
        raise ValueError(
            f"{file} is not a name for an annotation file. Give the record's name and a suffix of "
            f"its own, such as '{file.stem}.qual'."
        )
    write_file(file, content, overwrite=overwrite)
