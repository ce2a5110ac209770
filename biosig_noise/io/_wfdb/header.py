"""A strict parser of WFDB headers.

wfdb's own (7.2.0) refuses a byte-order mark, and silently loses the baseline after a unit with a
blank, such as "deg C". It takes only a path, not text that could be mended first. Its errors name
no field, but quote whole lines, which may hold a patient's details.
"""

import re
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from itertools import groupby

from .._clock import read_time

NULL = "~"  # In place of a segment's or a file's name: no samples were stored.

# Each format's bits, and how many samples it packs into how many bytes. FLAC has no fixed size.
FORMATS = {8: (8, 1, 1), 80: (8, 1, 1), 310: (10, 3, 4), 311: (10, 3, 4), 212: (12, 2, 3)}
FORMATS |= {16: (16, 1, 2), 61: (16, 1, 2), 160: (16, 1, 2), 24: (24, 1, 3), 32: (32, 1, 4)}
FORMATS |= {508: (8, 1, 0), 516: (16, 1, 0), 524: (24, 1, 0)}

# What the format prescribes for a field that is left out.
DEFAULT_RATE, DEFAULT_GAIN, DEFAULT_UNIT = 250.0, 200.0, "mV"

_DECIMAL = r"(?:\d{1,30}(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d{1,2})?"
_INTEGER = r"[-+]?\d{1,30}"
_NAME_RULE = "made of A-Z, a-z, digits, _ and -"
# Each field's pattern, and the words for it in an error.
_FIELDS = {
    "record name": (r"[-\w]+(?:/(\d{1,9}))?", _NAME_RULE),
    "segment name": (r"[-\w]+|~", _NAME_RULE),
    "file name": (r"[-\w]+(?:\.\w+)?|~", f"{_NAME_RULE}, with one suffix"),
    "number of signals": (r"\d{1,9}", "a whole number"),
    "rate": (
        rf"\+?(?=[0.]*[1-9])({_DECIMAL})(?:/[-+\d.()eE]+)?",
        "a positive number like 360 or 128.5",
    ),
    "length": (r"\d{1,30}", "a whole number of samples"),
    "format": (
        rf"(0|{'|'.join(map(str, FORMATS))})"
        r"(?:x([1-9]\d{0,8}))?(?::(\d{1,9}))?(?:\+(\d{1,30}))?",
        "a WFDB format like 16, 212 or 16x4",
    ),
    "gain": (
        rf"([-+]?{_DECIMAL})(?:\(({_INTEGER})\))?(?:/(.*))?",
        "like 200, 200.5/mV or 200(1024)/mV",
    ),
    **dict.fromkeys(
        ("resolution", "zero", "initial value", "checksum", "block size"),
        (_INTEGER, "a whole number"),
    ),
}


@dataclass(frozen=True)
class SignalSpec:
    """How one channel is stored. A frame holds a fixed number of samples of every channel."""

    file: str
    format: int
    samples_per_frame: int
    skew: int
    byte_offset: int
    gain: float
    baseline: int
    unit: str
    initial_value: int
    name: str


@dataclass(frozen=True)
class RecordHeader:
    """A header lists either signals, or segments by name and number of frames."""

    frame_rate: float
    states_rate: bool
    frames: int | None
    signals: list[SignalSpec]
    segments: list[tuple[str, int]]
    start_time: datetime | None


class _Line:
    """A line of a header, whose fields are taken from left to right."""

    def __init__(self, text: str, place: str) -> None:
        self.rest = text
        self._place = place

    def take(self, field: str, default: str = "") -> re.Match[str]:
        word, self.rest, *_ = *re.split(r"[ \t]+", self.rest, maxsplit=1), ""
        pattern, rule = _FIELDS[field]
        if match := re.fullmatch(pattern, word or default, re.ASCII):
            return match
        # A word or a date may be from a patient's details, on a line that has lost its #.
        may_be_personal = re.search(r"^[^\W\d_]{2}|\d+[-/.]\d+[-/.]\d", word)
        got = "" if may_be_personal else f"; got {word[:40]!r}"
        raise ValueError(
            f"{self._place}: the {field} must be {rule}{got}. Correct the header "
            "and save it as plain UTF-8 text, or fetch it again."
        )


@lru_cache(maxsize=1024)  # A batch asks to find, to stamp, to read and to list each record.
def parse_header(content: bytes, location: str) -> RecordHeader:
    """Return what a header says, or raise at the first thing that it gets wrong."""
    texts = (line.strip() for line in content.decode("utf-8-sig", errors="replace").splitlines())
    lines = [
        _Line(text, f"{location}, line {number}")
        for number, text in enumerate(texts, start=1)
        if text and not text.startswith("#")
    ]
    if not lines:
        raise ValueError(f"The header {location} is empty. Copy or download it again.")

    first, *rest = lines
    n_segments = first.take("record name")[1]
    n_signals = first.take("number of signals")[0]
    states_rate = bool(first.rest)
    rate = float(first.take("rate")[1]) if states_rate else DEFAULT_RATE
    frames = int(first.take("length", "0")[0]) or None  # The format's 0 leaves it open.
    # A time without a date, or with the format's 0/0/0, is no clock time.
    base = " ".join(first.rest.split()[:2])
    start = read_time(base, "%H:%M:%S %d/%m/%Y", "%H:%M:%S.%f %d/%m/%Y")
    kind, announced = ("segment", int(n_segments)) if n_segments else ("signal", int(n_signals))
    del rest[announced:]  # The format has further lines ignored.
    if announced > len(rest):
        raise ValueError(
            f"{location} announces {announced} {kind}(s), but describes {len(rest)}. Correct its "
            "first line, or fetch it again."
        )

    if not n_segments:
        signals = [_parse_signal(line) for line in rest]
        _check_files(signals, location)
        return RecordHeader(rate, states_rate, frames, signals, [], start)
    segments = [(line.take("segment name")[0], int(line.take("length")[0])) for line in rest]
    total = sum(length for _, length in segments)
    if frames and frames != total:
        raise ValueError(
            f"{location} states a length of {frames:,}, but its segments add up to {total:,}. "
            "Correct the header, or fetch it again."
        )
    return RecordHeader(rate, states_rate, total, [], segments, start)


def _parse_signal(line: _Line) -> SignalSpec:
    file = line.take("file name")[0]
    code, samples_per_frame, skew, byte_offset = line.take("format").groups()
    gain, baseline, unit = line.take("gain", "0").groups()
    line.take("resolution", "0")
    zero = line.take("zero", "0")[0]
    initial_value = line.take("initial value", zero)[0]
    line.take("checksum", "0")
    line.take("block size", "0")
    return SignalSpec(
        file=file if int(code) else NULL,
        format=int(code),
        samples_per_frame=int(samples_per_frame or 1),
        skew=int(skew or 0),
        byte_offset=int(byte_offset or 0),
        gain=float(gain) or DEFAULT_GAIN,
        baseline=int(baseline or zero),
        unit=unit or DEFAULT_UNIT,
        initial_value=int(initial_value),
        name=line.rest,
    )


def _check_files(signals: list[SignalSpec], location: str) -> None:
    runs = groupby(signals, lambda signal: (signal.file, signal.format))
    files = [file for (file, _), _ in runs if file != NULL]
    if len(set(files)) < len(files):
        raise ValueError(
            f"{location}: signals that share a file must be on consecutive lines and have one "
            "format. Correct the header, or fetch it again."
        )
