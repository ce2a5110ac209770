"""The estimator behind `assess`."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from .._validation import (
    Array,
    Indices,
    Modality,
    check_fs,
    check_modality,
    check_share,
    packed_like,
    weights_per_sample,
)
from ..io import Signal, as_signal, check_one_result_a_row, labels_on_grid, split_recordings
from ..labels import CLASSES, Label, decode_labels, encode_labels
from ..metrics import weighted_macro_f1
from ..model import WINDOW_SECONDS, Network, sample_at, shipped_network
from ..windows import WindowGrid
from ._adapt import adapted
from ._prediction import THRESHOLD, Piece, check_length, map_pieces, predict_recording
from ._report import QualityReport
from ._stream import QualityStream


class NoiseDetector(BaseEstimator):
    """Classify the noise at every sample of an ECG or PPG, with a pretrained model.

    It needs no `fit`. Given labels, `fit` adapts it to your own device. It is a research tool,
    not a medical device.

    Parameters
    ----------
    fs : float, optional
        The sampling rate in Hz: at least 100 for ECG, and 15 for PPG. It may be left out if
        the recordings state it, as in `as_signal`.
    modality : {"ecg", "ppg"}, optional
        The kind of signal. By default that of `fit`, or what a recording states, or else ECG.
    threshold : float, default=0.8
        The lowest signal quality index (SQI) that is usable.
    n_jobs : int, optional
        The most threads to use. By default, every core that thread limits allow.

    Attributes
    ----------
    classes_ : ndarray
        The six `Label` values, in the order of `predict_proba`.
    network_ : object
        The weights, after `fit`.
    modality_ : {"ecg", "ppg"}
        The kind of signal in `fit`.

    Notes
    -----
    The method and its reference are those of `assess`. `fit` refits only the last layer, as a
    multinomial logistic regression with an L2 penalty towards the shipped weights. The beats and
    the confidence of the RR intervals do not change.

    Examples
    --------
    >>> import biosig_noise as bn
    >>> ecg = bn.datasets.make_recording(random_state=0)
    >>> labels = bn.NoiseDetector(ecg.fs).predict(ecg.signal)
    >>> bool((labels == ecg.labels).mean() > 0.9)
    True
    """

    def __init__(
        self,
        fs: float | None = None,
        modality: str | None = None,
        *,
        threshold: float = THRESHOLD,
        n_jobs: int | None = None,
    ) -> None:
        self.fs = fs
        self.modality = modality
        self.threshold = threshold
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Adapt the shipped model's noise classes to labelled recordings.

        Each call starts from the shipped model, and without `y` leaves it as it is.

        Parameters
        ----------
        X : array-like or list of array-like
            One recording, or several, each of one channel.
        y : array-like or list of array-like, optional
            For each recording, a `Label` for every sample (-1 where there is none) or one for
            the whole.
        """
        signals, _ = self._signals(X, self.modality)
        modality = signals[0].modality
        if any(signal.modality != modality for signal in signals):
            raise ValueError(
                "Some recordings are PPG, and others are ECG or do not say. Fit a detector for "
                "each kind, and give it its modality."
            )
        network = shipped_network(modality)
        if y is not None:
            examples = [
                example
                for signal, labels in zip(signals, _labels_of(signals, y), strict=True)
                for example in self._examples(signal, _known_labels(labels), network)
            ]
            network = adapted(network, *map(np.concatenate, zip(*examples, strict=True)))
        self.network_, self.modality_ = network, modality
        return self

    def assess(self, signal: Any) -> QualityReport:
        """Return the full report on one recording.

        Parameters
        ----------
        signal : array-like of shape (time,), Recording, pandas.Series or mne.io.Raw
            One channel, as in `as_signal`. A `Recording` from `open_recording`, or a
            `numpy.memmap`, is read ten minutes at a time.
        """
        own = self._signal(signal, self._modality)
        samples, fs, modality = own.samples, own.fs, own.modality
        prediction = predict_recording(samples, fs, self._network(modality), self.n_jobs)
        return QualityReport(
            prediction, samples, fs, modality, self.threshold, own.channel, own.unit, own.start_time
        )

    def stream(self, delay: float = 5.0) -> QualityStream:
        """Start assessing a live signal.

        Parameters
        ----------
        delay : float, default=5.0
            The most seconds of signal that follow a sample before it is assessed, from 3 to 21.
            A longer delay agrees better with `assess`.
        """
        modality = check_modality("ecg" if self._modality is None else self._modality)
        fs = check_fs(self.fs, modality)
        check_share(self.threshold, "threshold")
        return QualityStream(fs, self._network(modality), self.threshold, delay)

    def predict(self, X: Any) -> Array | list[Array]:
        """Return a `Label` for each sample. Missing samples are sensor failure.

        Parameters
        ----------
        X : array-like or list of array-like
            One recording, or several, each of one channel.

        Returns
        -------
        ndarray or list of ndarray
            An array for each recording, in the same kind of container as `X`.
        """
        signals, is_single = self._signals(X, self._modality)
        return packed_like(X, [self.assess(signal).sample_labels for signal in signals], is_single)

    def fit_predict(self, X: Any, y: Any = None) -> Array | list[Array]:
        """Fit, and predict the same recordings.

        Parameters
        ----------
        X, y
            As in `fit`.
        """
        return self.fit(X, y).predict(X)

    def predict_proba(self, X: Any) -> Array | list[Array]:
        """Return the probabilities of `classes_` for each sample.

        Parameters
        ----------
        X : array-like or list of array-like
            One recording, or several, each of one channel.
        """
        signals, is_single = self._signals(X, self._modality)
        return packed_like(X, [self.assess(signal).sample_proba for signal in signals], is_single)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return macro F1 over the labelled samples.

        Parameters
        ----------
        X, y
            As in `fit`.
        sample_weight : array-like, optional
            A weight for each row of `X`: each recording, or each sample of a bare one.
        """
        signals, is_single = self._signals(X, self._modality)
        lengths = [len(signal.samples) for signal in signals]
        truth = np.concatenate(_labels_of(signals, y))
        weights = weights_per_sample(sample_weight, lengths, is_single)
        return weighted_macro_f1(truth, np.concatenate(self.predict(signals)), weights)

    @property
    def classes_(self) -> Array:
        """The six `Label` values."""
        return np.array(CLASSES, np.int64)

    @property
    def _modality(self) -> str | None:
        return getattr(self, "modality_", None) if self.modality is None else self.modality

    def _network(self, modality: Modality) -> Network:
        network = getattr(self, "network_", None) or shipped_network(modality)
        if network.modality != modality:
            raise ValueError(f"The detector was not fitted for {modality.upper()}. Fit it again.")
        return network

    def _signal(self, x: Any, modality: str | None) -> Signal:
        check_share(self.threshold, "threshold")
        signal = as_signal(x, self.fs, modality)
        check_length(len(signal.samples), signal.fs)
        return signal

    def _signals(self, X: Any, modality: str | None) -> tuple[list[Signal], bool]:
        recordings, is_single = split_recordings(X)
        signals = [self._signal(recording, modality) for recording in recordings]
        check_one_result_a_row(X, len(signals[0].samples), signals[0].rows, is_single=is_single)
        return signals, is_single

    def _examples(
        self, signal: Signal, labels: Array, network: Network
    ) -> list[tuple[Array, Indices]]:
        """Return the embedding and the label of each valid, labelled window."""
        fs = signal.fs
        grid = WindowGrid.from_seconds(fs, WINDOW_SECONDS, None, 0)

        def examples(piece: Piece) -> tuple[Array, Indices]:
            starts = sample_at(np.array(piece.windows) * WINDOW_SECONDS, fs)
            own = grid.majority(labels[starts[0] : starts[-1] + grid.length], starts - starts[0])
            keep = (own >= 0) & (piece.outputs.inputs.valid[piece.own] > 0.5)
            return piece.outputs.embedding[piece.own][keep], own[keep]

        return map_pieces(examples, signal.samples, fs, network, self.n_jobs)

    def __sklearn_tags__(self) -> Tags:
        # Not a classifier, or searches would stratify samples and split the recordings.
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.allow_nan = True
        return tags


def _labels_of(signals: list[Signal], y: Any) -> list[Array]:
    return labels_on_grid(y, [len(s.samples) for s in signals], [s.rows for s in signals])


def _known_labels(labels: Array) -> Array:
    classes, codes = encode_labels(labels)
    if unknown := [value for value in classes.tolist() if value not in list(Label)]:
        raise ValueError(
            f"The detector knows only the values of Label (0 to 5, and -1), not {unknown[:6]}. Map "
            "your classes to those, or fit a WindowedModel, which takes any."
        )
    return decode_labels(classes, codes)
