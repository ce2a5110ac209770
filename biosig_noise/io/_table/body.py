"""The cells under a table's header. pandas parses those of text."""

import re
import warnings
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from ..._validation import Floats
from .cells import MINUS, MISSING, PADDING
from .file import Lines
from .layout import TextLayout, split

FOOTER_LINES = 100

_SAMPLE = re.compile(r'\d|\b(?:nan|n/?a|null|inf)\b|^""$', re.IGNORECASE)


class Body:
    """All the cells under the header. Rows count from 0, as do columns."""

    def __init__(self, name: str, frame: Any, decimal: str = ".") -> None:
        self._name, self._frame, self._decimal = name, frame, decimal

    def __len__(self) -> int:
        return len(self._frame)

    def cells(self, column: int) -> Any:
        """Return a column as a Series of whatever it holds."""
        return self._frame[column]

    def numbers(self, column: int) -> Floats:
        """Return a column of numbers, with NaN for the missing ones."""
        cells = self._frame[column]
        if cells.dtype.kind not in "iuf":
            text, cells = cells.dropna().astype(str).str.strip(PADDING), self._to_numbers(cells)
            if (unread := ~text.isin(MISSING) & cells[text.index].isna()).any():
                raise self.error(
                    f"column {column + 1} is not a number, or has thousands separators. Correct "
                    "or empty the cell, or delete the line if it is no sample.",
                    unread.idxmax(),
                )
        values = cells.to_numpy(np.float64)
        return np.where(np.isinf(values), np.nan, values) if np.isinf(values).any() else values

    def error(self, problem: str, row: int) -> ValueError:
        """Return an error that names a row."""
        return ValueError(f"{self._name}, row {row + 1}: {problem}")

    def _to_numbers(self, cells: Any) -> Any:
        if cells.dtype.kind in "iuf":
            return cells
        text = cells.astype(str).str.strip(PADDING).str.replace(MINUS, "-")
        if self._decimal == ",":
            text = text.str.replace(",", ".")
        return pd.to_numeric(text, errors="coerce")


class TextBody(Body):
    """The cells of delimited text."""

    def __init__(self, file: Lines, layout: TextLayout) -> None:
        self._file, self._layout = file, layout
        super().__init__(file.name, self._parse(), layout.decimal)
        self._check_end()
        for extra in range(len(layout.columns), layout.fields):
            # Text after the last column is a remark, but a number means that cells have moved.
            if (stray := self._to_numbers(self._frame[extra]).notna()).any():
                raise self._too_many_cells(self._line_of(int(stray.argmax())))

    def error(self, problem: str, row: int) -> ValueError:
        """Return an error that names a row's line in the file."""
        return self._file.error(problem, self._line_of(row))

    def _parse(self) -> Any:
        layout = self._layout
        text_columns = [i for i, kind in enumerate(layout.kinds) if kind in ("text", "time")]
        # Given a path, pandas reads on all cores. It miscounts lines around a stray quote, though.
        cell = rf'(?:"[^"]*"|[^"{layout.separator}]*)'
        tidy_line = re.compile(rf"{cell}(?:[{layout.separator}]{cell})*")
        above = self._file.head[: layout.first_line]
        by_path = self._file.plain_path and all(map(tidy_line.fullmatch, above))
        unseen = 0 if by_path else layout.first_line
        with self._file.lines(unseen) as stream, warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # `numbers` names the cell.
            try:
                return pd.read_csv(
                    self._file.plain_path if by_path else stream,
                    skiprows=layout.first_line - unseen,
                    compression=None,
                    encoding_errors="replace",
                    sep=r"\s+" if layout.separator == " " else layout.separator,
                    decimal=layout.decimal,
                    names=range(layout.fields),
                    index_col=False,
                    dtype=dict.fromkeys(text_columns, object),
                    skipinitialspace=True,
                    skip_blank_lines=not layout.blank_is_sample,
                    keep_default_na=False,
                    na_values={
                        i: [""] if i in text_columns else MISSING for i in range(layout.fields)
                    },
                )
            except (pd.errors.ParserError, OverflowError) as error:
                if found := re.search(r"fields in line (\d+)", str(error)):
                    raise self._too_many_cells(unseen + int(found[1]) - 1) from None
                found = re.search(r"starting at row (\d+)", str(error))
                raise self._file.error(
                    "the table is truncated or damaged, or a quotation mark is never closed. "
                    "Correct it, or export it again.",
                    unseen + int(found[1]) if found else None,
                ) from None

    def _check_end(self) -> None:
        """Drop a footer and empty rows at the end, and refuse a last line that is cut short."""
        frame, layout = self._frame, self._layout
        width = len(layout.columns)
        numeric = [frame[i] for i, kind in enumerate(layout.kinds) if kind == "number"]
        if frame.iloc[-1:, width - 1].notna().all() and all(x.dtype.kind in "iuf" for x in numeric):
            return
        empty_rows = int(frame.notna().any(axis=1).to_numpy()[::-1].argmax())
        tail = deque(self._lines(), maxlen=empty_rows + FOOTER_LINES)
        rows = len(frame)
        while min(rows, len(tail)) > 1 and not _SAMPLE.search(tail[-1][1]):
            tail.pop()
            rows -= 1
        self._frame = frame.iloc[:rows]

        if len(tail) > 1 and not tail[-1][1].endswith("\n"):
            before, last = (len(split(tail[i][1].rstrip("\n"), layout.separator)) for i in (-2, -1))
            if last < min(before, width):
                raise self._file.error(
                    "the file is truncated in the middle of this line. Copy it again, or delete "
                    "the line.",
                    tail[-1][0],
                )

    def _lines(self) -> Iterator[tuple[int, str]]:
        """Yield each row's line, with its number."""
        layout = self._layout
        blanks = " \n" if layout.separator == "\t" else " \t\n"
        with self._file.lines(layout.first_line) as stream:
            for number, line in enumerate(stream, layout.first_line):
                if layout.blank_is_sample or line.strip(blanks):
                    yield number, line

    def _line_of(self, row: int) -> int | None:
        return next((number for number, _ in islice(self._lines(), row, None)), None)

    def _too_many_cells(self, line: int | None) -> ValueError:
        return self._file.error(
            f"there are more cells than the table's {len(self._layout.columns)} column(s). "
            "Correct or delete the line.",
            line,
        )
