"""Converting any ECG or PPG input, whole or in live chunks, to its samples, rate and modality."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .._validation import (
    Array,
    Modality,
    as_channel,
    check_fs,
    check_modality,
    check_rate_agrees,
    rates_agree,
    time_index,
)
from ._input import unpack
from ._mne import as_annotated, is_raw
from ._recording import Signal
from ._stored import StoredSignal

_NAMES: dict[str | None, str] = {"ecg": "an ECG", "ppg": "a PPG"}

_ROUNDING = 1e-3  # Seconds. Times are often whole milliseconds.


def as_signal(
    signal: Any,
    fs: float | None = None,
    modality: str | None = None,
    *,
    report: Any = None,
    reject_by_annotation: bool = True,
) -> Signal:
    """Return the samples, rate and modality of one channel, by the rule that every function uses.

    The arguments, the input and the report may each state the rate and the modality. It is an
    error if two of them disagree: for rates, by more than 2%.

    Parameters
    ----------
    signal : array-like of shape (time,), Recording, pandas.Series or mne.io.Raw
        One channel; a DataFrame with one column counts as a Series. A name such as ``"Pleth"``
        states the modality. A time index states the rate. Its holes become missing samples, as do
        those of an index of whole numbers.
    fs : float, optional
        The sampling rate in Hz, needed if nothing else states it.
    modality : {"ecg", "ppg"}, optional
        The kind of signal; ECG if nothing states it. It overrules a mere guess, from a file's
        name or from a channel's name such as ``"V"``.
    report : QualityReport, optional
        The result of `assess` for this signal.
    reject_by_annotation : bool, default=True
        Take what a ``Raw``'s annotations mark as ``BAD`` for missing samples.

    Examples
    --------
    >>> import pandas as pd
    >>> from biosig_noise.io import as_signal
    >>> times = pd.to_timedelta([0, 20, 40, 60, 120, 140, 160], unit="ms")
    >>> signal = as_signal(pd.Series(1.0, times, name="Pleth"))
    >>> signal.fs, signal.modality, signal.samples
    (50.0, 'ppg', array([ 1.,  1.,  1.,  1., nan, nan,  1.,  1.,  1.]))
    """
    kind = None if modality is None else check_modality(modality)
    own = _one_channel(as_annotated(signal, reject_by_annotation), fs)
    fs = own.fs or fs
    if report is not None:
        _check_report(report, len(own.samples), fs, kind)
        fs, kind = report.fs, report.modality
        if is_raw(signal) and own.other_readings:
            # Marks that only repeat the report's verdicts, as those of `to_mne` do, change nothing.
            is_judged = ~report.usable_mask & np.isfinite(report.signal)
            unmarked = _one_channel(as_annotated(signal, False), fs).samples
            own = replace(own, samples=np.where(is_judged, unmarked, own.samples))
    if kind and own.known_modality not in (None, kind) and not own.modality_is_guess:
        subject = f"Channel {own.channel!r}" if own.channel else "The recording"
        raise ValueError(
            f"{subject} is {_NAMES[own.modality]}, but {_NAMES[kind]} is "
            f"{'expected here' if report is None else 'what the report is of'}. Choose another "
            "channel or modality. If the channel is misnamed, pass its bare samples and fs."
        )
    return replace(
        own,
        fs=check_fs(fs, kind or own.modality),
        modality=kind or own.modality,
        modality_is_guess=own.modality_is_guess and not kind,
        modality_is_assumed=own.modality_is_assumed and not kind,
        start_time=own.start_time or (report and report.start_time),
    )


def _one_channel(signal: Any, fs: float | None) -> Signal:
    if len(names := getattr(signal, "ch_names", ())) > 1:
        raise ValueError(
            f"Expected one channel, but there are {len(names)}: {', '.join(names[:20])}. Pass "
            "raw.copy().pick(name)."
        )
    own = unpack(signal, fs)
    if isinstance(own.samples, StoredSignal):
        return own
    samples = as_channel(own.samples)
    return own if samples is own.samples else replace(own, samples=samples)


def _check_report(report: Any, n_samples: int, fs: float | None, kind: Modality | None) -> None:
    if not hasattr(report, "is_usable_at"):
        raise TypeError(f"report must be what assess returns; got {type(report).__name__}.")
    if len(report.signal) != n_samples:
        raise ValueError(
            f"The report covers {len(report.signal):,} samples, but the signal has {n_samples:,}. "
            "Pass the report of this signal."
        )
    check_rate_agrees(fs, report.fs, "The report's signal")
    if kind not in (None, report.modality):
        raise ValueError(
            f"The report is of {_NAMES[report.modality]}, but {_NAMES[kind]} is expected "
            "here. Pass the report of this signal, and give assess the right modality."
        )


@dataclass
class Chunks:
    """The chunks of a live signal, which must follow each other without a hole.

    Each is checked against the stream's rate and modality, and against the chunk before it.
    """

    fs: float
    modality: Modality
    _last: Any = None  # The time of the latest sample, if it had one.
    _steps: int = 0
    _seconds: float = 0.0

    def samples(self, chunk: Any) -> Array:
        """Return the next chunk's samples."""
        times = None
        if type(chunk) is np.ndarray and chunk.ndim == 1 and chunk.dtype.kind in "iuf":
            # It states nothing to check, and a live device sends thousands.
            self._last = None if len(chunk) else self._last
            return chunk
        if isinstance(chunk, pd.Series | pd.DataFrame):
            times, chunk = time_index(chunk.index), chunk.reset_index(drop=True)
        signal = as_signal([chunk] if np.isscalar(chunk) else chunk, self.fs, self.modality)
        if len(signal.samples):
            self._follow(times)
        return np.asarray(signal.samples)

    def _follow(self, times: pd.Index | None) -> None:
        # Only later rows tell a lost sample from a late one, so a stream cannot fill holes itself.
        if times is None:
            self._last = None
            return
        times = times if self._last is None else times.insert(0, self._last)
        steps = np.asarray((times[1:] - times[:-1]) / pd.Timedelta(seconds=1))
        count, seconds = self._steps + len(steps), self._seconds + steps.sum()
        slack = max(0.5 / self.fs, _ROUNDING)
        keeps_rate = abs(seconds - count / self.fs) <= slack or rates_agree(
            self.fs * seconds, count
        )
        if not (keeps_rate and (abs(steps - 1 / self.fs) <= slack).all()):
            raise ValueError(
                f"The time index has a hole, or does not step at {self.fs:g} Hz. Check fs, and "
                "push a NaN for each lost sample. If only the times are uneven, push "
                "chunk.to_numpy()."
            )
        self._last, self._steps, self._seconds = times[-1], count, seconds
