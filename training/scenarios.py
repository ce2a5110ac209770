"""The recipe: every kind of clip that the networks are fitted on, and how often each is drawn.

To teach them a new case, write a function that makes such a clip, and give it a row in `SCENARIOS`.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from biosig_noise.model import Finding, Noise

from . import faults, impostors, waves
from .clip import Clip
from .draw import Draw
from .heart import LEAST, MOST, UNBOUNDED
from .library import FASTEST, Library, Setting, heart_clip, plain_heart, quiet_clip
from .noises import machine_spikes
from .spoil import at_level, device_filter, mix, usual_noise

#: Sampling rates in Hz. The commoner ones stand several times.
RATES = {
    "ecg": [100, 125, 128, 130, 200, 250, 250, 256, 300, 360, 360, 500],
    "ppg": [15, 20, 25, 25, 25, 30, 32, 50, 64, 64, 100, 125, 125, 250],
}


def _with_noise(
    clip: Clip, setting: Setting, chance_factor: float = 1.0, kind: Noise | None = None
) -> Clip:
    """Add the usual noises. A recording that is noisy already gets fewer."""
    chance_factor *= 1 if clip.is_quiet else 0.35
    return mix(
        clip, usual_noise(clip, setting.noises, setting.draw, kind, chance_factor), setting.draw
    )


def as_recorded(setting: Setting) -> Clip:
    """Return a heart with only the noise that it came with."""
    return _with_noise(heart_clip(setting), setting, chance_factor=0)


def noisy(setting: Setting) -> Clip:
    """Return a heart under any mixture of noises."""
    return _with_noise(heart_clip(setting), setting)


def misleading_waves(setting: Setting) -> Clip:
    """Return a heart with a second large wave in each beat, or with pulses that swell and fade."""
    clip, is_ecg = quiet_clip(setting), setting.modality == "ecg"
    add = waves.add_misleading_ecg_waves if is_ecg else waves.add_misleading_ppg_waves
    add(clip, setting.draw)
    return _with_noise(clip, setting, chance_factor=0.7)


def pause(setting: Setting) -> Clip:
    """Return an ECG that stops for some seconds."""
    clip = quiet_clip(setting)
    waves.add_pause(clip, setting.draw)
    return _with_noise(clip, setting, chance_factor=0.4)


def fast_heart(setting: Setting) -> Clip:
    """Return a heart near the fastest rate that is supported."""
    while (clip := quiet_clip(setting)).usual_interval > 100 / FASTEST[setting.modality][0]:
        pass
    return _with_noise(clip, setting, chance_factor=0.3)


def irregular_heart(setting: Setting) -> Clip:
    """Return a heart with many premature beats or with atrial fibrillation, in little noise."""
    origin = setting.draw.one_of(["package", "drawn", None])
    while True:
        clip = quiet_clip(setting, origin)
        if np.mean(np.abs(np.diff(np.log(np.diff(clip.beats) + 0.01))) > 0.15) > 0.3:
            return _with_noise(clip, setting, chance_factor=0.25)


def ventricular_rhythm(setting: Setting) -> Clip:
    """Return ventricular tachycardia, flutter or fibrillation."""
    return _with_noise(heart_clip(setting, "ventricular"), setting, chance_factor=0.35)


def ventricular_runs(setting: Setting) -> Clip:
    """Return a heart that goes into a ventricular rhythm, and maybe out of it."""
    clip = quiet_clip(setting)
    waves.add_ventricular_runs(clip, heart_clip(setting, "ventricular"), setting.draw)
    return _with_noise(clip, setting, chance_factor=0.35)


def exercise(setting: Setting) -> Clip:
    """Return a fast heart under the motion of running, which can pass for beats or fibrillation."""
    _, modality, n, fs, draw = setting
    clip = quiet_clip(setting, rate=draw.uniform(85, 190))
    noise = usual_noise(clip, setting.noises, draw, chance_factor=0.4)
    strides, levels = setting.noises.strides(n, fs, draw), (-16, 16 if modality == "ecg" else 9)
    noise[Noise.MOTION] = at_level(clip, Noise.MOTION, strides, levels, draw, steady=0.75)
    mix(clip, noise, draw)
    clip.findings[:, Finding.VENTRICULAR] = 0
    if draw.chance(0.4 if modality == "ecg" else 0.1):
        faults.hit_rails(clip, draw)
    return clip


def motion_to_the_rails(setting: Setting) -> Clip:
    """Return a heart whose motion drives the amplifier to the ends of its range."""
    _, _, n, fs, draw = setting
    clip = heart_clip(setting, rate=draw.uniform(80, 170) if draw.chance(0.5) else None)
    noise = usual_noise(clip, setting.noises, draw, Noise.MOTION, chance_factor=0.4)
    if draw.chance(0.7):  # now and then a slow swing, which hides a beat or two
        swings = draw.band(n, fs, 0.2, draw.scale(0.8, 4)) * draw.curve(clip.time, 1.5).clip(0)
        noise[Noise.MOTION] = draw.scale(0.1, 1) * noise[Noise.MOTION] + draw.scale(1, 5) * swings
    faults.hit_rails(mix(clip, noise, draw), draw)
    return clip


def clipped(setting: Setting) -> Clip:
    """Return a heart that is recorded with too much gain."""
    clip = _with_noise(heart_clip(setting), setting, chance_factor=0.4)
    faults.clip_waves(clip, setting.draw)
    return clip


def under_a_machine(setting: Setting) -> Clip:
    """Return a heart under the spikes of a scanner, a stimulator or a pump."""
    _, _, n, fs, draw = setting
    clip = quiet_clip(setting)
    noise = usual_noise(clip, setting.noises, draw, chance_factor=0.3)
    spikes = draw.scale(0.3, 7) * machine_spikes(n, fs, draw)
    noise[Noise.MOTION] = spikes + noise.get(Noise.MOTION, 0)
    return mix(clip, noise, draw)


def hum(setting: Setting) -> Clip:
    """Return a heart under powerline interference, which is often aliased."""
    draw = setting.draw
    setting = setting.at_rate(draw.one_of([100, 100, 110, 125, 128, 200, 250, 256, 360, 500]))
    return _with_noise(heart_clip(setting), setting, chance_factor=0.6, kind=Noise.POWERLINE)


def hum_with_slips(setting: Setting) -> Clip:
    """Return hum from a device that loses samples unseen, over a heart or on a loose lead."""
    setting = setting.at_rate(setting.draw.one_of([fs for fs in RATES["ecg"] if fs > 100]))
    longer = setting._replace(n=round(1.2 * setting.n))  # lost samples use up the rest
    if setting.draw.chance(0.4):
        clip = _with_noise(heart_clip(longer), longer, chance_factor=0.5, kind=Noise.POWERLINE)
    else:
        clip = loose_lead(longer)
    return faults.slipped(clip, setting.n, setting.draw)


def tremor(setting: Setting) -> Clip:
    """Return pulses under a steady tremor."""
    setting = setting.at_rate(max(setting.fs, 25))
    clip, draw = quiet_clip(setting), setting.draw
    sway = draw.uniform(0, 1.5) * draw.chance(0.5) * draw.curve(clip.time, 0.5)
    tone = 2**0.5 * np.sin(2 * np.pi * draw.uniform(6, 11.5) * clip.time + sway)
    return mix(clip, {Noise.MUSCLE: at_level(clip, Noise.MUSCLE, tone, (2, 22), draw, 0.8)}, draw)


def shapeless_pulses(setting: Setting) -> Clip:
    """Return good pulses that a user has filtered so hard that they look like a test signal."""
    return mix(quiet_clip(setting), {}, setting.draw, is_reduced=True)


def patient_simulator(setting: Setting) -> Clip:
    """Return one beat that is played over and over."""
    while True:
        clip = quiet_clip(setting, "package" if setting.draw.chance(0.7) else None)
        intervals = np.diff(clip.beats)
        if len(intervals) > 4 and intervals.min() > 0.4 and np.ptp(intervals) < 0.25:
            break
    start, period = clip.beats[3] - 0.3 * intervals[3], intervals[3]
    phases = np.linspace(0, period, 400)
    cycle = np.interp(start + phases, clip.time, clip.signal)
    cycle -= np.linspace(cycle[0], cycle[-1], len(cycle))
    clip.signal = np.interp((clip.time - start) % period, phases, cycle)
    clip.beats = np.arange(clip.beats[3] % period - period, clip.seconds + 1, period)
    clip.noise[..., LEAST] = 0
    return _with_noise(clip, setting, chance_factor=0.1)


def rescaled(setting: Setting) -> Clip:
    """Return a heart whose gain and offset jump every few seconds."""
    clip = _with_noise(quiet_clip(setting), setting, chance_factor=0.3)
    faults.rescale(clip, setting.draw)
    return clip


def with_markers(setting: Setting) -> Clip:
    """Return pulses with a marker in place of one sample of each."""
    setting = setting.at_rate(setting.draw.one_of([50, 50, 64, 100, 125, 200, 400]))
    clip = _with_noise(quiet_clip(setting), setting, chance_factor=0.3)
    faults.add_markers(clip, setting.draw)
    return clip


def interrupted(setting: Setting) -> Clip:
    """Return a heart that gives way for some seconds to a failed sensor, or to noise alone."""
    clip, draw = noisy(setting), setting.draw
    kinds = {failed_sensor: 6, periodic_shape: 2, filtered_noise: 1.5, motion_alone: 3}
    other, part = draw.weighted(kinds)(setting), faults.draw_stretch(clip, 2.5, 16, draw)
    if clip.modality == "ecg" and np.diff(other.signal).std() < 0.03:
        # Any shorter, so quiet a stretch would be a pause.
        part = faults.draw_stretch(clip, waves.LONGEST_PAUSE + 1, 18, draw)
    jump = draw.normal() * draw.chance(0.4)
    offset = clip.signal[part.start] - other.signal[part.start] + jump
    clip.signal[part] = other.signal[part] + offset
    clip.remove_beats(part)
    clip.mark_heartless(part, other.findings[0, Finding.FAILURE])
    clip.noise[:, Noise.WANDER, MOST] = UNBOUNDED  # the jump has moved the baseline
    return clip


def _heartless(
    signal: NDArray, setting: Setting, failure: float = 1, *, may_be_filtered: bool = True
) -> Clip:
    """Return a clip with no heart to read. `failure` is as in `Clip.mark_heartless`."""
    _, modality, n, fs, draw = setting
    if may_be_filtered and draw.chance(0.2):
        signal = device_filter(signal, fs, modality, draw)
    clip = Clip.unknown(signal, fs, modality)
    clip.remove_beats(slice(0, n))
    clip.mark_heartless(slice(0, n), failure)
    return clip


def failed_sensor(setting: Setting) -> Clip:
    """Return what a sensor gives off the body."""
    _, modality, n, fs, draw = setting
    return _heartless(impostors.failed_sensor(n, fs, modality, draw), setting)


def loose_lead(setting: Setting) -> Clip:
    """Return the hum of a loose lead, with whatever else that picks up."""
    (_, _, n, fs, draw), noises = setting, setting.noises
    swell = np.exp(draw.scale(0.01, 0.5) * draw.curve(np.arange(n) / fs, draw.scale(0.1, 3)))
    signal = swell * noises.powerline(n, fs, draw) + draw.scale(0.001, 0.06) * draw.normal(size=n)
    signal += draw.scale(0.005, 0.15) * noises.muscle(n, fs, draw) * draw.chance(0.4)
    if not draw.chance(0.6):
        return _heartless(signal, setting, may_be_filtered=False)
    bursts = np.exp(draw.uniform(0, 1.5) * draw.curve(np.arange(n) / fs, draw.scale(1, 6)))
    signal += draw.scale(0.01, 1.5) * bursts * noises.motion(n, fs, draw)
    return _heartless(signal, setting, np.nan, may_be_filtered=False)


def periodic_shape(setting: Setting) -> Clip:
    """Return a test signal, a counter, or anything else that repeats and is no heart."""
    _, modality, n, fs, draw = setting
    signal = impostors.periodic_shape(n, fs, modality, draw)
    return _heartless(signal, setting, may_be_filtered=False)


def filtered_noise(setting: Setting) -> Clip:
    """Return steady noise in the band of the waves."""
    _, modality, n, fs, draw = setting
    return _heartless(impostors.filtered_noise(n, fs, modality, draw), setting, np.nan)


def motion_alone(setting: Setting) -> Clip:
    """Return motion with no heart under it."""
    (_, _, n, fs, draw), noises = setting, setting.noises
    motion = (noises.strides if draw.chance(0.35) else noises.motion)(n, fs, draw)
    hiss = draw.scale(0.002, 0.1) * noises.muscle(n, fs, draw) * draw.chance(0.5)
    return _heartless(draw.scale(0.2, 3) * motion + hiss, setting, 0)


def accelerometer(setting: Setting) -> Clip:
    """Return an accelerometer's axis that is taken for a heart's channel."""
    _, _, n, fs, draw = setting
    return _heartless(setting.noises.acceleration(n, fs, draw), setting, np.nan)


def other_modality(setting: Setting) -> Clip:
    """Return a PPG that is given as an ECG, or the reverse."""
    other = setting._replace(modality="ppg" if setting.modality == "ecg" else "ecg")
    return _misread(plain_heart(other), setting, Finding.OTHER_MODALITY)


def too_fast(setting: Setting) -> Clip:
    """Return a heart that is far too fast, as with a wrong sampling rate."""
    rate = setting.draw.scale(FASTEST[setting.modality][1], 850)
    return _misread(plain_heart(setting, rate), setting, Finding.TOO_FAST)


def _misread(signal: NDArray, setting: Setting, finding: Finding) -> Clip:
    _, _, n, fs, draw = setting
    signal += draw.scale(0.01, 0.5) * setting.noises.wander(n, fs, draw) * draw.chance(0.5)
    signal += draw.scale(0.0005, 0.03) * draw.normal(size=n)
    clip = _heartless(draw.sign() * signal, setting)
    clip.findings[:, finding] = 1
    return clip


class Scenario(NamedTuple):
    """A kind of clip, its weights in the two networks' fits, and its shortest length in seconds."""

    make: Callable[[Setting], Clip]
    ecg: float
    ppg: float
    shortest: float = 0


