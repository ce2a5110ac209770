"""The page of one recording, on which its verdicts are checked and corrected."""

import json
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from ..io import CORRECTIONS_FORMAT, Corrections
from ._colors import CLASS_STYLES
from ._content import CORRECTION_REASONS, ReportContent
from ._intervals import CHARACTERS_PER_INTERVAL, doubtful_intervals, pack_intervals, worst_stretches
from ._packing import (
    CHARACTERS_PER_VALUE,
    DATA_CHARACTERS,
    pack,
    pack_start,
    pack_times,
    pack_trace,
)
from ._render import render
from ._summary import totals_by_class

_MOST_INTERVALS = 120_000
# Of a page's characters: for all other channels, which would otherwise crowd out its own.
_OTHERS_SHARE = 0.3
# Of a channel's characters. The waveform has the rest.
_INTERVALS_SHARE, _BEATS_SHARE, _DETAILS_SHARE = 0.35, 0.35, 0.15
_DETAILED_STRETCHES = 12  # of the worst, and of the doubtful
_CONTEXT_SECONDS = 10


class Assessed(Protocol):
    """A report that can be shown."""

    def content(self) -> ReportContent:
        """Return its plain values."""


def report_page(report: Assessed, *, title: str | None = None) -> str:
    """Return a quality report as one HTML page, which works offline and stays under 10 MB.

    :doc:`/review` describes it.

    Parameters
    ----------
    report : QualityReport
        What `assess` returned. A signal on disk is read a piece at a time.
    title : str, optional
        The heading, such as the file's name. By default, "ECG quality" or "PPG quality".

    Returns
    -------
    str
        The page, to be saved as UTF-8.

    Examples
    --------
    >>> import biosig_noise as bn
    >>> from biosig_noise.report import report_page
    >>> ecg = bn.datasets.make_recording(random_state=0)
    >>> "<h1>Night 1</h1>" in report_page(bn.assess(ecg.signal, fs=ecg.fs), title="Night 1")
    True
    """
    content = report.content()
    title = title or f"{content.modality.upper()} quality"
    return RecordingPages([content, *content.members], title).page(content).decode()


class RecordingPages:
    """The pages of a recording's channels. Each shows them all, and its own in most detail.

    `name` begins that of the file of corrections; by default the page's own name does. That file
    keeps those of `corrections` that are for channels which the page does not show.
    """

    def __init__(
        self,
        channels: Sequence[ReportContent],
        title: str,
        *,
        name: str = "",
        index: str = "",
        corrections: Corrections | None = None,
    ) -> None:
        self._channels, self._title, self._name, self._index = channels, title, name, index
        self._corrections = corrections or Corrections([])
        self._brief: dict[ReportContent, dict[str, Any]] = {}

    def page(self, own: ReportContent) -> bytes:
        """Return the page of one of the channels."""
        shown = [x for x in self._channels if x.start_time == own.start_time]
        others = {x: self._briefly(x) for x in shown if x is not own}
        room = DATA_CHARACTERS - sum(map(_characters, others.values()))
        packed = others | {own: _pack_channel(own, room, has_details=True)}
        places = {x.channel: place for place, x in enumerate(shown)}
        rest = self._corrections.without(["", *places])
        data = {
            "channels": [
                packed[x] | {"members": [places[member.channel] for member in x.members]}
                for x in shown
            ],
            "own": shown.index(own),
            "start": pack_start(own.start_time),
            "classes": CLASS_STYLES,
            "corrections": {
                "name": self._name,
                "format": CORRECTIONS_FORMAT,
                "reasons": CORRECTION_REASONS,
                "others": [[*row[:4], row.channel, row.recording] for row in rest.rows],
            },
        }
        return render(
            "recording.html",
            title=self._title,
            index=self._index,
            own=own,
            n_channels=len(shown),
            data=data,
        )

    def _briefly(self, channel: ReportContent) -> dict[str, Any]:
        if channel not in self._brief:
            room = int(_OTHERS_SHARE * DATA_CHARACTERS / (len(self._channels) - 1))
            self._brief[channel] = _pack_channel(channel, room, has_details=False)
        return self._brief[channel]


def _characters(data: Any) -> int:
    return len(json.dumps(data))


def _pack_channel(own: ReportContent, room: int, *, has_details: bool) -> dict[str, Any]:
    """Return a channel for ``templates/channel.js``, in about `room` characters at most."""
    intervals, uncorrected = own.intervals, own.uncorrected
    most = int(min(_INTERVALS_SHARE * room / CHARACTERS_PER_INTERVAL, _MOST_INTERVALS))
    most //= 1 if uncorrected is None else 2
    dropouts = own.dropouts if len(own.dropouts) <= most // 2 else own.dropouts[:0]
    lengths, beats = intervals["end"] - intervals["start"], pack_times(own.beat_times)
    data = {
        "name": own.channel,
        "modality": own.modality.upper(),
        "fs": float(own.fs),
        "unit": own.unit,
        "threshold": own.threshold,
        "fingerprint": "" if own.members else own.fingerprint,
        "totals": totals_by_class(intervals["label"], intervals["usable"], lengths).tolist(),
        "intervals": pack_intervals(intervals, most),
        "uncorrected": uncorrected and pack_intervals(uncorrected, most),
        "marks": [] if own.members else [row[:4] for row in own.corrections],
        "dropouts": pack(dropouts / own.fs, "f8"),
        "beats": beats if len(beats) <= _BEATS_SHARE * room else None,
    }
    values, length = int(max(room - _characters(data), 999) / CHARACTERS_PER_VALUE), len(own.signal)
    details = _details(own, int(_DETAILS_SHARE * values)) if has_details and length > values else []
    values -= sum(end - first for first, end in details)
    data["overview"] = pack_trace(own.signal, own.fs, 0, length, values)
    data["details"] = [pack_trace(own.signal, own.fs, a, b, b - a) for a, b in details]
    return data


def _details(own: ReportContent, samples: int) -> list[tuple[int, int]]:
    """Return where to keep every sample: from before each of the worst and most doubtful parts."""
    kinds = worst_stretches(own.intervals), doubtful_intervals(own.intervals, own.threshold)
    stretches = np.rint(own.fs * np.vstack([x[:_DETAILED_STRETCHES] for x in kinds])).astype(int)
    longest = samples // len(stretches)
    context = min(round(_CONTEXT_SECONDS * own.fs), longest // 4)
    firsts = (stretches[:, 0] - context).clip(0)
    ends = np.minimum(stretches[:, 1] + context, firsts + longest).clip(max=len(own.signal))
    return sorted({(a, b) for a, b in zip(firsts.tolist(), ends.tolist(), strict=True) if a < b})
