"""Parquet, which pyarrow decodes."""

from pathlib import Path

import pandas as pd

from ._decoding import check_unpacked, decoding, library
from ._table import Table, Timing, frame_table


def open_parquet(path: Path, timing: Timing) -> Table:
    """Open a Parquet file as a table."""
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
