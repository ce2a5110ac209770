"""A network's weights, and the file that holds them."""

from functools import cache, cached_property
from importlib.resources import files
from typing import Any, Self

import numpy as np

from .._validation import Array, Modality
from ..labels import CLASSES
from ._architecture import Convolution, forward, interval_logits, window_logits
from ._config import CONFIGS, WINDOW_SECONDS, Finding
from ._file import load_model, save_model
from ._intervals import INTERVAL_FEATURES
from ._program import Program
from ._scaling import WINDOW_FEATURES

FORMAT = 1
#: The one layer that only a network adapted to a user's marks has.
USABLE_LAYER = "usable"


class Network:
    """One modality's weights.

    Each of `layers` is (taps * inputs + 1, outputs), with the bias as its last row.
    """

    def __init__(self, modality: Modality, layers: dict[str, Array], seed: int) -> None:
        self.modality, self.config = modality, CONFIGS[modality]
        self.layers, self.seed = layers, seed

    @cached_property
    def of_wave(self) -> Program:
        """From the `Inputs`' rows and measures to heatmap, embedding and the windows' logits."""

        def outputs(convolve: Convolution, rows: Array, measures: Array) -> tuple[Array, ...]:
            heatmap, embedding = forward(convolve, rows, measures, self.config)
            return heatmap, embedding, window_logits(convolve, embedding)

        rows = round(WINDOW_SECONDS * self.config.rate), 2
        return Program(outputs, self.layers, rows, (1, len(WINDOW_FEATURES)))

    @cached_property
    def of_intervals(self) -> Program:
        """From the features of consecutive RR intervals to the logits that they are correct."""
        shape = 1, len(INTERVAL_FEATURES)
        return Program(lambda convolve, x: [interval_logits(convolve, x)], self.layers, shape)

    @cached_property
    def of_marks(self) -> Program:
        """From an adapted network's features of RR intervals to the change of their logits."""
        shape = 1, 3 + self.config.widths[-1]
        return Program(lambda convolve, x: [convolve(USABLE_LAYER, x, 1)[:, 0]], self.layers, shape)

    def __getstate__(self) -> dict[str, Any]:
        return {"header": _header(self.modality), "layers": self.layers, "seed": self.seed}

    def __setstate__(self, state: dict[str, Any]) -> None:
        modality = state["header"]["modality"]
        if state["header"] != _header(modality):
            raise ValueError(
                "This model was pickled by a version with another network. Fit it again."
            )
        Network.__init__(self, modality, state["layers"], state["seed"])

    def with_layer(self, name: str, layer: Array) -> Self:
        """Return a network that differs in one layer, rounded as its file would hold it."""
        layer = layer.astype(np.float16).astype(np.float32)
        return type(self)(self.modality, self.layers | {name: layer}, self.seed)

    def save(self, file: Any, **notes: Any) -> None:
        """Write an .npz file of plain arrays, in half precision, with `notes` in its header."""
        arrays = {name: x.astype(np.float16) for name, x in self.layers.items()}
        save_model(file, arrays, _header(self.modality) | notes, self.seed)

    @classmethod
    def load(cls, file: Any, modality: Modality) -> Self:
        """Read what `save` wrote, or raise if it was fitted for other inputs or outputs."""
        arrays, seed = load_model(file, _header(modality))
        network = cls(modality, {name: x.astype(np.float32) for name, x in arrays.items()}, seed)
        # Recording a program checks its layers.
        _ = network.of_wave, network.of_intervals, USABLE_LAYER in arrays and network.of_marks
        return network


@cache
def shipped_network(modality: Modality) -> Network:
    """Return the model that comes with the package."""
    with (files(__package__) / "weights" / f"{modality}.npz").open("rb") as file:
        return Network.load(file, modality)


def _header(modality: Modality) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "modality": modality,
        "config": CONFIGS[modality]._asdict(),
        "measures": WINDOW_FEATURES,
        "answers": [answer.name for answer in (*CLASSES, *Finding)],
        "interval features": INTERVAL_FEATURES,
    }
