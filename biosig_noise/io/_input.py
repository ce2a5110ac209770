"""Unpacking any input into its samples, rate, modality, name and unit."""

import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .._validation import (
    SHUFFLED,
    Array,
    Indices,
    Modality,
    as_numbers,
    check_channels,
    check_fs,
    check_rate_agrees,
    layout_hint,
    refuse_cross_val_predict,
    split_rows,
    time_index,
)
from ..labels import decode_labels, encode_labels, labels_per_sample, split_labels
from ._mne import RawSource, is_raw
from ._modality import named_modality
from ._recording import Recording, Signal
from ._stored import StoredSignal
from ._table import clocks_among
from ._time_index import on_grid

MAX_CHANNELS = 64
_NO_SIGNAL = re.compile(r"(label|class|subject|patient|participant|group)s?([ _]?id)?|id", re.I)


def unpack(x: Any, fs: Any = None, name: str = "signal") -> Signal:
    """Return what one recording states, and raise if its rate contradicts `fs`."""
    x, fs = as_pandas(x), None if fs is None else check_fs(fs)
    if isinstance(x, Signal):
        own = x
    elif isinstance(x, Recording):
        details = {"unit": x.unit, "start_time": x.start_time, "other_readings": x.other_readings}
        own = _signal(x.signal, x.fs, x.channel, x.modality, x.modality_is_guess, **details)
    elif isinstance(x, pd.Series | pd.DataFrame):
        own = _from_pandas(x, fs, name)
    elif is_raw(x):
        own = _from_raw(x)
    elif isinstance(x, list | tuple) and len(x) and has_metadata(x[0]):
        own = _from_channels([unpack(channel, fs, name) for channel in x], name)
    else:
        own = _signal(x if isinstance(x, StoredSignal) else as_numbers(x, name))
    if own.fs:
        check_rate_agrees(fs, own.fs)
    return own


def _signal(
    samples: Any,
    fs: float | None = None,
    channel: str = "",
    modality: Modality | None = None,
    is_guess: bool = False,
    **details: Any,
) -> Signal:
    """Return a signal, whose name gives the modality if nothing else does."""
    if modality is None and channel:
        modality, is_guess = named_modality(channel, details.get("unit", ""))
    details |= {"modality_is_guess": is_guess, "modality_is_assumed": modality is None}
    return Signal(samples, fs or 0.0, modality or "ecg", channel, **details)


def as_recording(signal: Any, fs: Any = None) -> Signal:
    """Return one recording as an array, where several cannot be meant."""
    own = unpack(signal, fs)
    array = np.asarray(own.samples)
    if array.ndim not in (1, 2) or array.size == 0 or layout_hint(array.shape):
        raise ValueError(
            f"signal must be one recording, (time,) or (channels, time); got shape {array.shape}. "
            "If that is time by channels, transpose it."
        )
    return replace(own, samples=array)


def split_recordings(X: Any) -> tuple[Sequence[Any], bool]:
    """Return the recordings in `X`, unconverted, and whether it was a single bare one."""
    X = as_pandas(X)
    holds_arrays = isinstance(X, list | tuple) or (
        isinstance(X, np.ndarray | pd.Series) and X.dtype == object and X.ndim == 1
    )
    if holds_arrays and len(X):
        first = next(iter(X))
        if not pd.api.types.is_scalar(first) and first is not np.ma.masked:
            return list(X), False
    if isinstance(X, pd.DataFrame):
        if not _is_time_by_channels(X):
            if time_index(X.columns) is None:
                return split_rows(X)
            return [row for _, row in X.iterrows()], False
    elif not (has_metadata(X) or isinstance(X, StoredSignal)):
        return split_rows(X)
    return [X], True


def as_recordings(X: Any, fs: Any = None) -> tuple[list[Signal], bool]:
    """Return recordings of the same channels, as arrays, and whether `X` was a single bare one."""
    items, is_single = split_recordings(X)
    inputs = [unpack(item, fs, f"recording {index}") for index, item in enumerate(items)]
    inputs = [replace(own, samples=np.asarray(own.samples)) for own in inputs]
    check_channels([own.samples for own in inputs])
    return inputs, is_single


def labels_on_grid(y: Any, lengths: list[int], rows: Sequence[Indices | None]) -> list[Array]:
    """Return `labels_per_sample`, also from labels for the rows of a time index with holes."""
    if any(own is not None for own in rows):
        parts, is_flat = split_labels(y)
        if len(parts) == len(rows):
            placed = list(map(placed_labels, parts, rows))
            y = placed[0] if is_flat else placed
    return labels_per_sample(y, lengths)


