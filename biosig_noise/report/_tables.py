"""Tables as files hold them: numbers rounded, and clock times as ISO 8601 text."""

from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta, timezone
from io import BytesIO

import numpy as np
import pandas as pd

from .._files import PathLike, atomic_file, stream_csv

DECIMALS = 6  # Enough to find the sample again at the highest rate.
ROWS_AT_ONCE = 50_000  # A week's windows are hundreds of megabytes of text.


def iso_time(time: datetime | None) -> str:
    """Write a clock time to the microsecond, with its offset if it has a zone. None is empty."""
    return "" if time is None else time.isoformat(timespec="microseconds")


def with_iso_times(table: pd.DataFrame) -> pd.DataFrame:
    """Return a table with its clock times as `iso_time` writes them."""
    # pandas would write them to JSON in UTC, and to CSV with as few digits as each one needs.
    return table.assign(**{name: _iso_times(x) for name, x in table.items() if x.dtype.kind == "M"})


def _iso_times(times: pd.Series) -> list[str]:
    local = times.dt.tz_localize(None).to_numpy("datetime64[us]")
    texts = np.datetime_as_string(local).astype(object)
    if times.dt.tz is not None:
        offsets = local - times.dt.tz_convert(None).to_numpy("datetime64[us]")
        for offset in np.unique(offsets):  # Summer time makes two.
            texts[offsets == offset] += iso_offset(offset.item())
    return texts.tolist()


def iso_offset(offset: timedelta | None) -> str:
    """Write an offset from UTC like ``+02:00``. None is empty."""
    return "" if offset is None else timezone(offset).tzname(None).removeprefix("UTC") or "+00:00"


def table_parts(table: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Yield a table a part at a time, with its clock times as text. An empty one is one part."""
    for first in range(0, max(len(table), 1), ROWS_AT_ONCE):
        yield with_iso_times(table.iloc[first : first + ROWS_AT_ONCE])


def csv_pieces(parts: Iterable[pd.DataFrame], texts: Iterable[object]) -> Iterator[bytes]:
    """Yield one CSV file of a table's parts. `texts` are its cells that may not be ASCII."""
    if not all(str(text).isascii() for text in texts):
        yield BOM_UTF8  # as `stream_csv` begins a whole table
    for number, part in enumerate(parts):
        stream_csv(stream := BytesIO(), part.round(DECIMALS))
        content = stream.getvalue().removeprefix(BOM_UTF8)
        yield content.partition(b"\n")[2] if number else content


def write_table(path: PathLike, table: pd.DataFrame, *, overwrite: bool) -> None:
    """Write a table of results as CSV."""
    texts = [text for _, x in table.items() if x.dtype.kind == "O" for text in x.unique()]
    with atomic_file(path, overwrite=overwrite) as stream:
        stream.writelines(csv_pieces(table_parts(table), texts))
