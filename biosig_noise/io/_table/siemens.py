"""The logs of Siemens's scanners, in which each row has a tick, a channel and a value."""

import re

import numpy as np
import pandas as pd

from ..._validation import Modality
from .._decoding import decoding
from .file import Lines
from .frame import frame_table
from .header import Header
from .table import Table
from .timeline import LONGEST_BRIDGE
from .timing import Timing

TICK = "2.5 ms"

_HEADING = re.compile(r"\s*ACQ_TIME_TICS\s+CHANNEL\s+VALUE\b")
_MODALITIES: dict[str, Modality] = {f"ECG{i}": "ecg" for i in range(1, 5)}
_MODALITIES["PULS"] = "ppg"


def is_siemens_log(file: Lines) -> bool:
    """Tell whether text has the heading of such a log."""
    return any(map(_HEADING.match, file.head[:50]))


def siemens_table(file: Lines, timing: Timing) -> Table:
    """Give each channel a column. A lone one keeps the file's name for it, VALUE."""
    first = next(i for i, line in enumerate(file.head) if _HEADING.match(line)) + 1
    with decoding(file.name, "a Siemens log"), file.lines(first) as stream:
        columns = ["tick", "channel", "value", "trigger", "second trigger"]
        rows = pd.read_csv(stream, sep=r"\s+", names=columns, index_col=False)
        rows = rows[rows["tick"].astype(str).str.isdecimal()].astype({"tick": int, "value": float})
        signals = rows.pivot_table("value", "tick", "channel", aggfunc="first")
        ticks = signals.index.to_numpy()
        step = int(np.median(np.diff(ticks)))
        # The sensor and the scanner have a clock each, so a tick is skipped now and then.
        stretches = np.split(ticks, np.flatnonzero(np.diff(ticks) > LONGEST_BRIDGE * step) + 1)
        grid = np.concatenate([np.arange(x[0], x[-1] + 1, step) for x in stretches])
        signals = signals.reindex(np.union1d(ticks, grid))
        signals = signals.interpolate("index", limit=LONGEST_BRIDGE, limit_area="inside").loc[grid]
    channels = [*map(str, signals.columns)]
    names = ["ACQ_TIME_TICS", *(["VALUE"] if len(channels) == 1 else channels)]
    kinds = dict(enumerate(map(_MODALITIES.get, channels), start=1))
    header = Header(names, names, [""] * len(names), None, modalities=kinds)
    return frame_table(signals.reset_index(), file.name, Timing(timing.fs, 0, TICK), header)
