"""What the lines above a table say: the columns' names and units, the rate and the start."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from itertools import chain, pairwise

from ..._validation import Modality
from .._modality import guess_modality
from .cells import PADDING, Rows, is_unit, kind_of, numbers_in, to_float
from .names import UNIT_KEY, find_names
from .rates import Rate, stated_rate
from .start import UNIX_SECONDS, stated_start, time_in_count, time_in_text
from .vocabulary import is_known, shown_names

EMPATICA_RATES = (1, 4, 32, 64)

_COLUMNS_KEY = r"columns?|channel ?(?:title|name)s?"
# These may also be followed by a remark, or by whoever led the study.
_VAGUE_KEY = r"leads?|channels?|labels?|signals?|ableitung|d[eé]riva(?:tion|ción|zione)|afleiding"


@dataclass(frozen=True)
class Header:
    """A name and a unit for each column, either perhaps empty, and the rate."""

    names: list[str]
    written: list[str]  # The names with any words that may be personal: to match, never to show.
    units: list[str]
    rate: Rate | None
    rows_in_body: int = 0  # Rows that look like samples, but belong to the header.
    start_time: datetime | None = None
    modalities: dict[int, Modality | None] = field(default_factory=dict)  # By column.


def read_header(
    lines: list[str], rows: Rows, body: Rows, width: int, separator: str, decimal: str
) -> Header:
    """Read the `lines` above a table, which `rows` holds split into cells."""
    written, units = find_names(rows, body, width, separator)
    names = shown_names(written, body, may_be_prose=separator == " ")
    rows_in_body = int(_is_caption(written, rows, body))
    columns, sensors = _opensignals_columns(lines)
    if len(columns) == len(names):
        names = written = columns
    elif described := _described_in_turn(rows, len(names)):
        names = written = names[: -len(described)] + [name for name, _ in described]
        units = units[: -len(described)] + [unit for _, unit in described]
    elif not any(names):
        units = _listed(UNIT_KEY, lines, len(names))
        if any(declared := _listed(_COLUMNS_KEY, lines, len(names))):
            names = written = declared
        elif any(listed := _listed(_VAGUE_KEY, lines, len(names))):
            names, written = shown_names(listed, body), listed
    units = [
        (unit if is_known(unit) else "") or unit_in(name) or unit_in(whole, only_known=True)
        for name, whole, unit in zip(names, written, units, strict=True)
    ]

    statements = ["\t".join(row) for row in rows] if separator == "," else lines
    rate = stated_rate([*statements, *map(" ".join, zip(written, units, strict=True))], decimal)
    hz, start = None, stated_start(lines)
    if _opens_with_start_time(body):
        start = time_in_count(_numbers(body[:1])[0])
        hz = _rate_under_start_time(body[1:])
        rows_in_body = 2 if hz else 1
    elif not any(names) and (hz := _rate_under_date(rows, body)):
        rows_in_body, start = 1, time_in_text(next(x for row in reversed(rows) for x in row if x))
    rate = rate or (Rate(hz, is_inferred=True) if hz else None)
    return Header(
        names, written, units, rate, rows_in_body, start, sensors if names is columns else {}
    )


def _opensignals_columns(lines: list[str]) -> tuple[list[str], dict[int, Modality | None]]:
    """Return the columns of all devices in OpenSignals' header, and what their sensors record."""
    # Not parsed as JSON, since a spreadsheet doubles its quotes and splits it at the commas.
    text = next((line for line in lines if '"sensor"' in line), "")
    columns, sensors = (
        [re.findall(r"\w[\w /.-]*", x) for x in re.findall(rf'"{key}"+:[ "]*\[(.*?)\]', text)]
        for key in ("column", "sensor")
    )
    positions = [*map(int, re.findall(r'"position"+: *(\d\d?)', text))] or range(len(columns))
    names: list[str] = []
    modalities: dict[int, Modality | None] = {}
    for _, own, kinds in sorted(zip(positions, columns, sensors, strict=False)):
        names += own  # Those of the sensors come last.
        modalities.update(enumerate(map(guess_modality, kinds), len(names) - len(kinds)))
    return names, modalities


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


def unit_in(name: str, *, only_known: bool = False) -> str:
    """Return the unit that ends a name, as in ``ECG (mV)``."""
    match = re.search(r"[\[(]([^\[\]()]+)[\])]$|[_/ ]([mu\u00b5\u03bc]V)$", name)
    unit = (match[1] or match[2]).strip() if match else ""
    return unit if is_unit(unit) or (name.endswith("]") and not only_known) else ""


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


def _numbers(rows: Rows) -> list[float]:
    return numbers_in([*chain(*rows)])


def _opens_with_start_time(body: Rows) -> bool:
    """Tell whether the first row is one Unix time, in s or ms, above far smaller samples."""
    first, samples = {*_numbers(body[:1])}, _numbers(body[1:50])
    if len(first) != 1 or len(body) < 3 or not samples:
        return False
    start = first.pop()
    is_unix = any(UNIX_SECONDS[0] < start * unit < UNIX_SECONDS[1] for unit in (1, 1e-3))
    return is_unix and max(map(abs, samples)) < start / 10


def _is_rate_of_axes(row: list[str]) -> bool:
    """Tell the second row of Empatica's ACC.csv, whose samples are whole numbers too."""
    return len(row) >= 3 and _numbers([row[:3]]) == [32] * 3


def _rate_under_start_time(body: Rows) -> float | None:
    """Return the value of the first row, if it is a rate and cannot be a sample."""
    first, samples = {*_numbers(body[:1])}, _numbers(body[1:])
    if len(first) != 1 or not samples or not (rate := first.pop()).is_integer():
        return None
    if _is_rate_of_axes(body[0]):
        return rate
    is_padded = bool(re.search(r"[.,]0+$", body[0][0]))
    has_fractions = not all(value.is_integer() for value in samples)
    if rate in EMPATICA_RATES:
        is_written_apart = is_padded and not re.search("[.,]", body[1][0])
        # Among samples with fractions a whole one is rare, and rarer still far from the next.
        stands_out = is_padded or abs(rate - samples[0]) > rate / 2
        return rate if is_written_apart or (has_fractions and stands_out) else None
    is_far = abs(rate - samples[0]) > 2 * (max(samples) - min(samples))
    return rate if 10 <= rate < 1e5 and is_padded and is_far else None


def _rate_under_date(rows: Rows, body: Rows) -> float | None:
    """Return the rate where each column opens with a date, and then 64.0 before fractions."""
    above = next((row for row in reversed(rows) if any(row)), [])
    if {kind_of(cell) for cell in above if cell} != {"time"} or len({*body[0]} - {""}) != 1:
        return None
    if _is_rate_of_axes(body[0]):
        return to_float(body[0][0])
    is_power_of_two = re.fullmatch(r"(4|8|16|32|64|128|256)[.,]0+", body[0][0])
    # Whole samples could be any such number by chance.
    has_fractions = not all(_is_whole(cell) for row in body[1:] for cell in row)
    return to_float(body[0][0]) if is_power_of_two and has_fractions else None
