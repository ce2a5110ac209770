"""The summary: a row for each channel that has results, and for each failure."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import pandas as pd

from .._files import FORMULA
from ..report import SUMMARY_COLUMNS, SUMMARY_NUMBERS, SUMMARY_TEXTS
from ._corrections import Found, digest_of_corrections
from ._inputs import InputFile, as_text
from ._receipt import Receipt, ReceiptError, Row, stamp_of, summary_row

Receipts = Mapping[Path, Receipt | ReceiptError]

_CHANGED = "The file has changed since these results were made. Assess it with overwrite=True."
_UNCORRECTED = "These results do not follow the corrections as they now are. Run the batch again."


def summary_table(rows: list[Row]) -> pd.DataFrame:
    """Return rows as a table. A number that a row lacks is NaN, and a text is empty."""
    table = pd.DataFrame(rows, columns=SUMMARY_COLUMNS, dtype=object)
    table[SUMMARY_TEXTS] = table[SUMMARY_TEXTS].where(table[SUMMARY_TEXTS].notna(), "")
    return table.astype(dict.fromkeys(SUMMARY_NUMBERS, float))


def list_folder(
    receipts: Receipts,
    failures: Mapping[str, list[Row]],
    inputs: Sequence[InputFile],
    corrections: Found,
) -> list[Row]:
    """List all that a folder holds, with `inputs` first and by their names."""
    rows: dict[str, list[Row]] = defaultdict(list, {file.address: [] for file in inputs})
    for folder, receipt in receipts.items():
        if isinstance(receipt, ReceiptError):
            address = receipt.source or str(folder)
            rows[address].append({"file": address, "error": str(receipt)})
        else:
            # Corrections that were refused have that error, and changed nothing.
            files = [] if receipt["source"] in failures else corrections.get(receipt["source"], [])
            rows[receipt["source"]] += _rows_of(receipt, folder, files)
    for address, failed in failures.items():
        listed = {(row.get("channel"), row.get("error")) for row in rows[address]}
        rows[address] += [x for x in failed if (x.get("channel"), x["error"]) not in listed]

    names = {address: own[0]["file"] for address, own in rows.items() if own}
    names |= {file.address: file.name for file in inputs}
    # Batches that ran in different folders can have one relative name for different files.
    uses = Counter(names.values())
    names |= {address: as_text(address) for address, name in names.items() if uses[name] > 1}
    return [row | {"file": names[x]} for x, own in rows.items() for row in own]


def _rows_of(receipt: Receipt, folder: Path, corrections: list[Path]) -> list[Row]:
    now: Receipt = {}
    digest = None
    with suppress(OSError):
        digest = digest_of_corrections(corrections) if corrections else None
        if stamp := stamp_of(receipt["source"]):
            now = {"stamp": stamp, "beside": stamp_of(receipt["source"], beside=True)}

    def fault_of(basis: Receipt) -> Row:
        if any(basis.get(key, x) != x for key, x in now.items()):
            return {"error": _CHANGED}
        return {"error": _UNCORRECTED} if digest not in (None, basis.get("corrections")) else {}

    return [
        summary_row(row, folder) | (fault_of(row["basis"]) if "stem" in row else {})
        for row in receipt["rows"]
    ]


def failures_in(summary: Path, receipts: Receipts) -> dict[str, list[Row]]:
    """Return by name the failures that only a summary holds, as in a folder with no ledger."""
    known = {_CHANGED, _UNCORRECTED}
    for receipt in receipts.values():
        if isinstance(receipt, ReceiptError):
            known.add(str(receipt))
        else:
            known.update(row.get("error", "") for row in receipt["rows"])
    columns = ["file", "channel", "modality", "error"]
    table = pd.read_csv(
        summary, usecols=columns, dtype=str, keep_default_na=False, encoding="utf-8-sig"
    )
    table = table.replace(f"^'(?={FORMULA.pattern})", "", regex=True)  # undo the CSV's guard
    failures = defaultdict(list)
    for row in table[~table["error"].isin(["", *known])].to_dict("records"):
        failures[row["file"]].append(row)
    return dict(failures)
