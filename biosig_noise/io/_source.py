"""A recording's channels in any format: what a reader provides, and how one is named and chosen."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from datetime import datetime
from numbers import Integral
from typing import NamedTuple

from .._validation import Array, Floats, Modality
from ._samples import OtherReading


class Channel(NamedTuple):
    """What a header says of one channel."""

    name: str  # As it may be shown, possibly empty or repeated.
    rate: float | None = None
    length: int = 0
    unit: str = ""
    start_time: datetime | None = None
    modality: Modality | None = None


class Source(ABC):
    """An opened recording, whose samples are read on demand. Channels go by index.

    A reader lists its `channels` and adds `read`. If it must look past the header for a rate, a
    length or a start, it leaves that out of the list and overrides the method.
    """

    channels: list[Channel]
    is_seekable = False

    @abstractmethod
    def read(self, channel: int, samples: range) -> tuple[Floats, str]:
        """Return consecutive samples in physical units, and their unit."""

    @property
    def names(self) -> list[str]:
        """The channels' names as they may be shown."""
        return [channel.name for channel in self.channels]

    @property
    def written_names(self) -> list[str]:
        """The same as the file has them. They may be personal, so they are only to be matched."""
        return self.names

    def rate(self, channel: int) -> float | None:
        """Return a channel's sampling rate in Hz, or None if it is unknown."""
        return self.channels[channel].rate

    def length(self, channel: int) -> int:
        """Return a channel's number of samples, missing ones included."""
        return self.channels[channel].length

    def unit(self, channel: int) -> str:
        """Return a channel's unit, or an empty string."""
        return self.channels[channel].unit

    def start_time(self, channel: int) -> datetime | None:
        """Return the clock time of a channel's first sample, if the file states it."""
        return self.channels[channel].start_time

    def modality(self, channel: int) -> Modality | None:
        """Return a channel's modality, if the file states it apart from the name."""
        return self.channels[channel].modality

    def check_pieces(self, channel: int) -> str | None:
        """Check a whole channel and return its pieces' unit, or None if it must be read whole."""
        return self.unit(channel) if self.is_seekable else None

    def other_readings(self, channel: int) -> tuple[OtherReading, ...]:
        """Return the other samples on which corrections of a whole channel may have been made."""
        return ()

    def has_labels(self, channel: int) -> bool:
        """Tell whether a column beside a channel is named as one of labels."""
        return False

    def labels(self, channel: int, name: str | None, samples: range) -> Array | None:
        """Return a column's label for each sample, or None if the format has no columns."""
        return None


def unique_names(names: list[str]) -> list[str]:
    """Tell unnamed and equally named channels apart by their index."""
    names = [name or f"channel {index}" for index, name in enumerate(names)]
    while len(counts := Counter(names)) < len(names):
        names = [f"{name} #{i}" if counts[name] > 1 else name for i, name in enumerate(names)]
    return names


def _short(name: str) -> str:
    """Drop what explains a name, as in "ECG (mV)" or DICOM's "aVR, augmented voltage, right"."""
    return re.sub(r"(?<=\S)(?: *[\[(].*[\])]|, .*)$", "", name)


def matching(channel: str, names: list[str]) -> list[int]:
    """Return the indices of the names that fit best."""
    wanted = channel.strip().casefold()
    lead = f"lead {wanted}"
    return (
        [i for i, name in enumerate(names) if name == channel]
        or [i for i, name in enumerate(names) if name.casefold() == wanted]
        or [i for i, name in enumerate(names) if _short(name).casefold() == wanted]
        or [i for i, name in enumerate(names) if _short(name).casefold() == lead]
    )


def find_channel(channel: str | int | None, names: list[str], path: str) -> int:
    """Return the index of the channel meant, among unique `names`."""
    if channel is None:
        matches = list(range(len(names)))
        problem = f"{path} has {len(names)} channels."
    elif isinstance(channel, str):
        matches = matching(channel, names)
        problem = f"{path} has {'more than one' if matches else 'no'} channel {channel!r}."
    elif isinstance(channel, Integral) and not isinstance(channel, bool):
        matches = [int(channel)] if 0 <= channel < len(names) else []
        problem = f"{path} has no channel {channel}."
    else:
        raise TypeError(
            f"channel must be one name or index; got {channel!r}. Read several one at a time."
        )
    if len(matches) != 1:
        raise ValueError(
            f"{problem} Pass as channel one of {', '.join(map(repr, names))}, or its index, "
            "counted from 0."
        )
    return matches[0]
