"""What the lines above a table say: the columns' names and units, and the rate."""

import re
from dataclasses import dataclass

from .._modality import guess_modality
from .cells import DATE, MISSING, PADDING, is_unit, kind_of, seconds_in, to_float

UNIX_SECONDS = (1e9, 2.2e9)  # The years 2001 to 2039.

_AMOUNT = r"(?P<amount>(?:\d+(?:[.,]\d+)?|\.\d+)(?:e[-+]?\d{1,2})?)(?![.,]?\d| \d{3}\b)"
_IS = r"""[\s"',;:=|]*"""
_UNIT_FIRST = r"(?:[ _]*(?:in )?[\[(]?(?P<before>k?hz|[mu\u00b5]?s(?:ec)?)[\])]?)?"
_RATE_KEY = (
    r"(?:sampl(?:e|ing)[ _-]?(?:rate|freq(?:uency)?)|\b(?:fs|srate|sfreq)|samples per second"
    r"|abtast(?:rate|frequenz)|messrate|chantillonnage|muestreo|campionamento)"
)
_PERIOD_KEY = r"(?:sampl(?:e|ing)[ _-]?(?:interval|period)|^\W*(?:interval|delta[ _]?[tx]|dt))"
_RATE = re.compile(rf"{_RATE_KEY}{_UNIT_FIRST}{_IS}{_AMOUNT}{_IS}(?P<after>\w*)", re.I)
_PERIODS = (
    re.compile(rf"{_PERIOD_KEY}{_UNIT_FIRST}{_IS}{_AMOUNT}{_IS}(?P<after>\w*)", re.I),
    re.compile(rf"(?P<before>)(?<![\d.,]){_AMOUNT} ?(?P<after>\w+)/sample", re.I),
)

_NAME_KEY = r"columns?|leads?|channels?|channel ?(?:title|name)s?|labels?|signals?"
_UNIT_KEY = r"units?|unit ?names?"
_PERSONAL = re.compile(
    r"(?:(?:first|last|full|sur|patient|subject|participant|user)\W?)?name|patient|subject"
    r"|participant|.*birth.*|born|dob|nom|nombre",
    re.I,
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
    rows: list[list[str]],
    body: list[list[str]],
    width: int,
    separator: str,
    decimal: str,
) -> Header:
    """Read the `lines` above a table, which `rows` holds split into cells."""
    if rate := _rate_under_start_time(body):
        return Header([""] * width, [""] * width, {rate}, rows_in_body=2)
    names, units = find_names(rows, width, separator)
    if not any(names):
        names, units = _listed(_NAME_KEY, lines, width), _listed(_UNIT_KEY, lines, width)
    units = [unit or _unit_in(name) for name, unit in zip(names, units, strict=True)]

    statements = ["\t".join(row) for row in rows] if separator == "," else lines
    statements = [*statements, *map(" ".join, zip(names, units, strict=True))]
    rates = {rate for text in statements for rate in _stated_rates(text, decimal)}
    return Header(names, units, rates, rows_in_body=0)


def find_names(rows: list[list[str]], width: int, separator: str) -> tuple[list[str], list[str]]:
    """Return the rows of names and of units, among the last few that fit the columns."""
    tidy = [_tidy(row, separator) for row in rows if any(row)][-4:]
    fitting = [row for row in tidy if _fits(row, width, separator)]
    units: list[str] = []
    if len(tidy) > 1 and _holds_units(tidy[-1]) and any(row is not tidy[-1] for row in fitting):
        units = ["" if cell in MISSING else cell.strip("[]()") for cell in tidy[-1]]
        fitting = [row for row in fitting if row is not tidy[-1]]
    # A row of device names or of data types repeats itself more than the row of names does.
    names = max(reversed(fitting), key=lambda row: min(len({*row} - {""}), width), default=[])
    width = max(width, len(names))
    return (names + [""] * width)[:width], (units + [""] * width)[:width]


def _tidy(row: list[str], separator: str) -> list[str]:
    cells = [row[0].lstrip("#%/ "), *row[1:]]
    if separator == " ":  # "# time (s) ecg (mV)" has two names.
        cells = re.split(r"\t(?![\[(])", "\t".join(cells).strip())
    while cells and not cells[-1]:
        cells.pop()
    return [cell.replace("\t", " ") for cell in cells]


def _fits(row: list[str], width: int, separator: str) -> bool:
    """Tell a row that can name the columns from a title, a setting or a person's details."""
    # Lines may leave out their last cells, such as a marker that is mostly empty.
    may_be_longer = width > 1 and separator != " "
    if len(row) < width or (len(row) > width and not may_be_longer):
        return False
    is_setting = row[0].endswith((":", "=")) or (width == 1 and re.search("[,;:=]", row[0]))
    is_personal = len(row) <= 3 and _PERSONAL.fullmatch(row[0])
    has_values = any(re.search(DATE, cell) or _is_measurement(cell) for cell in row)
    is_rule = not any(re.search(r"[^\W_]", cell) for cell in row)
    states_rate = _RATE.search("\t".join(row))
    return not (is_setting or is_personal or has_values or is_rule or states_rate)


def _is_measurement(cell: str) -> bool:
    is_channel_number = cell.isdigit() and len(cell) <= 2
    return kind_of(cell) in ("number", "time") and not is_channel_number


def _holds_units(row: list[str]) -> bool:
    cells = [cell for cell in row if kind_of(cell) != "missing"]
    others = [cell for cell in cells if not is_unit(cell) and cell[0] not in "[("]
    return 2 * len(others) <= len(cells) and not any(map(guess_modality, others))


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


def _stated_rates(text: str, decimal: str) -> list[float]:
    rates = []
    for pattern in (_RATE, *_PERIODS):
        for match in pattern.finditer(text):
            amount, unit = to_float(match["amount"]), (match["before"] or match["after"]).lower()
            may_be_thousands = re.fullmatch(r"[1-9]\d?[.,]000", match["amount"])
            if not 0 < amount < 1e9 or (may_be_thousands and decimal not in match["amount"]):
                continue
            if seconds := seconds_in(unit):
                rates.append(1 / (amount * seconds))
            elif pattern is _RATE:
                rates.append(amount * (1000 if unit in ("khz", "ks") else 1))
    return rates


def _rate_under_start_time(body: list[list[str]]) -> float | None:
    """Return the rate where each column opens with a Unix time and then its rate."""
    rows = [{to_float(cell) for cell in row if kind_of(cell) == "number"} for row in body[:3]]
    if len(rows) < 3 or len(rows[0]) != 1 or len(rows[1]) != 1:
        return None
    start, rate = rows[0].pop(), rows[1].pop()
    return rate if UNIX_SECONDS[0] < start < UNIX_SECONDS[1] and 0 < rate < 1e5 else None
