"""A network's weights, and the file that holds them."""

from functools import cache
from importlib.resources import files
from typing import Any, Self

import numpy as np

from .._validation import Array, Modality
from ..labels import CLASSES
from ._architecture import forward, interval_logits, window_logits
from ._config import CONFIGS, WINDOW_SECONDS, Config, Finding
from ._convolution import convolve_each, packed
from ._file import load_model, mismatch, save_model
from ._inputs import WINDOW_FEATURES
from ._intervals import INTERVAL_FEATURES

FORMAT = 1
#: The one layer that only a network adapted to a user's marks has.
USABLE_LAYER = "usable"

_NO_FLOOR = float(np.finfo(np.float32).min)


class Network:
    """One modality's weights, which it applies as the architecture's `Convolution`.

    Each of `layers` is (taps * inputs + 1, outputs), with the bias as its last row.
    """

    def __init__(self, modality: Modality, layers: dict[str, Array], seed: int) -> None:
        self.modality, self.config = modality, CONFIGS[modality]
        self.layers, self.seed = layers, seed
        self._packed: dict[str, tuple[Array, Array]] = {}

    def __call__(
        self,
        name: str,
        x: Array,
        outputs: int,
        *,
        taps: int = 1,
        dilation: int = 1,
        rectify: bool = False,
        onto: Array | None = None,
    ) -> Array:
        """Apply one layer. `onto` may be changed in place."""
        if name not in self._packed:
            layer = self.layers[name]
            self._packed[name] = packed(layer[:-1].reshape(taps, x.shape[-1], outputs), layer[-1])
        weights, bias = self._packed[name]
        if onto is not None and outputs < len(bias):  # the kernel writes whole tiles
            onto = np.pad(onto, [(0, 0)] * (x.ndim - 1) + [(0, len(bias) - outputs)])
        out = np.empty((*x.shape[:-1], len(bias)), np.float32) if onto is None else onto
        floor, stack = 0.0 if rectify else _NO_FLOOR, (None,) * (3 - x.ndim)
        convolve_each(x[stack], weights, bias, dilation, floor, onto is not None, out[stack])
        return out[..., :outputs]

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
        _check_shapes(arrays, CONFIGS[modality])
        return cls(modality, {name: x.astype(np.float32) for name, x in arrays.items()}, seed)


@cache
def shipped_network(modality: Modality) -> Network:
    """Return the model that comes with the package."""
    with (files(__package__) / "weights" / f"{modality}.npz").open("rb") as file:
        return Network.load(file, modality)


def _check_shapes(layers: dict[str, Array], config: Config) -> None:
    """Walk through the architecture, and raise at a layer that is absent or does not fit."""

    def check(name: str, x: Array, outputs: int, *, taps: int = 1, **_: Any) -> Array:
        shape, needed = getattr(layers.get(name), "shape", None), (taps * x.shape[1] + 1, outputs)
        if shape != needed:
            raise mismatch(f"layer {name}", shape, f"the shape {needed}")
        return np.empty((len(x), outputs))

    rows = np.empty((round(WINDOW_SECONDS * config.rate), 2))
    window_logits(check, forward(check, rows, np.empty((1, len(WINDOW_FEATURES))), config)[1])
    interval_logits(check, np.empty((1, len(INTERVAL_FEATURES))))
    if USABLE_LAYER in layers:
        check(USABLE_LAYER, np.empty((1, 3 + config.widths[-1])), 1)


def _header(modality: Modality) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "modality": modality,
        "config": CONFIGS[modality]._asdict(),
        "measures": WINDOW_FEATURES,
        "answers": [answer.name for answer in (*CLASSES, *Finding)],
        "interval features": INTERVAL_FEATURES,
    }
