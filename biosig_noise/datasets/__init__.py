"""Simulated ECG, PPG and noise whose truth is known, and noise added at a stated level."""

from ._ecg import simulate_ecg
from ._mixing import add_noise
from ._noise import simulate_noise
from ._ppg import simulate_ppg
from ._protocol import LabelledRecording, make_recording

__all__ = [
    "LabelledRecording",
    "add_noise",
    "make_recording",
    "simulate_ecg",
    "simulate_noise",
    "simulate_ppg",
]
