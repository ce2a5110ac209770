"""Delimited text, as devices, loggers and spreadsheets write it.

Each step feeds the next: `file` gives lines, `layout` finds the table among them, `header` reads
what stands above it (with `names`, `vocabulary` and `rates`), `columns` picks the signals, `body`
parses the rows, `clock` and `sexagesimal` turn a column into times, `timeline` turns times into
sample positions, `start` reads dates, and `table` joins these.

No message quotes a cell or a line, since any of them may hold a person's name.
"""

from .file import BinaryError as BinaryError
from .layout import NoTableError as NoTableError
from .table import Table as Table
