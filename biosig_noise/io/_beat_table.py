"""Reading tables of beats, such as Kaggle's."""

import numpy as np

from .._files import PathLike, local_path
from .._validation import Floats, Indices
from ._table.body import TextBody
from ._table.file import TextFile
from ._table.layout import find_layout

TABLE_COLUMNS = 187
BEAT_RATE = 125  # Hz, of the columns of these tables and of every other matrix of beats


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
