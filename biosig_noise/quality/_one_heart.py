"""Refusing to fuse rows that are not leads of one heart.

Rows may as well be epochs, people, or other sensors. Only what is plain counts: a channel that is
noisy, dead or wrong for a while is left to the vote.
"""

import numpy as np
from scipy.ndimage import uniform_filter1d

from .._validation import Floats, Modality
from ..io import unique_names
from ..preprocessing import nearest
from ._fusion import NEAR, Witness, beats_where_both_are_sure, usual_lag
from ._other_modality import ModalityEvidence
from ._report import QualityReport

# Seconds by which a lag may stray from its usual value: a near one, and a far one. Any two steady
# rhythms keep some lag for a while, so a far one counts only if it follows each beat closely.
_JITTER = {"ecg": (0.035, 0.012), "ppg": (0.05, 0.025)}
_LEAST_IN_STEP = 0.4  # of the beats. Real leads have over a half, and two hearts about a fifth.
_STRETCH_BEATS, _MOST_OF_STRETCH, _FEW_STRETCHES = 40, 0.7, 0.05
_MOST_LAGS, _OTHER_LAG = 3, 0.05  # among one heart's channels, and the seconds between two
_FEW_BEATS, _MANY_BEATS = 5, 30
_PART, _NEARLY_ALL = 0.25, 0.8  # of a recording
# The share of a row that must look like the other modality. A loose lead can resemble a PPG for a
# while, but hardly any PPG resembles an ECG.
_LEAST_OTHER = {"ecg": 0.7, "ppg": 0.2}
_LEAST_OTHER_SECONDS = 3


class DifferentHeartsError(ValueError):
    """Rows that were given as simultaneous channels do not show the same heart."""

    @property
    def cause(self) -> str:
        """The message without its remedies, which are for an array."""
        return str(self).rpartition(_REMEDIES)[0]


_REMEDIES = (
    " If the rows are separate recordings or epochs, pass them one at a time, or give them to "
    "NoiseDetector.predict or HRVFeatures, which take a row for each. If some are leads of one "
    "heart, select those and pass only them."
)


def check_one_heart(
    reports: list[QualityReport], witnesses: list[Witness], reference: int, suspects: list[int]
) -> None:
    """Raise if a channel is of the other modality, or a suspect is not the reference's heart."""
    modality, main = reports[0].modality, witnesses[reference]

    def refuse(channel: int, fault: str) -> None:
        names = unique_names([report.channel for report in reports])
        raise DifferentHeartsError(
            f"The channels are not leads of one heart: {names[channel]!r} {fault} "
            f"{names[reference]!r}.{_REMEDIES}"
        )

    # Where no channel is of the right kind, the modality is at fault, and the reasons say so.
    if main.sure_seconds >= _PART * reports[0].duration:
        for channel, report in enumerate(reports):
            if channel != reference and _is_other_modality(report):
                refuse(channel, f"looks like {'a PPG' if modality == 'ecg' else 'an ECG'}, unlike")
    for channel in suspects:
        # A runner's PPG can follow the stride, and be sure of it. It is then not quiet.
        quiet = min(reports[i]._prediction.is_quiet.mean() for i in (channel, reference))
        if (modality == "ecg" or quiet > 0.5) and _differ(witnesses[channel], main, modality):
            refuse(channel, "has clear beats that keep no step with those of")
    if len(suspects) > 1 and _are_scattered(witnesses, main):
        refuse(suspects[0], "and others each have their beats at another time than")


def _are_scattered(witnesses: list[Witness], reference: Witness) -> bool:
    """Tell whether clear channels lag by all sorts of amounts, as epochs of a steady rhythm do.

    Sites and polarities give one heart's channels only two or three lags.
    """
    lags = []
    for channel in witnesses:
        times, others = beats_where_both_are_sure(channel, reference)
        if min(len(times), len(others)) >= max(_FEW_BEATS, _NEARLY_ALL * len(reference.times)):
            lags.append(np.median(times[nearest(times, others)] - others))
    is_apart = np.diff(np.sort(lags)) > _OTHER_LAG
    return bool(is_apart.sum() >= _MOST_LAGS and np.ptp(lags) > 2 * NEAR)


def _is_other_modality(report: QualityReport) -> bool:
    found = ModalityEvidence.of(report._prediction, report.fs, len(report.signal))
    return found.other >= max(_LEAST_OTHER[report.modality] * found.signal, _LEAST_OTHER_SECONDS)


def _differ(channel: Witness, reference: Witness, modality: Modality) -> bool:
    """Tell whether two channels are long sure of beats that are in step nowhere."""
    times, others = beats_where_both_are_sure(channel, reference)
    share = len(others) / max(len(reference.times), 1)
    fewer, more = sorted((times, others), key=len)
    is_long_enough = (share >= _NEARLY_ALL and len(fewer) >= _FEW_BEATS) or (
        modality == "ecg" and share >= _PART and len(fewer) >= _MANY_BEATS
    )
    if not is_long_enough:
        return False
    # At a lag of half a beat, as in a PPG of the wrong polarity, the nearest beat changes sides.
    following = more.searchsorted(fewer)
    partners = nearest(more, fewer), following, following - 1
    return not any(_keeps_step(more.take(x, mode="clip") - fewer, modality) for x in partners)


def _keeps_step(lags: Floats, modality: Modality) -> bool:
    """Tell whether a lag is steady on the whole. A stride can mislead a PPG, so parts do too."""
    usual = usual_lag(lags)
    is_steady = np.abs(lags - usual) < np.where(np.abs(usual) <= NEAR, *_JITTER[modality])
    # The median is one of the lags, so one beat is always in step with it.
    if is_steady.sum() - 1 >= _LEAST_IN_STEP * (len(lags) - 1):
        return True
    stretches = uniform_filter1d(is_steady.astype(np.float64), _STRETCH_BEATS)
    return modality == "ppg" and bool(np.mean(stretches > _MOST_OF_STRETCH) > _FEW_STRETCHES)
