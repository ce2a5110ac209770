"""Real PPGs, turned upright, with the steepest rise of each pulse.

All these beats are model-labelled: by a simultaneous ECG where there is one, and so also under
real noise, and otherwise where the pulses are clear enough for a simple rule.
"""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d, median_filter, uniform_filter1d
from scipy.signal import find_peaks, resample_poly

from biosig_noise.preprocessing import band_pass, condition

from .heart import (
    Heart,
    Known,
    Recorded,
    around,
    between,
    flags,
    likeness,
    measure_noise,
    unknown_noise,
)
from .manifest import Source

RATE = 125
_RISE = 0.14, 0.22  # seconds before and after a pulse's steepest rise, in which pulses are compared
_NAMED_RHYTHM, _ACCEPTED, _REJECTED = 19, 18, 8  # SNRs in dB: the least, the least and the most
_ALIGNED_DELAY = 0.2  # seconds from a reference beat to its pulse, where a source has aligned them


def with_ecg(source: Source) -> Iterator[Heart]:
    """Yield the oximeters' records, with a beat wherever the ECG has one."""
    for record in source.npz_records():
        signal, is_valid = _at_rate(record["signal"][0], record["fs"])
        rises, plainness = _rises(signal, 0.15)
        beats, is_listed = record["beat_times"], record["interval_ok"]
        plain = rises[plainness > 0.85]
        if len(plain) < 15 or is_listed.sum() < 15:
            continue
        delays = np.arange(-0.2, 1.6, 0.008)
        fits = [np.exp(-((_to_nearest(plain, beats + d) / 0.02) ** 2)).sum() for d in delays]
        beats = beats + delays[np.argmax(fits)]
        lag = _to_nearest(plain, beats)
        is_met = np.abs(lag) < 0.06
        if is_met.sum() < max(15, 0.6 * min(len(plain), len(beats))):
            continue
        beats += np.interp(beats, beats[is_met], median_filter(lag[is_met], 11, mode="mirror"))
        # A clear pulse keeps its own time, unless that would misstate the ECG's RR interval.
        lag = _to_nearest(plain, beats)
        is_met = np.abs(lag) < 0.035
        beats += lag * is_met
        is_near = maximum_filter1d(is_met, 3)
        yield _annotated_channel(
            signal, is_valid, np.sort(beats), is_listed, is_near[:-1] & is_near[1:]
        )


def weak_pulses(source: Source) -> Iterator[Heart]:
    """Yield each channel of records whose pulses are too poor to be found without their ECG."""
    for record in source.npz_records():
        for channel in record["signal"]:
            signal, is_valid = _at_rate(channel, record["fs"])
            beats = record["beat_times"] + _ALIGNED_DELAY
            # The mean over all beats shows the pulse, and so its polarity.
            mean = _pulse_shapes(pulse_slope(signal, RATE), beats).mean(axis=0)
            if np.linalg.norm(mean) < 0.15:
                continue
            sign = np.sign(mean[round(_RISE[0] * RATE)])
            signal, pulse = sign * signal, sign * mean / np.linalg.norm(mean)
            # The two clocks drift, so some 25 beats together are moved to where they fit best.
            lags = np.arange(-0.12, 0.121, 1 / RATE)
            slope = pulse_slope(signal, RATE)
            fits = np.array([_pulse_shapes(slope, beats + lag) @ pulse for lag in lags])
            best = median_filter(uniform_filter1d(fits, 25).argmax(axis=0), 25)
            beats += uniform_filter1d(lags[best], 9)
            shows = uniform_filter1d(_pulse_shapes(slope, beats) @ pulse, 7) > 0.5
            yield _annotated_channel(
                signal, is_valid, beats, record["interval_ok"], shows[:-1] & shows[1:]
            )


def _pulse_shapes(slope: NDArray, beats: NDArray) -> NDArray:
    """Return the slope around each beat, scaled to a length of 1."""
    rows = around(slope, RATE, beats, *_RISE)
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-30)


def without_ecg(source: Source) -> Iterator[Heart]:
    """Yield each channel, with its beats where they are clear and regular."""
    for record in source.npz_records():
        for channel in record["signal"]:
            signal, is_valid = _at_rate(channel, record["fs"])
            lean = _lean(signal)
            if abs(lean) > 0.2:
                heart = _by_rule(np.sign(lean) * signal, is_valid, is_regular=True)
                if np.mean(heart.known & Known.BEATS) > 0.15:
                    yield heart


def arrhythmia(source: Source) -> Iterator[Heart]:
    """Yield the strips whose rhythm cardiologists could name, so that each has a cardiac signal."""
    for record in source.npz_records():
        for strip in record["signal"]:
            heart = _by_rule(*_at_rate(strip, record["fs"]), is_regular=False)
            heart.known |= flags(heart=True)
            heart.bound_noise(heart.where(Known.HEART), at_least_db=_NAMED_RHYTHM)
            yield heart


