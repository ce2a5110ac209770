"""Changing the heart in a clip: waves that mislead a detector, pauses and ventricular runs."""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

from biosig_noise.model import WINDOW_SECONDS, Finding

from .clip import Clip
from .draw import Draw, shape_time, train, wave
from .heart import LEAST

LONGEST_PAUSE = 6.5  # seconds; nothing tells a longer one from a loose lead


def add_misleading_ecg_waves(clip: Clip, draw: Draw) -> None:
    """Add tall T waves, tall P waves or pacing spikes, each of which can pass for a beat."""
    interval, time = clip.usual_interval, shape_time(0.5, 0.8)
    if interval < 0.45:
        return

    def add(shape: NDArray, height: float, share: float = 1.0) -> None:
        gains = draw.sign() * height * draw.normal(1, 0.05 * draw.random(), len(clip.beats))
        gains *= draw.random(len(gains)) < share
        if clip.fs < 250:  # a spike between two samples would be lost, where a device filters it
            spread = np.hanning(round(3000 / clip.fs))
            shape = np.convolve(shape, spread / spread.sum(), "same")
        clip.signal += train(len(clip.signal), clip.fs, clip.beats, gains, time, shape)

    match draw.weighted({"T": 5, "P": 1.3, "pacing": 3.7}):
        case "T":
            width = draw.scale(0.024, 0.065)
            peak = draw.uniform(0.2, 0.4) * min(interval / 0.75, 1.1) ** 0.5
            add(wave(time, peak, width * draw.uniform(1, 1.4), width), draw.scale(0.3, 2.5))
        case "P":
            shape = wave(time, -draw.uniform(0.13, 0.24), draw.uniform(0.018, 0.03))
            add(shape, draw.scale(0.15, 0.6))
        case _:  # to the atria, to the ventricles, or to both
            for lead in draw.one_of([[0.19], [0.19], [0.06], [0.22, 0.06]]):
                at, width = -lead * draw.uniform(0.7, 1.35), draw.scale(0.001, 0.003)
                recoil = draw.uniform(0, 0.25) * draw.chance(0.5)
                shape = wave(time, at, width) - recoil * wave(time, at + 3 * width, width, 0.015)
                add(shape, draw.scale(0.5, 8), draw.one_of([1, 1, draw.random()]))


def add_misleading_ppg_waves(clip: Clip, draw: Draw) -> None:
    """Add a tall diastolic wave to each pulse, as young subjects have, or let the pulses swell."""
    interval, time = clip.usual_interval, shape_time(0.2, 1.2)
    if interval > 0.6 and draw.chance(0.5):
        peak, rise = draw.uniform(0.3, 0.52) * min(interval, 1) ** 0.6, draw.uniform(0.045, 0.08)
        shape = wave(time, peak, rise, rise * draw.uniform(1, 2.5))
        gains = draw.uniform(0.2, 0.7) * draw.normal(1, 0.05, len(clip.beats))
        clip.signal += train(len(clip.signal), clip.fs, clip.beats, gains, time, shape)
    elif draw.chance(0.5):
        phase = 2 * np.pi * draw.scale(0.06, 0.3) * clip.time + draw.uniform(0, 7)
        clip.signal *= 1 + draw.uniform(0.2, 0.85) * np.sin(phase)
    else:
        clip.signal *= np.exp(draw.uniform(0.1, 0.6) * draw.curve(clip.time, draw.scale(2, 6)))


def add_pause(clip: Clip, draw: Draw) -> None:
    """Leave out some beats of an ECG, and keep its baseline. A long pause is a sensor failure."""
    interval, first = clip.usual_interval, draw.one_of(clip.beats[:-1])
    later = clip.beats[
        clip.beats > first + draw.one_of([draw.uniform(1.5, 6), draw.scale(1.5, 16)])
    ]
    ends = first + 0.6 * interval, later[0] - 0.3 * interval if len(later) else clip.seconds
    start, stop = (int(np.clip(at * clip.fs, 0, len(clip.signal) - 1)) for at in ends)
    if interval < 0.55 or stop - start < clip.fs / 2:
        return
    rest = np.linspace(clip.signal[start], clip.signal[stop], stop - start)
    rest += draw.scale(0.001, 0.012) * draw.normal(size=stop - start)
    if draw.chance(0.25):  # the P waves go on
        time, times = shape_time(0.1, 0.1), np.arange(0.3 * interval, len(rest) / clip.fs, interval)
        heights = np.full(len(times), draw.sign() * draw.uniform(0.04, 0.15))
        rest += train(len(rest), clip.fs, times, heights, time, wave(time, 0, 0.024))
    clip.signal[start:stop] = rest
    clip.remove_beats(slice(start, stop))
    windows = (round(sample / clip.fs / WINDOW_SECONDS) for sample in (start, stop))
    clip.noise[slice(*windows), :, LEAST] = 0
    if stop - start > LONGEST_PAUSE * clip.fs:
        clip.mark_heartless(slice(start, stop))


def add_ventricular_runs(clip: Clip, ventricular: Clip, draw: Draw) -> None:
    """Put parts of a clip of a ventricular rhythm in, as brief runs or as a lasting one."""
    fs, time, is_run = clip.fs, clip.time, np.zeros(len(clip.signal), bool)
    for _ in range(1 + draw.poisson(0.8)):
        start = draw.one_of(clip.beats) + draw.uniform(0.2, 0.35)
        later = clip.beats[clip.beats > start + draw.scale(1.2, 10)]
        stop = later[0] - draw.uniform(0.25, 0.6) if len(later) else np.inf
        is_run |= (time > start) & (time < stop)
    # The run's waves fade in over the clip's own baseline.
    gain = draw.scale(0.4, 2.2)
    waves = ventricular.signal - uniform_filter1d(ventricular.signal, round(2 * fs))
    run = uniform_filter1d(clip.signal, round(2 * fs)) + draw.sign() * gain * waves
    clip.signal += uniform_filter1d(1.0 * is_run, round(0.08 * fs)) * (run - clip.signal)

    def is_inside(beats: NDArray) -> NDArray:
        return is_run.take((beats * fs).astype(int), mode="clip")

    kept = clip.beats[~is_inside(clip.beats)], ventricular.beats[is_inside(ventricular.beats)]
    clip.beats = np.sort(np.concatenate(kept))
    is_seam = uniform_filter1d(1.0 * is_run, round(0.25 * fs)).round(6) % 1 > 0
    clip.is_listed = np.where(is_run, ventricular.is_listed, clip.is_listed) & ~is_seam
    filled = clip.by_window(is_run)
    clip.findings[filled > 0, Finding.VENTRICULAR] = np.nan
    clip.findings[filled > 0.4] = ventricular.findings[filled > 0.4]
    clip.noise[filled > 0.4] = ventricular.noise[filled > 0.4]
