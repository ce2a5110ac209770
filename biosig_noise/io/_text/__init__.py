"""Delimited text, as devices, loggers and spreadsheets write it.

Each step feeds the next: `file` gives lines, `layout` finds the table among them, `header` reads
what stands above it (with `names` and `rates`), `body` parses the rows, `clock` turns a column
into times, `timeline` turns times into sample positions, and `table` joins these.

No message quotes a cell or a line, since any of them may hold a person's name.
"""

from .layout import NoTableError
from .table import Table

__all__ = ["NoTableError", "Table"]
