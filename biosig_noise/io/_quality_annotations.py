"""Intervals as WFDB ``~`` annotations, which mark each change of signal quality."""

from collections.abc import Mapping

import numpy as np

from .._files import PathLike
from .._validation import Array, rates_agree
from ..labels import Grade
from ._annotations import CHANNELS_WITH_QUALITY_BITS
from ._formats import check_path, open_source
from ._read import Selection, select_in
from ._table import Timing
from ._wfdb import Record, encode_annotations
from ._wfdb.annotations import CORRECTED, SHUTDOWN

_CLEAN, _NOISY, _UNREADABLE = range(3)  # WFDB's words for the three grades, in their order
_LAST_CHAN = 255


def select_assessed(
    record: PathLike, channels: list[str], fs: float, n_samples: int
) -> list[Selection]:
    """Return channels of a WFDB record, if they are as long and as fast as what was assessed."""
    path = check_path(record)
    if not isinstance(source := open_source(path, Timing(fs)), Record):
        raise ValueError(f"{record} is not a WFDB record. Leave record out.")
    wanted: list[str | int | None] = [name or None for name in channels]
    if len(channels) > 1 and not all(channels):
        # Together they grade every signal, so any of their length tells the frames.
        fitting = [i for i in range(len(source.names)) if source.length(i) == n_samples]
        wanted = [fitting[0] if fitting else 0] * len(channels)
    selected = [select_in(source, path, channel, None) for channel in wanted]
    for chosen in selected:
        if len(chosen.samples) != n_samples or not rates_agree(fs, chosen.rate):
            raise ValueError(
                f"The report covers {n_samples:,} samples at {fs:g} Hz, but channel "
                f"{chosen.name!r} of {record} has {len(chosen.samples):,} at {chosen.rate:g} Hz, "
                "so the annotations would not line up. Assess the whole channel."
            )
    return selected


def quality_annotations(
    intervals: Mapping[str, Array], fs: float, chosen: list[Selection]
) -> bytes:
    """Mark each interval's start: for a WFDB record's channels in frames, or else in samples.

    The marks grade one channel of a record. Those of several together grade every signal.
    """
    index, per_frame, frame_rate = None, 1, fs
    if chosen and isinstance(record := chosen[0].source, Record):
        per_frame, frame_rate = record.samples_per_frame(chosen[0].position), record.frame_rate
        index = chosen[0].position if len(chosen) == 1 else None
    grades = intervals["grade"] - Grade.READABLE
    starts = np.rint(intervals["start"] * fs).astype(np.int64)
    # A frame that two intervals share goes to the worse.
    improves = np.diff(grades, prepend=_CLEAN) < 0
    frames = np.where(improves, -(-starts // per_frame), starts // per_frame)
    later = np.append(frames[1:], -(-round(intervals["end"][-1] * fs) // per_frame))
    kept = frames < np.minimum.accumulate(later[::-1])[::-1]
    notes = intervals["name"]
    if "corrected" in intervals:
        notes = np.where(intervals["corrected"], notes + CORRECTED, notes)
    frames, grades, notes = frames[kept], grades[kept], notes[kept]

    # bxb dates a shutdown back to the last beat unless the very next annotation ends it.
    is_unreadable = grades == _UNREADABLE
    if len(again := np.flatnonzero(is_unreadable[:-1] & is_unreadable[1:]) + 1):
        frames = np.insert(frames, again, frames[again])
        grades, notes = np.insert(grades, again, _NOISY), np.insert(notes, again, "")

    subtypes, chan = np.array(_subtypes(index))[grades].tolist(), min(index or 0, _LAST_CHAN)
    return encode_annotations(frames, frame_rate, "~" * len(frames), notes.tolist(), subtypes, chan)


def _subtypes(index: int | None) -> list[int]:
    """Return the signed bytes for clean, noisy and unreadable. None grades every signal."""
    has_bits = index is not None and index < CHANNELS_WITH_QUALITY_BITS
    noisy = 1 << (index or 0) if has_bits else 0x0F
    unreadable = noisy | noisy << CHANNELS_WITH_QUALITY_BITS | SHUTDOWN
    return [0, noisy, int.from_bytes([unreadable], signed=True)]
