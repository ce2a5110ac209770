"""The rows that name a table's columns and their units, told from titles and personal details."""

import re
from itertools import pairwise

from .._modality import guess_modality
from .cells import DATE, MISSING, Rows, cell_at, is_unit, kind_of, names_time
from .rates import states_rate

NAME_ROWS = 4  # Such as device, signal, calibration and unit.
UNIT_KEY = r"units?|unit ?names?|einheit|unit[éà]|unidade?|eenheid"

_PERSONAL = re.compile(
    r"(?:(?:first|last|full|given|family|sur|vor|nach|patient(?:en)?|subject|participant|user)"
    r"[\W_]?)?name|patient|subject|participant|proband|operator|.*(?:birth|geburt|naissance|nacimiento)"
    r".*|born|d\.?o\.?b\.?|(?:pr[eé])?nom|nombre|nome|naam",
    re.I,
)
_NUMBER_OF = re.compile(r"[\W_]*(?:id|no|nr|number|code)\.?$", re.I)
_TECHNICAL = re.compile(
    r"lead|channel|signal|raw|filtered|data|values?|samples?|amplitude|voltage|sensor|pulse|wave"
    r"|heart|rate|left|right|chest|wrist|finger|analog|input|output|blood|volume|pressure",
    re.I,
)


def find_names(rows: Rows, body: Rows, width: int, separator: str) -> tuple[list[str], list[str]]:
    """Return the names and the units, from the last few of the `rows` above a `body`."""
    tidy = [_tidy(row, separator) for row in rows if any(row)][-NAME_ROWS - 1 :]
    tidy = [row for above, row in pairwise([[], *tidy]) if not _is_personal(row, above, body)]
    fitting = [row for row in tidy[-NAME_ROWS:] if _fits(row, width, separator)]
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
        key=lambda row: (min(len({*row} - {""}), width), sum(map(is_familiar, row))),
        default=[],
    )
    width = max(width, len(names))
    return (names + [""] * width)[:width], (units + [""] * width)[:width]


def is_familiar(name: str) -> bool:
    """Tell whether a cell names a time, an ECG or a PPG."""
    return names_time(name) or guess_modality(name) is not None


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
    is_title = any(map(_names_a_person, row if width == 1 else filter(_mentions_a_person, row)))
    return not (is_title or is_setting or has_values or is_rule or states_rate("\t".join(row)))


def _mentions_a_person(cell: str) -> bool:
    return any(map(_PERSONAL.fullmatch, re.findall(r"[^\W\d_]+", cell)))


def _names_a_person(cell: str) -> bool:
    """Tell whether a cell has two capitalised words that say nothing of a signal."""
    found = re.findall(r"[^\W\d_]{2,}", re.sub(r"[\[(].*", "", cell))
    known = (is_familiar, is_unit, _TECHNICAL.fullmatch, _PERSONAL.fullmatch, _NUMBER_OF.fullmatch)
    return sum(x[0].isupper() and not any(test(x) for test in known) for x in found) >= 2


def _personal_keys(row: list[str]) -> list[int]:
    keys = (_NUMBER_OF.sub("", re.split("[:=]", cell)[0].strip()) for cell in row)
    return [index for index, key in enumerate(keys) if _PERSONAL.fullmatch(key)]


def _is_personal(row: list[str], above: list[str], body: Rows) -> bool:
    """Tell whether a row gives a person's details, after their keys or under them."""
    is_known = any(map(is_familiar, row))
    keys_above = _personal_keys(above)
    if not is_known and keys_above and (len(above) > 2 or keys_above[-1] == len(above) - 1):
        has_own_value = re.search(r"[:=]\s*\S", "".join(above))
        if not has_own_value and len(row) == len(above):
            return True
    # "subject" may also head a column, whose cells then hardly change.
    return any(
        re.search("[:=]", row[index])
        or not (is_known or len(row) > 2)
        or len({cell_at(cells, index) for cells in body}) > 1 + len(body) // 20
        for index in _personal_keys(row)
    )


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
