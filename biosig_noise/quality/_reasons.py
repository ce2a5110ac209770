"""The text of the ``reason`` column: why an interval has its label, and is usable or not."""

from typing import NamedTuple

from .._validation import Modality
from ..labels import Label
from ..model import CONFIGS
from ..report import duration

_NOISES = {
    Label.MOTION: "motion artifact",
    Label.WANDER: "baseline wander",
    Label.MUSCLE: "muscle noise",
}
_NO_HEARTBEAT = {
    "ecg": "no heartbeat (loose lead or asystole)",
    "ppg": "no heartbeat (loose sensor or asystole)",
}
_OTHER_MODALITY = {
    "ecg": "looks like a PPG, not an ECG: check modality",
    "ppg": "looks like an ECG, not a PPG: check modality",
}
POWERLINE_THRESHOLD = 10 ** (-30 / 10)  # of the beat amplitude squared; about the model's limit
_SATURATION_THRESHOLD = 0.1


class IntervalMeans(NamedTuple):
    """Means over an interval's valid samples: findings, powerline powers and shares."""

    motion: float
    wander: float
    muscle: float
    other_modality: float
    too_fast: float
    at_50_hz: float
    at_60_hz: float
    saturation: float
    follows_motion: float


def reason(
    modality: Modality,
    label: int,
    is_usable: bool,
    lacks_beats: bool,
    seconds: list[float],
    measures: IntervalMeans,
) -> str:
    """Explain an interval. `seconds` are those of flatline, dropout and valid signal."""
    powerline = "60 Hz hum" if measures.at_60_hz > measures.at_50_hz else "50 Hz hum"
    has_powerline = max(measures.at_50_hz, measures.at_60_hz) > POWERLINE_THRESHOLD
    is_saturated = measures.saturation > _SATURATION_THRESHOLD
    if label == Label.SENSOR_FAILURE:
        return _failure(modality, seconds, measures, powerline * has_powerline, is_saturated)

    present = [name for name, p in zip(_NOISES.values(), measures, strict=False) if p > 0.5]
    present += [powerline] * has_powerline + ["clipping"] * is_saturated
    main = _NOISES.get(Label(label), powerline)
    if lacks_beats:
        main = "ventricular tachycardia, flutter or fibrillation: no single beats"
    elif label == Label.CLEAN and is_usable:
        return ""
    elif not is_usable and measures.follows_motion > 0.5:
        main, present = (
            "the pulse follows the motion",
            [x for x in present if x != _NOISES[Label.MOTION]],
        )
    elif not is_usable and (main not in present or label not in (Label.MOTION, Label.MUSCLE)):
        main = "uncertain beats"
    others = " and ".join(name for name in present if name != main)
    mild = "mild " * (is_usable and not lacks_beats and label in (Label.MOTION, Label.MUSCLE))
    return f"{mild}{main}, with {others}" if others else f"{mild}{main}"


def _failure(
    modality: Modality,
    seconds: list[float],
    measures: IntervalMeans,
    powerline: str,
    is_saturated: bool,
) -> str:
    flat, missing, valid = seconds
    parts = [f"flat for {duration(flat)}"] * (flat > 0)
    parts += [f"missing for {duration(missing)}"] * (missing > 0)
    # The moments beside a dropout or a flatline need no reason of their own.
    if parts and valid < 1:
        return ", ".join(parts)
    if measures.other_modality > 0.5:
        parts.append(_OTHER_MODALITY[modality])
    elif measures.too_fast > 0.5:
        parts.append(f"faster than {CONFIGS[modality].fastest} a minute: check fs")
    elif is_saturated:
        parts.append("clipped")
    else:
        parts += [powerline] * bool(powerline) + [_NO_HEARTBEAT[modality]]
    return ", ".join(parts)
