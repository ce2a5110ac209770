"""Simulated ECG and PPG, for the rates, rhythms and shapes that the recordings hold few of."""

import numpy as np
from numpy.typing import NDArray

from biosig_noise import datasets

from .draw import SHAPE_RATE, Draw, played, shape_time, train, wave
from .heart import Heart, flags, power_at, unknown_noise
from .ppg_sources import RATE, pulse_slope

ECG_RATE = 360
_PLAIN = flags(beats=True, heart=True)


def _quiet_heart(
    signal: NDArray, fs: float, beats: NDArray, known: NDArray, snr: float = 36
) -> Heart:
    """Return a heart whose own faint noise is at this SNR in dB, or a higher one."""
    return Heart(signal, fs, beats, known, unknown_noise(len(signal) / fs, power_at(snr)))


def rhythm(seconds: float, rate: float, modality: str, draw: Draw) -> tuple[NDArray, NDArray, str]:
    """Return the beats' times, which are ectopic, and the kind of rhythm."""
    interval = 60 / rate
    kinds = {"sinus": 10, "fibrillation": 2, "ectopic": 2.5}
    kinds |= {"exact": 1, "pauses": 1} if modality == "ecg" else {"exact": 0.3, "pauses": 0.4}
    kind = draw.weighted(kinds) if rate < 190 else draw.weighted({"sinus": 9, "ectopic": 1})
    clock = np.arange(round(1.6 * (seconds + 6) / interval) + 4) * interval
    if kind == "exact":
        steps = np.ones(len(clock))
    elif kind == "fibrillation":
        spread = draw.uniform(0.4, 1) * min(0.45, 1 - 0.24 / interval)
        steps = 1 + spread * (draw.gamma(3, 1 / 3, len(clock)) - 1)
    else:
        depth = draw.scale(0.008, 0.11) * min(interval / 0.8, 1.1) ** 2
        breathing = np.sin(2 * np.pi * draw.scale(0.1, 0.4) * clock + 0.7 * draw.curve(clock, 5))
        sway = draw.random() * breathing + 0.7 * draw.random() * draw.curve(clock, draw.scale(2, 8))
        steps = np.exp(depth * (sway + draw.uniform(0.1, 0.5) * draw.normal(size=len(clock))))
    if kind == "pauses":
        is_long = draw.random(len(clock)) < draw.scale(0.03, 0.2)
        steps[is_long] *= draw.one_of([2, draw.uniform(1.6, max(1.7, 5.5 / interval))])
    times = np.cumsum(steps) * interval - 3 - draw.random() * interval
    is_ectopic = np.zeros(len(times), bool)
    if kind == "ectopic":
        if draw.chance(0.3):
            is_ectopic[1 :: draw.one_of([2, 2, 3, 4])] = True
        else:
            is_ectopic[1:] = draw.random(len(times) - 1) < draw.uniform(0.05, 0.6)
            is_ectopic[1:] &= ~is_ectopic[:-1].copy()
        early = is_ectopic[1:] * draw.uniform(0.25, 0.55) * (np.diff(times).clip(0, 1.3) - 0.21)
        # The next beat keeps its time, or the sinus node is reset.
        times[1:] -= early if draw.chance(0.7) else np.cumsum(early)
    return times, is_ectopic, kind


def _rate(highest: float, draw: Draw) -> float:
    return draw.one_of(
        [draw.uniform(27, 55), *draw.uniform(50, 120, 2), draw.uniform(110, highest)]
    )


