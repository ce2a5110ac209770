"""What a pass of the network says of some windows: their noise, beats and RR confidence."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from .._parallel import kernel
from .._validation import Array, Floats
from ._config import WINDOW_SECONDS, Finding
from ._inputs import Inputs
from ._intervals import find_intervals
from ._levels import CLIPPED_FROM, NOISE_LIMITS, SNR_RANGE, bent_waves, name_noise
from ._network import NAMES_LAYER, Network
from ._passes import Pass, upright_passes
from ._peaks import aligned_peaks, r_peaks, settle_peaks, systolic_peaks

_QRS_REACH, _SYSTOLE_REACH = 0.055, 0.35  # seconds in which a beat's peak is looked for
_QRS_SLACK = 0.006  # seconds by which an R peak may differ from its typical offset in the complex
_MOTION, _FAILURE = int(Finding.MOTION), int(Finding.FAILURE)


class Outputs(NamedTuple):
    """The network's outputs for some `Inputs`. Times are seconds from their start."""

    inputs: Inputs  # in the polarity that the network was given
    is_inverted: bool  # a PPG whose pulses point down
    embedding: Array  # (windows, channels)
    snr: Array  # (windows, noises), in dB
    presence: Array  # (windows, noises): the logits that each is over its limit
    classes: Array  # (windows, classes): logits
    findings: Array  # (windows, findings): logits
    # A row for each interval between two beats, or between a beat and a gap or an end.
    bounds: Floats  # (intervals, 2)
    is_beat: Array  # (intervals, 2)
    features: Array  # (intervals, features)

    @classmethod
    def of(cls, network: Network, raw: Pass) -> Self:
        """Name each window's noise, and cut the heatmap at its beats."""
        inputs, config, is_ecg = raw.inputs, network.config, network.modality == "ecg"
        snr, presence, classes, findings = window_outputs(network, raw)
        rate = config.rate
        sigma, reach = rate * config.bump, rate * config.beat_reach
        refractory = rate * config.refractory
        # A QRS complex that is cut off still shows its peak, and a pulse does not.
        heatmap, margin = _sigmoid(raw.heatmap), 0.5 if is_ecg else reach / 2
        bounds, is_beat, features = find_intervals(
            heatmap, inputs.gaps, sigma, reach, refractory, findings, snr, inputs.saturation, margin
        )
        windows = raw.embedding, snr, presence, classes, findings
        is_inverted = raw.is_inverted and not is_ecg
        return cls(inputs, is_inverted, *windows, bounds / rate, is_beat, features)

    def confidence(self, network: Network) -> Array:
        """Return the probability that each RR interval joins two consecutive true beats."""
        return expit(network.of_intervals(self.features)[0])

    def bent_waves(self, network: Network) -> Array:
        """Return for each window whether it is clipped, and whether it is settling, as 1 or 0."""
        inputs, limit = self.inputs, CLIPPED_FROM[network.modality]
        failure = self.findings[:, _FAILURE]
        return bent_waves(self.snr, failure, inputs.valid, inputs.saturation, limit)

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
        window = rate * WINDOW_SECONDS
        settle_peaks(wave, aligned, peaks, feet, fiducials / window, self.findings[:, _MOTION] > 0)
        return (fiducials if network.modality == "ppg" else aligned) / rate, peaks / rate


def predict(network: Network, inputs: Inputs, is_inverted: bool | None) -> Outputs:
    """Run the network on one input. `is_inverted` is as in `upright_passes`."""
    return Outputs.of(network, upright_passes(network, [inputs], is_inverted)[0])


def window_outputs(network: Network, raw: Pass) -> tuple[Array, Array, Array, Array]:
    """Return the `snr`, `presence`, `classes` and `findings` of `Outputs`."""
    valid = raw.inputs.valid
    findings = _smoothed(raw.findings, valid)
    snr = np.minimum(np.maximum(raw.snr, SNR_RANGE[0]), SNR_RANGE[1])
    presence, classes = name_noise(
        snr, findings[:, _FAILURE], valid, NOISE_LIMITS[network.modality]
    )
    if NAMES_LAYER in network.layers:
        learnt = _smoothed(network.of_names(raw.embedding)[0], valid)
        classes = classes + learnt if network.has_levels else learnt
    return snr, presence, classes, findings


def _sigmoid(logits: Array) -> Array:
    # Unlike SciPy's, this is vectorised.
    return np.tanh(logits * 0.5) * 0.5 + 0.5


@kernel
def _smoothed(logits: Array, valid: Array) -> Array:
    """Average each window's logits with its valid neighbours', so that they do not flicker."""
    n, out = len(logits), np.empty(logits.shape, np.float32)
    for w in range(n):
        before, after = valid[w - 1] if w else 0.0, valid[w + 1] if w + 1 < n else 0.0
        own = 2 * valid[w] + 1e-6
        for i in range(logits.shape[1]):
            total = before * logits[max(w - 1, 0), i] + after * logits[min(w + 1, n - 1), i]
            out[w, i] = (total + own * logits[w, i]) / (before + own + after)
    return out
