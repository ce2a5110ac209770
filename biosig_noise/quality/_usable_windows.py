"""Windows of one length that are usable throughout, as for training a model."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from .._parallel import BLOCK_VALUES
from .._validation import Floats, Indices
from ..io import Samples, take, with_clock
from ..labels import Label
from ..windows import WindowGrid
from ._lookup import report_of
from ._report import QualityReport
from ._tables import true_runs


def usable_windows(
    x: Any,
    fs: float | None = None,
    modality: str | None = None,
    *,
    window: float = 10.0,
    step: float | None = None,
    clean: bool = False,
    report: QualityReport | None = None,
    n_jobs: int | None = None,
) -> tuple[Floats, pd.DataFrame]:
    """Return the windows of an ECG or PPG that are wholly usable, with their times and quality.

    The windows are laid from the start of each usable stretch, and not on one grid. So a stretch
    loses only a remainder at its end.

    Parameters
    ----------
    x : array-like of shape (time,) or (channels, time), Recording, pandas object or mne.io.Raw
        One channel or several simultaneous ones, as in `assess`. A window must be usable in each.
    fs : float, optional
        The sampling rate in Hz, unless `x` or `report` brings it.
    modality : {"ecg", "ppg"}, optional
        The kind of signal. By default that of `report`, or as in `assess`.
    window : float, default=10.0
        The length of a window in seconds.
    step : float, optional
        Seconds from one window's start to the next, within a stretch. By default `window`.
    clean : bool, default=False
        Keep only windows that are also labelled clean throughout.
    report : QualityReport, optional
        From `assess`. By default the signal is assessed here. If the report is of another lead, or
        `x` is a filtered copy, a window must pass both in the report and in `x` itself.
    n_jobs : int, optional
        The most threads to assess with. By default, every core that thread limits allow.

    Returns
    -------
    windows : ndarray of float64, of shape (n, time) or (n, channels, time)
        A copy of the samples, unfiltered and all finite. If no window fits, n is 0.
    table : pandas.DataFrame
        Row i describes window i.

        - ``start``, ``end``: its times in seconds.
        - ``start_sample``, ``end_sample``: the same, to slice the signal with.
        - ``quality``, ``min_quality``: its mean and its lowest SQI, over all channels.
        - ``start_time``, ``end_time``: its times by the clock, if the input states its start.

    See Also
    --------
    denoise : Filters the mild noise that a usable window may hold.
    WindowSegmenter : Cuts every window, on one grid.

    Examples
    --------
    >>> import biosig_noise as bn
    >>> ecg = bn.datasets.simulate_ecg(35, 250, random_state=0)
    >>> ecg[2000:3000] = 0
    >>> windows, table = bn.usable_windows(ecg, 250)
    >>> windows.shape
    (2, 2500)
    >>> table[["start", "end", "start_sample"]]
       start   end  start_sample
    0   12.0  22.0          3000
    1   22.0  32.0          5500
    """
    if not isinstance(clean, bool | np.bool_):
        raise TypeError(f"clean must be True or False; got {clean!r}.")
    own, given = report_of(x, fs, modality, report, n_jobs)
    grid = WindowGrid.from_seconds(own.fs, window, step, 0)
    channels = own._channel_reports()
    judges = judges_of(channels, given)
    stretches = passing_stretches(list({*channels, *judges}), clean=clean)
    stretches = stretches[stretches[:, 1] - stretches[:, 0] >= grid.length].tolist()
    if stretches:
        # Only the shapes count, so nothing is read before the size is known to be allowed.
        grid.check_fits([np.broadcast_to(0.0, (len(channels), b - a)) for a, b in stretches])
    groups = [first + grid.starts(end - first) for first, end in stretches]
    starts = np.concatenate([np.empty(0, np.intp), *groups])
    ends = starts + grid.length

    windows = np.empty((len(starts), len(channels), grid.length))
    for index, channel in enumerate(channels):
        _read_windows(channel.signal, starts, windows[:, index])
    means, lowest = zip(*(_quality(judge, starts, ends) for judge in judges), strict=True)
    columns = {
        "start": starts / own.fs,
        "end": ends / own.fs,
        "start_sample": starts,
        "end_sample": ends,
        "quality": np.mean(means, axis=0),
        "min_quality": np.min(lowest, axis=0),
    }
    table = with_clock(pd.DataFrame(columns), own.start_time)
    return windows if len(channels) > 1 else windows[:, 0], table


def judges_of(channels: list[QualityReport], given: QualityReport) -> list[QualityReport]:
    """Return for each channel its counterpart in a report, or the whole report if it has none."""
    others = given._channel_reports()
    by_name = {own.channel: own for own in others if own.channel}
    if len(others) > 1 and all(own.channel in by_name for own in channels):
        return [by_name[own.channel] for own in channels]
    return others if len(others) == len(channels) else [given] * len(channels)


def passing_stretches(reports: list[QualityReport], *, clean: bool = False) -> Indices:
    """Return the start and stop of each stretch that all reports call usable, or also clean."""
    edges = np.unique(np.concatenate([report._verdicts.edges for report in reports]))
    passes = np.ones(len(edges) - 1, bool)
    for report in reports:
        spans = report._verdicts
        is_good = spans.is_usable & ((spans.label == Label.CLEAN) | (not clean))
        passes &= is_good[spans.edges.searchsorted(edges[:-1], side="right") - 1]
    return true_runs(passes, edges)


def _read_windows(signal: Samples, starts: Indices, out: Floats) -> None:
    """Fill `out`, reading windows that touch together, and nothing that lies between the others."""
    length = out.shape[1]
    is_first = np.diff(starts, prepend=-np.inf) > length + 1
    is_first[:: max(1, BLOCK_VALUES // length)] = True
    firsts = np.flatnonzero(is_first)
    for first, end in zip(firsts, np.append(firsts, len(starts))[1:], strict=True):
        samples = take(signal, starts[first], starts[end - 1] + length)
        out[first:end] = sliding_window_view(samples, length)[starts[first:end] - starts[first]]


def _quality(report: QualityReport, starts: Indices, ends: Indices) -> tuple[Floats, Floats]:
    """Return the mean and the lowest SQI from each start to its end."""
    spans = report._verdicts
    quality = spans.quality.astype(np.float64)
    so_far = np.append(0, np.cumsum(quality * spans.lengths))
    before, after = np.interp([starts, ends], spans.edges, so_far)
    bounds = spans.edges.searchsorted(starts, side="right") - 1, spans.edges.searchsorted(ends)
    lowest = np.minimum.reduceat(np.append(quality, 1), np.column_stack(bounds).ravel())[::2]
    return np.clip((after - before) / (ends - starts), lowest, 1), lowest
