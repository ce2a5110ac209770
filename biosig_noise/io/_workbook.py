"""Spreadsheets, which calamine decodes. Each sheet is then read like the text it would export."""

import re
import warnings
import zipfile
from datetime import date, datetime
from functools import partial
from pathlib import Path
from typing import Any

from ._decoding import check_unpacked, decoding, library
from ._table import Lines, Tables, Timing, text_table

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
MAX_BYTES = 10**9
CELL_BYTES = 32  # What calamine takes for each cell up to the last, even an empty one.
NOTE_ROWS = 20  # Beside a longer sheet, one with fewer rows holds notes.

_EXTENT = re.compile(rb'<dimension ref="(?:\w+:)?([A-Z]{1,3})(\d{1,7})"')
_KIND = "a workbook without a password"


def open_workbook(path: Path, timing: Timing) -> Tables:
    """Open the tables on a workbook's sheets."""
    calamine = library("python_calamine", path)
    with decoding(path, _KIND):
        size = _unpacked_size(path) if zipfile.is_zipfile(path) else path.stat().st_size
    check_unpacked(path, size, MAX_BYTES)
    # calamine warns that it will stop loading merged cells, which are of no use here.
    quiet = warnings.catch_warnings(action="ignore", category=DeprecationWarning)
    with decoding(path, _KIND), path.open("rb") as stream, quiet:
        book = calamine.CalamineWorkbook.from_filelike(stream)
        # By number, since a sheet may be named after a person.
        sheets = {
            f"{path}, sheet {i + 1}": _as_text(book.get_sheet_by_index(i).to_python(False))
            for i, sheet in enumerate(book.sheets_metadata)
            if sheet.typ == calamine.SheetTypeEnum.WorkSheet
        }
    long = {name: text for name, text in sheets.items() if text.count("\n") >= NOTE_ROWS}
    texts = long or sheets or {str(path): ""}
    return Tables(partial(text_table, Lines(*sheet), timing) for sheet in texts.items())


def _unpacked_size(path: Path) -> int:
    size = 0
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            with archive.open(member) as stream:
                found = _EXTENT.search(stream.read(4096))
            letters, rows = found.groups() if found else (b"", b"0")
            width = sum((x - ord("@")) * 26**i for i, x in enumerate(reversed(letters)))
            size += max(member.file_size, CELL_BYTES * width * int(rows))
    return size


def _as_text(rows: list[list[Any]]) -> str:
    # calamine gives midnight as a date, also in a column of dates with times.
    timed = {i for row in rows[:2000] for i, cell in enumerate(row) if type(cell) is datetime}

    def spell(column: int, cell: Any) -> str:
        if isinstance(cell, float):
            return repr(cell).removesuffix(".0")
        if type(cell) is date and column in timed:
            return f"{cell} 00:00:00"
        return " ".join(str(cell).replace('"', "'").split())

    return "".join("\t".join(map(spell, range(len(row)), row)) + "\n" for row in rows)
