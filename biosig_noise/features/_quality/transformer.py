"""The transformer, which combines the waveform SQIs and the sensor SQIs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..._validation import Floats, Modality, check_modality
from ...preprocessing import ramp
from .._base import Measure, check_feature_names
from .._cache import cached
from .._channels import ModalityFeatures
from . import ecg, ppg
from .sensor import measure_sensor
from .view import BandView, decibels

_SENSOR_SQIS = ("interference", "hum_50", "hum_60", "flat", "clipping")
_NAMES = {
    "ecg": (
        "no_pulse",
        "beat_mismatch",
        "baseline_mismatch",
        "baseline_wander",
        "noise_floor",
        "high_ratio",
        "middle_ratio",
        "impulsiveness",
        *_SENSOR_SQIS,
    ),
    "ppg": (
        "no_pulse",
        "beat_mismatch",
        "amplitude_change",
        "spectral_spread",
        "low_ratio",
        "baseline_wander",
        "noise_floor",
        "high_ratio",
        "impulsiveness",
        *_SENSOR_SQIS,
    ),
}
_SECONDS = (1, 120)


class QualityFeatures(ModalityFeatures):
    """Signal quality indices (SQIs) of each ECG or PPG window, from 0 (clean) to 1.

    They do not depend on gain, unit, offset or polarity, and barely on the sampling rate. They
    share one scale, so they need no scaler. :doc:`/features` defines each.

    - No signal: ``no_pulse``. The next three groups go to 1 with it.
    - Motion: ``beat_mismatch``, ``impulsiveness``; for ECG ``baseline_mismatch`` and
      ``middle_ratio``; for PPG ``amplitude_change``, ``spectral_spread`` and ``low_ratio``.
    - Muscle noise: ``noise_floor``, ``high_ratio``.
    - Baseline wander: ``baseline_wander``.
    - Powerline interference: ``interference``, ``hum_50``, ``hum_60``.
    - Flatline and saturation: ``flat``, ``clipping``.

    Parameters
    ----------
    fs : float
        The sampling rate in Hz: at least 100 for ECG, and 15 for PPG.
    modality : {"ecg", "ppg"}, list of them, or dict, default="ecg"
        The kind of signal: of all channels, of each in turn, or of each by its name, as in
        ``{"II": "ecg", "finger": "ppg"}``.
    features : sequence of str or dict, optional
        The features, in the order wanted, or those for each modality. By default, all.
    context : float, default=0.0
        The `context` of the `WindowSegmenter`. Beats are compared with those in it, and it
        counts for less the further away it is. Two seconds serve down to 30 beats a minute.
    n_jobs : int, optional
        The most threads to use. By default, every core that thread limits allow.

    Attributes
    ----------
    window_shape_ : tuple of int
        The shape of one window.
    channels_ : tuple of str
        The channels' names, where the windows or `modality` state them.

    Notes
    -----
    The indices are this package's own, and their ranges are empirical. They are related to template
    matching (Orphanidou et al.), to the band-power ratios pSQI and basSQI (Zhao & Zhang), and for
    PPG to kurtosis (Elgendi). Unlike those:

    - Higher is worse.
    - No beats are detected and no template is averaged. A segment is compared with its best match
      nearby, so a recurring ectopic beat matches too.
    - Most band levels are quantiles in dB, relative to the beat amplitude or to another band.

    References
    ----------
    - Orphanidou et al. (2015). IEEE J. Biomed. Health Inform. 19(3), 832-838.
    - Zhao & Zhang (2018). Frontiers in Physiology 9, 727.
    - Elgendi (2016). doi:10.3390/bioengineering3040021. All three as implemented in NeuroKit2's
      ``ecg_quality`` and ``ppg_quality``.

    Examples
    --------
    >>> import numpy as np
    >>> from biosig_noise import QualityFeatures, datasets
    >>> ecg = datasets.simulate_ecg(4, 250, random_state=0)
    >>> noise = np.random.default_rng(0).normal(size=1000)
    >>> QualityFeatures(250, features=["no_pulse", "flat"]).fit_transform([ecg, noise, 0 * ecg])
    array([[0., 0.],
           [1., 0.],
           [1., 1.]])
    """

    def __init__(
        self,
        fs: float | None = None,
        modality: str | Sequence[str] | Mapping[str, str] = "ecg",
        *,
        features: Sequence[str] | Mapping[str, Sequence[str]] | None = None,
        context: float = 0.0,
        n_jobs: int | None = None,
    ) -> None:
        self.fs = fs
        self.modality = modality
        self.features = features
        self.context = context
        self.n_jobs = n_jobs

    def _plan_for(
        self, modality: Modality, fs: float, length: int, margin: int
    ) -> tuple[list[str], Measure]:
        chosen: Any = self.features
        if isinstance(chosen, Mapping):
            chosen = {check_modality(kind): own for kind, own in chosen.items()}.get(modality)
        names = check_feature_names(chosen, _NAMES[modality], _NAMES[modality])
        if length - 2 * margin < round(_SECONDS[0] * fs) or length > round(_SECONDS[1] * fs):
            raise ValueError(
                f"The windows last {length / fs:g} s at fs={fs:g} Hz, with {2 * margin / fs:g} s "
                f"of that as context. The SQIs need at least {_SECONDS[0]} s without "
                f"context and at most {_SECONDS[1]} s with it. Check fs, the segmenter's window, "
                "and that it has the same context."
            )

        columns = [_NAMES[modality].index(name) for name in names]
        return names, lambda rows: cached(_measure, rows, fs, modality, margin)[:, columns]


def _measure(rows: Floats, fs: float, modality: Modality, margin: int) -> Floats:
    ranges = np.ptp(rows, axis=1, keepdims=True)
    has_gap = ~np.isfinite(ranges[:, 0])
    rows = (rows - rows[:, :1]) / np.where(ranges > 0, ranges, 1)
    rows[has_gap] = 0

    waveform = ecg if modality == "ecg" else ppg
    sensor = measure_sensor(rows, fs, margin, waveform.BAND_TOP)
    view = BandView(rows, fs, margin, waveform.RATE, waveform.BAND_TOP)
    size, pulse, relative = waveform.measure(view)
    pulse *= 1 - ramp(np.maximum(sensor.flatline, sensor.saturation), 0.3, 0.6)
    # With powerline interference and no signal, spectral leakage can look like beats.
    pulse *= ramp(size - decibels(sensor.rms_above_band), -14, -8)
    features = {name: 1 - pulse * (1 - value) for name, value in relative.items()} | {
        "no_pulse": 1 - pulse,
        "interference": pulse * ramp(decibels(sensor.powerline_rms) - size, -34, -20),
        "hum_50": sensor.at_50_hz,
        "hum_60": sensor.at_60_hz,
        "flat": sensor.flatline,
        "clipping": sensor.saturation,
    }
    table = np.column_stack([features[name] for name in _NAMES[modality]])
    table[has_gap] = np.nan
    return table
