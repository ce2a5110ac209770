"""A user's corrections of verdicts: the CSV file that a page saves, or a table like it.

Every row stands alone, so sorting or re-saving in a spreadsheet loses nothing. This is stored data:
a change to what a column means needs a new `CORRECTIONS_FORMAT`, and the old one must still open.
"""

import csv
import hashlib
import math
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._files import FORMULA, local_path
from ..labels import CLASSES, Label
from ._input import as_pandas
from ._pieces import Samples, take
from ._table import TextFile

CORRECTIONS_FORMAT = 1
#: In `Correction.usable` and `label`: the model's stays.
UNCHANGED = -1

_NEEDED = "start", "end", "usable"
_COLUMNS = *_NEEDED, "label", "channel", "recording", "format"
_BLANKS = dict.fromkeys(["", "-1", "na", "n/a", "nan"], UNCHANGED)
_VERDICTS = (
    dict.fromkeys(["1", "true", "yes", "usable"], 1)
    | dict.fromkeys(["0", "false", "no", "unusable"], 0)
    | _BLANKS
)
_LABELS = {
    word: int(label)
    for label in CLASSES
    for word in (str(label.value), label.name.lower(), label.text)
} | _BLANKS
_NUMBER = re.compile(r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?")
_PIECES, _PIECE_SAMPLES = 32, 2**15

_Cells = tuple[str, dict[str, str]]  # where a row stands, and its text by column


class Correction(NamedTuple):
    """One row. Times are seconds from the channel's first sample."""

    start: float
    end: float
    usable: int
    label: int
    channel: str = ""  # empty for every channel
    recording: str = ""  # the channel's `fingerprint`; empty where it is not to be checked
    place: str = ""  # for messages


class Corrections(NamedTuple):
    """Rows in their order, in which a later one overrules an earlier one."""

    rows: list[Correction]

    def without(self, channels: Collection[str], kept: Collection[str] = ()) -> "Corrections":
        """Leave out the rows of some channels. Those in `kept` may be named almost alike."""
        names, gone = [*channels, *kept], set(channels)
        meant = [set(_meant(row, names)) for row in self.rows]
        return Corrections(
            [x for x, to in zip(self.rows, meant, strict=True) if not to or to - gone]
        )

    def renamed(self, names: Sequence[str], owners: Mapping[str, str]) -> "Corrections":
        """Name each row that is for none of `names` as `owners` names its fingerprint."""
        return Corrections(
            [
                x if _meant(x, names) else x._replace(channel=owners.get(x.recording, x.channel))
                for x in self.rows
            ]
        )

    def by_channel(
        self, names: Sequence[str], signals: Sequence[Samples], fs: float
    ) -> list[list[Correction]]:
        """Return the rows of each of a recording's channels. Raise if they are another's."""
        is_checked = any(row.recording for row in self.rows)
        marks = [fingerprint(signal, fs) if is_checked else "" for signal in signals]
        meant = [_meant(row, names) for row in self.rows]
        found = []
        for name, signal, mark in zip(names, signals, marks, strict=True):
            own = []
            for row, channels in zip(self.rows, meant, strict=True):
                # A bare array has no name, and a spreadsheet may spoil one.
                is_named = name in channels if channels else bool(row.recording or not row.channel)
                if is_named and row.recording in ("", mark):
                    own.append(row)
                elif channels and row.channel == name.strip():
                    raise _foreign(row, [name])
            _check_within(own, len(signal) / fs)
            found.append(own)

        used = {row for rows in found for row in rows}
        for row in self.rows:
            if row not in used and not row.recording:
                raise ValueError(
                    f"{row.place}: there is no channel {row.channel!r} here, only "
                    f"{', '.join(map(repr, names))}. Correct the name, or leave the row out."
                )
        if self.rows and not used:
            raise _foreign(self.rows[0], names)
        return found


def fingerprint(signal: Samples, fs: float) -> str:
    """Return a name for a channel's samples, which is the same in any unit and from any file.

    It is a hash of their number, their rate, and where they rise and fall. Of a long signal, pieces
    from all over stand for the whole.
    """
    digest = hashlib.sha256(f"{len(signal)} {fs:.5g}".encode())
    for first in range(0, len(signal), max(_PIECE_SAMPLES, -(-len(signal) // _PIECES))):
        piece = take(signal, first, min(first + _PIECE_SAMPLES, len(signal)))
        digest.update(np.packbits([piece[1:] > piece[:-1], piece[1:] < piece[:-1]]).tobytes())
    return f"id-{digest.hexdigest()[:12]}"  # The letters keep a spreadsheet from seeing a number.


def is_corrections(value: Any) -> bool:
    """Tell a file or a table of corrections from labels for each sample."""
    columns = value if isinstance(value, Mapping) else getattr(value, "columns", ())
    is_table = "start" in map(_plain, map(str, columns))
    # A word with no suffix is a label, and gets that message.
    is_path = isinstance(value, os.PathLike) or (isinstance(value, str) and "." in value)
    return is_table or is_path


def as_corrections(table: Any) -> Corrections:
    """Read and check a file of corrections, or a table with its columns."""
    if isinstance(table, Corrections):
        return table
    if isinstance(table, str | os.PathLike):
        rows, separator = _cells_of_file(local_path(table))
    else:
        rows, separator = _cells_of_table(table), ""
    for place, cells in rows:
        if _word(cells["format"]) not in ("", str(CORRECTIONS_FORMAT)):
            raise ValueError(
                f"{place}: the format is {cells['format']!r}, and this version reads format "
                f"{CORRECTIONS_FORMAT}. Upgrade biosig-noise or, if you changed that cell, undo it."
            )
    _check_decimal_mark(rows, separator)
    return Corrections([_correction(*row) for row in rows])


def _cells_of_file(path: Path) -> tuple[list[_Cells], str]:
    if not path.is_file():
        raise FileNotFoundError(
            f"There is no file of corrections at {path}. Pass the one that the page saved."
        )
    try:
        with TextFile(path).lines() as stream:
            lines = stream.read().removeprefix("\ufeff").splitlines(keepends=True)
    except ValueError:
        raise ValueError(f"{path} is not a text file. Save the corrections as CSV.") from None
    for number, line in enumerate(lines):
        for separator in ",;\t|":
            if "start" in map(_plain, line.replace('"', "").split(separator)) and separator in line:
                return list(_cells(str(path), _split(path, lines, number, separator))), separator
    raise ValueError(
        f"{path} has no heading with the columns start, end and usable. Pass the file that the "
        "page saved, or save yours as CSV with that first row."
    )


def _split(
    path: Path, lines: list[str], first: int, separator: str
) -> Iterator[tuple[str, list[str]]]:
    reader = csv.reader(lines[first:], delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            yield f"{path}, line {first + reader.line_num}", cells
    except csv.Error as error:
        raise ValueError(
            f"{path}, line {first + reader.line_num}: {error}. Check its quotation marks."
        ) from None


def _cells_of_table(table: Any) -> list[_Cells]:
    frame = pd.DataFrame(table) if isinstance(table, Mapping | list) else as_pandas(table)
    if not isinstance(frame, pd.DataFrame):
        raise TypeError(
            "The corrections must be a table with the columns start, end and usable, or the file "
            f"that a page saved; got {type(table).__name__}."
        )
    if frame.shape == (0, 0):
        return []
    texts = frame.astype(object).where(frame.notna(), "").to_numpy().tolist()
    places = [f"Row {index!r} of the corrections" for index in frame.index.tolist()]
    rows = zip(["", *places], ([*map(str, row)] for row in (frame.columns, *texts)), strict=True)
    return list(_cells("The table of corrections", rows))


def _cells(name: str, rows: Iterator[tuple[str, list[str]]]) -> Iterator[_Cells]:
    """Yield each filled row that follows the heading."""
    heading = [_plain(cell) for cell in next(rows)[1]]
    if missing := [column for column in _NEEDED if column not in heading]:
        raise ValueError(
            f"{name} lacks the column {missing[0]}. It needs start and end in seconds, and usable."
        )
    if twice := [column for column in _COLUMNS if heading.count(column) > 1]:
        raise ValueError(f"{name} has the column {twice[0]} twice. Delete one.")
    for place, row in rows:
        if any(cell.strip() for cell in row[len(heading) :]):
            raise ValueError(
                f"{place}: there are more cells than headings. With decimal commas, separate the "
                "cells by semicolons."
            )
        cells = dict.fromkeys(_COLUMNS, "") | dict(zip(heading, map(str.strip, row), strict=False))
        if any(cells[column] for column in _COLUMNS) and _plain(cells["start"]) != "start":
            yield place, cells


def _check_decimal_mark(rows: list[_Cells], separator: str) -> None:
    """Raise where a point or a comma in the times may part thousands."""
    times = [(place, cells[name]) for place, cells in rows for name in ("start", "end")]
    commas = [(place, text) for place, text in times if "," in text]
    has_points = any("." in text for _, text in times)
    are_groups = all(re.fullmatch(r"[1-9]\d{0,2},\d{3}", text) for _, text in commas)
    if commas and (has_points or (are_groups and separator != ";")):
        raise ValueError(
            f"{commas[0][0]}: the comma in {commas[0][1]!r} may be a decimal mark or part the "
            "thousands. Write all times with one decimal mark, and nothing between the thousands."
        )


def _correction(place: str, cells: dict[str, str]) -> Correction:
    start, end = (_seconds(place, name, cells[name]) for name in ("start", "end"))
    if not 0 <= start < end:
        raise ValueError(
            f"{place}: start is {start:g} and end is {end:g}. Give seconds from the first sample, "
            "with the end after the start."
        )
    usable, label = _VERDICTS.get(_word(cells["usable"])), _LABELS.get(_word(cells["label"]))
    if usable is None:
        raise ValueError(
            f"{place}: usable is {cells['usable']!r}. Write 1 or 0, or nothing to change only the "
            "label."
        )
    if label is None:
        raise ValueError(
            f"{place}: {cells['label']!r} is no label. Write one of "
            f"{', '.join(known.text for known in CLASSES)}, or nothing to keep the model's."
        )
    if usable == label == UNCHANGED:
        raise ValueError(f"{place}: it has neither usable nor a label. Fill one in, or delete it.")
    if label == Label.SENSOR_FAILURE and usable == UNCHANGED:
        usable = 0
    channel = re.sub(f"^'(?={FORMULA.pattern})", "", cells["channel"])
    return Correction(start, end, usable, label, channel, _plain(cells["recording"]), place)


def _seconds(place: str, name: str, text: str) -> float:
    if not _NUMBER.fullmatch(text.lower()) or math.isinf(value := float(text.replace(",", "."))):
        raise ValueError(
            f"{place}: {name} is {text!r}. Write seconds from the first sample as a plain number, "
            "such as 12.5. A spreadsheet may have changed it into a date, or grouped its digits."
        )
    return value


def _meant(row: Correction, names: Sequence[str]) -> list[str]:
    """Return the channel that a row names, or else those that it does but for case and spaces."""
    alike = [name for name in names if row.channel and _plain(name) == _plain(row.channel)]
    return [name for name in alike if name.strip() == row.channel] or alike


def _plain(text: str) -> str:
    return " ".join(text.split()).casefold()


def _word(text: str) -> str:
    return re.sub(r"(?<=\d)[.,]0+$", "", _plain(text))


def _check_within(rows: list[Correction], duration: float) -> None:
    for row in rows:
        if row.start >= duration or row.end > duration + 1:  # An end may be rounded up.
            raise ValueError(
                f"{row.place}: {row.start:g} to {row.end:g} s does not lie within the recording's "
                f"{duration:g} s. Give seconds from the first sample, and not samples."
            )


def _foreign(row: Correction, names: Sequence[str]) -> ValueError:
    made_on = f" on channel {row.channel!r}" if row.channel else ""
    these = f"those of {', '.join(map(repr, names))} here" if all(names) else "these"
    return ValueError(
        f"{row.place}: the corrections belong to another recording or channel. They were made"
        f"{made_on} with other samples than {these}. Use the file that this recording's page "
        "saved or, for a filtered copy with the same times, delete the column recording. A part "
        "that is read with start or stop has other times, so correct the whole recording."
    )
