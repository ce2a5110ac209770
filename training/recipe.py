"""How a training clip is drawn: a source signal, a device's filter, noise, and then failures."""

from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

from biosig_noise import Label
from biosig_noise.labels import run_edges
from biosig_noise.model import Finding

from . import ecg_sources, impostors, manifest, ppg_sources, simulated
from .clip import Clip
from .draw import Draw, played, shape_time, train, wave
from .manifest import CleanSource, Known
from .noises import Noises
from .spoil import add_noise, beat_size, device_filter

RATES = {
    "ecg": [100, 125, 128, 130, 200, 250, 250, 256, 300, 360, 360, 500],
    "ppg": [15, 20, 25, 25, 25, 30, 32, 50, 64, 64, 100, 125, 125, 250],
}
# Beats a minute: the fastest that is supported, and the slowest that is labelled too fast.
FASTEST = {"ecg": (310, 340), "ppg": (250, 280)}
# Beside the manifest's shares.
_SIMULATED = {
    "ecg": {"drawn": 11, "package": 4, "ventricular": 11},
    "ppg": {"drawn": 38, "package": 4},
}
_LONGEST_PAUSE = 6.5  # seconds
_RARE_SHARE = 0.17


class Library:
    """All that is read from the data folder."""

    def __init__(self, root: Path) -> None:
        self.clean_sources: dict[str, list[CleanSource]] = {}
        self.shares: dict[str, dict[str, float]] = {}
        self.noises: dict[str, Noises] = {}
        for modality, readers in ("ecg", ecg_sources), ("ppg", ppg_sources):
            self.shares[modality] = {}
            for source in manifest.sources(modality):
                self.clean_sources[source.path] = list(
                    getattr(readers, source.reader)(source, root)
                )
                self.shares[modality][source.path] = source.share
            (source,) = manifest.sources(f"{modality}_noise")
            self.noises[modality] = Noises(modality, getattr(readers, source.reader)(source, root))
        every = [heart for clean_sources in self.clean_sources.values() for heart in clean_sources]
        self.episodes = [episode for heart in every for episode in _episodes(heart)]
        self.ectopic = [
            h for h in every if h.ventricular_beats is not None and len(h.ventricular_beats)
        ]
        self.is_finishing = False

    def start_finishing(self, modality: str) -> None:
        """From now on, draw more from the sources that people judged, and of the rare cases."""
        self.is_finishing = True
        for source in manifest.sources(modality):
            self.shares[modality][source.path] = source.finishing_share or source.share


def _episodes(heart: CleanSource) -> list[CleanSource]:
    """Return a source's ventricular rhythms of 4 s or more, cut into parts of up to a minute."""
    is_ventricular, longest = heart.known & Known.VENTRICULAR > 0, round(60 * heart.fs)
    parts = [
        slice(start, min(start + longest, stop))
        for first, stop in pairwise(run_edges(is_ventricular))
        if is_ventricular[first]
        for start in range(first, stop - round(4 * heart.fs), longest)
    ]
    times = [heart.beats - part.start / heart.fs for part in parts]
    return [
        CleanSource(heart.signal[part], heart.fs, own[(own > 0) & (own < 60)], heart.known[part])
        for part, own in zip(parts, times, strict=True)
    ]


