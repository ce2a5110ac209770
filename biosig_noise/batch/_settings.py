"""What a batch's results depend on, checked before any work."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, Self

from .. import _version
from .._files import PathLike
from .._validation import Modality, check_modality, check_share
from ..io import Timing
from ..quality import NoiseDetector, as_detector
from ._inputs import Channel


@dataclass(frozen=True)
class Model:
    """The detector of a job. The shipped one has no digest, and serves either modality."""

    detector: NoiseDetector
    digest: str | None
    modality: Modality | None

    @classmethod
    def of(cls, model: PathLike | NoiseDetector | None, modality: Modality | None) -> Self:
        """Load a model once, so that all files get the same one, and raise if it does not fit."""
        detector = as_detector(model)
        if (network := getattr(detector, "network_", None)) is None:
            return cls(detector, None, None)
        if modality not in (None, network.modality):
            raise ValueError(
                f"The model was fitted for {network.modality.upper()}, not {str(modality).upper()}."
                " Choose another model, or leave it out."
            )
        # Of the weights, since a file's bytes differ each time that they are saved.
        weights = hashlib.sha256()
        for name, layer in sorted(network.layers.items()):
            weights.update(name.encode() + layer.astype("<f4").tobytes())
        return cls(detector, f"sha256:{weights.hexdigest()[:16]}", network.modality)


@dataclass(frozen=True)
class Settings:
    """How each file is assessed."""

    channels: list[Channel] | None
    modality: Modality | None
    timing: Timing
    threshold: float
    model: Model
    together: bool
    acceleration: bool
    version: str = field(default_factory=lambda: _version.__version__)

    @classmethod
    def of(
        cls,
        channel: Channel | Sequence[Channel] | None,
        modality: str | None,
        timing: Timing,
        threshold: float | None,
        model: PathLike | NoiseDetector | None,
        *,
        together: bool,
        acceleration: bool,
    ) -> Self:
        """Check the arguments of `assess_files`."""
        if not isinstance(acceleration, bool):
            raise TypeError(
                "acceleration must be True or False, since a batch finds each file's own; got "
                f"{type(acceleration).__name__}. To give the samples yourself, call assess."
            )
        kind = None if modality is None else check_modality(modality)
        own = Model.of(model, kind)
        least = check_share(own.detector.threshold if threshold is None else threshold, "threshold")
        return cls(_check_channels(channel), kind, timing, least, own, bool(together), acceleration)

    def of_results(self) -> dict[str, Any]:
        """Return what is recorded with each result."""
        names = "channels", "modality", "threshold", "version"
        given: dict[str, Any] = {"model": self.model.digest}
        given |= {"time_column": self.timing.column, "time_unit": self.timing.unit}
        given |= {} if self.timing.reject_by_annotation else {"reject_by_annotation": False}
        always = {name: getattr(self, name) for name in names} | {"fs": self.timing.fs}
        return always | {name: value for name, value in given.items() if value is not None}

    def of_run(self) -> dict[str, Any]:
        """Return what is recorded of a run: no new default, so that older runs compare equal."""
        together = {"together": True} if self.together else {}
        return self.of_results() | together | ({} if self.acceleration else {"acceleration": False})


def _check_channels(channel: Channel | Sequence[Channel] | None) -> list[Channel] | None:
    if channel is None:
        return None
    is_list = isinstance(channel, Iterable) and not isinstance(channel, str)
    channels = list(channel) if is_list else [channel]  # type: ignore[arg-type]
    if not channels or not all(isinstance(x, str | Integral) for x in channels):
        raise ValueError(f"channel must be a name, an index, or a list of them; got {channel!r}.")
    return [x if isinstance(x, str) else int(x) for x in channels]  # type: ignore[arg-type]
