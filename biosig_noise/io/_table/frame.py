"""A table whose columns are already named and typed: a DataFrame, or a Parquet file."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..._validation import time_index
from .._decoding import check_unpacked, decoding, library
from .body import Body
from .cells import PADDING, Kind, names_birth, numbers_in
from .clock import Clock, Timing, find_clock, find_clocks, ranked, unevenness
from .header import Header, unit_in
from .layout import MAX_COLUMNS, SAMPLED_ROWS, Layout, usual_kind
from .rates import stated_rate
from .table import NoSignalError, Table


def frame_table(frame: Any, name: str, timing: Timing, header: Header | None = None) -> Table:
    """Open a DataFrame. Without a `header`, it has that of its columns, index and attributes."""
    check_width(name, frame.shape[1])
    if frame.empty:
        raise NoSignalError(f"{name} has no rows or no columns. Pass a table of samples.")
    columns = [column.reset_index(drop=True) for _, column in frame.items()]
    may_count = header is None and timing.column is None and _has_holes(frame.index)
    if header is None:
        levels = map(frame.index.get_level_values, range(frame.index.nlevels))
        # Whole numbers without a name only number the rows.
        columns[:0] = [pd.Series(x) for x in levels if x.name or x.dtype.kind in "fmM"]
        names = [_name(column.name) for column in columns]
        rate = stated_rate([f"{key}: {value}" for key, value in frame.attrs.items()], ".")
        header = Header(names, names, [*map(unit_in, names)], rate)
    columns = [x if x.dtype.kind in "iufmM" else _as_text(x) for x in columns]
    heads = [*map(_head, columns)]
    layout = Layout(header, heads, [*map(_kind, columns, heads)])
    if may_count and not find_clocks(layout):
        # With no times, the rows' numbers show where some were dropped, as after dropna().
        numbers = frame.index.get_level_values(-1)
        columns.insert(0, pd.Series(numbers))
        names, units = ["", *header.names], ["", *header.units]
        header = Header(names, names, units, header.rate)
        layout = Layout(header, [_head(columns[0]), *heads], ["number", *layout.kinds])
    body = partial(Body, name, pd.DataFrame(dict(enumerate(columns)), copy=False))
    return Table(name, layout, body, timing)


def clocks_among(columns: Sequence[Any], *, last_counts: bool = False) -> list[Clock]:
    """Return the clocks among pandas columns or an index's levels, the most reliable first.

    With `last_counts`, whole numbers in the last of them count the rows if nothing tells the time.
    """
    clocks: list[Clock | None] = []
    for position, column in enumerate(columns):
        name, head = _name(column.name), pd.Index(column.array[:SAMPLED_ROWS])
        if names_birth(name) and head.nunique() < 10:
            continue
        if (dated := time_index(head)) is not None:
            seconds = np.asarray((dated - dated.min()) / pd.Timedelta(seconds=1))
            clocks.append(Clock(position, name, 1.0, True, unevenness(seconds)))
        elif head.dtype.kind in "iuf":
            clocks.append(find_clock(position, name, head.dropna().to_numpy(np.float64)))
        elif (kind := usual_kind(cells := _head(pd.Series(head)))) in ("number", "time"):
            clocks.append(
                find_clock(position, name, cells if kind == "time" else np.array(numbers_in(cells)))
            )
    if last_counts and not any(clocks) and _has_holes(columns[-1]):
        return [Clock(len(columns) - 1, "", None, False, 0.0)]
    return ranked(clocks)


def _has_holes(index: pd.Index) -> bool:
    """Tell whether an index numbers the rows in their order, and skips some."""
    numbers = index.get_level_values(-1)
    if isinstance(numbers, pd.RangeIndex) or numbers.dtype.kind not in "iu" or len(numbers) < 3:
        return False
    is_rising = numbers.is_monotonic_increasing and numbers.is_unique
    return bool(is_rising and np.ptp(np.diff(numbers.to_numpy(np.int64))))


def _head(column: Any) -> list[str]:
    return [cell.strip(PADDING) for cell in _as_text(column.iloc[:SAMPLED_ROWS]).fillna("")]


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


def open_parquet(path: Path, timing: Timing) -> Table:
    """Open a Parquet file, which pyarrow decodes."""
    parquet = library("pyarrow.parquet", path)
    with decoding(path, "a Parquet file"), path.open("rb") as stream:
        stated = parquet.read_metadata(stream)
        groups = [stated.row_group(i) for i in range(stated.num_row_groups)]
        columns = [group.column(i) for group in groups for i in range(group.num_columns)]
    # A column of one repeated value takes almost no room until it is an array.
    check_unpacked(path, sum(max(8 * x.num_values, x.total_uncompressed_size) for x in columns))
    with decoding(path, "a Parquet file"), path.open("rb") as stream:
        # As categories, or a remark that every row repeats would be unpacked for each.
        texts = sorted({x.path_in_schema for x in columns if x.physical_type == "BYTE_ARRAY"})
        frame = pd.read_parquet(stream, engine="pyarrow", read_dictionary=texts)
    return frame_table(frame, str(path), timing)
