"""What the reader of a file format provides."""

from typing import Protocol

from .._validation import Floats

MAX_GAP_SAMPLES = 50_000_000  # Nearly 14 hours at 1 kHz.
RATE_TOLERANCE = 0.02


def rates_agree(given: float, true: float) -> bool:
    """Tell whether a rate is the true one, give or take a clock's error."""
    return abs(given - true) <= RATE_TOLERANCE * true


class Source(Protocol):
    """An opened recording, whose samples are read on demand. Channels go by index."""

    @property
    def names(self) -> list[str]:
        """The channels' names as the file has them, so possibly empty or repeated."""

    def rate(self, channel: int) -> float | None:
        """Return a channel's sampling rate in Hz, or None if it is unknown."""

    def length(self, channel: int) -> int:
        """Return a channel's number of samples, missing ones included."""

    def unit(self, channel: int) -> str:
        """Return a channel's unit, or an empty string."""

    def read(self, channel: int, samples: range) -> tuple[Floats, str]:
        """Return consecutive samples in physical units, and their unit."""