def graded(source: Source) -> Iterator[Heart]:
    """Yield the strips of 3 s of the subjects listed. Those graded C are rejected."""
    with np.load(*source.paths()) as file:
        for strip, grade, subject in zip(
            *map(file.get, ("signal", "grade", "subject")), strict=True
        ):
            if str(subject) not in source.records:
                continue
            signal, is_valid = _at_rate(strip, float(file["fs"]))
            if grade == "C":
                heart = _without_beats(signal)
                heart.reject("ppg", 0.7, _REJECTED)
                yield from [heart] * 2  # they are few
            else:
                heart = _by_rule(signal, is_valid, is_regular=True)
                heart.known |= flags(heart=True, accepted=True)
                heart.bound_noise(heart.where(Known.HEART), at_least_db=_ACCEPTED)
                yield heart


def wrist_motion(source: Source) -> dict[str, Recorded]:
    """Return a wrist's PPG and its acceleration in exercise, as noises.

    The PPG is time-reversed, so that its residual pulses do not have a real pulse's shape.
    """
    records = list(source.npz_records())
    pulses = [_at_rate(record["signal"][0], record["fs"])[0][::-1] for record in records]
    axes = [_at_rate(x, float(record["acc_fs"]))[0] for record in records for x in record["acc"]]
    return {"wrist": Recorded(pulses, RATE), "acceleration": Recorded(axes, RATE)}


def _annotated_channel(
    signal: NDArray, is_valid: NDArray, beats: NDArray, is_listed: NDArray, shows_pulses: NDArray
) -> Heart:
    """Return a channel with its noise measured. The last two have a value for each RR interval."""
    listed, has_heart = (
        between(beats, chosen, len(signal), RATE, 0.09) & is_valid
        for chosen in (is_listed, shows_pulses)
    )
    noise = measure_noise(signal, RATE, "ppg", beats, listed)
    return Heart(signal, RATE, beats, flags(beats=listed, heart=has_heart), noise)


def _without_beats(signal: NDArray) -> Heart:
    return Heart(signal, RATE, np.empty(0), flags(beats=False), unknown_noise(len(signal) / RATE))


def _at_rate(channel: NDArray, fs: float) -> tuple[NDArray, NDArray]:
    """Return a channel at `RATE`, and which of its samples are valid."""
    signal, is_valid = channel.astype(np.float64), np.ones(len(channel), bool)
    for start, stop, _ in condition(signal, fs)[0]:
        is_valid[start:stop] = False
    ratio = Fraction(RATE / fs).limit_denominator(300).as_integer_ratio()
    # A sharp window, since a raw PPG's drift would otherwise leave a ripple as large as its pulses.
    signal = resample_poly(signal, *ratio, window=("kaiser", 12), padtype="line")
    return signal, is_valid[np.arange(len(signal)) * len(is_valid) // len(signal)]


def pulse_slope(signal: NDArray, fs: float) -> NDArray:
    """Return the slope whose maxima are the pulses' steepest rises."""
    return np.gradient(band_pass(signal, fs, 0.5, min(7, 0.45 * fs)).astype(float))


def _lean(signal: NDArray) -> float:
    """Return the median skewness of the slope, which is positive for upright pulses."""
    slope = pulse_slope(signal, RATE)
    parts = slope[: len(slope) // (2 * RATE) * 2 * RATE].reshape(-1, 2 * RATE)
    return float(np.median((parts**3).mean(1) / ((parts**2).mean(1) ** 1.5 + 1e-30)))


def _rises(signal: NDArray, least: float) -> tuple[NDArray, NDArray]:
    """Return the steep rises' times, and each one's correlation with the median rise."""
    slope = pulse_slope(signal, RATE)
    places = find_peaks(slope, least * maximum_filter1d(slope, 2 * RATE).clip(1e-9), distance=28)[0]
    # The diastolic wave follows soon after a far steeper rise.
    is_echo = (np.diff(places, prepend=-RATE) < 0.45 * RATE) & (
        slope[places] < 0.45 * slope[np.roll(places, 1)]
    )
    places = places[~is_echo]
    if not len(places):
        return np.empty(0), np.empty(0)
    before, top, after = (slope[places + shift] for shift in (-1, 0, 1))
    times = (places + (after - before) / (2 * (2 * top - before - after) + 1e-30)) / RATE
    return times, likeness(around(slope, RATE, times, *_RISE))


def _by_rule(signal: NDArray, is_valid: NDArray, *, is_regular: bool) -> Heart:
    beats, plainness = _rises(signal, 0.3 if is_regular else 0.15)
    if len(beats) < 2:
        return _without_beats(signal)
    is_plain = plainness > (0.88 if is_regular else 0.7)
    is_listed = is_plain[:-1] & is_plain[1:]
    intervals = np.diff(beats)
    if is_regular:
        is_listed &= np.abs(np.log(intervals / median_filter(intervals, 9, mode="mirror"))) < 0.25
    else:  # a long interval may hide a beat that gave no pulse
        is_listed &= intervals < 1.55 * np.median(intervals)
    return _annotated_channel(signal, is_valid, beats, is_listed, is_listed)


def _to_nearest(marks: NDArray, times: NDArray) -> NDArray:
    """Return the signed distance from each time to the nearest mark."""
    after = np.clip(marks.searchsorted(times), 1, len(marks) - 1)
    back, ahead = marks[after - 1] - times, marks[after] - times
    return np.where(np.abs(back) < np.abs(ahead), back, ahead)