def draw_clip(library: Library, modality: str, seconds: float, draw: Draw) -> Clip:
    """Return one clip of this length."""
    if library.is_finishing and seconds > 8 and draw.chance(_RARE_SHARE):
        return (_rare_ecg if modality == "ecg" else _rare_ppg)(library, seconds, draw)
    fs = float(draw.one_of(RATES[modality]))
    n, noises = (
        round((seconds - 0.38 * draw.random() * draw.chance(0.2)) * fs),
        library.noises[modality],
    )
    if draw.chance(0.165):
        clip = Clip.unknown(np.zeros(n), fs)
        _replace(clip, slice(0, n), library, modality, draw)
    else:
        clip, is_noisy = _heart_clip(library, modality, n, fs, draw)
        if modality == "ecg" and not is_noisy:
            if seconds > 3 and draw.chance(0.09):
                _add_ventricular_runs(clip, library, draw)
                is_noisy = True
            else:
                _reshape_ecg(clip, draw)
        elif modality == "ppg" and draw.chance(0.15):
            clip.signal *= _swell(np.arange(n) / fs, draw)
        if modality == "ppg" and not is_noisy and draw.chance(0.12):
            _add_diastolic_wave(clip, draw)
        # Good pulses with little shape left are the likeliest to be taken for a test signal.
        is_reduced = modality == "ppg" and not is_noisy and seconds > 3 and draw.chance(0.09)
        is_spared = is_reduced or draw.chance(0.6 if is_noisy else 0.12)
        add_noise(clip, noises, draw, is_spared=is_spared, is_reduced=is_reduced)
        if modality == "ppg" and seconds <= 3:
            _leave_to_the_graders(clip)
        if seconds > 3 and draw.chance(0.1):
            _replace(clip, _stretch(clip, 2.5, 16, draw), library, modality, draw)
        elif draw.chance(0.035):
            _saturate(clip, draw)
    if draw.chance(0.1):
        _drop_samples(clip, draw)
    _digitise(clip, modality, draw)
    return clip


def _rare_ecg(library: Library, seconds: float, draw: Draw) -> Clip:
    """Return one of the cases that the usual clips show too seldom to be learnt."""
    kinds = {"pause": 3, "powerline": 4, "rounding": 1, "ventricular": 4, "fast": 1.5}
    kind = draw.weighted(kinds | {"saturation": 2})
    is_aliased = kind == "powerline" and draw.chance(0.5)
    fs = float(draw.one_of([100, 100, 110, 125, 128] if is_aliased else RATES["ecg"]))
    n, noises = round(seconds * fs), library.noises["ecg"]
    if kind == "rounding":
        clip = Clip.unknown(impostors.rounding_errors(n, fs, draw), fs)
        clip.mark_unreadable(slice(0, n), [Label.SENSOR_FAILURE])
        return clip
    while True:
        group = "ventricular" if kind == "ventricular" else None
        if kind != "ventricular" and draw.chance(0.3):
            group = draw.one_of(["drawn", "package"])
        clip, is_noisy = _heart_clip(library, "ecg", n, fs, draw, group)
        interval = np.median(np.diff(clip.beats)) if len(clip.beats) > 3 else np.nan
        is_apt = {"pause": interval > 0.55, "fast": interval < 0.45}.get(kind, True)
        if kind == "ventricular" or (is_apt and not is_noisy and clip.is_listed.mean() > 0.7):
            break
    if kind == "pause":
        _pause(clip, interval, draw)
    is_spared = draw.chance(0.7) and (is_aliased or kind != "powerline")
    add_noise(clip, noises, draw, is_spared=is_spared, has_powerline=kind == "powerline")
    if kind == "saturation":
        _saturate(clip, draw)
    _digitise(clip, "ecg", draw)
    return clip


def powerline_clip(library: Library, n: int, fs: float, draw: Draw) -> Clip:
    """Return an ECG under powerline interference."""
    clip, _ = _heart_clip(library, "ecg", n, fs, draw)
    add_noise(clip, library.noises["ecg"], draw, is_spared=False, has_powerline=True)
    return clip


