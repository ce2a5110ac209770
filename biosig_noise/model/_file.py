"""A model's file: plain arrays, under a header that says what they were fitted for."""

import json
from typing import Any

import numpy as np

from .._validation import Array

Header = dict[str, Any]


def save_model(file: Any, arrays: dict[str, Any], header: Header) -> None:
    """Write an .npz file. `header` says what the arrays expect, and where they came from."""
    np.savez_compressed(file, header=json.dumps(header), **arrays)


def load_model(file: Any) -> tuple[dict[str, Array], Header]:
    """Return the arrays and the header that `save_model` wrote."""
    with np.load(file, allow_pickle=False) as arrays:
        header = json.loads(str(arrays.get("header", "{}")))
        return {name: arrays[name] for name in arrays if name != "header"}, header


def check_header(stated: Header, needed: Header) -> None:
    """Raise unless a file's header has all the `needed` entries."""
    for key, expected in needed.items():
        if json.dumps(stated.get(key)) != json.dumps(expected):  # a file holds tuples as lists
            raise mismatch(key, stated.get(key), repr(expected))


def mismatch(what: str, found: Any, needed: str) -> ValueError:
    """Return the error for a file that this version cannot use."""
    return ValueError(
        f"The model file's {what} is {found!r}, but this version needs {needed}. Install "
        "biosig-noise anew or, after changing the model's code, refit it with: "
        "python -m training DATA_FOLDER"
    )
