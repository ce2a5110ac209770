"""Noise to add to a clean source, recorded and simulated. Each has a variance of about one."""

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from biosig_noise import datasets

from .draw import Draw, played, shape_time, train, unit, wave
from .heart import Recorded


class Noises:
    """Draws `n` samples at `fs` of each kind of noise."""

    def __init__(self, modality: str, recorded: dict[str, Recorded]) -> None:
        self.modality, self.recorded = modality, dict(recorded)
        rate = 360 if modality == "ecg" else 125
        for kind in "motion", "muscle":
            records = [
                datasets.simulate_noise(kind, 40, rate, modality=modality, random_state=seed)
                for seed in range(100)
            ]
            self.recorded[f"package's {kind}"] = Recorded(records, rate)

    def motion(self, n: int, fs: float, draw: Draw) -> NDArray:
        """Return one or two kinds of motion artifact."""
        noise = self._motion(n, fs, draw)
        if draw.chance(0.3):
            noise = unit(noise + draw.scale(0.2, 1) * self._motion(n, fs, draw))
        if draw.chance(0.3):  # a tilted spectrum, so that the few recorded minutes are not learnt
            hertz = np.arange(n) * fs / (2 * n)
            noise = unit(fft.idct(fft.dct(noise) * hertz.clip(0.3, 15) ** draw.uniform(-0.5, 0.5)))
        return noise

    def muscle(self, n: int, fs: float, draw: Draw) -> NDArray:
        """Return muscle (EMG) noise, or in a PPG tremor and the detector's own noise."""
        if self.modality == "ecg" and draw.chance(0.55):
            return self.replayed("muscle", n, fs, draw)
        if draw.chance(0.3):
            return self.replayed("package's muscle", n, fs, draw)
        if draw.chance(0.2 if self.modality == "ecg" else 0.7):
            return draw.normal(size=n)
        low = draw.scale(6, 30) if self.modality == "ecg" else draw.uniform(4, 0.4 * min(fs, 25))
        effort = np.exp(draw.uniform(0, 0.7) * draw.curve(np.arange(n) / fs, draw.scale(0.15, 2)))
        return unit(effort * draw.band(n, fs, low, low * draw.scale(2, 8)))

    def wander(self, n: int, fs: float, draw: Draw) -> NDArray:
        """Return baseline wander: drift, or respiration."""
        time = np.arange(n) / fs
        if self.modality == "ecg" and draw.chance(0.4):
            return self.replayed("wander", n, fs, draw)
        if draw.chance(0.4):
            highest = 0.55 if self.modality == "ecg" else 0.4
            phase = 2 * np.pi * draw.scale(0.08, highest) * time + draw.uniform(0, 7)
            return unit(np.sin(phase + draw.random() * draw.chance(0.7) * draw.curve(time, 4)))
        steep = draw.uniform(1.5, 3)
        corner = draw.scale(0.05, 0.3)
        return draw.coloured(2 * n, fs, lambda f: 1 / (1 + (f / corner) ** steep))[:n]

    def powerline(self, n: int, fs: float, draw: Draw) -> NDArray:
        """Return powerline interference, aliased where the rate is too low for it."""
        time = np.arange(n) / fs
        phase = 2 * np.pi * (draw.one_of([50, 60]) + draw.normal(0, 0.1)) * time + draw.uniform(
            0, 7
        )
        powerline = np.sin(phase) + draw.chance(0.4) * draw.uniform(0, 0.3) * np.sin(
            draw.one_of([2, 3]) * phase
        )
        return 2**0.5 * powerline * (1 + draw.uniform(0, 0.2) * draw.curve(time, 2))

    def acceleration(self, n: int, fs: float, draw: Draw) -> NDArray:
        """Return one axis of a wrist's accelerometer."""
        return self.replayed("acceleration", n, fs, draw)

    def strides(self, n: int, fs: float, draw: Draw) -> NDArray:
        """Return the motion of running: it follows the steps, and no two of them are alike."""
        time = np.arange(n) / fs
        kinds = {"cadence": 4, "wrist": 2.5, "acceleration": 1.5}
        if self.modality == "ecg":
            kinds |= {"wrist": 1, "taps": 1.5, "flapping": 2, "electrode": 1.5}
        match kind := draw.weighted(kinds):
            case "cadence":
                noise = cadence(time, draw)
            case "taps":
                noise = _transients(kind, n, fs, 1, draw)
            case "flapping":  # a strap that shakes at each step
                shaking = draw.band(n, fs, draw.scale(1.5, 6), draw.scale(8, 30))
                noise = unit(shaking * np.exp(draw.uniform(0, 0.9) * cadence(time, draw)))
            case _:
                speed = draw.scale(1, 2.2) if self.modality == "ecg" else 1
                noise = self.replayed(kind, n, fs, draw, speed)
        noise *= np.exp(draw.uniform(0, 0.6) * draw.curve(time, draw.scale(0.4, 5)))
        return unit(noise + draw.scale(0.1, 1) * self._motion(n, fs, draw) * draw.chance(0.6))

    def _motion(self, n: int, fs: float, draw: Draw) -> NDArray:
        kinds = {
            "package's motion": 0.7,
            "band": 1.2,
            "transients": 1.6,
            "taps": 1.2,
            "steps": 0.6,
        }
        if self.modality == "ecg":
            kinds |= {"electrode": 4, "muscle and motion": 0.4, "cadence": 0.6}
        else:
            kinds |= {"wrist": 2.5, "cadence": 3, "band": 2.5, "taps": 0.4, "acceleration": 0.6}
        kind, time = draw.weighted(kinds), np.arange(n) / fs
        if kind in self.recorded:
            return self.replayed(kind, n, fs, draw)
        if kind == "cadence":
            return cadence(time, draw)
        if kind == "band":
            if draw.chance(0.4):
                slope = draw.uniform(0.7, 2.2)
                noise = draw.coloured(n, fs, lambda f: (f + 0.2) ** -slope)
            else:
                low, highest = (
                    (draw.scale(0.3, 6), 50)
                    if self.modality == "ecg"
                    else (draw.scale(0.3, 1.7), 5)
                )
                noise = draw.band(n, fs, low, min(low * draw.scale(3, 9), highest))
            return unit(noise * np.exp(draw.uniform(0, 0.9) * draw.curve(time, draw.scale(0.5, 3))))
        return _transients(kind, n, fs, 1 if self.modality == "ecg" else 4, draw)

    def replayed(self, name: str, n: int, fs: float, draw: Draw, speed: float = 1) -> NDArray:
        """Return a stretch of one of the recorded noises, a little faster or slower."""
        records, rate = self.recorded[name]
        record, step = draw.one_of(records), speed * draw.scale(0.7, 1.4) * rate / fs
        record = record[::-1] if self.modality == "ecg" and draw.chance(0.2) else record
        return draw.sign() * unit(played(record, draw.uniform(0, len(record) - n * step), step, n))