def _rare_ppg(library: Library, seconds: float, draw: Draw) -> Clip:
    """Return one of the cases that the usual clips show too seldom to be learnt."""
    kinds = {"simulator": 2, "periodic": 3, "filtered": 3, "tremor": 2, "saturation": 1.5}
    kind = draw.weighted(kinds | {"fast": 1.5})
    fs = float(draw.one_of([rate for rate in RATES["ppg"] if rate >= 25]))
    n, time = round(seconds * fs), np.arange(round(seconds * fs)) / fs
    if kind == "periodic":
        clip = Clip.unknown(impostors.periodic_shape(n, fs, "ppg", draw), fs)
        clip.mark_unreadable(slice(0, n), [Label.SENSOR_FAILURE])
        return clip
    if kind == "filtered":  # what a user's filter for the heart rate makes of noise
        clip = Clip.unknown(draw.band(n, fs, draw.uniform(0.5, 0.9), draw.scale(1.8, 4)), fs)
        clip.mark_unreadable(slice(0, n), [Label.MOTION, Label.SENSOR_FAILURE])
        return clip
    while True:
        group = "package" if kind == "simulator" or draw.chance(0.25) else None
        clip, is_noisy = _heart_clip(library, "ppg", n, fs, draw, group)
        intervals = np.diff(clip.beats)
        is_steady = len(intervals) > 5 and intervals.min() > 0.5 and np.ptp(intervals) < 0.25
        is_fast = len(intervals) > 5 and np.median(intervals) < 0.28
        if not is_noisy and {"simulator": is_steady, "fast": is_fast}.get(kind, True):
            break
    if kind == "simulator":  # it plays one pulse over and over
        start, period = clip.beats[3] - 0.3 * intervals[3], intervals[3]
        cycle = np.interp(start + np.linspace(0, period, 200), time, clip.signal)
        cycle -= np.linspace(cycle[0], cycle[-1], 200)
        clip.signal = np.interp((time - start) % period, np.linspace(0, period, 200), cycle)
        clip.beats = np.arange(clip.beats[3] % period - period, seconds + 1, period)
    add_noise(clip, library.noises["ppg"], draw, is_spared=True, has_tremor=kind == "tremor")
    if kind == "saturation":
        _saturate(clip, draw)
    _digitise(clip, "ppg", draw)
    return clip


def _heart_clip(
    library: Library, modality: str, n: int, fs: float, draw: Draw, group: str | None = None
) -> tuple[Clip, bool]:
    """Return a clip with a beat amplitude of about 1, and whether its source is noisy."""
    while True:
        name = group or draw.weighted(library.shares[modality] | _SIMULATED[modality])
        heart, is_real = _draw_heart(library, modality, name, n / fs + 1, draw)
        time_stretch = _draw_time_stretch(heart, modality, draw) if is_real else 1.0
        if heart.seconds < 0.75 * n / fs:
            continue
        time_stretch = min(time_stretch, heart.seconds / (n / fs))
        start = draw.random() * max(heart.seconds - time_stretch * n / fs, 0)
        known = heart.known.take(
            ((start + np.arange(n) * time_stretch / fs) * heart.fs).astype(int), mode="clip"
        )
        beats = (heart.beats - start) / time_stretch
        beats = beats[(beats > -1) & (beats < n / fs + 1)]
        is_too_fast = len(beats) > 2 and 60 / np.median(np.diff(beats)) > FASTEST[modality][0]
        if np.mean(known > 0) > 0.5 * draw.random() + 0.2 and not is_too_fast:
            break
    if modality == "ppg" and is_real and draw.chance(0.5):
        heart, beats = _with_sinus_arrhythmia(heart, start, time_stretch, n / fs, beats, draw)
        start = 0.0
    signal = played(heart.signal, start * heart.fs, time_stretch * heart.fs / fs, n)
    clip = Clip.unknown(signal / beat_size(signal, fs, modality), fs)
    clip.beats, clip.is_listed = beats, known & Known.BEATS > 0

    def windows(flag: Known) -> NDArray:
        return clip.by_window(known & flag > 0) > 0.7

    has_heart, is_clean, ventricular = (
        windows(Known.HEART),
        windows(Known.CLEAN),
        windows(Known.VENTRICULAR),
    )
    clip.allowed[has_heart, Label.SENSOR_FAILURE] = False
    clip.allowed[is_clean, 1:] = False
    clip.findings[has_heart, Finding.HEART] = 1
    clip.findings[has_heart, Finding.UPRIGHT] = 1 if modality == "ppg" else np.nan
    # Sped up, a wide beat of any kind looks ventricular.
    clip.findings[has_heart & (time_stretch < 1.5), Finding.VENTRICULAR] = 0
    clip.findings[ventricular, Finding.VENTRICULAR] = 1
    for flag, label, chance in [
        (Known.MOTION, Label.MOTION, 1),
        (Known.MUSCLE, Label.MUSCLE, 1),
        (Known.MILD_MUSCLE, Label.MUSCLE, 0.4),
    ]:
        if known.max() >= flag:
            clip.classes[windows(flag), label] = chance
    if known.max() >= Known.REJECTED:
        clip.findings[windows(Known.REJECTED), Finding.HEART] = 0
    return clip, bool(np.mean(is_clean) < 0.5 or ventricular.any())


