"""The text of the ``reason`` column: why an interval has its label and its grade."""

from typing import NamedTuple

import numpy as np

from .._validation import Modality
from ..labels import Grade, Label
from ..model import CONFIGS, READABLE_SNR, WINDOW_SECONDS
from ..preprocessing import line_powers
from ..report import duration

_MOTION, _WANDER, _MUSCLE = "motion artifact", "baseline wander", "muscle noise"
_NOISES: dict[int, str] = {Label.MOTION: _MOTION, Label.WANDER: _WANDER, Label.MUSCLE: _MUSCLE}
_NO_HEARTBEAT = {
    "ecg": "no heartbeat (loose lead or asystole)",
    "ppg": "no heartbeat (loose sensor or asystole)",
}
_OTHER_MODALITY = {
    "ecg": "looks like a PPG, not an ECG: check modality",
    "ppg": "looks like an ECG, not a PPG: check modality",
}
_SEVERE_BELOW = 6.0  # dB
_LEAST_HUM = 10 ** (-30 / 10)  # of the signal's amplitude squared; about the limit of the label
# Each moment of "beats only" has one of four faults. So one fills at least this much of its row.
_LEAST_FAULT = 0.24


class Interval(NamedTuple):
    """An interval's verdict, and its seconds of flatline, dropout and valid samples."""

    label: int
    grade: int
    snr: float
    lacks_beats: bool
    flat: float
    missing: float
    valid: float


class IntervalMeans(NamedTuple):
    """Means over an interval's valid samples."""

    # The probability of each noise, and of two findings.
    motion: float
    wander: float
    muscle: float
    other_modality: float
    too_fast: float
    # Powers. The third tells a line from broadband noise.
    at_50_hz: float
    at_60_hz: float
    at_55_hz: float
    # The share with each of the `wave_faults`.
    loud: float
    clipped: float
    settling: float
    recovered: float
    follows_motion: float


def reason(modality: Modality, interval: Interval, means: IntervalMeans) -> str:
    """Explain an interval: the main cause, and then the other noises that it holds."""
    label, is_usable = interval.label, interval.grade != Grade.UNUSABLE
    if label == Label.SENSOR_FAILURE:
        return _failure(modality, interval, means)
    if label == Label.CLEAN and interval.grade == Grade.READABLE and not interval.lacks_beats:
        return ""

    chances = {_MOTION: means.motion, _WANDER: means.wander, _MUSCLE: means.muscle}
    causes = [name for name, chance in chances.items() if chance > 0.5]
    causes += [_hum(means)] * _has_hum(interval, means)
    labelled = _NOISES.get(label, _hum(means))
    severity = _severity(modality, interval, means)
    spoils_beats = labelled in causes and labelled in (_MOTION, _MUSCLE) and severity != "mild"
    if interval.lacks_beats:
        causes.insert(0, "ventricular tachycardia, flutter or fibrillation: no single beats")
    elif not is_usable and means.follows_motion > 0.5:
        causes = ["the pulse follows the motion", *(x for x in causes if x != _MOTION)]
    elif not is_usable and not spoils_beats:
        causes.insert(0, "uncertain beats")
    elif is_usable and means.recovered > _LEAST_FAULT:
        causes = ["beats recovered under motion", *(x for x in causes if x != _MOTION)]
    elif label != Label.CLEAN:
        causes = [labelled, *(x for x in causes if x != labelled)]

    # The SNR is that of motion and muscle together, so the first of them takes its word.
    in_band = [i for i, name in enumerate(causes) if name in (_MOTION, _MUSCLE)]
    if in_band and severity:
        causes[in_band[0]] = f"{severity} {causes[in_band[0]]}"
    elif interval.grade == Grade.BEATS_ONLY and means.loud > _LEAST_FAULT >= means.recovered:
        causes.append(f"{severity} noise".strip())
    if means.clipped > _LEAST_FAULT:
        causes.append("clipping")
    if interval.grade == Grade.BEATS_ONLY and means.settling > _LEAST_FAULT:
        causes.append("distortion beside a severe artifact")
    return ", with ".join(filter(None, [*causes[:1], " and ".join(causes[1:])]))


def _severity(modality: Modality, interval: Interval, means: IntervalMeans) -> str:
    """Return the word for an interval's SNR, or nothing if it has none."""
    snr, grade = interval.snr, interval.grade
    if np.isnan(snr):
        return ""
    if snr < _SEVERE_BELOW:
        return "severe"
    # Near the limit a window takes the grade of its neighbours, which its own SNR may belie.
    if snr < READABLE_SNR[modality]:
        return "borderline" if grade == Grade.READABLE else "moderate"
    return "borderline" if grade == Grade.BEATS_ONLY and means.loud > _LEAST_FAULT else "mild"


def _has_hum(interval: Interval, means: IntervalMeans) -> bool:
    """Measure the lines. Over a whole interval they show even under louder noise, or no heart."""
    powers = np.array([means.at_50_hz, means.at_60_hz, means.at_55_hz])
    lines = line_powers(powers, max(round(interval.valid / WINDOW_SECONDS), 1))
    return bool(lines.max() > _LEAST_HUM)


def _hum(means: IntervalMeans) -> str:
    if means.at_50_hz == means.at_60_hz:  # at a rate too low to measure either
        return "powerline hum"
    return "60 Hz hum" if means.at_60_hz > means.at_50_hz else "50 Hz hum"


def _failure(modality: Modality, interval: Interval, means: IntervalMeans) -> str:
    parts = [f"flat for {duration(interval.flat)}"] * (interval.flat > 0)
    parts += [f"missing for {duration(interval.missing)}"] * (interval.missing > 0)
    # The moments beside a dropout or a flatline need no reason of their own.
    if parts and interval.valid < 1:
        return ", ".join(parts)
    if means.other_modality > 0.5:
        parts.append(_OTHER_MODALITY[modality])
    elif means.too_fast > 0.5:
        parts.append(f"faster than {CONFIGS[modality].fastest} a minute: check fs")
    elif means.clipped > _LEAST_FAULT:
        parts.append("clipped")
    else:
        parts += [_hum(means)] * _has_hum(interval, means) + [_NO_HEARTBEAT[modality]]
    return ", ".join(parts)
