"""Why an interval has its label, in a few words."""

from ..labels import Label

_NOISES = ("motion artifact", "baseline wander", "muscle noise")
_HUMS = ("50 Hz hum", "60 Hz hum")
_PLAIN_HUM = 10 ** (-32 / 10)  # against the beats' size: the level from which the model names it
_PLAIN_CLIPPING = 0.1


def reason(
    label: int,
    is_usable: bool,
    seconds: list[float],
    noises: list[float],
    hums: list[float],
    clipping: float,
) -> str:
    """Explain an interval from its held, missing and living seconds, and its mean measures."""
    if label == Label.CLEAN:
        return ""
    hum = _HUMS[hums[1] > hums[0]]
    present = [name for name, chance in zip(_NOISES, noises, strict=True) if chance > 0.5]
    present += [hum] * (max(hums) > _PLAIN_HUM) + ["clipping"] * (clipping > _PLAIN_CLIPPING)
    if label == Label.SENSOR_FAILURE:
        return _failure(seconds, hum if hum in present else "", "clipping" in present)
    if label == Label.MOTION:
        main = _NOISES[noises[1] > 0.5 > noises[0]]
    else:
        main = hum if label == Label.INTERFERENCE else _NOISES[2]
    others = " and ".join(name for name in present if name != main)
    mild = "mild " * (is_usable and main in (_NOISES[0], _NOISES[2]))
    return f"{mild}{main}, with {others}" if others else f"{mild}{main}"


def _failure(seconds: list[float], hum: str, is_clipped: bool) -> str:
    held, missing, living = seconds
    parts = [f"flat for {_duration(held)}"] * (held > 0)
    parts += [f"missing for {_duration(missing)}"] * (missing > 0)
    # The moments beside a dead run need no reason of their own.
    if not parts or living >= 1:
        parts.append("clipped" if is_clipped else f"{hum}, no heartbeat" if hum else "no heartbeat")
    return ", ".join(parts)


def _duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds >= 0.1 else f"{seconds * 1000:.2g} ms"