SCENARIOS = [
    # A heart, and ordinary noise.
    Scenario(as_recorded, ecg=17, ppg=15),
    Scenario(noisy, ecg=31, ppg=33),
    Scenario(hum, ecg=2.5, ppg=2.5),
    Scenario(tremor, ecg=0, ppg=1.8),
    Scenario(exercise, ecg=7, ppg=12),
    # Hearts that are easily misread.
    Scenario(misleading_waves, ecg=9, ppg=9),
    Scenario(fast_heart, ecg=1, ppg=1.2),
    Scenario(irregular_heart, ecg=2, ppg=4.5, shortest=5),
    Scenario(pause, ecg=3, ppg=0, shortest=8),
    Scenario(ventricular_rhythm, ecg=9, ppg=0),
    Scenario(ventricular_runs, ecg=4, ppg=0, shortest=5),
    Scenario(shapeless_pulses, ecg=0, ppg=4.5, shortest=5),
    Scenario(patient_simulator, ecg=0.8, ppg=1.4, shortest=8),
    # A heart, and what a device does to it.
    Scenario(motion_to_the_rails, ecg=5, ppg=1.5),
    Scenario(clipped, ecg=2, ppg=3.5),
    Scenario(under_a_machine, ecg=4, ppg=0, shortest=8),
    Scenario(hum_with_slips, ecg=2.5, ppg=0),
    Scenario(rescaled, ecg=0.7, ppg=3.5),
    Scenario(with_markers, ecg=0, ppg=2),
    Scenario(interrupted, ecg=6.5, ppg=6.5, shortest=5),
    # No heart to read.
    Scenario(failed_sensor, ecg=2.5, ppg=2.5),
    Scenario(loose_lead, ecg=1.2, ppg=0),
    Scenario(periodic_shape, ecg=4.5, ppg=7),
    Scenario(filtered_noise, ecg=1.5, ppg=3),
    Scenario(motion_alone, ecg=3.5, ppg=3),
    Scenario(accelerometer, ecg=0.8, ppg=0.8),
    Scenario(other_modality, ecg=1.2, ppg=1.2),
    Scenario(too_fast, ecg=0.8, ppg=0.8),
]


def draw_clip(
    library: Library,
    modality: str,
    seconds: float,
    draw: Draw,
    scenarios: list[Scenario] = SCENARIOS,
) -> Clip:
    """Return one clip of this length, of a scenario that is drawn by the weights."""
    weights = {x.make: getattr(x, modality) for x in scenarios if seconds >= x.shortest}
    fs = float(draw.one_of(RATES[modality]))
    # A recording's last window is seldom whole.
    n = round((seconds - 0.38 * draw.random() * draw.chance(0.2)) * fs)
    clip = draw.weighted(weights)(Setting(library, modality, n, fs, draw))
    faults.digitise(clip, draw)
    if draw.chance(0.1):
        faults.drop_samples(clip, draw)
    return clip