def _draw_heart(
    library: Library, modality: str, name: str, seconds: float, draw: Draw
) -> tuple[CleanSource, bool]:
    """Return a source signal, and whether it is recorded and not simulated."""
    match name:
        case "drawn":
            return getattr(simulated, modality)(seconds, draw), False
        case "package":
            return simulated.from_the_package(modality, seconds, draw), False
        case "ventricular":
            if draw.chance(0.55):
                return draw.one_of(library.episodes), True
            if draw.chance(0.55):
                return simulated.tachycardia(seconds, draw.one_of(library.ectopic), draw), False
            return simulated.fibrillation(seconds, draw), False
    return draw.one_of(library.clean_sources[name]), True


def _draw_time_stretch(heart: CleanSource, modality: str, draw: Draw) -> float:
    """Return the time stretch of a recorded source, as a factor on its heart rate."""
    marks = heart.known[:: round(heart.fs)]
    if draw.chance(0.72) or np.mean(marks >= Known.MOTION) > 0.05:
        return draw.scale(0.76, 1.32)
    rate = 60 * len(heart.beats) / heart.seconds + 1
    wanted = draw.scale(32, 110) if draw.chance(0.3) else draw.scale(100, FASTEST[modality][0])
    return max(wanted / rate, 0.6 if modality == "ecg" else 0.5)


def _with_sinus_arrhythmia(
    heart: CleanSource,
    start: float,
    time_stretch: float,
    seconds: float,
    beats: NDArray,
    draw: Draw,
) -> tuple[CleanSource, NDArray]:
    """Add sinus arrhythmia by time warping, since most recorded PPGs have little HRV."""
    time = np.arange(round(seconds * time_stretch * heart.fs) + 2) / heart.fs
    period = draw.scale(2.5, 10) * time_stretch
    sway = (
        np.sin(2 * np.pi * time / period + draw.curve(time, 5)) + draw.curve(time, period / 2) / 2
    )
    warped = time + min(draw.scale(0.02, 0.13) * period / 2 / np.pi, 0.08) * sway
    first = max(int((start - 1) * heart.fs), 0)
    part = heart.signal[first : first + len(time) + 2 * round(heart.fs)].astype(float)
    signal = np.interp((start + warped) * heart.fs - first, np.arange(len(part)), part - part[0])
    moved = beats + np.interp(beats * time_stretch, warped, time - warped) / time_stretch
    return CleanSource(signal, heart.fs, moved, np.uint8(0)), moved


def _reshape_ecg(clip: Clip, draw: Draw) -> None:
    """Add tall T or P waves or pacing spikes, which cause false beats, or a pause."""
    if len(clip.beats) < 2 or clip.is_listed.mean() < 0.7:
        return
    interval, time = np.median(np.diff(clip.beats)), shape_time(0.5, 0.8)

    def add(shape: NDArray, height: float, share: float = 1.0) -> None:
        gains = height * draw.normal(1, 0.05 * draw.random(), len(clip.beats))
        gains *= draw.random(len(gains)) < share
        if clip.fs < 250:  # a spike between two samples would be lost, where a device filters it
            spread = np.hanning(round(3000 / clip.fs))
            shape = np.convolve(shape, spread / spread.sum(), "same")
        clip.signal += draw.sign() * train(
            len(clip.signal), clip.fs, clip.beats, gains, time, shape
        )

    if interval > 0.45 and draw.chance(0.16):  # a tall T wave
        width = draw.scale(0.024, 0.065)
        peak = draw.uniform(0.2, 0.4) * min(interval / 0.75, 1.1) ** 0.5
        add(wave(time, peak, width * draw.uniform(1, 1.4), width), draw.scale(0.3, 2.5))
    if interval > 0.45 and draw.chance(0.04):  # a tall P wave
        add(wave(time, -draw.uniform(0.13, 0.24), draw.uniform(0.018, 0.03)), draw.scale(0.15, 0.6))
    if interval > 0.45 and draw.chance(0.1):  # a pacemaker's spikes, to the atria or the ventricles
        for lead in draw.one_of([[0.19], [0.19], [0.06], [0.22, 0.06]]):
            at, width = -lead * draw.uniform(0.7, 1.35), draw.scale(0.001, 0.003)
            recoil = (
                draw.uniform(0, 0.25) * draw.chance(0.5) * wave(time, at + 3 * width, width, 0.015)
            )
            add(
                wave(time, at, width) - recoil,
                draw.scale(0.5, 8),
                draw.one_of([1, 1, draw.random()]),
            )
    if clip.seconds > 8 and interval > 0.55 and draw.chance(0.1):
        _pause(clip, interval, draw)


