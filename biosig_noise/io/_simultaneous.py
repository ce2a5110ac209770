"""Several channels that were recorded together: leads or colours, and an accelerometer's axes."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._validation import check_fs, layout_hint
from ._input import MAX_CHANNELS, as_pandas, has_metadata, unpack
from ._modality import guess_modality, says_nothing
from ._recording import Signal
from ._samples import Samples, take
from ._signal import as_signal
from ._stored import StoredSignal

_LOWEST_ACCELERATION_RATE = 10  # Hz; twice a sprinter's cadence
# How much of a signal an accelerometer may miss: sensors start and stop a little apart.
_SLACK_SECONDS, _SLACK_SHARE = 2.0, 0.002
# No limb keeps up more on average, or swings by more, in g.
_MOST_STEADY_G, _MOST_SWING_G = 2.5, 4.0


class Acceleration(NamedTuple):
    """Three axes at one rate, whose first sample comes `delay` seconds after the signal's."""

    axes: list[Samples]
    fs: float
    delay: float
    one_g: float  # in their unit


def as_signals(
    x: Any, fs: float | None = None, modality: str | None = None, *, report: Any = None
) -> list[Signal]:
    """Return one channel or several simultaneous ones, of one kind, rate and length."""
    parts = _split(x, fs)
    if len(parts) == 1:
        return [as_signal(parts[0], fs, modality, report=report)]
    inputs = [unpack(part, fs) for part in parts]
    kinds = {x.known_modality for x in inputs if not (modality and x.modality_is_guess)} - {None}
    others = [own.channel for own in inputs if own.channel and not _may_be_cardiac(own)]
    if len(kinds) > 1:
        raise ValueError(
            f"Some channels are ECG and others PPG: {_names(inputs)}. Assess each kind by itself."
        )
    if others and any(guess_modality(own.channel) for own in inputs):
        raise ValueError(
            f"{', '.join(map(repr, others[:20]))}: not named like an ECG or a PPG, as the other "
            "channels are. Select the channels to assess or, if all are, pass their bare samples."
        )
    fs = fs or next((own.fs for own in inputs if own.fs), None)
    _check_simultaneous(inputs, "channels")
    modality = modality or next(iter(kinds), None)
    signals = [as_signal(part, fs, modality, report=report) for part in parts]
    start_time = next((own.start_time for own in signals if own.start_time), None)
    return [replace(own, fs=signals[0].fs, start_time=start_time) for own in signals]


def as_acceleration(acceleration: Any, fs: float | None, signal: Signal) -> Acceleration:
    """Return an accelerometer's axes, or raise unless they cover the signal."""
    fs = None if fs is None else check_fs(fs)
    if isinstance(acceleration, np.ndarray) and acceleration.shape[1:] == (3,):
        acceleration = acceleration.T
    axes = [unpack(axis, fs, "acceleration") for axis in _split(acceleration, fs)]
    if len(axes) != 3 or any(axis.samples.ndim != 1 for axis in axes):
        raise ValueError(
            f"acceleration must have three axes, shaped (3, time); got {len(axes)} of shape "
            f"{axes[0].samples.shape}."
        )
    _check_simultaneous(axes, "axes of acceleration")
    first, duration = axes[0], len(signal.samples) / signal.fs
    n_samples = len(first.samples)
    if not (fs := first.fs or fs or (signal.fs if n_samples == len(signal.samples) else None)):
        raise ValueError(
            f"acceleration has {n_samples:,} samples, and the signal {len(signal.samples):,}. "
            "Pass its rate as acceleration_fs."
        )
    if fs < _LOWEST_ACCELERATION_RATE:
        raise ValueError(
            f"acceleration needs a rate of at least {_LOWEST_ACCELERATION_RATE} Hz to follow a "
            f"stride; got {fs:g} Hz. Check acceleration_fs, or leave acceleration out."
        )
    delay, slack = _seconds_between(signal, first), max(_SLACK_SECONDS, _SLACK_SHARE * duration)
    start, end = delay or 0.0, (delay or 0.0) + n_samples / fs
    # With no clock, a longer one is as likely to have begun earlier, or to have another rate.
    if start > slack or end < duration - slack or (delay is None and end > duration + slack):
        raise ValueError(
            f"acceleration covers {start:g} to {end:g} s at {fs:g} Hz, and the signal 0 to "
            f"{duration:g} s. Check acceleration_fs, and cut both to the time that they share."
        )
    samples = [axis.samples for axis in axes]
    is_in_g = all(axis.unit == "g" for axis in axes)
    return Acceleration(samples, fs, start, 1.0 if is_in_g else _one_g(samples, fs))


