"""A part of the architecture, recorded once as a list of layers that one compiled call runs.

A call from Python for each layer would take half as long as the arithmetic of a 10 s strip.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._parallel import in_tiles
from .._validation import Array
from ._convolution import Layer, convolve
from ._file import mismatch

_Shape = tuple[int, ...]


class Program:
    """What ``function(convolution, *inputs)`` does, for inputs of any length.

    `shapes` are the inputs' for one frame, and `function` returns a tuple of arrays. It raises at
    a layer that `weights` lacks, or has in another shape.
    """

    def __init__(
        self, function: Callable[..., Any], weights: dict[str, Array], *shapes: _Shape
    ) -> None:
        inputs = [np.empty(shape) for shape in shapes]
        steps: list[tuple[Array, Array, Array, tuple[int, int, bool, bool]]] = []

        def record(
            name: str,
            x: Array,
            outputs: int,
            *,
            taps: int = 1,
            dilation: int = 1,
            rectify: bool = False,
            onto: Array | None = None,
        ) -> Array:
            shape = getattr(weights.get(name), "shape", None)
            if shape != (needed := (taps * x.shape[1] + 1, outputs)):
                raise mismatch(f"layer {name}", shape, f"the shape {needed}")
            out = np.empty((len(x), outputs)) if onto is None else onto
            steps.append((x, out, in_tiles(weights[name]), (taps, dilation, rectify, out is onto)))
            return out

        outputs = function(record, *inputs)
        uses = [inputs, *(step[:2] for step in steps), outputs]
        places, self._size = _places([[_owner(x) for x in arrays] for arrays in uses])
        layers, first = [], 0
        for x, out, own, options in steps:
            source, target = places[id(_owner(x))], places[id(_owner(out))]
            layers.append(Layer(source, target, len(x), x.shape[1], out.shape[1], first, *options))
            first += len(own)
        self._layers = np.array(layers, np.intp)
        self._weights = np.concatenate([step[2] for step in steps])
        self._rows_a_frame = len(inputs[0])
        self._inputs, self._outputs = (
            [(at := places[id(_owner(x))], at + x.size, (-1, *x.shape[1:])) for x in arrays]
            for arrays in (inputs, outputs)
        )

    def __call__(self, *inputs: Array) -> list[Array]:
        """Return the outputs for inputs of the shape (time, channels)."""
        return self.each([inputs])[0]

    def each(self, signals: Sequence[tuple[Array, ...]]) -> list[list[Array]]:
        """Return the outputs for the inputs of several signals, which may differ in length."""
        lengths = [len(inputs[0]) // self._rows_a_frame for inputs in signals]
        memory, first, outputs = np.empty(sum(lengths) * self._size, np.float32), 0, []
        for inputs, n in zip(signals, lengths, strict=True):
            for x, (start, stop, _) in zip(inputs, self._inputs, strict=True):
                memory[first + n * start : first + n * stop] = x.ravel()
            outputs.append(
                [
                    memory[first + n * start : first + n * stop].reshape(shape)
                    for start, stop, shape in self._outputs
                ]
            )
            first += n * self._size
        convolve(memory, np.array(lengths), self._size, self._layers, self._weights)
        return outputs


def _owner(x: Array) -> Array:
    return x if x.base is None else x.base


def _places(uses: list[list[Array]]) -> tuple[dict[int, int], int]:
    """Return where each array lies, by its `id`, and the room for all.

    `uses` has the arrays of each step. One that no later step uses gives up its place.
    """
    last_use = {id(x): step for step, arrays in enumerate(uses) for x in arrays}
    places: dict[int, int] = {}
    taken: list[tuple[int, int, int]] = []  # the start, the stop and the last step
    room = 0
    for step, arrays in enumerate(uses):
        taken = [own for own in taken if own[2] >= step]
        for x in arrays:
            if id(x) not in places:
                place = 0
                for start, stop, _ in sorted(taken):
                    place = stop if start < place + x.size else place
                places[id(x)], room = place, max(room, place + x.size)
                taken.append((place, place + x.size, last_use[id(x)]))
    return places, room
