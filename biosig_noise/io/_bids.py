"""BIDS physiological recordings: a table with no header, which JSON files describe."""

import json
import math
import re
from pathlib import Path
from typing import Any

from ._modality import guess_modality
from ._table import Header, Rate

_NAME = re.compile(r"(?:.*_)?(?:physio|stim)\.tsv(?:\.gz)?")


def sidecars(path: Path) -> list[Path]:
    """Return the JSON files that describe a table, the most general first."""
    if not _NAME.fullmatch(path.name):
        return []
    own, folders = path.name.rpartition(".tsv")[0].split("_"), path.absolute().parents
    # A file further up a dataset serves all whose names hold the parts of its own.
    roots = (i for i, x in enumerate(folders) if (x / "dataset_description.json").is_file())
    return [
        file
        for folder in reversed(folders[: next(roots, 0) + 1])
        for file in sorted(folder.glob(f"*{own[-1]}.json"), key=lambda x: len(x.name))
        if {*file.stem.split("_")} <= {*own}
    ]


def described_header(path: Path) -> Header | None:
    """Return what a table's sidecars say of it, if it has any."""
    if not (files := sidecars(path)):
        return None
    stated: dict[str, Any] = {}
    try:
        for file in files:
            stated |= json.loads(file.read_bytes())
        rate, names = float(stated["SamplingFrequency"]), stated["Columns"]
        if not (0 < rate < math.inf and names and names == [*map(str, names)]):
            raise ValueError
    except (ValueError, TypeError, KeyError, RecursionError):
        raise ValueError(
            f"{file} must be JSON that gives a SamplingFrequency in Hz and a list of Columns, to "
            f"describe {path.name}. Correct it."
        ) from None
    columns = [own if isinstance(own := stated.get(name), dict) else {} for name in names]
    # "cardiac" may be either modality.
    kinds = {i: guess_modality(str(own.get("MeasureType", ""))) for i, own in enumerate(columns)}
    units = [str(own.get("Units", "")) for own in columns]
    return Header(names, names, units, Rate(rate, is_inferred=False), modalities=kinds)