def _one_g(axes: list[Samples], fs: float) -> float:
    """Return the size of gravity, from excerpts all over the axes. Without any, the unit is g."""
    length = min(round(4 * fs), len(axes[0]))
    firsts = np.linspace(0, len(axes[0]) - length, 100).astype(int).tolist()
    excerpts = np.array([[take(axis, first, first + length) for axis in axes] for first in firsts])
    excerpts = excerpts[np.isfinite(excerpts).all(axis=(1, 2)) & excerpts.any(axis=(1, 2))]
    if not len(excerpts):
        return 1.0
    means = excerpts.mean(axis=2)
    sizes, swings = (np.linalg.norm(x, axis=1) for x in (means, excerpts.std(axis=2)))
    one_g = float(np.median(sizes)) if np.median(sizes) > _MOST_STEADY_G else 1.0
    # The same offset on all three axes looks like gravity that never leaves their diagonal.
    if one_g > 1 and (means.sum(axis=1) > 0.95 * 3**0.5 * sizes).all():
        problem = "looks like unsigned counts, with an offset that hides gravity"
    elif np.quantile(swings, 0.9) > _MOST_SWING_G * one_g:
        problem = "has no gravity in it to tell its unit, and is too large to be in g"
    else:
        return one_g
    raise ValueError(f"acceleration {problem}. Convert it to g.")


def _split(x: Any, fs: float | None) -> list[Any]:
    """Return the channels, each in a form that keeps its name and its times."""
    x = as_pandas(x)
    if len(names := getattr(x, "ch_names", ())) > 1:
        _check_count(len(names))
        return [x.copy().pick([name]) for name in names]
    if isinstance(x, pd.DataFrame) and 1 not in x.shape:
        columns = x if len(x) >= x.shape[1] else x.T
        _check_count(columns.shape[1])
        for name, column in columns.items():
            if column.is_monotonic_increasing and column.nunique() > 2:
                raise ValueError(
                    f"Column {name!r} only rises, so it holds times or counts the samples. Select "
                    "the signals' columns."
                )
        return [column for _, column in columns.items()]
    is_list = isinstance(x, list | tuple) and len(x)
    if is_list and (has_metadata(x[0]) or isinstance(x[0], np.ndarray | StoredSignal)):
        if getattr(x[0], "ndim", 1) and len(x) <= MAX_CHANNELS:
            return list(x)
    elif has_metadata(x) or isinstance(x, pd.DataFrame | StoredSignal):
        return [x]
    samples = unpack(x, fs).samples
    if samples.ndim != 2 or 1 in samples.shape or not samples.size:
        return [samples]
    if layout_hint(samples.shape):
        raise ValueError(
            f"The shape {samples.shape} looks like time by channels, but time must be the last "
            "axis. Transpose it."
        )
    _check_count(len(samples))
    return list(samples)


def _check_count(n_channels: int) -> None:
    if n_channels > MAX_CHANNELS:
        raise ValueError(
            f"There are {n_channels:,} channels, and the limit is {MAX_CHANNELS}. Choose some or, "
            "if they are separate recordings, assess them one at a time."
        )


def _check_simultaneous(inputs: list[Signal], what: str) -> None:
    lengths = sorted({math.prod(own.samples.shape) for own in inputs})
    rates = sorted({own.fs for own in inputs if own.fs})
    if rates and not np.isclose(rates[0], rates[-1], rtol=1e-6):
        problem = f"have rates from {rates[0]:g} to {rates[-1]:g} Hz. Resample them to one"
    elif len(lengths) > 1:
        problem = f"have from {lengths[0]:,} to {lengths[-1]:,} samples. Cut them to one length"
    elif rates and any(abs(_seconds_between(inputs[0], own) or 0) > 1 / rates[0] for own in inputs):
        problem = "start at different times. Cut them to the time that they share"
    else:
        return
    raise ValueError(f"The {what} must be simultaneous, but they {problem}.")


def _seconds_between(one: Signal, other: Signal) -> float | None:
    """Return how much later `other` starts, or None if their clocks cannot be compared."""
    first, second = one.start_time, other.start_time
    if first is None or second is None or (first.tzinfo is None) != (second.tzinfo is None):
        return None
    return (pd.Timestamp(second) - pd.Timestamp(first)).total_seconds()


def _may_be_cardiac(own: Signal) -> bool:
    return bool(guess_modality(own.channel) or says_nothing(own.channel)) or (
        not own.modality_is_assumed and not own.modality_is_guess
    )


def _names(inputs: list[Signal]) -> str:
    return ", ".join(repr(own.channel) for own in inputs[:20])
