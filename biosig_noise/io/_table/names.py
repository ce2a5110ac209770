"""The rows that name a table's columns and their units, told from titles and settings."""

import re
from itertools import pairwise

from .._modality import guess_modality
from .cells import DATE, MISSING, Rows, cell_at, is_unit, kind_of, names_time
from .rates import states_rate
from .vocabulary import is_known, shown_names

NAME_ROWS = 4  # Such as device, signal, calibration and unit.
UNIT_KEY = r"units?|unit ?names?|einheit|unit[éà]|unidade?|eenheid"


def find_names(rows: Rows, body: Rows, width: int, separator: str) -> tuple[list[str], list[str]]:
    """Return names and units as written, from the last few of the `rows` above a `body`."""
    tidy = [_tidy(row, separator) for row in rows if any(row)][-NAME_ROWS:]
    # Where a sensor fell off, its cells are there but empty.
    cells = max(width, min(map(len, body)))
    fitting = [
        row
        for row in tidy
        if (_fits(row, width, separator) or (len(row) == cells and _fits(row, cells, separator)))
        and (len(row) == width or any(shown_names(row, body)))
    ]
    if not fitting and tidy and _numbers_rows(body) and _fits(tidy[-1], width - 1, separator):
        fitting = [tidy[-1]]
        tidy[-1].insert(0, "")  # R gives its column of row numbers no name.
    units: list[str] = []
    if len(tidy) > 1 and _holds_units(tidy[-1]) and any(row is not tidy[-1] for row in fitting):
        units = ["" if cell in MISSING else cell.strip("[]()") for cell in tidy[-1]]
        fitting = [row for row in fitting if row is not tidy[-1]]
    # A row of device names or of data types repeats itself more than the row of names does.
    names = max(
        reversed(fitting),
        key=lambda row: (
            any(shown_names(row, body)),
            min(len({*row} - {""}), width),
            sum(is_familiar(cell) and is_known(cell) for cell in row),
        ),
        default=[],
    )
    width = max(width, len(names))
    return (names + [""] * width)[:width], (units + [""] * width)[:width]


def is_familiar(name: str) -> bool:
    """Tell whether a cell names a time, an ECG or a PPG."""
    return names_time(name) or guess_modality(name) is not None


def heads_samples(row: list[str], width: int, separator: str) -> bool:
    """Tell whether a row surely holds names or units, so that samples come next."""
    tidy = _tidy(row, separator) if any(row) else []
    cells = [cell for cell in tidy if cell]
    # Blanks also part the words of a title. "Lead" is the key of a setting.
    sure = cells if separator == " " else cells[:1]
    return len(tidy) >= width and all(
        is_known(x) and (is_familiar(x) or is_unit(x) or x == "t") and x.casefold() != "lead"
        for x in sure
    )


def _tidy(row: list[str], separator: str) -> list[str]:
    cells = [row[0].lstrip("#%/ "), *row[1:]]
    if separator == " ":  # "# time (s) ecg (mV)" has two names.
        cells = re.split(r"\t(?![\[(])", "\t".join(cells).strip())
    while cells and not cells[-1]:
        cells.pop()
    return [cell.replace("\t", " ") for cell in cells]


def _fits(row: list[str], width: int, separator: str) -> bool:
    """Tell a row that can name the columns from a title or a setting."""
    # Lines may leave out their last cells, such as a marker that is mostly empty.
    may_be_longer = width > 1 and separator != " "
    if not row or len(row) < width or (len(row) > width and not may_be_longer):
        return False
    is_setting = (
        row[0].endswith((":", "="))
        or (width == 1 and re.search("[,;:=]", row[0]))
        or (re.fullmatch(UNIT_KEY, row[0], re.I) and is_unit(cell_at(row, 1)))
    )
    has_values = any(re.search(DATE, cell) or _is_measurement(cell) for cell in row)
    is_rule = not any(re.search(r"[^\W_]", cell) for cell in row)
    return not (is_setting or has_values or is_rule or states_rate("\t".join(row)))


def _numbers_rows(body: Rows) -> bool:
    numbers = [int(row[0]) for row in body if re.fullmatch(r"[0-9]{1,18}", row[0])]
    return len(numbers) == len(body) > 2 and all(a + 1 == b for a, b in pairwise(numbers))


def _is_measurement(cell: str) -> bool:
    is_channel_number = cell.isdigit() and len(cell) <= 2
    return kind_of(cell) in ("number", "time") and not is_channel_number


def _holds_units(row: list[str]) -> bool:
    cells = [cell for cell in row if kind_of(cell) != "missing"]
    others = [cell for cell in cells if not is_unit(cell) and cell[0] not in "[("]
    return 2 * len(others) <= len(cells) and not any(map(guess_modality, others))
