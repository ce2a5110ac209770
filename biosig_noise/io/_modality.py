"""Telling ECG and PPG channels by their names."""

import re

from .._validation import Modality

_LEAD = r"(?:lead ?)?(?:(?:ml)?i{1,3}|av[rlf]|v[1-9]?r?|mcl[1-6]?|mv[1-6]|c[cms][1-6])|lead ?\d*"
_LIGHT = r"(?:led ?)?(?:ir|infrared|red|green)(?: ?(?:led|raw|count|value))?"
# Words for what is computed from a signal, or logged beside it.
_DERIVED = re.compile(
    r"hrv?|rri?|ibi|bpm|(?:heart)?rate|peaks?|beats?|onsets?|phase|resp|edr|quality|sqi|labels?"
    r"|class|status|flags?|valid|stable|off|gain|agc|drive|ambient|time(?:stamp)?|[mun]s|index"
)


def guess_modality(name: str) -> Modality | None:
    """Tell from a channel's name whether it is an ECG or a PPG.

    Parameters
    ----------
    name : str
        A name from :func:`list_channels`, in any letter case.

    Returns
    -------
    {"ecg", "ppg"} or None
        None for any other signal, for a measure derived from one such as ``"ECG_Rate"``, and
        for a name that does not say, such as ``"A2"``.

    Examples
    --------
    >>> from biosig_noise.io import guess_modality
    >>> [guess_modality(name) for name in ["MLII", "ekg [uV]", "Pleth", "ABP", "ECG_Rate"]]
    ['ecg', 'ecg', 'ppg', None, None]
    """
    name = name.casefold()
    bare = re.sub(r"[\W_]+", " ", re.sub(r"[\[(].*|#\d+$|_[mu]v$", "", name)).strip()
    if any(map(_DERIVED.fullmatch, re.findall("[a-z]+", bare))):
        return None
    is_ecg = re.search(r"e[ck]g|ele[ck]tro[ck]ardio", name) or re.fullmatch(_LEAD, bare)
    is_ppg = re.search(r"ppg|pleth|bvp|pulse.?wave", name) or re.fullmatch(_LIGHT, bare)
    if bool(is_ecg) == bool(is_ppg):
        return None
    return "ecg" if is_ecg else "ppg"
