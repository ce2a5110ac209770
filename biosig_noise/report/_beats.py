"""The page of a recording's groups of beats."""

from datetime import datetime
from typing import Any, Protocol

import numpy as np
import pandas as pd

from .._validation import Array, Floats
from ..labels import BEAT_CLASSES
from ..preprocessing import envelope
from ._colors import BEAT_COLORS
from ._packing import pack_trace
from ._render import pack_start, render

_MOST_STRIPS = 12_000
_STRIP_SECONDS, _STRIP_VALUES = 2.4, 400


class Reviewed(Protocol):
    """The plain values and tables that the page shows."""

    @property
    def beats(self) -> pd.DataFrame:
        """The ``sample``, ``time``, ``group``, ``class`` and ``distance`` of each."""

    @property
    def matrix(self) -> Floats:
        """A row for each beat."""

    @property
    def n_left_out(self) -> int:
        """How many more beats lie in unusable stretches."""

    @property
    def signal(self) -> Array:
        """The ECG."""

    @property
    def fs(self) -> float:
        """Its sampling rate in Hz."""

    @property
    def start_time(self) -> datetime | None:
        """The clock time of its first sample."""


def beats_page(review: Reviewed, *, title: str | None = None) -> str:
    """Return a review as one HTML page, which works offline and stays under 10 MB.

    It holds up to 12,000 beats. Beyond that, the largest groups show their least typical beats
    and an even sample of the rest.

    Parameters
    ----------
    review : BeatReview
        What `review_beats` returned.
    title : str, optional
        The heading, such as the file's name.
    """
    beats = review.beats.reset_index(drop=True)
    members = [rows for _, rows in sorted(beats.groupby("group"), key=lambda x: x[0] < 0)]
    quota = _quota(np.array([len(rows) for rows in members]))
    groups = [_group(review, rows, _shown(rows, quota)) for rows in members]
    return render(
        "beats.html",
        title=title or "Heartbeats",
        review=review,
        seconds=len(review.signal) / review.fs,
        counts=beats["class"].value_counts().reindex(list(BEAT_CLASSES), fill_value=0),
        names=BEAT_CLASSES,
        beat_colors=BEAT_COLORS,
        data={
            "groups": groups,
            "colors": dict(BEAT_COLORS),
            "start": pack_start(review.start_time),
        },
    )


def _quota(sizes: Array) -> int:
    """Return the most beats to show of a group, so that the small groups are whole."""
    ordered = np.sort(sizes)
    room = (_MOST_STRIPS - (ordered.cumsum() - ordered)) // np.arange(len(sizes), 0, -1)
    return int(room[ordered > room][0]) if (ordered > room).any() else _MOST_STRIPS


def _shown(rows: pd.DataFrame, quota: int) -> pd.DataFrame:
    if len(rows) <= quota:
        return rows
    odd = rows["distance"].fillna(0).nlargest(quota // 2).index
    even = rows.index[np.linspace(0, len(rows) - 1, quota // 2).astype(np.intp)]
    return rows.loc[odd.union(even)]


def _group(review: Reviewed, rows: pd.DataFrame, shown: pd.DataFrame) -> dict[str, Any]:
    strips = np.concatenate([_strip(review, sample) for sample in shown["sample"]])
    spread = np.quantile(review.matrix[rows.index], [0.05, 0.95], axis=0)
    curves = np.vstack([review.matrix[rows.index].mean(axis=0), spread])
    return {
        "id": int(rows["group"].iloc[0]),
        "count": len(rows),
        "classes": [[name, int(n)] for name, n in rows["class"].value_counts().items()],
        "curves": np.nan_to_num(curves).round(3).tolist(),
        "times": shown["time"].round(2).tolist(),
        "letters": "".join(shown["class"]),
        "distances": shown["distance"].fillna(0).round(3).tolist(),
        "strips": pack_trace(strips, 1, 0, len(strips), len(strips)),
    }


def _strip(review: Reviewed, sample: int) -> Floats:
    """Return the unfiltered signal around a beat, with NaN beyond the recording."""
    reach = round(_STRIP_SECONDS * review.fs / 2)
    places = np.arange(sample - reach, sample + reach)
    is_inside = (places >= 0) & (places < len(review.signal))
    window = np.where(is_inside, review.signal.take(places, mode="clip"), np.nan)
    return envelope(window, 0, len(window), _STRIP_VALUES)[0]
