"""The base of the transformers that need to know each channel's modality."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

from .._validation import Modality, check_fs, check_modalities, check_seconds
from ._base import Measure, WindowFeatures


class ModalityFeatures(WindowFeatures):
    """A transformer of windows with context, whose channels may differ in modality."""

    fs: float | None
    modality: str | Sequence[str] | Mapping[str, str]
    context: float

    @abstractmethod
    def _plan_for(
        self, modality: Modality, fs: float, length: int, margin: int
    ) -> tuple[list[str], Measure]:
        """Return the names and their function, for rows with `margin` samples of context."""

    def _plans(self, shape: tuple[int, ...]) -> list[tuple[list[str], Measure]]:
        modalities = check_modalities(self.modality, shape[0] if len(shape) > 1 else 1)
        context, plans = check_seconds(self.context, "context", allow_zero=True), {}
        for modality in dict.fromkeys(modalities):
            fs = check_fs(self.fs, modality)
            plans[modality] = self._plan_for(modality, fs, shape[-1], round(context * fs))
        return [plans[modality] for modality in modalities]

    def _channel_names(self, X: Any) -> tuple[str, ...]:
        stated = super()._channel_names(X)
        if not isinstance(self.modality, Mapping):
            return stated
        if stated and stated != tuple(self.modality):
            raise ValueError(
                f"The windows have the channels {list(stated)}, but modality names "
                f"{list(self.modality)}. Give the same names, in the same order."
            )
        return tuple(self.modality)