def ecg(seconds: float, draw: Draw, rate: float | None = None) -> Heart:
    """Return an ECG of any lead, rate and rhythm."""
    rate, n = rate or _rate(310, draw), round(seconds * ECG_RATE)
    times, is_ectopic, kind = rhythm(seconds, rate, "ecg", draw)
    stretch, time = min(60 / rate, 1.3) ** 0.5, shape_time(0.4, 0.8)
    gains = 1 + draw.scale(0.01, 0.2) * draw.curve(times, 2) * (kind != "exact")
    signal = np.zeros(n)
    for chosen, is_wide in (
        (~is_ectopic, draw.chance(0.15) and rate < 150),
        (is_ectopic, draw.chance(0.7)),
    ):
        width = draw.uniform(0.016, 0.032) if is_wide else draw.uniform(0.006, 0.014)
        heights = (
            -draw.scale(0.02, 0.6),
            draw.scale(0.15, 1),
            -draw.scale(0.05, 1),
            draw.scale(0.01, 0.4),
        )
        shape = sum(
            height * wave(time, (k - 1) * 2.3 * width, width * draw.uniform(0.7, 1.2))
            for k, height in enumerate(heights)
        )
        shape /= np.abs(shape).max()
        energy = np.gradient(shape) ** 2
        shape = np.roll(shape, -round(time @ energy / energy.sum() * SHAPE_RATE))
        t_peak, t_width = draw.uniform(0.22, 0.34) * stretch, draw.uniform(0.04, 0.07) * stretch
        t_height = (
            -np.sign(shape.sum()) * draw.uniform(0.2, 0.6) if is_wide else draw.normal(0.15, 0.25)
        )
        shape += t_height * wave(time, t_peak, 1.2 * t_width, 0.7 * t_width)
        shape += draw.normal(0, 0.06) * wave(time, t_peak / 2, t_peak / 5, t_peak / 3)
        if kind != "fibrillation" and chosen[0]:
            p_peak = -draw.uniform(0.12, 0.22) * min(stretch, 1)
            shape += draw.normal(0.08, 0.07) * wave(time, p_peak, 0.022 * min(stretch, 1))
        size = 1 if chosen[0] else draw.sign() * draw.scale(0.5, 2.5)
        signal += train(n, ECG_RATE, times[chosen], size * gains[chosen], time, shape)
    clock = np.arange(n) / ECG_RATE
    if kind == "fibrillation" or (rate < 160 and draw.chance(0.05)):  # atrial waves, or flutter's
        phase = 2 * np.pi * draw.uniform(4, 8) * clock + draw.uniform(0, 2) * draw.curve(clock, 0.5)
        signal += draw.scale(0.01, 0.09) * (np.sin(phase) + 0.4 * np.sin(2 * phase))
    elif rate < 55 and draw.chance(0.3):  # complete heart block
        p_times = draw.events(seconds, draw.uniform(1, 2), 0.02)
        heights = np.full(len(p_times), draw.uniform(0.06, 0.25))
        signal += train(n, ECG_RATE, p_times, heights, time, wave(time, 0, 0.024))
    signal += draw.scale(0.0005, 0.012) * draw.normal(size=n) * draw.chance(0.9)
    return _quiet_heart(signal, ECG_RATE, times, _PLAIN, 30)


def tachycardia(seconds: float, heart: Heart, draw: Draw) -> Heart:
    """Return a run of one real ventricular beat."""
    time, n = shape_time(0.16, 0.5), round(seconds * ECG_RATE)
    rate = draw.uniform(115, 270)
    # The complex keeps its width, while the T wave comes earlier at a faster rate.
    source_time = time + (time - 0.06).clip(0) * draw.uniform(0, 1) * (rate / 110 - 1)
    source_time *= draw.scale(0.65, 1.1)
    start = (draw.one_of(heart.ventricular_beats) - 0.2) * heart.fs
    beat = played(heart.signal, start, heart.fs / SHAPE_RATE, 1300)
    shape = np.interp(source_time, np.arange(1300) / SHAPE_RATE - 0.2, beat)
    shape -= np.interp(source_time, [-0.12, 0.5], [beat[80], beat[700]])
    shape *= np.interp(source_time, [-0.14, -0.09, 0.38, 0.5], [0, 1, 1, 0])
    shape *= np.interp(time, [-0.16, -0.12, 0.42, 0.5], [0, 1, 1, 0])
    times = draw.events(seconds, rate / 60, draw.scale(0.004, 0.1))
    gains = np.exp(
        draw.scale(0.02, 0.2) * (draw.curve(times, 1.5) + draw.normal(0, 0.5, len(times)))
    )
    signal = train(n, ECG_RATE, times, gains, time, shape / np.ptp(shape))
    signal += draw.scale(0.005, 0.04) * draw.band(n, ECG_RATE, 0.5, draw.scale(3, 20))
    return _quiet_heart(signal, ECG_RATE, times, _PLAIN | flags(ventricular=True), 24)