def _add_ventricular_runs(clip: Clip, library: Library, draw: Draw) -> None:
    """Insert runs of a ventricular rhythm, brief or sustained."""
    n, fs = len(clip.signal), clip.fs
    other, _ = _heart_clip(library, "ecg", n, fs, draw, "ventricular")
    time, is_run = np.arange(n) / fs, np.zeros(n, bool)
    for _ in range(1 + draw.poisson(0.8) if len(clip.beats) else 0):
        start = draw.one_of(clip.beats) + draw.uniform(0.2, 0.35)
        later = clip.beats[clip.beats > start + draw.scale(1.2, 10)]
        is_run |= (time > start) & (
            time < (later[0] - draw.uniform(0.25, 0.6) if len(later) else np.inf)
        )
    share = uniform_filter1d(1.0 * is_run, round(0.08 * fs))
    level = uniform_filter1d(clip.signal, round(2 * fs))
    waves = (
        draw.sign()
        * draw.scale(0.35, 2.5)
        * (other.signal - uniform_filter1d(other.signal, round(2 * fs)))
    )
    clip.signal += share * (level + waves - clip.signal)

    def is_inside(beats: NDArray) -> NDArray:
        return is_run.take((beats * fs).astype(int), mode="clip")

    clip.beats = np.sort(
        np.r_[clip.beats[~is_inside(clip.beats)], other.beats[is_inside(other.beats)]]
    )
    is_seam = uniform_filter1d(1.0 * is_run, round(0.25 * fs)).round(6) % 1 > 0
    clip.is_listed = np.where(is_run, other.is_listed, clip.is_listed) & ~is_seam
    filled = clip.by_window(is_run)
    clip.findings[filled > 0, Finding.VENTRICULAR] = np.nan
    for own, others in zip(
        (clip.classes, clip.allowed, clip.findings),
        (other.classes, other.allowed, other.findings),
        strict=True,
    ):
        own[filled > 0.4] = others[filled > 0.4]


def _pause(clip: Clip, interval: float, draw: Draw) -> None:
    """Insert a pause that keeps the baseline. A long one is labelled sensor failure."""
    first = draw.one_of(clip.beats[:-1])
    later = clip.beats[
        clip.beats > first + draw.one_of([draw.uniform(1.5, 6), draw.scale(1.5, 16)])
    ]
    end = later[0] - 0.3 * interval if len(later) else clip.seconds
    start, stop = (
        int(np.clip(t * clip.fs, 0, len(clip.signal) - 1)) for t in (first + 0.6 * interval, end)
    )
    if stop - start < clip.fs / 2:
        return
    rest = np.linspace(clip.signal[start], clip.signal[stop], stop - start)
    rest += draw.scale(0.001, 0.012) * draw.normal(size=stop - start)
    if draw.chance(0.25):  # P waves continue
        time, times = (
            shape_time(0.1, 0.1),
            np.arange(0.3 * interval, (stop - start) / clip.fs, interval),
        )
        heights = np.full(len(times), draw.sign() * draw.uniform(0.04, 0.15))
        rest += train(len(rest), clip.fs, times, heights, time, wave(time, 0, 0.024))
    clip.signal[start:stop] = rest
    clip.remove_beats(slice(start, stop))
    if stop - start > _LONGEST_PAUSE * clip.fs:
        clip.mark_unreadable(slice(start, stop), [Label.SENSOR_FAILURE])


