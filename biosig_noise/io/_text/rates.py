"""Sampling rates that the lines above a table state."""

import re

from .cells import seconds_in, to_float

_AMOUNT = r"(?P<amount>(?:\d+(?:[.,]\d+)?|\.\d+)(?:e[-+]?\d{1,2})?)(?![.,]?\d| \d{3}\b)"
_IS = r"""[\s"',;:=|]*"""
_UNIT_FIRST = r"(?:[ _]*(?:in )?[\[(]?(?P<before>k?hz|[mu\u00b5]?s(?:ec)?)[\])]?)?"
_RATE_KEY = (
    r"(?:sampl(?:e|ing)[ _-]?(?:rate|freq(?:uency)?)|\b(?:fs|srate|sfreq)|samples per second"
    r"|(?:e[ck]g|ppg)[ _-]?(?:rate|freq(?:uency)?)"
    r"|abtast(?:rate|frequenz)|messrate|chantillonnage|muestreo|campionamento)"
)
_PERIOD_KEY = r"(?:sampl(?:e|ing)[ _-]?(?:interval|period)|^\W*(?:interval|delta[ _]?[tx]|dt))"
_RATE = re.compile(rf"{_RATE_KEY}{_UNIT_FIRST}{_IS}{_AMOUNT}{_IS}(?P<after>\w*)", re.I)
_PERIODS = (
    re.compile(rf"{_PERIOD_KEY}{_UNIT_FIRST}{_IS}{_AMOUNT}{_IS}(?P<after>\w*)", re.I),
    re.compile(rf"(?P<before>)(?<![\d.,]){_AMOUNT} ?(?P<after>\w+)/sample", re.I),
)
_OTHER_SENSOR = re.compile(r"\b(?:acc\w*|gyr\w*|mag\w*|imu|eda|gsr|temp\w*|resp\w*)[ _-]*$", re.I)
# Stated beside another sensor's rate, so that it alone does not settle the table's.
UNKNOWN_RATE = 0.0


def states_rate(text: str) -> bool:
    """Tell whether a line is the setting of a rate."""
    return bool(_RATE.search(text))


def stated_rates(text: str, decimal: str) -> list[float]:
    """Return the rates in Hz that a line states, as such or as periods."""
    rates = []
    for pattern in (_RATE, *_PERIODS):
        for match in pattern.finditer(text):
            amount, unit = to_float(match["amount"]), (match["before"] or match["after"]).lower()
            may_be_thousands = re.fullmatch(r"[1-9]\d?[.,]000", match["amount"])
            if not 0 < amount < 1e9 or (may_be_thousands and decimal not in match["amount"]):
                continue
            if _OTHER_SENSOR.search(text[: match.start()][-30:]):
                rates.append(UNKNOWN_RATE)
            if seconds := seconds_in(unit):
                rates.append(1 / (amount * seconds))
            elif pattern is _RATE:
                rates.append(amount * (1000 if unit in ("khz", "ks") else 1))
    return rates
