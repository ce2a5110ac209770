"""Where the table is among a file's lines, and how its cells are written."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice, pairwise, takewhile
from statistics import median_low, mode

import numpy as np

from ..._validation import Floats
from .._signatures import READABLE
from .cells import (
    COMPACT_DATE,
    PADDING,
    Kind,
    Rows,
    cell_at,
    is_unit,
    kind_of,
    names_birth,
    numbers_in,
)
from .file import HEAD_BYTES, Lines
from .header import Header, read_header
from .names import find_names, heads_samples, is_familiar
from .rates import states_rate
from .vocabulary import shown_names

SEPARATORS = "\t;|, "  # The last stands for any run of blanks.
MAX_COLUMNS = 1000
# So few rows, of more cells than a table of beats has, each hold a channel.
MAX_CHANNELS_IN_ROWS, LONG_ROW = 32, 190
SPARE_CELLS = 64
PROBED_LINES = 200
SAMPLED_ROWS = 2000
_PLAIN_LINE = 1000  # A shorter one with no quote needs no parser, which is slow to set up.
STRAY_ROWS = 5  # The most lines of a preamble that may look like samples.

_GROUPED = re.compile(r"-?\d{1,3}(?:[.,'\s]\d{3})+(?:[.,]\d+)?")
_FAILED_FORMULA = re.compile(r"#[^\W\d_a-z][^\sa-z]*[!?]|Err:\d{3}")  # In any language.
_BEGINS_AS_NUMBER = re.compile(r"-?(?:\d+|\d*[.,]\d\S*)")


class NoTableError(ValueError):
    """The file holds no rows of numbers."""


class SamplesInRowsError(ValueError):
    """The rows are so long that time must run along them."""

    separator: str


@dataclass(frozen=True)
class Layout:
    """A table as its head shows it."""

    header: Header
    columns: list[list[str]]  # The first cells of each column.
    kinds: list[Kind]

    def numbers(self, column: int) -> Floats:
        """Return a column's first numbers, without those too large to subtract."""
        values = np.array(numbers_in(self.columns[column]))
        return values[np.abs(values) < 1e30]

    def dates_birth(self, column: int) -> bool:
        """Tell whether a column repeats a birth date. A time since birth changes."""
        return names_birth(self.header.written[column]) and len({*self.columns[column]}) < 10


@dataclass(frozen=True)
class TextLayout(Layout):
    """The same for text, with how its cells are written."""

    separator: str
    decimal: str
    first_line: int
    fields: int  # The most cells in a line, with empty ones after the last column.
    blank_is_sample: bool


def find_layout(file: Lines, header: Header | None = None) -> TextLayout:
    """Find the table, working upwards from the end of the head, where no preamble reaches."""
    probe = [line for line in file.head if re.search(r"\d", line)][-PROBED_LINES:]
    later: list[str] = []
    if not any(map(_has_numbers, probe[-5:])):
        # Where a sensor fell off, or was put on late, the last lines hold dates alone.
        later = _first_values_after_head(file, probe[-1]) if probe else []
        valued = filter(_has_numbers, reversed(file.head + later))
        probe = list(islice(valued, PROBED_LINES))[::-1]
    separator = _find_separator(file, probe)
    rows = [split(line, separator) for line in file.head + later]
    first, width = _find_body(file, rows, separator)
    first = _first_spoilt_row(rows, first, separator, is_described=header is not None)

    body = [row for row in rows[first : first + SAMPLED_ROWS] if any(row)]
    # The last rows gave the width, but a signal may have ended before them.
    for column in range(width, min(map(len, body))):
        if len(numbers_in([cell_at(row, column) for row in rows[first:]])) > STRAY_ROWS:
            width = column + 1
    decimal = _decimal_mark(body + rows[len(file.head) :])
    if header and len(header.names) not in range(width, max(map(len, body)) + 1):
        raise file.error(
            f"it has {width} column(s), but its sidecar names {len(header.names)}. Correct that."
        )
    header = header or read_header(file.head[:first], rows[:first], body, width, separator, decimal)
    body = body[header.rows_in_body :]
    first = _skip_rows(rows, first, header.rows_in_body)
    # In one column a blank line is an empty cell, unless every other line is blank.
    lines = rows[first : first + SAMPLED_ROWS]
    double_spaced = len(body) > 2 and not any(any(a) and any(b) for a, b in pairwise(lines))
    blank_is_sample = max(map(len, body)) == len(header.names) == 1 and not double_spaced
    first -= _leading_gap(file.head[:first], rows[:first], header, blank_is_sample=blank_is_sample)

    # Every row will be held as wide as the widest, so one stray line could fill the memory.
    fields = max(len(header.names), *map(len, rows[first:]))
    if fields > (usual := median_low(map(len, body))) + SPARE_CELLS:
        raise file.error(
            f"there are {fields:,} cells, but most rows have {usual}. Correct or delete the line.",
            max(range(len(rows)), key=lambda line: len(rows[line])),
        )
    columns = [[cell_at(row, i) for row in body] for i in range(len(header.names))]
    for index, cells in enumerate(columns):
        if _may_group_thousands(cells, separator):
            raise file.error(
                f"the numbers in column {index + 1} may have thousands separators, as in 1,234 or "
                "1.234. Export them without grouping, and with decimal points."
            )
    return TextLayout(
        separator=separator,
        decimal=decimal,
        first_line=first,
        fields=fields,
        blank_is_sample=blank_is_sample,
        header=header,
        columns=columns,
        kinds=[_column_kind(cells, i, rows[first:]) for i, cells in enumerate(columns)],
    )


