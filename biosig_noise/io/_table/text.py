"""Delimited text as a table."""

from functools import partial
from itertools import zip_longest

from .body import TextBody
from .file import Lines
from .header import Header
from .labchart import is_labchart, labchart_table
from .layout import MAX_CHANNELS_IN_ROWS, SamplesInRowsError, find_layout, split
from .siemens import is_siemens_log, siemens_table
from .table import Table
from .timing import Timing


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
