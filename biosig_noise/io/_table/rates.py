"""The sampling rate that the lines above a table state."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from .cells import seconds_in, to_float, words

LOWEST_INFERRED = 10.0  # Hz. Below it, a bare number is as likely to be kHz or ms.


class Rate(NamedTuple):
    """A rate in Hz. One that is only inferred gives way to the user's."""

    hz: float
    is_inferred: bool


_AMOUNT = r"(?P<amount>(?:\d+(?:[.,]\d+)?|\.\d+)(?:e[-+]?\d{1,2})?)"
_IS = r"""[\s"',;:=|]*"""
_HERTZ = r"k?(?:hz|hertz|herz|sps|(?:s|sa|samples?) ?(?:/|per) ?s(?:ec(?:ond)?)?)"
_UNIT = rf"(?:{_HERTZ}|[mu\u00b5\u03bc]?s(?:ecs?)?|(?:milli|micro)?seconds?)(?![^\W_])"
_KEYS = (
    r"(?P<rate>sampl(?:e|ing)[ _-]?(?:rate|freq(?:uency)?)|sampled at|srate|sfreq"
    r"|abtast(?:rate|frequenz)|messrate"
    r"|(?:fr[eé]quence d.[eé]|frecuencia de |frequenza di )?"
    r"(?:[eé]?chantillonnage|muestreo|campionamento))"
    r"|(?P<counted>samples per second)"
    r"|(?P<period>sampl(?:e|ing)[ _-]?(?:interval|period))"
    r"|(?<![^\W_])(?P<fs>fs)"  # It also names a full scale.
    # These also name a heart rate or a filter, so they only put another rate in doubt.
    r"|(?P<vague>(?:e[ck]g|ppg)[ _-]?(?:rate|freq(?:uency)?))"
)
_SETTING = re.compile(
    rf"(?:{_KEYS})(?:[ _]*(?:in )?[\[(]?(?P<before>{_UNIT})[\])]?)?(?: (?:is|of))?{_IS}{_AMOUNT}"
    rf"(?:{_IS}[\[(]?(?P<after>{_UNIT}))?",
    re.I,
)
_PER_SAMPLE = re.compile(rf"^\W*?{_AMOUNT} ?(?P<unit>{_UNIT})/sample", re.I)
# The value ends with its cell, or the next setting follows.
_VALUE_ENDS = re.compile(r"""[ "']*(?:$|[\t,;|}\])]|\.(?!\d)|[^\W\d]\w+ ?[:=])""")
_NEXT_VALUE = re.compile(
    rf"""[\s"',;|/&]+(?:(?:and|or|to|-) ?)?{_AMOUNT}(?: ?{_HERTZ}|\W*$|[\t,;|])""", re.I
)
_RESAMPLED = re.compile(
    r"(?:down|up|sub|\bre)[ -]?sampl|decimat|every (?:\d+\w\w|second|other) sample"
    r"|(?:\b(?:stored|saved|exported|reduced|written) (?:at|to|as|with)|->|\u2192"
    rf"|\b(?:export|storage|output)[ _](?:rate|freq(?:uency)?)){_IS}{_AMOUNT} ?{_HERTZ}",
    re.I,
)
# Any other word before a key, such as "original" or "ACC", may make it another signal's rate.
_PLAIN_QUALIFIER = re.compile(
    r"e[ck]g|ppg|pleth|bvp|signal|data|recording|recorded|file|actual|effective|nominal|output"
    r"|the|a|at|with"
)
# The same words elsewhere on the line, or in the title of its section.
_OTHER_RATE = re.compile(
    r"(?<![a-z])(?:orig(?:inal(?:ly)?)?|native|internal|before|max(?:imum)?|min(?:imum)?|default"
    r"|acc(?:el(?:eration|erometer)?)?|gyro(?:scope)?|imu|motion|video|audio|gps|temp(?:erature)?"
    r"|eda|gsr|resp(?:iration)?)(?![a-z])",
    re.I,
)
_SECTION = re.compile(r"[#%/ ]*\[[^\]]*\]\W*")


def states_rate(text: str) -> bool:
    """Tell whether a line is the setting of a rate."""
    return any(match["rate"] or match["fs"] for match in _SETTING.finditer(text))


def stated_rate(lines: list[str], decimal: str) -> Rate | None:
    """Return the one rate that the lines state, unless any of them puts it in doubt."""
    lines = [line.replace("\xa0", " ") for line in lines]
    found: list[Rate | None] = []
    section = ""
    for line in lines:
        section = line if _SECTION.fullmatch(line) else section
        found += _rates_in(line, section, decimal)
    rates = [rate for rate in found if rate]
    if not rates or None in found or any(map(_RESAMPLED.search, lines)):
        return None
    first = min(rates, key=lambda rate: rate.is_inferred)
    # A period is rounded, so it need not give the rate beside it exactly.
    return first if all(abs(rate.hz / first.hz - 1) < 0.005 for rate in rates) else None


def _rates_in(line: str, section: str, decimal: str) -> Iterator[Rate | None]:
    """Yield a line's rates, and None for each that is unclear or may be another signal's."""
    if match := _PER_SAMPLE.search(line):
        yield _rate(match["amount"], match["unit"], decimal, is_inferred=False)
    end = 0
    for match in _SETTING.finditer(line):
        clause = re.split(r"[\t,;:|{(\[]", line[end : match.start()])[-1]
        is_plain = all(map(_PLAIN_QUALIFIER.fullmatch, words(clause)))
        is_plain &= not _OTHER_RATE.search(f"{section} {_remarks(line, match)}")
        unit = match["after"] or match["before"] or ("hz" if match["counted"] else "")
        end = match.end()
        is_whole = bool(match["after"] or _VALUE_ENDS.match(line, end))
        is_period = bool(match["period"])
        fits_key = bool(unit) and is_period == bool(seconds_in(unit))
        if (match["vague"] and not fits_key) or (match["fs"] and not is_whole):
            continue
        other = _NEXT_VALUE.match(line, end)
        has_other = other and to_float(other["amount"]) != to_float(match["amount"])
        is_clear = is_plain and is_whole and not has_other and (fits_key or not is_period)
        rate = _rate(match["amount"], unit, decimal, is_inferred=not fits_key)
        yield rate if is_clear and not match["vague"] else None


def _remarks(line: str, setting: re.Match[str]) -> str:
    """Return the label before a setting, as in ``ACC: fs=25``, and the rest of its clause."""
    label = re.search(r"""[^\t,;:|{]*:[ {"']*$""", line[: setting.start()][-200:])
    # What ends in a colon or an equals sign is the next setting's key.
    rest = re.match(r"[^\t,;:=|]*(?![^\t,;|])", line[setting.end() :][:200])
    return " ".join(part[0] for part in (label, rest) if part)


def _rate(amount: str, unit: str, decimal: str, *, is_inferred: bool) -> Rate | None:
    value, seconds = to_float(amount), seconds_in(unit)
    is_kilo = unit.lower().startswith("k")
    # 1,024 Hz may be a thousand and 24, and so may 1.024 Hz, whatever mark the samples have.
    may_be_grouped = re.fullmatch(r"[1-9]\d?[.,]\d{3}", amount) and not is_kilo
    if may_be_grouped and (decimal not in amount or (value < LOWEST_INFERRED and not seconds)):
        return None
    if not 0 < value < 1e9:
        return None
    hz = 1 / (value * seconds) if seconds else value * (1000 if is_kilo else 1)
    return None if is_inferred and hz < LOWEST_INFERRED else Rate(hz, is_inferred)