def placed_labels(labels: Array, rows: Indices | None) -> Array:
    """Move labels to the grid, with -1 in its holes, if there is one for each row."""
    if rows is None or labels.ndim != 1 or len(labels) == len(rows):
        return labels
    # Uneven times may leave the last row without a sample of its own.
    if not 1 <= len(labels) - rows.max() <= 2:
        return labels
    classes, codes = encode_labels(labels)
    return decode_labels(classes, np.append(codes, -1)[rows])


def check_one_result_a_row(
    X: Any, n_samples: int, rows: Indices | None, *, is_single: bool
) -> None:
    """Raise inside `cross_val_predict` if a time index makes samples and rows differ."""
    if is_single and rows is not None and isinstance(X, pd.Series | pd.DataFrame):
        remedy = "The index has holes or uneven steps: pass as_signal(X).samples."
        refuse_cross_val_predict(len(X), n_samples, remedy)


def as_pandas(x: Any) -> Any:
    """Return a polars DataFrame or Series as pandas' own, and anything else as it is."""
    # polars is optional, and its own conversion needs pyarrow too.
    polars = sys.modules.get("polars")
    if polars and isinstance(x, polars.Series):
        return pd.Series(x.to_numpy(), name=x.name)
    if polars and isinstance(x, polars.DataFrame):
        return pd.DataFrame({own.name: own.to_numpy() for own in x if not own.dtype.is_nested()})
    return x


def has_metadata(x: Any) -> bool:
    """Tell whether one recording can state its rate or its name."""
    return isinstance(x, Recording | Signal | pd.Series) or is_raw(x)


def _is_time_by_channels(frame: pd.DataFrame) -> bool:
    """Tell a table of samples from one with a recording in each row, which may be dated too."""
    if frame.shape[1] == 1 or frame.shape[1] <= min(MAX_CHANNELS, len(frame) - 1):
        return True
    times = time_index(frame.index)
    return times is not None and times.to_series().diff().abs().median() < pd.Timedelta(seconds=1)


def _from_pandas(x: pd.Series | pd.DataFrame, fs: float | None, name: str) -> Signal:
    if isinstance(x, pd.DataFrame) and 1 in x.shape:
        x = x.iloc[:, 0] if x.shape[1] == 1 else x.iloc[0]
    if isinstance(x, pd.DataFrame) and _is_time_by_channels(x):
        names = tuple(x.columns) if all(isinstance(name, str) for name in x.columns) else ()
        clocks = clocks_among([column for _, column in x.items()]) if names else []
        others = [names[clock.column] for clock in clocks if clock.is_named]
        if others := others or [*filter(_NO_SIGNAL.fullmatch, names)]:
            raise ValueError(
                f"The table's column {others[0]!r} is no signal. Select the signals' columns or, "
                "to keep times, labels and subjects, use windows_from_table."
            )
        return replace(_from_pandas_rows(x.T, fs, name), channels=names)
    return _from_pandas_rows(x, fs, name)


def _from_pandas_rows(x: pd.Series | pd.DataFrame, fs: float | None, name: str) -> Signal:
    channel = x.name if isinstance(x, pd.Series) and isinstance(x.name, str) else ""
    index = x.axes[-1]
    samples, rate, rows, start, others = on_grid(as_numbers(x, name), index, fs)
    if rate is None and index.dtype.kind == "i" and not index.is_monotonic_increasing:
        steps = np.diff(index)
        if min(np.sum(steps < 0), np.sum(steps > 0)) > max(len(steps) / 4, 10):
            raise ValueError(SHUFFLED)
    return _signal(samples, rate, channel, rows=rows, start_time=start, other_readings=others)


def _from_raw(raw: Any) -> Signal:
    source = RawSource(raw)
    name, fs, length, unit, start, modality = source.channels[0]
    samples = [source.read(index, range(length))[0] for index in range(len(source.channels))]
    if len(samples) > 1:
        return _signal(np.array(samples), fs, start_time=start)
    others = source.other_readings(0)
    return _signal(
        samples[0], fs, name, modality, unit=unit, start_time=start, other_readings=others
    )


def _from_channels(channels: list[Signal], name: str) -> Signal:
    first = channels[0]
    for other in channels[1:]:
        if other.fs:
            check_rate_agrees(first.fs or None, other.fs, "One of the channels")
    samples = as_numbers([own.samples for own in channels], name)
    if len(channels) == 1:
        return replace(first, samples=samples)
    start = next((own.start_time for own in channels if own.start_time), None)
    names = tuple(own.channel for own in channels) if all(own.channel for own in channels) else ()
    return _signal(samples, first.fs, channels=names, rows=first.rows, start_time=start)
