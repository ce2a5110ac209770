"""One pass of the network over some windows: their classes, beats and RR confidence."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from .._parallel import kernel
from .._validation import Array, Floats
from ..labels import CLASSES
from ._config import WINDOW_SECONDS, Finding
from ._inputs import Inputs
from ._intervals import find_intervals
from ._network import Network
from ._peaks import aligned_peaks, is_on_peak, r_peaks, systolic_peaks
from ._polarity import is_ecg_inverted

_QRS_REACH, _SYSTOLE_REACH = 0.055, 0.35  # seconds in which a beat's peak is looked for
_QRS_SLACK = 0.006  # seconds by which an R peak may differ from its typical offset in the complex
_ON_THE_PEAK = 0.25  # of the height from foot to peak


class Outputs(NamedTuple):
    """The network's outputs for some `Inputs`. Times are seconds from their start."""

    inputs: Inputs  # in the polarity that the network was given
    embedding: Array  # (windows, channels)
    classes: Array  # (windows, classes): logits
    findings: Array  # (windows, findings): logits
    # A row for each interval between two beats, or between a beat and a gap or an end.
    bounds: Floats  # (intervals, 2)
    is_beat: Array  # (intervals, 2)
    features: Array  # (intervals, features)

    def confidence(self, network: Network) -> Array:
        """Return the probability that each RR interval joins two consecutive true beats."""
        return expit(network.of_intervals(self.features)[0])

    @property
    def fiducials(self) -> Floats:
        """Where the heatmap has each beat: a QRS complex's centre, or a pulse's steepest rise."""
        return self.bounds[:, 1][self.is_beat[:, 1]]

    def beats(self, network: Network) -> tuple[Floats, Floats]:
        """Return each beat's time, and that of its peak, which in a PPG comes later."""
        rate, wave = network.config.rate, self.inputs.wave
        fiducials = self.fiducials * rate
        if network.modality == "ppg":
            peaks = systolic_peaks(wave, fiducials, _SYSTOLE_REACH * rate)
            aligned, feet = aligned_peaks(fiducials, peaks, 0.0), fiducials
        else:
            peaks = r_peaks(wave, fiducials, _QRS_REACH * rate)
            aligned = aligned_peaks(fiducials, peaks, _QRS_SLACK * rate)
            feet = fiducials - 1.6 * _QRS_REACH * rate
        aligned = np.minimum(np.maximum(aligned, 0.0), len(wave) - 1.0)
        # A beat of another shape has its peak elsewhere, but in motion the peak may be the noise's.
        windows = (fiducials / (rate * WINDOW_SECONDS)).astype(np.intp)
        in_motion = self.findings[:, Finding.MOTION][windows]
        is_aligned = is_on_peak(wave, aligned, peaks, feet, _ON_THE_PEAK) | (in_motion > 0)
        peaks = np.where(is_aligned, aligned, peaks)
        return (fiducials if network.modality == "ppg" else aligned) / rate, peaks / rate


def predict(network: Network, inputs: Inputs, is_inverted: bool) -> Outputs:
    """Run the network. `is_inverted` says that a PPG's pulses point down."""
    if network.modality == "ecg":
        is_inverted = bool(is_ecg_inverted(inputs))
    inputs, config = inputs.inverted() if is_inverted else inputs, network.config
    heatmap, embedding, logits = network.of_wave(inputs.rows, inputs.measures)
    logits = _smoothed(logits, inputs.valid)
    classes, findings = logits[:, : len(CLASSES)], logits[:, len(CLASSES) :]
    sigma, reach, refractory = (
        config.rate * seconds for seconds in (config.bump, config.beat_reach, config.refractory)
    )
    # A QRS complex that is cut off still shows its peak, and a pulse does not.
    margin = 0.5 if network.modality == "ecg" else reach / 2
    bounds, is_beat, features = find_intervals(
        _sigmoid(heatmap), inputs.gaps, sigma, reach, refractory, findings, margin
    )
    return Outputs(inputs, embedding, classes, findings, bounds / config.rate, is_beat, features)


def _sigmoid(logits: Array) -> Array:
    # Unlike SciPy's, this is vectorised.
    return np.tanh(logits * 0.5) * 0.5 + 0.5


@kernel
def _smoothed(logits: Array, valid: Array) -> Array:
    """Average each window's logits with its valid neighbours', so that labels do not flicker."""
    n, out = len(logits), np.empty(logits.shape, np.float32)
    for w in range(n):
        before, after = valid[w - 1] if w else 0.0, valid[w + 1] if w + 1 < n else 0.0
        own = 2 * valid[w] + 1e-6
        for i in range(logits.shape[1]):
            total = before * logits[max(w - 1, 0), i] + after * logits[min(w + 1, n - 1), i]
            out[w, i] = (total + own * logits[w, i]) / (before + own + after)
    return out