def split(line: str, separator: str) -> list[str]:
    """Return a line's cells, without quotes and padding."""
    if separator == " ":
        line = line.replace("\t", " ").strip()
    elif 0 < len(line) < _PLAIN_LINE and '"' not in line and "\r" not in line:
        return [cell.strip(PADDING) for cell in line.split(separator)]
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return ["?"]  # Too long to be a cell of a table.
    return [cell.strip(PADDING) for cell in cells]


def _has_numbers(line: str) -> bool:
    return any(_digits_read(line, mark) for mark in SEPARATORS)


def _first_values_after_head(file: Lines, last: str) -> list[str]:
    """Return the next lines with numbers, if the `last` of the head is a time and empty cells."""
    for mark in SEPARATORS[:-1]:
        cells = split(last, mark)
        if {*map(kind_of, cells)} == {"time", "missing"} and not file.is_all_head:
            with file.lines(len(file.head) - 1) as stream:
                lines = (x.rstrip("\n") for x in stream)
                return list(islice((x for x in lines if _digits_read(x, mark)), PROBED_LINES))
    return []


def _find_separator(file: Lines, probe: list[str]) -> str:
    scores = {mark: sum(_digits_read(line, mark) for line in probe) for mark in SEPARATORS}
    if not any(scores.values()):
        raise _no_table(file)
    late = probe[len(probe) // 2 :]
    # Unlike a comma or a blank, these are never part of a number.
    certain = [mark for mark in "\t;|" if scores[mark] and all(mark in x.strip() for x in late)]
    separator = max(certain or SEPARATORS, key=scores.__getitem__)
    return separator if any(separator in x for x in late) else _separator_of_pairs(file, probe)


def _digits_read(line: str, separator: str) -> int:
    """Score a separator by how much of a line it turns into numbers and times."""
    cells = [(kind_of(cell), len(cell)) for cell in split(line, separator)]
    if all(kind != "number" for kind, _ in cells):
        return 0
    return sum(length for kind, length in cells if kind in ("number", "time"))


def _separator_of_pairs(file: Lines, probe: list[str]) -> str:
    """Tell whether lines such as ``12,5`` are two columns, or one with a decimal comma."""
    pairs = [match for x in probe if (match := re.fullmatch(r"\s*(-?\d{1,18}),(\d+)\s*", x))]
    if not pairs or any("." in line for line in probe[len(probe) // 2 :]):
        return "\t"
    if len(pairs) > 5 and all(int(a[1]) < int(b[1]) for a, b in pairwise(pairs)):
        return ","
    if any(re.match(r"\s*(-0,|-?(0|[1-9]\d*),0\d)", pair[0]) for pair in pairs):
        return "\t"
    for separator in ",\t":
        rows = [split(line, separator) for line in file.head]
        first, width = _find_body(file, rows, separator)
        body = [row for row in rows[first:] if any(row)]
        written, _ = find_names(rows[:first], body, width, separator)
        # Unknown words are as likely a title, unless they are all that stands above the rows.
        if any(shown_names(written, body)) or (any(written) and first == 1):
            return separator
    raise file.error(
        "lines such as 12,5 may be two columns, or one with a decimal comma. Add a first line "
        "that names the column or columns."
    )


def _find_body(file: Lines, rows: Rows, separator: str) -> tuple[int, int]:
    """Return the first line that looks like the last ones, and their number of columns."""
    with_numbers = (row for row in reversed(rows) if any(kind_of(x) == "number" for x in row))
    numeric = list(islice(with_numbers, 2 * PROBED_LINES))[::-1]
    probe = numeric[len(numeric) // 2 :][-PROBED_LINES:]
    usual_length = mode(map(len, reversed(probe))) if probe else 0
    is_short = len(numeric) <= MAX_CHANNELS_IN_ROWS and file.is_all_head
    if usual_length > (LONG_ROW if is_short else MAX_COLUMNS):
        error = SamplesInRowsError(
            f"{file.name}: a row has {usual_length:,} cells, and the limit is {MAX_COLUMNS:,}. "
            "Transpose the table, so that each channel is a column."
        )
        error.separator = separator
        raise error
    kinds = [usual_kind([cell_at(row, i) for row in probe]) for i in range(usual_length)]
    if "number" not in kinds:
        raise _no_table(file)
    width = max(i for i, kind in enumerate(kinds) if kind != "missing") + 1
    valued = [i for i, kind in enumerate(kinds) if kind in ("number", "time")]
    shortest = min(width, *map(len, probe))

    def is_data(row: list[str]) -> bool:
        found = [(_meant_kind(cell_at(row, i)), kinds[i]) for i in valued]
        present = [(kind, usual) for kind, usual in found if kind != "missing"]
        if not present:
            return any(cell_at(row, i) for i in valued)
        # A garbled first number is to be reported, not passed over as the name of a setting.
        is_garbled = re.search(r"\d", row[0]) and 2 * sum(a == b for a, b in found) > len(found)
        return len(row) >= shortest and (present[0][0] == present[0][1] or bool(is_garbled))

    starts = list(islice((index for index, row in enumerate(rows) if is_data(row)), STRAY_ROWS + 1))
    if not starts:
        raise _no_table(file)
    # Numbers above the row of names, such as an age and a weight, are no samples.
    for previous, start in reversed(list(pairwise(starts))):
        for row in rows[previous + 1 : start]:
            is_text = all(kind_of(cell_at(row, i)) == "text" for i in valued)
            if is_text and any(map(is_familiar, row)) and row not in rows[: starts[0]]:
                return start, width
    return starts[0], width


def _first_spoilt_row(rows: Rows, first: int, separator: str, *, is_described: bool) -> int:
    """Move the `first` row of samples up past garbled or short ones, which are no preamble."""
    top, valued = first, [i for i, cell in enumerate(rows[first]) if kind_of(cell) != "text"]
    width = max((i + 1 for i in valued if rows[first][i]), default=1)
    for index in reversed(range(first)):
        cells = [cell for i in valued if (cell := cell_at(rows[index], i))]
        if heads_samples(rows[index], width, separator):
            return top
        if any(map(_FAILED_FORMULA.fullmatch, cells)):
            first = top = index
        elif any(map(_BEGINS_AS_NUMBER.fullmatch, cells)) and not _is_remark(rows[index]):
            top = index
        elif any(rows[index]):
            return first  # Under any other line, a word and a number are a setting.
    return top if is_described else first


def _is_remark(row: list[str]) -> bool:
    is_setting = re.match(r"[#%/]|.*[:=]$", row[0]) or states_rate("\t".join(row))
    return bool(is_setting) or any(is_unit(cell) or kind_of(cell) == "time" for cell in row[:1])


def _leading_gap(lines: list[str], rows: Rows, header: Header, *, blank_is_sample: bool) -> int:
    """Return how many of the last `lines` above the first value are missing samples."""
    empty = sum(1 for _ in takewhile(lambda row: not any(row), reversed(rows)))
    above = lines[len(lines) - empty :]
    if empty > STRAY_ROWS and blank_is_sample and not any(map(str.strip, above)):
        return empty  # Too many to set a table off from its title.
    with_cells = sum(1 for _ in takewhile(str.strip, reversed(above)))
    # A spreadsheet writes the empty rows under a title as separators too, but not as "".
    is_spacing = not any(header.written) and empty < len(rows) and with_cells <= STRAY_ROWS
    return 0 if is_spacing and not (blank_is_sample and '"' in "".join(above)) else with_cells


def _skip_rows(rows: Rows, first: int, count: int) -> int:
    return [i for i in range(first, len(rows)) if any(rows[i])][count]


def _meant_kind(cell: str) -> Kind:
    # Grouped digits count as numbers, so that their column is refused and not passed over.
    return "number" if _GROUPED.fullmatch(cell) else kind_of(cell)


def usual_kind(cells: list[str]) -> Kind:
    """Return what most cells hold that are not empty."""
    counts: Counter[Kind] = Counter()
    for cell, count in Counter(cells).items():
        if (kind := _meant_kind(cell)) != "missing":
            counts[kind] += count
    return counts.most_common(1)[0][0] if counts else "missing"


def _column_kind(cells: list[str], index: int, rows: Rows) -> Kind:
    filled = [cell for cell in cells if cell]
    if filled and all(map(COMPACT_DATE.match, filled)):
        return "time"
    kind = usual_kind(cells)
    # A signal may begin late.
    return usual_kind([cell_at(row, index) for row in rows]) if kind == "missing" else kind


def _decimal_mark(body: Rows) -> str:
    numbers = "".join(cell for row in body for cell in row if kind_of(cell) == "number")
    return "," if numbers.count(",") > numbers.count(".") else "."


def _may_group_thousands(cells: list[str], separator: str) -> bool:
    numbers = [cell for cell in cells if kind_of(cell) != "missing"]
    if not all(re.fullmatch(r"0|-?[1-9]\d{0,2}([.,]\d{3})*", cell) for cell in set(numbers)):
        return False
    marked = [cell for cell in numbers if not cell.lstrip("-").isdigit()]
    # Decimals are all padded to one length, or else have many lengths: never just none and three.
    is_mixed = len(marked) >= 10 and len(marked) + numbers.count("0") < len(numbers)
    return is_mixed or (separator == "," and any("," in cell for cell in marked))


def _no_table(file: Lines) -> NoTableError:
    return NoTableError(
        f"{file.name} has no rows of numbers in its first {HEAD_BYTES // 1024} kB. {READABLE}"
    )
