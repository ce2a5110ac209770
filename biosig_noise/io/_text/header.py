"""What the lines above a table say: the columns' names and units, and the rate."""

import re
from dataclasses import dataclass
from itertools import pairwise

from .cells import PADDING, Rows, is_unit, kind_of, to_float
from .names import UNIT_KEY, find_names
from .rates import stated_rates

UNIX_SECONDS = (1e9, 2.2e9)  # The years 2001 to 2039.

_NAME_KEY = (
    r"columns?|leads?|channels?|channel ?(?:title|name)s?|labels?|signals?"
    r"|ableitung|d[eé]riva(?:tion|ción|zione)|afleiding"
)


@dataclass(frozen=True)
class Header:
    """A name and a unit for each column, either perhaps empty, and every rate that is stated."""

    names: list[str]
    units: list[str]
    rates: set[float]
    rows_in_body: int  # Rows that look like samples, but belong to the header.


def read_header(
    lines: list[str],
    rows: Rows,
    body: Rows,
    width: int,
    separator: str,
    decimal: str,
) -> Header:
    """Read the `lines` above a table, which `rows` holds split into cells."""
    blank = [""] * width
    if rate := _rate_under_start_time(body):
        return Header(blank, blank, {rate}, rows_in_body=2)
    names, units = find_names(rows, body, width, separator)
    if not any(names) and (rate := _rate_under_date(rows, body)):
        return Header(blank, blank, {rate}, rows_in_body=1)
    rows_in_body = int(_is_caption(names, rows, body))
    if described := _described_in_turn(rows, len(names)):
        names = names[: -len(described)] + [name for name, _ in described]
        units = units[: -len(described)] + [unit for _, unit in described]
    elif not any(names):
        names, units = _listed(_NAME_KEY, lines, width), _listed(UNIT_KEY, lines, width)
    units = [unit or _unit_in(name) for name, unit in zip(names, units, strict=True)]

    statements = ["\t".join(row) for row in rows] if separator == "," else lines
    statements = [*statements, *map(" ".join, zip(names, units, strict=True))]
    rates = {rate for text in statements for rate in stated_rates(text, decimal)}
    return Header(names, units, rates, rows_in_body)


def _is_caption(names: list[str], rows: Rows, body: Rows) -> bool:
    """Tell whether the first row of numbers counts the columns or their samples."""
    first = [cell for cell in body[0] if cell]
    if len(body) < 3 or not all(map(str.isdigit, first)):
        return False
    is_unlike_the_rest = not body[0][0] or not any(all(map(_is_whole, row)) for row in body[1:9])
    if any(names):  # AcqKnowledge's lengths.
        is_acq = any(row[0].endswith("/sample") for row in rows if row)
        return is_acq and is_unlike_the_rest and all(int(cell[:18]) > 2 for cell in first)
    # pandas' names for the columns of an array. "0" and "0,1" may as well be samples.
    is_count = first == [str(index) for index in range(len(first))]
    return is_count and is_unlike_the_rest and (len(first) > 2 or not body[0][0])


def _is_whole(cell: str) -> bool:
    return kind_of(cell) != "number" or to_float(cell).is_integer()


def _described_in_turn(rows: Rows, width: int) -> list[tuple[str, str]]:
    """Return the names and units that follow "2 channels", each on a line of its own."""
    lines = [" ".join(filter(None, row)) for row in rows]
    for index, (above, line) in enumerate(pairwise(lines), start=2):
        match = re.fullmatch(r"([1-9]\d{0,2}) channels?", line)
        if match and above.endswith("/sample") and width - (count := int(match[1])) in (0, 1):
            listed = lines[index : index + 2 * count]
            if len(listed) == 2 * count:
                return list(zip(listed[::2], listed[1::2], strict=True))
    return []


def _unit_in(name: str) -> str:
    match = re.search(r"[\[(]([^\[\]()]+)[\])]$|[_/ ]([mu\u00b5\u03bc]V)$", name)
    unit = (match[1] or match[2]).strip() if match else ""
    return unit if is_unit(unit) or name.endswith("]") else ""


def _listed(key: str, lines: list[str], width: int) -> list[str]:
    """Return a value for each column from a setting, such as ``Unit,mV`` or a list in JSON."""
    pattern = re.compile(
        rf'"(?:{key})": *\[([^\]]*)\]|^[#%" ]*(?:{key})"? *[,;:=|\t]+(.*)', re.IGNORECASE
    )
    # JSON inside a cell has its quotes doubled.
    matches = [match for line in lines for match in pattern.finditer(line.replace('""', '"'))]
    for match in matches:
        values = [x.strip(PADDING) for x in re.split("[,;|\t]", match[1] or match[2] or "")]
        values = [value for value in values if value]
        # A list may leave out the first column, of times.
        if values and width - len(values) in (0, 1) and all(kind_of(x) == "text" for x in values):
            return [""] * (width - len(values)) + values
    return [""] * width


def _rate_under_start_time(body: Rows) -> float | None:
    """Return the rate where each column opens with a Unix time and then its rate."""
    rows = [{to_float(cell) for cell in row if kind_of(cell) == "number"} for row in body[:3]]
    if len(rows) < 3 or len(rows[0]) != 1 or len(rows[1]) != 1:
        return None
    start, rate = rows[0].pop(), rows[1].pop()
    return rate if UNIX_SECONDS[0] < start < UNIX_SECONDS[1] and 0 < rate < 1e5 else None


def _rate_under_date(rows: Rows, body: Rows) -> float | None:
    """Return the rate where each column opens with a date, and then 64.0 before fractions."""
    above = next((row for row in reversed(rows) if any(row)), [])
    if {kind_of(cell) for cell in above if cell} != {"time"} or len({*body[0]} - {""}) != 1:
        return None
    is_power_of_two = re.fullmatch(r"(4|8|16|32|64|128|256)[.,]0+", body[0][0])
    # Whole samples could be any such number by chance.
    has_fractions = not all(_is_whole(cell) for row in body[1:] for cell in row)
    return to_float(body[0][0]) if is_power_of_two and has_fractions else None