def fibrillation(seconds: float, draw: Draw) -> Heart:
    """Return ventricular flutter, torsades or fibrillation: one rotor's waves, or two."""
    time, signal = np.arange(round(seconds * ECG_RATE)) / ECG_RATE, 0.0
    rate, chaos = draw.scale(2.8, 7), draw.uniform(0.12, 1)
    for height in 1, chaos * draw.uniform(0, 0.7):
        speed = (
            1 + 0.05 * draw.curve(time, 3) + 0.16 * chaos * draw.curve(time, draw.scale(0.15, 0.6))
        )
        phase = 2 * np.pi * rate * draw.scale(0.88, 1.14) * np.cumsum(speed) / ECG_RATE
        waves = np.sin(phase)
        for k in 2, 3, 4:
            turning = draw.uniform(0, 7) + 1.5 * chaos * draw.curve(time, 0.7)
            waves += draw.uniform(0.15, 1.6) / k**2 * np.sin(k * phase + turning)
        swell = draw.uniform(0.1, 0.35) * draw.curve(time, 1.5) + 0.3 * chaos * draw.curve(
            time, 0.3
        )
        signal = signal + height * waves * np.exp(swell)
    signal += draw.scale(0.02, 0.25) * draw.band(len(time), ECG_RATE, 0.4, draw.scale(2, 15))
    known = flags(beats=chaos > 0.5, heart=True, ventricular=True)
    return _quiet_heart(signal, ECG_RATE, np.empty(0), known, 24)


def ppg(seconds: float, draw: Draw, rate: float | None = None) -> Heart:
    """Return a PPG of any site, from a finger's notched pulse to a runner's round one."""
    rate, n = rate or _rate(250, draw), round(seconds * RATE)
    times, is_ectopic, kind = rhythm(seconds, rate, "ppg", draw)
    stretch, time = min(60 / rate, 1.2) ** 0.55, shape_time(0.5, 2.2)
    rise = draw.scale(0.04, 0.11) * stretch
    # A warm finger's pulse can fall as fast as it rose. Its long, flat foot shows which way is up.
    falls_fast = rate < 110 and draw.chance(0.12)
    fall = rise * draw.uniform(0.6, 1.2) if falls_fast else draw.scale(0.07, 0.2) * stretch
    shape = wave(time, 0, rise, fall)
    shape += draw.uniform(0, 0.8) * draw.chance(0.4) * wave(time, 0.13 * stretch, 0.05, 0.07)
    reflection = draw.one_of([0.3, 0.6, 0.95]) * draw.random() * min(stretch, 1) ** 2
    if kind == "exact":  # only its dicrotic wave tells a patient simulator from a test signal
        reflection = draw.uniform(0.35, 0.7)
    late = draw.uniform(0.24, 0.38) * stretch
    shape += reflection * wave(
        time, late, draw.uniform(0.05, 0.09) * stretch, draw.uniform(0.09, 0.2) * stretch
    )
    run_off = wave(time, 0.05 * draw.random(), rise, draw.uniform(0.25, 0.6) * max(60 / rate, 0.6))
    run_off *= draw.scale(0.03, 0.3) if falls_fast else draw.scale(0.1, 3) * draw.chance(0.8)
    shape += run_off * np.interp(time, [1.5, 2.2], [1, 0])
    filling = (np.diff(times, prepend=times[0] - 60 / rate) * rate / 60).clip(0, 1.5)
    # A beat that comes very early may give no pulse at all. In bigeminy, so weak a pulse
    # would look like the diastolic wave, which is far commoner.
    is_weak = draw.chance(0.3) and is_ectopic.mean() < 0.35
    ectopic_gain = max(draw.uniform(-0.3, 0.35), 0) if is_weak else draw.uniform(0.5, 0.95)
    gains = filling ** draw.uniform(0.2, 1.3) * np.where(is_ectopic, ectopic_gain, 1)
    if kind != "exact":
        gains *= np.exp(
            draw.scale(0.02, 0.2) * (draw.curve(times, 1.8) + draw.normal(0, 0.3, len(times)))
        )
    signal = train(n, RATE, times, gains, time, shape / shape.max())
    signal += draw.scale(0.0003, 0.01) * draw.normal(size=n)
    return _quiet_heart(signal, RATE, times + time[np.gradient(shape)[:520].argmax()], _PLAIN, 30)


def from_the_package(modality: str, seconds: float, draw: Draw, rate: float | None = None) -> Heart:
    """Return a signal from `biosig_noise.datasets`."""
    simulate, fs = (
        (datasets.simulate_ecg, ECG_RATE) if modality == "ecg" else (datasets.simulate_ppg, RATE)
    )
    signal, peaks = simulate(
        seconds,
        fs,
        heart_rate=rate or max(_rate(220, draw), 30),
        irregularity=draw.random() * draw.chance(0.3),
        ectopic_share=draw.uniform(0, 0.5) * draw.chance(0.3),
        random_state=int(draw.integers(2**31)),
        return_beats=True,
    )
    if modality == "ppg":
        near = (peaks[:, None] - np.arange(round(0.16 * fs))).clip(0)
        peaks = peaks - pulse_slope(signal, fs)[near].argmax(axis=1)
    return _quiet_heart(signal, fs, peaks / fs, _PLAIN, 32)
