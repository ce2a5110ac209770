"""Which of a table's columns are signals and what they are called, and which holds labels."""

import re
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from ..._validation import Array
from ...labels import encode_labels
from .._modality import UNNAMED, guess_modality
from .body import Body
from .cells import MISSING, PADDING, words
from .clock import Clock
from .layout import Layout

LABEL_NAMES = {"label", "labels", "class", "annotation", "annotations"}
NO_LABEL = set(MISSING) - {"None", "-"}  # These two may say that there is no noise.
KEY_NAMES = {"channel", "lead", "sensor", "signal", "variable"}
VAGUE_KEY_NAMES = {"type", "kind", "name", "ch", "id", "parameter", "modality", "source"}
MIN_RAMP_ROWS = 100  # Fewer may show a pattern by chance.

_COUNTER_WORD = re.compile(r"(?:e[ck]g|ppg)?(?:n?seq|sequence|counter|cnt|index|idx|packet|frame)")


def find_channels(layout: Layout, clocks: list[Clock]) -> list[int]:
    """Return the columns that hold signals."""
    columns = [
        index
        for index, (name, kind) in enumerate(zip(layout.header.written, layout.kinds, strict=True))
        if (kind == "number" or (kind == "missing" and (name or "nan" in layout.columns[index])))
        and name.casefold() not in LABEL_NAMES
        and not layout.dates_birth(index)
        and all(clock.column != index for clock in clocks)
    ]
    return [index for index in columns if not _is_counter(layout, index, columns)]


def channel_names(layout: Layout, channels: list[int]) -> list[str]:
    """Return the channels' names, marking R's V1, V2 and so on, which are not chest leads."""
    names, units = layout.header.names, layout.header.units
    given = [name for name in names if name and name.casefold() not in LABEL_NAMES]
    is_made_up = given == [f"V{i + 1}" for i in range(len(given))] and not any(units)
    return [names[i] + UNNAMED if is_made_up and names[i] else names[i] for i in channels]


def find_key(layout: Layout, clocks: list[Clock]) -> int | None:
    """Return the column that says which signal each row belongs to, if there is one."""
    for index, (title, cells) in enumerate(zip(layout.header.written, layout.columns, strict=True)):
        is_text, name, values = layout.kinds[index] == "text", title.casefold(), {*cells}
        # A signal may have such a name too, but does not take turns under one time.
        takes_turns = 1 < len(values) <= 32 and _share_changed(cells) > 0.3
        times = [layout.columns[clock.column] for clock in clocks[:1]]
        takes_turns &= is_text or any(_share_changed(own) < 0.7 for own in times)
        if takes_turns and name in KEY_NAMES | VAGUE_KEY_NAMES:
            return index
        if is_text and name in KEY_NAMES and len(values) > 1:
            return index
        # Under any other name, signal names in the cells mark it, unless each has a column.
        is_full = not any(cell in MISSING for column in layout.columns for cell in column[:9])
        if is_text and is_full and 1 < len(values) <= 32 and not values & {*MISSING}:
            names_signals = any(guess_modality(value) for value in values if len(value) > 1)
            if names_signals and name not in LABEL_NAMES and _share_changed(cells) > 0.02:
                return index
    return None


def shown_titles(layout: Layout) -> str:
    """Return the columns' names, for a message that asks the user to choose one."""
    return ", ".join(repr(name) for name in layout.header.names if name) or "its names"


def read_labels(table: str, layout: Layout, body: Body, name: str | None) -> tuple[Array, Array]:
    """Return the classes in the column of that `name`, or else of labels, and each row's code."""
    wanted = LABEL_NAMES if name is None else {name.strip().casefold()}
    found = [i for i, title in enumerate(layout.header.written) if title.casefold() in wanted]
    if len(found) != 1:
        raise ValueError(
            f"{table}: there is {'more than one' if found else 'no'} column {name or 'label'!r}. "
            f"Pass as column one of {shown_titles(layout)}."
        )
    cells = body.cells(found[0])
    if cells.dtype.kind not in "iuf":
        codes, texts = pd.factorize(cells)
        texts = pd.Series(texts, dtype=object).astype(str).str.strip(PADDING)
        texts = texts.mask(texts.isin(NO_LABEL))
        numbers = pd.to_numeric(texts, errors="coerce")
        is_numeric = numbers.count() == texts.count()
        cells = np.append(numbers if is_numeric else _one_spelling(texts), np.nan)[codes]
    try:
        return encode_labels(np.asarray(cells))
    except ValueError:
        raise ValueError(
            f"{table}: column {found[0] + 1} holds fractions, but labels must be whole numbers or "
            "words. Pass another column."
        ) from None


def _one_spelling(texts: Any) -> Any:
    """Join the labels that differ only in case or blanks. WFDB's beats A and a do differ."""
    folded = texts.str.lower().str.split().str.join(" ")
    spellings = texts.groupby(folded).transform("nunique")
    return texts.mask((spellings > 1) & (folded.str.len() > 1), folded)


def _is_counter(layout: Layout, index: int, columns: list[int]) -> bool:
    name = layout.header.written[index]
    if any(map(_COUNTER_WORD.fullmatch, words(name))):
        steps = np.diff(layout.numbers(index))
        return bool((steps > 0).any() and np.mean(steps >= 0) > 0.9)
    # A ramp named like an ECG or PPG is a counter if a real signal of that kind is beside it.
    if not (modality := guess_modality(name)) or not _is_ramp(layout, index):
        return False
    namesakes = [i for i in columns if guess_modality(layout.header.written[i]) == modality]
    return not all(_is_ramp(layout, i) for i in namesakes)


def _is_ramp(layout: Layout, index: int) -> bool:
    steps = np.diff(layout.numbers(index))
    return len(steps) >= MIN_RAMP_ROWS and bool(np.mean(steps > 0) > 0.98)


def _share_changed(cells: list[str]) -> float:
    return sum(a != b for a, b in pairwise(cells)) / len(cells)
