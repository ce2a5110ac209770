"""The RR intervals of a recording, and the one definition of those that are normal."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Self

import numpy as np
import pandas as pd

from .._validation import Array, Floats
from ..io import as_annotated, with_clock
from ..quality import QualityReport, report_of
from ._morphology import Morphology
from ._rhythm import classify_rhythm, lasting

LONGEST = 3.0  # seconds; without a report, a longer RR interval is a gap
_EARLY = 0.9  # of the interval before


@dataclass(frozen=True)
class RRIntervals:
    """Consecutive RR intervals, with a value for each in every array but `jitter`."""

    start: Floats
    end: Floats
    usable: Array
    normal: Array
    unclear: Array  # usable, but in a rhythm so irregular that normal beats cannot be identified
    paroxysm: Array  # unclear, and like atrial fibrillation
    jitter: Floats  # for each beat, as in `Morphology`
    resolution: float  # the seconds that the times were rounded to; 0 if they lie between samples

    @property
    def rr(self) -> Floats:
        """The lengths in ms."""
        return 1000 * (self.end - self.start)

    def with_normal(self, counted: Array) -> Self:
        """Return these intervals with `counted` as the NN intervals, to be measured as they are."""
        none, exact = np.zeros_like(counted), np.zeros_like(self.jitter)
        return replace(self, normal=counted, unclear=none, paroxysm=none, jitter=exact)


def rr_intervals(
    x: Any,
    fs: float | None = None,
    modality: str | None = None,
    *,
    report: QualityReport | None = None,
    acceleration: Any = None,
    acceleration_fs: float | None = None,
    model: Any = None,
    reject_by_annotation: bool = True,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Return the RR intervals of an ECG or PPG, and which of them are normal-to-normal (NN).

    Parameters
    ----------
    x : array-like of shape (time,) or (channels, time), Recording, pandas object or mne.io.Raw
        One channel or several simultaneous ones, as in `assess`.
    fs : float, optional
        The sampling rate in Hz, unless `x` or `report` brings it.
    modality : {"ecg", "ppg"}, optional
        The kind of signal. By default that of `report`, or as in `assess`.
    report : QualityReport, optional
        From `assess`, for this signal. By default it is assessed here.
    acceleration, acceleration_fs, model : optional
        Passed to `assess`, and so not to be given with `report`.
    reject_by_annotation : bool, default=True
        Take what a ``Raw``'s annotations mark as ``BAD`` for missing samples.
    n_jobs : int, optional
        The most threads to use. By default, every core that thread limits allow.

    Returns
    -------
    pandas.DataFrame
        A row for each pair of consecutive beats.

        - ``start``, ``end``: the beats' times in seconds, between samples. They are an ECG's R
          peaks, and a PPG's steepest rises.
        - ``start_time``, ``end_time``: the same by the clock, if the input states its start.
        - ``rr``: the interval in ms.
        - ``usable``: whether the signal is usable from one beat to the other.
        - ``normal``: whether it is also an NN interval: no beat was missed in it, and neither
          end is an extra or an ectopic beat, or a distorted pulse.
        - ``corrected``: whether any of it is marked by the user, if `report` has corrections.

    See Also
    --------
    hrv_table : The measures of the NN intervals.

    Notes
    -----
    Ectopic, missed and extra beats are found from successive differences and from deviations from
    the running median, with thresholds that follow the local variability. Lipponen & Tarvainen use
    the same two quantities, but the rules here are our own: they work on log RR, use an ECG's beat
    classes too, and only exclude intervals, never correct them.

    Paced beats that are on time are normal. In lasting atrial fibrillation, all intervals between
    an ECG's conducted beats are normal. In a PPG, which shows no P waves, fibrillation cannot be
    told from frequent ectopy or noise, and none are.

    References
    ----------
    - Lipponen & Tarvainen (2019). A robust algorithm for heart rate variability time series
      artefact correction using novel beat classification. Journal of Medical Engineering &
      Technology 43(3), 173-181. As implemented in NeuroKit2's ``signal_fixpeaks``.

    Examples
    --------
    >>> import biosig_noise as bn
    >>> ecg = bn.datasets.simulate_ecg(60, 250, heart_rate=60, ectopic_share=0.1, random_state=0)
    >>> table = bn.rr_intervals(ecg, 250)
    >>> table.columns.tolist()
    ['start', 'end', 'rr', 'usable', 'normal']
    >>> bool(table.rr.min() < 750 < table.rr[table.normal].min())
    True
    """
    x = as_annotated(x, reject_by_annotation)
    options = {"acceleration": acceleration, "acceleration_fs": acceleration_fs, "model": model}
    found, gate, start_time = intervals_of(x, fs, modality, report, n_jobs, **options)
    times = with_clock(pd.DataFrame({"start": found.start, "end": found.end}), start_time)
    table = times.assign(rr=found.rr, usable=found.usable, normal=found.normal)
    share = gate.corrected_share(found.start, found.end)
    return table if share is None else table.assign(corrected=share > 0)


