"""Naming and choosing channels, whatever the format."""

import re
from collections import Counter
from numbers import Integral


def unique_names(names: list[str]) -> list[str]:
    """Tell unnamed and equally named channels apart by their index."""
    names = [name or f"channel {index}" for index, name in enumerate(names)]
    while len(counts := Counter(names)) < len(names):
        names = [f"{name} #{i}" if counts[name] > 1 else name for i, name in enumerate(names)]
    return names


def _short(name: str) -> str:
    """Drop what explains a name, as in "ECG (mV)" or DICOM's "aVR, augmented voltage, right"."""
    return re.sub(r"(?<=\S)(?: *[\[(].*[\])]|, .*)$", "", name)


def matching(channel: str, names: list[str]) -> list[int]:
    """Return the indices of the names that fit best."""
    wanted = channel.strip().casefold()
    lead = f"lead {wanted}"
    return (
        [i for i, name in enumerate(names) if name == channel]
        or [i for i, name in enumerate(names) if name.casefold() == wanted]
        or [i for i, name in enumerate(names) if _short(name).casefold() == wanted]
        or [i for i, name in enumerate(names) if _short(name).casefold() == lead]
    )


def find_channel(channel: str | int | None, names: list[str], path: str) -> int:
    """Return the index of the channel meant, among unique `names`."""
    if channel is None:
        matches = list(range(len(names)))
        problem = f"{path} has {len(names)} channels."
    elif isinstance(channel, str):
        matches = matching(channel, names)
        problem = f"{path} has {'more than one' if matches else 'no'} channel {channel!r}."
    elif isinstance(channel, Integral) and not isinstance(channel, bool):
        matches = [int(channel)] if 0 <= channel < len(names) else []
        problem = f"{path} has no channel {channel}."
    else:
        raise TypeError(
            f"channel must be one name or index; got {channel!r}. Read several one at a time."
        )
    if len(matches) != 1:
        raise ValueError(
            f"{problem} Pass as channel one of {', '.join(map(repr, names))}, or its index, "
            "counted from 0."
        )
    return matches[0]
