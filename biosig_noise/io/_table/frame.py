"""A table whose columns are already named and typed: a DataFrame."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .body import Body
from .cells import PADDING, Kind
from .header import Header, unit_in
from .layout import MAX_COLUMNS, SAMPLED_ROWS, Layout, usual_kind
from .rates import stated_rate
from .table import NoSignalError, Table
from .timing import Timing


def frame_table(frame: Any, name: str, timing: Timing, header: Header | None = None) -> Table:
    """Open a DataFrame. Without a `header`, it has that of its columns, index and attributes."""
    check_width(name, frame.shape[1])
    if frame.empty:
        raise NoSignalError(f"{name} has no rows or no columns. Pass a table of samples.")
    columns = [column.reset_index(drop=True) for _, column in frame.items()]
    if header is None:
        levels = map(frame.index.get_level_values, range(frame.index.nlevels))
        # Whole numbers without a name only number the rows.
        columns[:0] = [pd.Series(x) for x in levels if x.name or x.dtype.kind in "fmM"]
        names = [_name(column.name) for column in columns]
        rate = stated_rate([f"{key}: {value}" for key, value in frame.attrs.items()], ".")
        header = Header(names, names, [*map(unit_in, names)], rate)
    columns = [x if x.dtype.kind in "iufmM" else _as_text(x) for x in columns]
    heads = [
        [cell.strip(PADDING) for cell in _as_text(column.iloc[:SAMPLED_ROWS]).fillna("")]
        for column in columns
    ]
    layout = Layout(header, heads, [*map(_kind, columns, heads)])
    body = partial(Body, name, pd.DataFrame(dict(enumerate(columns)), copy=False))
    return Table(name, layout, body, timing)


def check_width(name: str, width: int) -> None:
    """Raise if a table has too many columns."""
    if width > MAX_COLUMNS:
        raise ValueError(
            f"{name} has {width:,} columns, and the limit is {MAX_COLUMNS:,}. Keep only the "
            "channels that you need, each as a column."
        )


def _name(label: Any) -> str:
    parts = label if isinstance(label, tuple) else [label]
    return " ".join(part.strip() for part in parts if isinstance(part, str))


def _as_text(column: Any) -> Any:
    if column.dtype.kind not in "iufmM" and column.dtype != object:
        codes, values = pd.factorize(column)  # So that equal labels share their memory.
        return pd.Series(np.array([*map(str, values), None], dtype=object)[codes], dtype=object)
    return pd.Series([*map(str, column)], dtype=object).where(column.notna())


def _kind(column: Any, head: list[str]) -> Kind:
    if column.dtype.kind in "iufmM" and column.notna().any():
        return "time" if column.dtype.kind in "mM" else "number"
    return usual_kind(head)