def cadence(time: NDArray, draw: Draw) -> NDArray:
    """Return the periodic artifact of walking or running. The arm swings at half the cadence."""
    steps = draw.one_of([draw.uniform(1.2, 2.2), draw.uniform(2.2, 3.2)])
    phase = np.pi * steps * time + draw.scale(0.03, 0.6) * draw.curve(time, draw.scale(1.5, 5))
    heights = [draw.scale(0.05, 1.5), 1, *(draw.scale(0.05, 1.8) / k for k in (3, 4, 5, 6))]
    depth, swell_seconds = draw.scale(0.05, 0.5), draw.scale(0.6, 3)
    coarse = time[:: max(1, len(time) // 200)]
    swing = np.zeros(len(time))
    for k, height in enumerate(heights, 1):
        if k * steps / 2 < 0.45 / time[1]:
            swell = np.interp(time, coarse, np.exp(depth * draw.curve(coarse, swell_seconds)))
            swing += height * swell * np.sin(k * phase + draw.uniform(0, 7))
    return unit(swing)


def machine_spikes(n: int, fs: float, draw: Draw) -> NDArray:
    """Return spikes of height 1 that keep exact time, and have no P wave or T wave."""
    time, width = shape_time(0.3, 0.5), max(draw.scale(0.003, 0.03), 0.8 / fs)
    match draw.weighted({"biphasic": 3, "single": 1.5, "ringing": 2, "burst": 1}):
        case "biphasic":
            shape = np.gradient(wave(time, 0, width, width * draw.one_of([1, draw.scale(0.5, 2)])))
        case "single":
            shape = wave(time, 0, width, width * draw.scale(1, 3))
        case "ringing":
            shape = wave(time, 0, width, 3 * width) * np.sin(time / width * draw.uniform(0.6, 2))
        case _:
            shape = wave(time, 0, draw.scale(0.01, 0.05)) * draw.band(len(time), 1000, 8, 0.3 * fs)
    times = draw.events(n / fs, draw.scale(0.45, 3.5), 0)
    gains = draw.sign() * draw.normal(1, draw.scale(0.001, 0.06), len(times))
    return train(n, fs, times, gains, time, shape / np.ptp(shape))


def _transients(kind: str, n: int, fs: float, slowness: float, draw: Draw) -> NDArray:
    """Return electrode motion: transients at random, or nearly regular taps that mimic beats."""
    noise, time = np.zeros(n), shape_time(0.6, 2)
    rate = draw.scale(0.8, 5) if kind == "taps" else draw.scale(0.1, 2)
    times = draw.events(n / fs, rate, draw.uniform(0.02, 0.25) if kind == "taps" else 0.9)
    width = draw.scale(0.007, 0.06) * slowness
    for part in range(3):
        rise = width * draw.scale(0.6, 1.6)
        if kind == "steps":
            settling = np.exp(-time.clip(0) / draw.scale(0.08, 1.5)) * (1 - time.clip(0) / 2)
            shape = settling * (1 + np.tanh(time / (rise * draw.scale(0.1, 1))))
            shape *= np.cos(2 * np.pi * draw.scale(0.2, 6) * draw.chance(0.4) * time / slowness)
        else:
            shape = wave(time, 0, rise, rise * draw.scale(0.8, 3))
            for _ in range(2):  # a rebound, and a slow recovery
                later = rise * draw.uniform(1, 4)
                shape += draw.normal(-0.1, 0.35) * wave(time, later * draw.uniform(1, 2.5), later)
        gains = draw.lognormal(0, draw.uniform(0.15, 0.7), len(times))
        if kind == "taps":
            gains *= draw.sign() if part == 0 else 0.25 * draw.normal(size=len(times))
        else:
            gains *= draw.normal(0.4, 1, len(times)) * (np.arange(len(times)) % 3 == part)
        noise += train(n, fs, times, gains, time, shape)
    return draw.sign() * unit(noise + 0.01 * draw.band(n, fs, 0.5, 20 / slowness))
