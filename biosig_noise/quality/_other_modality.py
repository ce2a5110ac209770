"""Noticing a PPG that is assessed as an ECG, or the reverse."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from ..model import WINDOW_SECONDS, Finding
from ._prediction import THRESHOLD, Prediction

_LEAST_SECONDS = 1.5
_LEAST_SHARE = 0.1  # of the signal. In a noisy PPG, only the calm stretches show what it is.
_DOMINANCE = 4  # times as long as the signal has sure beats of the modality that was expected


class ModalityEvidence(NamedTuple):
    """Seconds of signal, and how many of them look like the other modality or the expected one."""

    signal: float = 0
    other: float = 0
    expected: float = 0

    @classmethod
    def of(cls, prediction: Prediction, fs: float, end: int) -> Self:
        """Take the network's findings on the samples before `end`."""
        invalid, steps = prediction.invalid, prediction.steps
        lost = int((invalid[:, 1] - invalid[:, 0]).sum()) / fs if len(invalid) else 0
        other = np.count_nonzero(prediction.findings[:, Finding.OTHER_MODALITY] > 0.5)
        sure = int(
            (np.concatenate([steps[1:], [end]]) - steps) @ (prediction.confidence >= THRESHOLD)
        )
        return cls(len(prediction.proba) * WINDOW_SECONDS - lost, other * WINDOW_SECONDS, sure / fs)

    @classmethod
    def pooled(cls, parts: Iterable[Self]) -> Self:
        """Add up several signals, so that one odd window among thousands decides nothing."""
        return cls(*map(sum, zip(*parts, strict=True)))

    def refuse_ppg(self) -> None:
        """Raise if what was only assumed to be an ECG is plainly a PPG."""
        if self.other >= max(
            _LEAST_SECONDS, _LEAST_SHARE * self.signal, _DOMINANCE * self.expected
        ):
            raise ValueError(
                "The signal looks like a PPG, but no modality was given, so it was taken for an "
                "ECG. Pass modality='ppg' or, if it is an ECG after all, modality='ecg'. Beats "
                "are grouped and classified in an ECG only."
            )