def _leave_to_the_graders(clip: Clip) -> None:
    """Mask the HEART target of a short, irregular strip, which may be ectopy or artifact."""
    changes = np.diff(np.log(np.diff(clip.beats) + 1e-3))
    if np.any(np.abs(changes) > 0.2) or clip.classes[:, Label.MOTION].max() > 0.3:
        clip.findings[clip.findings[:, Finding.HEART] == 1, Finding.HEART] = np.nan


def _add_diastolic_wave(clip: Clip, draw: Draw) -> None:
    """Add a tall diastolic wave to each pulse, as young subjects have."""
    if len(clip.beats) < 2 or clip.is_listed.mean() < 0.7:
        return
    interval, time = np.median(np.diff(clip.beats)), shape_time(0.2, 1.2)
    if interval > 0.6:
        peak, rise = draw.uniform(0.3, 0.52) * min(interval, 1) ** 0.6, draw.uniform(0.045, 0.08)
        shape = wave(time, peak, rise, rise * draw.uniform(1, 2.5))
        gains = draw.uniform(0.2, 0.7) * draw.normal(1, 0.05, len(clip.beats))
        clip.signal += train(len(clip.signal), clip.fs, clip.beats, gains, time, shape)


def _swell(time: NDArray, draw: Draw) -> NDArray:
    if draw.chance(0.5):
        return 1 + draw.uniform(0.2, 0.85) * np.sin(
            2 * np.pi * draw.scale(0.06, 0.3) * time + draw.uniform(0, 7)
        )
    return np.exp(draw.uniform(0.1, 0.6) * draw.curve(time, draw.scale(2, 6)))


