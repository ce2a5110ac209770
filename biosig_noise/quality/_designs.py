"""What is measured in each modality. A change here needs the models refitted."""

from typing import NamedTuple

from .._kernels.shapes import Edges


class Match(NamedTuple):
    """A search for the best repeat of each piece of a band."""

    band: str
    piece: float  # seconds: 0.25, 0.5 or 1
    lags: tuple[float, float]


class Design(NamedTuple):
    """The rate that a signal is brought to, and what is measured there."""

    rate: int
    passed: float  # the resampling filter's edges in Hz
    stopped: float
    bands: dict[str, Edges]
    detailed: tuple[str, ...]  # bands whose quiet and peaks are measured too
    matches: tuple[Match, ...]
    beat_band: str  # its swing is the beat's size
    sharp_band: str  # it is lopsided while there are beats
    floor_band: str
    plain_wander: float  # in dB against the beats' size: from here on it is never clean
    lowest_tone: float  # mains that is aliased below this many Hz cannot be told from the heart


DESIGNS = {
    # Nothing above 48 Hz reaches the bands, so every rate from 100 Hz gives the same.
    "ecg": Design(
        rate=96,
        passed=40,
        stopped=48,
        bands={
            "wander": (0.05, 0.2, 0.4, 0.9),
            "low": (0.4, 0.9, 2, 4),
            "middle": (2, 6, 8, 16),
            "qrs": (5, 10, 20, 30),
            "high": (20, 32, 48, 49),
            "slow": (0.1, 0.4, 8, 20),
            "whole": (0.5, 4, 35, 48),
        },
        detailed=("middle", "qrs", "high", "whole"),
        matches=(
            Match("slow", 0.5, (0.25, 3)),
            Match("middle", 0.5, (0.25, 3)),
            Match("middle", 1, (0.25, 2.5)),
        ),
        beat_band="whole",
        sharp_band="whole",
        floor_band="high",
        plain_wander=-9,
        lowest_tone=30,
    ),
    "ppg": Design(
        rate=48,
        passed=18,
        stopped=24,
        bands={
            "wander": (0.05, 0.2, 0.3, 0.6),
            "1 Hz": (0.3, 0.6, 0.9, 1.5),
            "2 Hz": (0.9, 1.5, 1.7, 2.4),
            "3 Hz": (1.7, 2.4, 2.7, 3.6),
            "4 Hz": (2.7, 3.6, 4, 5),
            "6 Hz": (4, 5, 6, 7.5),
            "high": (6, 8, 16, 20),
            "pulse": (0.3, 0.6, 5, 7),
            "slope": (0, 5, 5, 7.5),
        },
        detailed=("pulse", "slope", "high"),
        matches=(
            Match("pulse", 0.5, (0.25, 0.6)),
            Match("pulse", 1, (0.25, 0.6)),
            Match("pulse", 1, (0.6, 1.2)),
            Match("pulse", 1, (1.2, 2.2)),
            Match("slope", 0.5, (0.25, 0.6)),
            Match("slope", 0.5, (0.25, 2.2)),
            Match("slope", 1, (0.25, 0.6)),
            Match("slope", 1, (0.6, 1.2)),
            Match("slope", 1, (1.2, 2.2)),
            Match("high", 1, (0.25, 2.2)),
        ),
        beat_band="pulse",
        sharp_band="slope",
        floor_band="high",
        plain_wander=3,
        lowest_tone=8,
    ),
}
