"""Delimited text as a table of signals, or of beats such as Kaggle's."""

from functools import partial
from itertools import zip_longest

import numpy as np

from ..._files import PathLike, local_path
from ..._validation import Floats, Indices
from .body import TextBody
from .clock import Timing
from .exports import is_labchart, is_siemens_log, labchart_table, siemens_table
from .file import Lines, TextFile
from .header import Header
from .layout import MAX_CHANNELS_IN_ROWS, SamplesInRowsError, find_layout, split
from .table import Table

TABLE_COLUMNS = 187
BEAT_RATE = 125  # Hz, of the columns of these tables and of every other matrix of beats


def text_table(file: Lines, timing: Timing, header: Header | None = None) -> Table:
    """Open text, under a `header` if something other than its own lines describes it."""
    if is_labchart(file):
        return labchart_table(file, timing)
    if is_siemens_log(file):
        return siemens_table(file, timing)
    try:
        layout = find_layout(file, header)
    except SamplesInRowsError as error:
        file = _transposed(file, error)
        layout = find_layout(file, header)
    return Table(file.name, layout, partial(TextBody, file, layout), timing)


def _transposed(file: Lines, error: SamplesInRowsError) -> Lines:
    """Turn the long rows into columns, under the short lines that stand above them."""
    above: list[str] = []
    rows: list[list[str]] = []
    with file.lines() as stream:
        for line in stream:
            cells = split(line.removeprefix("\ufeff").rstrip("\n"), error.separator)
            if (filled := sum(map(bool, cells))) > MAX_CHANNELS_IN_ROWS or (rows and filled > 2):
                rows.append(cells)
            elif not rows:
                above.append(line.rstrip(f"\n{error.separator}") + "\n")
            if len(rows) > MAX_CHANNELS_IN_ROWS:
                raise error
    if not rows or len(rows[0]) <= len(rows):
        raise error
    # A blank line would pass for spacing, and not for a missing sample.
    lines = [("\t".join(cells) or '""') + "\n" for cells in zip_longest(*rows, fillvalue="")]
    while lines[-1] == '""\n':
        lines.pop()
    return Lines(f"{file.name}, with its rows as columns", "".join(above + lines))


def read_beat_table(path: PathLike) -> tuple[Floats, Indices]:
    """Read a table with a beat in each row: 187 samples, and then its class.

    Parameters
    ----------
    path : str or path-like
        Delimited text, such as Kaggle's ``mitbih_train.csv``, in any of the forms that
        `read_recording` takes.

    Returns
    -------
    X : ndarray of shape (n_beats, 187)
        The beats, as ``BeatSegmenter(form="table")`` makes them.
    y : ndarray of shape (n_beats,)
        Their classes. In Kaggle's MIT-BIH tables, 0 to 4 stand for N, S, V, F and Q.
    """
    file = TextFile(local_path(path))
    layout = find_layout(file)
    # pandas saves its index as a first column without a name.
    first = int(len(layout.columns) == TABLE_COLUMNS + 2 and not layout.header.names[0])
    if len(layout.columns) - first != TABLE_COLUMNS + 1:
        raise file.error(
            f"there are {len(layout.columns)} columns, but a table of beats has "
            f"{TABLE_COLUMNS} of samples and one of classes. For a recording, use read_recording."
        )
    body = TextBody(file, layout)
    table = np.column_stack([body.numbers(i) for i in range(first, len(layout.columns))])
    rows = np.flatnonzero(~np.isnan(table).all(axis=1))
    classes = table[rows, -1]
    if (is_broken := classes != np.round(classes)).any():
        raise body.error(
            "the last cell must be the beat's class, a whole number. Correct or delete the line.",
            rows[is_broken.argmax()],
        )
    return table[rows, :-1], classes.astype(np.intp)
