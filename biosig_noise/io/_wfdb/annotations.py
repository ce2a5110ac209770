"""A record's annotation file, which wfdb decodes."""

import re
from typing import NamedTuple

import numpy as np

from ..._validation import Array, Indices
from .folders import Folder

END_OF_FILE = b"\0\0"


class Annotations(NamedTuple):
    """Annotations in order of time."""

    samples: Indices
    symbols: Array
    subtypes: Indices


def read_annotations(
    folder: Folder, record: str, extension: str, frame_rate: float, rate: float
) -> Annotations:
    """Return a record's annotations, counted in samples at `rate`."""
    import wfdb

    if not isinstance(extension, str) or not re.fullmatch(r"\.?\w+", extension):
        raise ValueError(f"extension must be a file's suffix, such as 'atr'; got {extension!r}.")
    extension = extension.removeprefix(".")
    location = folder.locate(f"{record}.{extension}")
    try:
        content = folder.read(f"{record}.{extension}")
    except FileNotFoundError:
        raise FileNotFoundError(
            f"There is no annotation file {location}. Pass as extension the suffix of the record's "
            "annotation file, such as 'atr' or 'qrs'."
        ) from None
    try:
        if not content.endswith(END_OF_FILE):  # wfdb would return those up to the cut.
            raise ValueError
        found = wfdb.rdann(**folder.wfdb_arguments(record), extension=extension)
    except (ValueError, LookupError):
        raise ValueError(
            f"{location} is truncated, or not a WFDB annotation file. Copy or download it again."
        ) from None
    order = np.argsort(found.sample, kind="stable")
    # An annotation file may count at a rate of its own.
    samples = np.rint(found.sample * (rate / (found.fs or frame_rate))).astype(np.intp)
    symbols = np.array(found.symbol, dtype=object)
    return Annotations(samples[order], symbols[order], found.subtype[order])
