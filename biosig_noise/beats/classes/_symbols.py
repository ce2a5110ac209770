"""The five classes of beat of the AAMI standard EC57."""

from typing import Any

import numpy as np

from ..._validation import Array

CLASS_NAMES = {
    "N": "normal or bundle-branch block",
    "S": "supraventricular ectopic",
    "V": "ventricular ectopic",
    "F": "fusion",
    "Q": "paced or unclassifiable",
}
_SYMBOLS = {"N": "NLRBej", "S": "AaJSn", "V": "VEr", "F": "F", "Q": "/fQ?"}
_CLASS_OF = {symbol: name for name, symbols in _SYMBOLS.items() for symbol in symbols}


def beat_classes(symbols: Any) -> Array:
    """Return the class, of N, S, V, F and Q, of each WFDB beat symbol.

    Parameters
    ----------
    symbols : array-like of str
        Such as the ``symbol`` column from `read_beat_annotations`.

    Examples
    --------
    >>> from biosig_noise import beat_classes
    >>> beat_classes(["N", "L", "A", "V", "/"]).tolist()
    ['N', 'N', 'S', 'V', 'Q']
    """
    if unknown := sorted({str(symbol) for symbol in symbols} - set(_CLASS_OF)):
        raise ValueError(
            f"{unknown[:8]} are not WFDB symbols of beats. Leave out the annotations of rhythm "
            "and noise, as read_beat_annotations does."
        )
    return np.array([_CLASS_OF[symbol] for symbol in symbols], dtype="U1")
