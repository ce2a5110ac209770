"""What a user gives `NoiseDetector` to fit or score against, as a value for each sample."""

from typing import Any

import numpy as np

from .._validation import Array, as_numbers, unmasked
from ..io import Signal, as_corrections, is_corrections, labels_on_grid
from ..labels import Label, decode_labels, encode_labels
from ._corrections import Marks


def _corrections_of(signals: list[Signal], given: Any) -> list[tuple[Array, Array]]:
    """Return each recording's verdicts and labels by sample, if `given` is corrections."""
    tables = given if isinstance(given, list | tuple) else [given]
    if not tables or not is_corrections(tables[0]):
        return []
    if len(tables) != len(signals):
        raise ValueError(
            f"There are {len(signals)} recordings, but corrections for {len(tables)}. Give a list "
            "with a file or a table for each recording."
        )
    found = []
    for own, table in zip(signals, tables, strict=True):
        (rows,) = as_corrections(table).by_channel([own.channel], [own])
        found.append(Marks.none(len(own.samples)).with_rows(rows, own.fs).per_sample())
    return found


def marks_of(signals: list[Signal], usable: Any) -> list[Array]:
    """Return for each recording 1 where it is good, 0 where it is bad, and -1 elsewhere."""
    if corrections := _corrections_of(signals, usable):
        return [verdicts for verdicts, _ in corrections]
    try:
        parts, marks = labels_of(signals, _without_booleans(usable)), []
    except ValueError as error:
        raise ValueError(
            f"{str(error).replace(' y has ', ' usable has ')} Each row of a 2-D X counts as a "
            "recording of its own."
        ) from None
    for own in parts:
        values, codes = encode_labels(own)
        if unknown := [value for value in values.tolist() if value not in (0, 1)]:
            raise ValueError(
                f"usable must hold 1 for good, 0 for bad and -1 for not marked; got {unknown[:6]}."
            )
        marks.append(np.append(values, -1).astype(np.int8)[codes])
    return marks


def _without_booleans(marks: Any) -> Any:
    """Return True and False as 1 and 0. Among noise classes they would be ambiguous."""
    is_nested = isinstance(marks, list | tuple) or getattr(marks, "dtype", None) == np.dtype(object)
    if is_nested and len(marks) and np.ndim(next(iter(marks))):
        return [_without_booleans(own) for own in marks]
    values = np.asarray(unmasked(marks))
    return values if values.dtype.kind in "US" else as_numbers(values, "usable")


def labels_of(signals: list[Signal], y: Any) -> list[Array]:
    """Return each recording's labels, from `y` as labels or as corrections."""
    if corrections := _corrections_of(signals, y):
        return [labels for _, labels in corrections]
    return labels_on_grid(y, [len(s.samples) for s in signals], [s.rows for s in signals])


def known_labels(labels: Array) -> Array:
    """Return the labels, or raise if one is no `Label`."""
    classes, codes = encode_labels(labels)
    if unknown := [value for value in classes.tolist() if value not in list(Label)]:
        raise ValueError(
            f"The detector knows only the values of Label (0 to 5, and -1), not {unknown[:6]}. Map "
            "your classes to those, or fit a WindowedModel, which takes any."
        )
    return decode_labels(classes, codes)
