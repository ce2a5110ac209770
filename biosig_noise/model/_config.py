"""What each network takes and gives. A model's file records it, so a change needs a refit."""

from enum import IntEnum
from typing import NamedTuple

from .._validation import Modality

WINDOW_SECONDS = 0.5
# The network works on frames at three rates. The slowest has one frame for each window.
FRAME_RATES = (24, 8, 2)


class Config(NamedTuple):
    """The input and the shape of one modality's network."""

    rate: int  # in Hz, to which the signal is resampled
    band: tuple[float, float, float]  # in Hz: the high-pass, and the low-pass's pass and stop edges
    slope_reach: int  # the slope is the change from this many samples before to as many after
    bump: float  # the standard deviation in seconds of each beat's Gaussian in the heatmap
    beat_reach: float  # seconds either way within which the heatmap's mass counts for one beat
    refractory: float  # the shortest RR interval in seconds
    fastest: int  # the highest supported heart rate, in beats a minute
    widths: tuple[int, int, int]  # the channels at each frame rate
    # The dilations of the residual layers: on the way down, at the bottom, and on the way up.
    dilations: tuple[tuple[int, ...], ...]


CONFIGS: dict[Modality, Config] = {
    # Nothing above 48 Hz reaches the network, so all rates from 100 Hz give the same input.
    "ecg": Config(
        rate=96,
        band=(0.6, 40, 48),
        slope_reach=1,
        bump=0.018,
        beat_reach=0.07,
        refractory=0.14,
        fastest=300,
        widths=(32, 64, 64),
        dilations=((1,), (1, 2, 4), (1, 2, 4, 8), (1,), (1,)),
    ),
    "ppg": Config(
        rate=48,
        band=(0.45, 15, 24),
        slope_reach=1,
        bump=0.02,
        beat_reach=0.105,
        refractory=0.18,
        fastest=240,
        widths=(32, 64, 64),
        dilations=((2,), (1, 2, 4, 8), (1, 2, 4, 8), (3, 1), (1,)),
    ),
}


class Noise(IntEnum):
    """The kinds of noise whose level the network gives for each window."""

    ALL = 0  # all that lies in the band of the waves: 0.5 to 40 Hz, or in a PPG to 12 Hz
    MOTION = 1  # within that band
    MUSCLE = 2  # within that band
    WANDER = 3  # below it
    POWERLINE = 4  # above it


class Finding(IntEnum):
    """The network's answers of yes or no for each window."""

    MOTION = 0  # so much of it that it may have moved a beat's peak
    VENTRICULAR = 1  # ventricular tachycardia, flutter or fibrillation
    OTHER_MODALITY = 2  # a PPG given as an ECG, or the reverse
    TOO_FAST = 3
    HEART = 4  # a cardiac signal is present, under however much noise
    FAILURE = 5  # the sensor has failed, or shows something that is no heart and no motion
    UPRIGHT = 6  # the pulses of a PPG point up
