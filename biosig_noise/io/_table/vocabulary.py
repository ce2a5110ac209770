"""Which words from above a table may be shown.

Nothing tells a person's name from other words, and a title can stand just where the columns' names
would. So text is shown only if all its words are listed here, or its row is surely the header.
"""

import re
from itertools import pairwise

from .._modality import guess_modality
from .cells import (
    Rows,
    cell_at,
    is_unit,
    kind_of,
    names_time,
    numbers_in,
    seconds_in,
    words,
)

_WORD = re.compile(
    # Signals and leads
    r"e[ck]g|ppg|pleth|bvp|e[emox]g|eda|gsr|resp|rsp|respiration|respiratory|breathing"
    r"|pulse?|ppu"
    r"|cardiac|heart|ele[ck]tro[ck]ardiogramm?|(?:photo)?plethysmogra(?:m|ph|phy)|hr[mv]?|rri?|ibi"
    r"|sp|spo|abp|bp|cvp|icp|pap|pcg|scg|bcg|pg|pi|pr|temp|temperature|pressure|flow|blood|volume"
    r"|acc|accel|acceleration|accelerometer|a[xyz]|gyro?|gyroscope|mag|imu|ir|infrared|red|green"
    r"|blue|led|light|ambient|leads?|(?:ml)?i{1,3}|ml|av[rlf]|vr|vl|vf|mcl|c[cms]|ra|la|ll|rl"
    r"|ableitung"
    # Places
    r"|left|right|upper|lower|chest|thorax|abdomen|wrist|finger|ear|forehead|arm|leg|toe|fetal"
    r"|maternal"
    # What a column holds
    r"|ch|chan|channels?|kanal|col|column|var|sig|signals?|data|val|values?|wert|samples?|wave"
    r"|waveform|amp|amplitude|voltage|level|sensor|analog|digital|in|out|input|output|ai|aux|raw"
    r"|filt|filtered|clean|cleaned|noisy|noise|processed|norm|normalized|scaled|ref|reference|cal"
    r"|bit|ac|dc|test|rate|peaks?|beats?|quality|status|flag|off|trigger|marker|events?|labels?"
    r"|class|annotations?|activity|type|battery|unnamed|index|idx|n?seq|sequence|counter|packet"
    r"|frame|number|ts|date|epoch|utc|unix|local|system|device|phone|relative"
    # Units that `is_unit` leaves out
    r"|cm|cmh|mm|deg|dps|rad|mbar|hpa|lux|percent|units?|arbitrary"
)
_ALSO_SURNAMES = {"green", "blue", "red", "light", "finger", "la", "ra"}
_COUNTS_ROWS = {"t", "ts", "index", "idx", "seq", "nseq"}


def is_known(text: str) -> bool:
    """Tell whether a text has only the field's own words, and too few digits for a date."""
    if len(numbers := re.findall(r"\d+", text)) > 2 or any(len(x) > 3 for x in numbers):
        return False
    text = re.sub(r"[\[(](.*?)[\])]", lambda match: "" if is_unit(match[1]) else match[0], text)
    # More than one letter on its own may be initials.
    if len(re.findall(r"(?<![^\W_])[^\W\d_](?![^\W_])(?!/)", text)) > 1:
        return is_unit(text)
    return is_unit(text) or all(map(_is_known_word, words(text)))


def shown_names(written: list[str], body: Rows, *, may_be_prose: bool = False) -> list[str]:
    """Return the names in a row as they may be shown, with "" for those that may not."""
    if all(map(is_known, written)):
        return written
    heads_times = any(
        _heads_times(name) and _rises([cell_at(row, index) for row in body])
        for index, name in enumerate(written)
    )
    if heads_times and not may_be_prose:
        return written
    is_beside = not heads_times and len(written) > 1
    if is_beside and guess_modality(written[0]) and _rises([row[0] for row in body]):
        return [""] * len(written)  # A header would not call the times a signal.
    parts = [_known_part(name) for name in written]
    return [""] * len(parts) if {x.casefold() for x in parts if x} <= _ALSO_SURNAMES else parts


def _is_known_word(word: str) -> bool:
    rest = re.sub(r"^(?:e[ck]g|ppg|acc|gyro?)(?=.)|(?<=.)(?:e[ck]g|ppg)$", "", word)
    is_letter = len(rest) == 1 and rest.isascii()
    return is_letter or any(_WORD.fullmatch(x) or is_unit(x) or names_time(x) for x in (word, rest))


def _known_part(name: str) -> str:
    if is_known(name):
        return name if len(name) > 1 else ""  # Such as the F after a patient's name.
    is_title = len(name.split()) > 2
    return "" if is_title else (guess_modality(name) or "").upper()


def _heads_times(name: str) -> bool:
    found = words(name)
    says_time = names_time(name) or any(x in _COUNTS_ROWS or seconds_in(x) for x in found)
    return says_time and is_known(name)


def _rises(cells: list[str]) -> bool:
    if kind_of(cells[0]) == "time":
        return True
    steps = [b - a for a, b in pairwise(numbers_in(cells))]
    return any(x > 0 for x in steps) and sum(x >= 0 for x in steps) > 0.9 * len(steps)
