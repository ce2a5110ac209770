"""Simulated signals and noise whose truth is known, and noise added at a stated level."""

from ._ecg import simulate_ecg
from ._emg import make_gestures, simulate_emg
from ._mixing import add_noise
from ._nirs import LabelledSpectra, make_spectra
from ._noise import simulate_noise
from ._ppg import simulate_ppg
from ._protocol import LabelledRecording, make_recording

__all__ = [
    "LabelledRecording",
    "LabelledSpectra",
    "add_noise",
    "make_gestures",
    "make_recording",
    "make_spectra",
    "simulate_ecg",
    "simulate_emg",
    "simulate_noise",
    "simulate_ppg",
]
