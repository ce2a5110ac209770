"""The page of one recording, on which its verdicts are checked and corrected."""

import json
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, Protocol

import numpy as np

from .._validation import Floats
from ..io import CORRECTIONS_FORMAT, Correction
from ..labels import Grade
from ._colors import CLASS_STYLES
from ._content import CORRECTION_REASONS, QualityCurve, ReportContent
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
from ._tables import json_number

_MOST_INTERVALS = 120_000
# Of a page's characters: for all other channels, which would otherwise crowd out its own.
_OTHERS_SHARE, _OTHERS_DETAILS_SHARE = 0.25, 0.1
# Of a channel's characters. The waveform has the rest.
_INTERVALS_SHARE, _BEATS_SHARE, _SNR_SHARE, _DETAILS_SHARE = 0.35, 0.35, 0.05, 0.15
_SNR_RATE = 2  # values a second, as the model gives them
_DETAILED_STRETCHES = 12  # of the worst, and of the doubtful
_CONTEXT_SECONDS = 10
_TRACE_CHARACTERS = 200  # besides those of its values
_FEWEST_VALUES = 1000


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
    also keeps the rows that `others` gives for the names of the channels that the page shows.
    """

    def __init__(
        self,
        channels: Sequence[ReportContent],
        title: str,
        *,
        name: str = "",
        index: str = "",
        others: Callable[[list[str]], list[Correction]] | None = None,
    ) -> None:
        self._channels, self._title, self._name, self._index = channels, title, name, index
        self._others = others
        self._brief: dict[ReportContent, dict[str, Any]] = {}

    def page(self, own: ReportContent) -> bytes:
        """Return the page of one of the channels."""
        shown = [x for x in self._channels if x.start_time == own.start_time]
        stretches, others = cache(partial(_closely_seen, own)), [x for x in shown if x is not own]
        packed, each = {}, int(_OTHERS_DETAILS_SHARE * DATA_CHARACTERS / max(len(others), 1))
        for other in others:
            brief = self._briefly(other)
            is_coarse = brief["overview"]["isEnvelope"]
            packed[other] = brief | {
                "details": _details(other, stretches(), each) if is_coarse else []
            }
        room = DATA_CHARACTERS - sum(map(_characters, packed.values()))
        packed[own] = _pack_channel(own, room, stretches)
        places = {x.channel: place for place, x in enumerate(shown)}
        rest = self._others(list(places)) if self._others else []
        data = {
            "channels": [
                packed[x] | {"members": [places[member.channel] for member in x.members]}
                for x in shown
            ],
            "own": shown.index(own),
            "start": pack_start(own.start_time),
            "classes": CLASS_STYLES,
            "grades": {grade.value: grade.text for grade in Grade},
            "corrections": {
                "name": self._name,
                "format": CORRECTIONS_FORMAT,
                "reasons": CORRECTION_REASONS,
                "others": [[*row[:4], row.channel, row.recording] for row in rest],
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
            self._brief[channel] = _pack_channel(channel, room)
        return self._brief[channel]


def _characters(data: Any) -> int:
    return len(json.dumps(data))


def _pack_channel(
    own: ReportContent, room: int, stretches: Callable[[], Floats] | None = None
) -> dict[str, Any]:
    """Return a channel for ``templates/channel.js``, in about `room` characters at most."""
    intervals, uncorrected = own.intervals, own.uncorrected
    most = int(min(_INTERVALS_SHARE * room / CHARACTERS_PER_INTERVAL, _MOST_INTERVALS))
    most //= 1 if uncorrected is None else 2
    dropouts = own.dropouts if len(own.dropouts) <= most // 2 else own.dropouts[:0]
    lengths, beats = intervals["end"] - intervals["start"], pack_times(own.beat_times)
    sound_waves = own.sound_waves / own.fs
    data = {
        "name": own.channel,
        "modality": own.modality.upper(),
        "fs": float(own.fs),
        "unit": own.unit,
        "threshold": own.threshold,
        "fingerprint": "" if own.members else own.fingerprint,
        "totals": totals_by_class(intervals["label"], intervals["grade"], lengths).tolist(),
        "readableSnr": own.curve.readable_snr,
        "medianSnr": json_number(own.summary["snr"]),
        "snr": _pack_snr(own.curve, own.fs, int(_SNR_SHARE * room / CHARACTERS_PER_VALUE)),
        "soundWaves": pack(sound_waves, "f8") if len(sound_waves) <= most // 2 else None,
        "intervals": pack_intervals(intervals, most),
        "uncorrected": uncorrected and pack_intervals(uncorrected, most),
        "voters": own.voters,
        "marks": [] if own.members else [row[:4] for row in own.corrections],
        "dropouts": pack(dropouts / own.fs, "f8"),
        "beats": beats if len(beats) <= _BEATS_SHARE * room else None,
    }
    room, length = room - _characters(data), len(own.signal)
    is_coarse = length * CHARACTERS_PER_VALUE > room
    details = (
        _details(own, stretches(), int(_DETAILS_SHARE * room)) if stretches and is_coarse else []
    )
    values = max(int((room - _characters(details)) / CHARACTERS_PER_VALUE), _FEWEST_VALUES)
    return data | {
        "overview": pack_trace(own.signal, own.fs, 0, length, values),
        "details": details,
    }


def _pack_snr(curve: QualityCurve, fs: float, most: int) -> dict[str, Any]:
    """Return the SNR of each half second as a trace, which is NaN where there is no signal."""
    # The curve's steps within a half second share one SNR, but for those in a gap, which have none.
    middles = (curve.edges[:-1] + curve.edges[1:]) / (2 * fs)
    places = (middles * _SNR_RATE).astype(np.intp)
    levels, is_known = np.full(places[-1] + 1, np.nan), ~np.isnan(curve.snr)
    levels[places[is_known]] = curve.snr[is_known]
    trace = pack_trace(levels, _SNR_RATE, 0, len(levels), max(most, 2))
    return trace | {"start": trace["start"] + 0.5 / _SNR_RATE}  # A value stands in its middle.


def _closely_seen(own: ReportContent) -> Floats:
    """Return the start and end of the worst stretches, and of the most doubtful."""
    kinds = worst_stretches(own.intervals), doubtful_intervals(own.intervals, own.threshold)
    return np.vstack([kind[:_DETAILED_STRETCHES] for kind in kinds])


def _details(own: ReportContent, stretches: Floats, room: int) -> list[dict[str, Any]]:
    """Pack every sample from before each of some stretches, as far as `room` characters go."""
    longest = int((room / len(stretches) - _TRACE_CHARACTERS) / CHARACTERS_PER_VALUE)
    context = min(round(_CONTEXT_SECONDS * own.fs), longest // 3)
    starts, ends = np.rint(own.fs * stretches).astype(int).T
    firsts = (starts - context).clip(0)
    ends = np.minimum(ends + context, firsts + longest).clip(max=len(own.signal))
    parts = sorted({*zip(firsts.tolist(), ends.tolist(), strict=True)})
    return [pack_trace(own.signal, own.fs, a, b, b - a) for a, b in parts if a < b and longest > 0]
