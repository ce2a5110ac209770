"""What the reader of a file format provides."""

from typing import Protocol

from .._validation import Floats


class Source(Protocol):
    """An opened recording, whose samples are read on demand. Channels go by index."""

    @property
    def names(self) -> list[str]:
        """The channels' names as the file has them, so possibly empty or repeated."""

    def rate(self, channel: int) -> float:
        """Return a channel's sampling rate in Hz."""

    def length(self, channel: int) -> int:
        """Return a channel's number of samples, missing ones included."""

    def read(self, channel: int, samples: range) -> tuple[Floats, str]:
        """Return consecutive samples in physical units, and their unit."""