def _stretch(clip: Clip, shortest: float, longest: float, draw: Draw) -> slice:
    length, n = round(draw.scale(shortest, longest) * clip.fs), len(clip.signal)
    start = int(draw.integers(-length // 2, max(n - length // 2, 1)))
    return slice(max(start, 0), min(start + length, n))


def _replace(clip: Clip, part: slice, library: Library, modality: str, draw: Draw) -> None:
    """Replace some samples with a non-cardiac signal, the other modality, or too fast a rate."""
    n, fs, noises = len(clip.signal), clip.fs, library.noises[modality]
    is_whole = part.stop - part.start == n
    kinds = {
        "failed": 2.5 if is_whole else 6,
        "periodic": (4.5 if modality == "ecg" else 6) if is_whole else 2,
        "filtered": 1.5,
        "motion": 3,
    }
    kind = draw.weighted(
        kinds | {"other": 1.3 * is_whole, "fast": 0.7 * is_whole, "acceleration": 0.9 * is_whole}
    )
    labels, finding = [Label.SENSOR_FAILURE], None
    match kind:
        case "failed":
            signal = impostors.failed_sensor(n, fs, modality, draw)
            if modality == "ecg" and not is_whole and np.diff(signal).std() < 0.03:
                part = _stretch(clip, _LONGEST_PAUSE + 1, 18, draw)  # shorter, it would be a pause
        case "periodic":
            signal = impostors.periodic_shape(n, fs, modality, draw)
        case "filtered":
            signal = impostors.filtered_noise(n, fs, modality, draw)
            labels = [Label.MOTION, Label.MUSCLE, Label.SENSOR_FAILURE]
        case "motion":
            signal, labels = draw.scale(0.2, 3) * noises.motion(n, fs, draw), [Label.MOTION]
            signal += draw.scale(0.002, 0.1) * noises.muscle(n, fs, draw) * draw.chance(0.5)
        case "acceleration":
            signal, labels = (
                library.noises["ppg"].acceleration(n, fs, draw),
                [Label.MOTION, *labels],
            )
        case "other":
            other = "ppg" if modality == "ecg" else "ecg"
            signal, finding = (
                _plain_heart(library, other, n, fs, None, draw),
                Finding.OTHER_MODALITY,
            )
        case _:
            rate = draw.scale(FASTEST[modality][1], 850)
            signal, finding = _plain_heart(library, modality, n, fs, rate, draw), Finding.TOO_FAST
    if is_whole and kind != "periodic" and draw.chance(0.2):
        signal = device_filter(signal, fs, modality, draw)
    level = clip.signal[part.start] - signal[part.start] + draw.normal() * draw.chance(0.4)
    clip.signal[part] = signal[part] + level * (not is_whole)
    clip.remove_beats(part)
    windows = clip.mark_unreadable(part, labels)
    if finding is not None:
        clip.findings[windows, finding] = 1


def _plain_heart(
    library: Library, modality: str, n: int, fs: float, rate: float | None, draw: Draw
) -> NDArray:
    """Return a recorded source with little noise, at its own heart rate or at the one given."""
    while True:
        heart = draw.one_of(library.clean_sources[draw.weighted(library.shares[modality])])
        own = 60 / np.median(np.diff(heart.beats)) if len(heart.beats) > 3 else np.inf
        time_stretch = draw.scale(0.8, 1.25) if rate is None else rate / own
        if own < 140 and heart.seconds > time_stretch * n / fs:
            start = draw.uniform(0, heart.seconds - time_stretch * n / fs) * heart.fs
            known = heart.known[int(start) : int(start + time_stretch * n / fs * heart.fs)]
            if np.mean(known & (Known.BEATS | Known.VENTRICULAR) == Known.BEATS) > 0.8:
                break
    signal = played(heart.signal, start, time_stretch * heart.fs / fs, n)
    signal /= beat_size(signal, fs, modality)
    signal += (
        draw.scale(0.01, 0.5) * library.noises[modality].wander(n, fs, draw) * draw.chance(0.5)
    )
    return draw.sign() * signal + draw.scale(0.0005, 0.03) * draw.normal(size=n)


def _saturate(clip: Clip, draw: Draw) -> None:
    """Add saturation: mild, or so heavy that it is labelled sensor failure."""
    part = slice(0, len(clip.signal)) if draw.chance(0.6) else _stretch(clip, 3, 16, draw)
    is_heavy = draw.chance(0.55)
    lost = draw.uniform(0.35, 0.9) if is_heavy else draw.scale(0.01, 0.12)
    below = lost * draw.one_of([0, 0.5, 1, draw.random()])
    low, high = np.quantile(clip.signal[part], [below, 1 - (lost - below)])
    is_cut = np.zeros(len(clip.signal), bool)
    is_cut[part] = (clip.signal[part] < low) | (clip.signal[part] > high)
    clip.signal[part] = clip.signal[part].clip(low, high)
    is_lost = uniform_filter1d(clip.by_window(is_cut), 4) > (0.12 if is_heavy else 0.25)
    for window in np.flatnonzero(is_lost):
        clip.mark_unreadable(
            slice(round(window * clip.fs / 2), round((window + 1) * clip.fs / 2)),
            [Label.SENSOR_FAILURE],
        )


def _drop_samples(clip: Clip, draw: Draw) -> None:
    """Add dropouts, as a radio link does, or flatlines."""
    for _ in range(1 + draw.poisson(clip.seconds / 15)):
        part = _stretch(clip, 2 / clip.fs, 6, draw)
        is_flat = part.stop - part.start > 1.1 * clip.fs and draw.chance(0.5)
        level = draw.one_of([clip.signal[part.start], 5 * draw.normal()])
        clip.signal[part] = level if is_flat else np.nan


def _digitise(clip: Clip, modality: str, draw: Draw) -> None:
    if draw.chance(0.5):
        step = 1 / draw.scale(7, 600)
        clip.signal = np.round(clip.signal / step) * step
    hold = int(draw.integers(2, 13))
    if modality == "ppg" and draw.chance(0.6):  # a slow sensor on a fast clock
        hold = int(clip.fs / draw.scale(11, 26)) or 1
    if clip.fs / hold >= (100 if modality == "ecg" else 11) and draw.chance(0.18):
        clip.signal = (
            clip.signal[hold // 2 :: hold]
            .repeat(hold)
            .take(np.arange(len(clip.signal)), mode="clip")
        )
