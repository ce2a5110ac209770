"""The page that lists a batch."""

import math
from datetime import UTC, datetime
from pathlib import PurePath
from urllib.parse import quote

import pandas as pd

from .. import _version
from ._render import render
from ._summary import CLASS_TIMES, LATER_COLUMNS, SUMMARY_COLUMNS, SUMMARY_NUMBERS, SUMMARY_TEXTS
from ._words import date_time

# A summary of an earlier version lacks the classes that came later.
_NEEDED = [name for name in SUMMARY_COLUMNS if name not in (*CLASS_TIMES, *LATER_COLUMNS)]
_VERDICT_ORDER = {"unusable": 0, "partly usable": 1, "usable": 2}


def index_page(summary: pd.DataFrame) -> str:
    """Return a batch as one HTML page: a table to sort and search, with links to its reports.

    Parameters
    ----------
    summary : pandas.DataFrame
        A row for each file and channel: ``file``, ``channel``, ``modality``, ``fs``, ``report``
        (the path of its page from the index's folder, or empty), ``error`` (empty if none), and
        the entries of `QualityReport.summary`, which are not shown where there is an error. It
        may have ``start_time`` as ISO 8601 text, ``corrected_s``, a ``verdict`` in rows of
        several channels, and the ``version`` that made each row. ``readable_share`` and ``snr``
        may be missing or NaN.

    Returns
    -------
    str
        The page, to be saved as UTF-8.

    Examples
    --------
    >>> import pandas as pd
    >>> import biosig_noise as bn
    >>> from biosig_noise.report import index_page
    >>> ecg = bn.datasets.make_recording(random_state=0)
    >>> row = dict(file="a.csv", channel="II", modality="ecg", fs=ecg.fs, report="a 1.html")
    >>> row |= dict(error="", **bn.assess(ecg.signal, fs=ecg.fs).summary())
    >>> 'href="./a%201.html"' in index_page(pd.DataFrame([row]))
    True
    """
    if missing := [name for name in _NEEDED if name not in summary]:
        raise ValueError(f"The summary lacks the columns {missing}. It needs {_NEEDED}.")
    texts = summary.reindex(columns=SUMMARY_TEXTS).astype(object).fillna("")
    table = summary.reindex(columns=SUMMARY_NUMBERS).astype(float)
    table[SUMMARY_TEXTS] = texts.to_numpy()
    shares = table[CLASS_TIMES].fillna(0).div(table["duration_s"], axis=0)
    table["class_shares"] = shares.to_numpy().tolist()
    table["link"] = [_link(path) if path else "" for path in texts["report"]]
    starts = [datetime.fromisoformat(text) if text else None for text in texts["start_time"]]
    table["start_text"] = [date_time(x) if x else "" for x in starts]
    table["start_order"] = [_instant(x or datetime.max) for x in starts]
    table["verdict_order"] = [_VERDICT_ORDER.get(x, len(_VERDICT_ORDER)) for x in texts["verdict"]]
    table["is_graded"] = table["readable_share"].notna()
    is_done = table["error"] == ""
    assessed = table[is_done & (table["verdict"] == "")]  # or channels would count twice
    graded = assessed[assessed["is_graded"]]  # An earlier version gave no grades.
    return render(
        "index.html",
        title="Signal quality",
        rows=table.itertuples(),
        files=table["file"].nunique(),
        assessed=len(assessed),
        failed=int((~is_done).sum()),
        ungraded=len(assessed) - len(graded),
        has_ungraded=not table.loc[is_done, "is_graded"].all(),
        version=_version.__version__,
        has_starts=any(starts),
        has_verdicts=any(texts["verdict"]),
        seconds=assessed["duration_s"].sum(),
        usable_share=_share_of_time(assessed, "usable_share"),
        readable_share=_share_of_time(graded, "readable_share"),
    ).decode()


def _share_of_time(rows: pd.DataFrame, column: str) -> float:
    """Return a share of all the rows' time together, or NaN if there are no rows."""
    seconds = rows["duration_s"]
    return float((seconds * rows[column]).sum() / seconds.sum()) if len(rows) else math.nan


def _instant(time: datetime) -> float:
    """Return a number to sort by, for which a time with no zone is taken as UTC."""
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp()


def _link(path: str) -> str:
    # The dot keeps any name from being read as a scheme or a host.
    return "./" + quote(PurePath(path).as_posix(), errors="surrogateescape")
