"""What a page holds of a report's intervals, and which of them deserve every sample."""

from collections import Counter
from typing import Any

import numpy as np

from .._validation import Floats, Indices
from ..labels import Grade, run_edges
from ._packing import pack
from ._tables import Columns

CHARACTERS_PER_INTERVAL = 34  # 26 for its numbers, and its part of the reasons
_INTERVALS_A_REASON = 12
_CORRECTED, _GRADE = 8, 16  # bits above the label's


def worst_stretches(intervals: Columns) -> Floats:
    """Return each unusable stretch's start and end, by falling length times (1 - quality)."""
    start, end, is_usable = (intervals[name] for name in ("start", "end", "usable"))
    edges = run_edges(is_usable)
    losses = np.add.reduceat((end - start) * (1 - intervals["quality"]), edges[:-1])
    runs = np.flatnonzero(~is_usable[edges[:-1]])
    worst = runs[np.argsort(-losses[runs], kind="stable")]
    return np.column_stack([start[edges[worst]], end[edges[worst + 1] - 1]])


def doubtful_intervals(intervals: Columns, threshold: float) -> Floats:
    """Return each interval's start and end, those nearest to the threshold first."""
    order = np.argsort(np.abs(intervals["quality"] - threshold), kind="stable")
    return np.column_stack([intervals["start"][order], intervals["end"][order]])


def pack_intervals(intervals: Columns, most: int) -> dict[str, Any]:
    """Return at most `most` intervals for ``templates/intervals.js``."""
    starts, quality, reasons = (intervals[name] for name in ("start", "quality", "reason"))
    snr = intervals["snr"]
    codes = intervals["label"] + _GRADE * (intervals["grade"] - Grade.READABLE)
    codes = codes + _CORRECTED * intervals.get("corrected", 0)
    edges = np.append(starts, intervals["end"][-1])
    if is_joined := len(starts) > most:
        seconds, groups = np.diff(edges), _groups(edges, most)
        firsts, counts = groups[:-1], np.diff(groups)
        times = np.zeros((len(firsts), codes.max() + 1))
        np.add.at(times, (np.arange(len(firsts)).repeat(counts), codes), seconds)
        edges, codes = edges[groups], times.argmax(axis=1)
        quality = _means(quality, seconds, firsts)
        snr = -10 * np.log10(_means(10 ** (snr / -10), seconds, firsts))  # of the noise's power
        reasons = np.where(counts > 1, "mixed: short intervals, joined", reasons[firsts])
    # Reasons that quote a length can all differ. The rarest then give way to the label's name.
    common = Counter(reasons.tolist()).most_common(most // _INTERVALS_A_REASON)
    places = {text: place for place, (text, _) in enumerate(common, 1)}
    return {
        "edges": pack(edges, "f8"),
        "codes": pack(codes, "u1"),
        "quality": pack(quality, "f4"),
        "snr": pack(snr, "f4"),
        "reasons": pack(np.array([places.get(text, 0) for text in reasons]), "u2"),
        "reasonTexts": ["", *places],
        "isJoined": is_joined,
    }


def _means(values: Floats, seconds: Floats, firsts: Indices) -> Floats:
    """Return the mean over time of each group's values that are not NaN, or NaN if all are."""
    known_seconds = np.add.reduceat(seconds * ~np.isnan(values), firsts)
    totals = np.add.reduceat(seconds * np.nan_to_num(values), firsts)
    return totals / np.where(known_seconds > 0, known_seconds, np.nan)


def _groups(edges: Floats, most: int) -> Indices:
    """Return the borders of groups: the short intervals of a slot of time, or a long one alone."""
    slot = edges[-1] / (most // 2)  # a slot starts one group and one long interval at most
    return run_edges(2 * (edges[:-1] // slot) + (np.diff(edges) >= slot))