def intervals_of(
    x: Any,
    fs: float | None,
    modality: str | None,
    report: QualityReport | None,
    n_jobs: int | None,
    **options: Any,
) -> tuple[RRIntervals, QualityReport, datetime | None]:
    """Return a signal's intervals, the report that gates them, and the clock time of its start."""
    own, report = report_of(x, fs, modality, report, n_jobs, **options)
    return own_intervals(own, report, n_jobs), report, own.start_time or report.start_time


def own_intervals(
    report: QualityReport, gate: QualityReport | None = None, n_jobs: int | None = None
) -> RRIntervals:
    """Classify the RR intervals between a report's own beats.

    `gate` is the report of another lead, in which an interval must be usable too.
    """
    peaks, times = report.peaks, report.beat_times
    usable = report.has_usable_beats_between(peaks[:-1], peaks[1:])
    if gate is not None and gate is not report:
        usable &= gate.has_usable_beats_between(peaks[:-1], peaks[1:])
    return classify_intervals(times, usable, Morphology.of_report(report, n_jobs))


def classify_intervals(
    times: Floats,
    usable: Array,
    shapes: Morphology,
    *,
    resolution: float = 0.0,
    normal_beats: Array | None = None,
) -> RRIntervals:
    """Classify the RR intervals between beats, which are given in seconds.

    `normal_beats` are a user's labels, which replace the detection of ectopic beats.
    """
    start, end = times[:-1], times[1:]
    rr, none = end - start, np.zeros_like(usable)
    if not usable.any():
        return RRIntervals(start, end, usable, none, none, none, shapes.jitter, resolution)

    if normal_beats is not None:
        labelled = adjacent(~normal_beats)
        rhythm = classify_rhythm(rr, usable, labelled, labelled, resolution)
        normal, unclear, paroxysm = ~labelled & ~rhythm.misdetected, none, none
    else:
        ventricular, suspect = adjacent(shapes.ventricular), adjacent(shapes.supraventricular)
        rhythm = classify_rhythm(rr, usable, ventricular, suspect, resolution)
        # Noise over the P wave can pass for a supraventricular beat, but does not make it early.
        is_early = np.r_[False, False, rr[1:] < _EARLY * rr[:-1]]
        ectopic = rhythm.ectopic | adjacent(shapes.supraventricular & is_early)
        sinus = ~(rhythm.irregular | ectopic | rhythm.misdetected)
        # In fibrillation no beat is early or late: dropping outliers would understate HRV.
        fibrillation = lasting(rhythm.irregular & adjacent(shapes.lacks_p_wave), usable)
        normal = (sinus | fibrillation) & ~ventricular & ~adjacent(shapes.distorted)
        unclear = rhythm.irregular & ~fibrillation
        paroxysm = rhythm.paroxysm & unclear
    normal &= usable & (rr <= LONGEST)
    return RRIntervals(start, end, usable, normal, unclear, paroxysm, shapes.jitter, resolution)


def adjacent(beats: Array) -> Array:
    """Mark the intervals that start or end in a marked beat."""
    return beats[:-1] | beats[1:]
