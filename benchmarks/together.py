"""Precision and yield with all of a record's channels, and with its accelerometer.

python benchmarks/together.py DATA_FOLDER
"""

import sys
from collections.abc import Callable
from pathlib import Path

import corpus
import numpy as np
from intervals import precision_and_yield, score_intervals, score_rates
from tables import show

import biosig_noise as bn

Arguments = Callable[[dict], tuple]


def first(record: dict) -> tuple:
    """Return the first channel, and no options."""
    return record["signal"][0], {}


def every(record: dict) -> tuple:
    """Return all channels, and no options."""
    return record["signal"], {}


def moving(arguments: Arguments) -> Arguments:
    """Add the accelerometer to some arguments."""
    return lambda x: (
        arguments(x)[0],
        {"acceleration": x["acc"], "acceleration_fs": float(x["acc_fs"])},
    )


def figures(root: Path, modality: str, name: str, arguments: Arguments) -> tuple[float, float]:
    """Return precision and yield: of the intervals, or of the rates where there are no beats."""
    answers, n_true = [], 0
    for record in corpus.with_beats(root, modality, name) or corpus.records(root, modality, name):
        signal, options = arguments(record)
        report = bn.assess(signal, record["fs"], modality, **options)
        times, peaks = report.beat_times, report.peaks
        is_usable = report.has_usable_beats_between(peaks[:-1], peaks[1:])
        if {"beats", "beat_times"} & record.keys():
            reference = corpus.Reference.of(record)
            answers.append(score_intervals(times, is_usable, reference, modality)[1])
            n_true += reference.is_reliable.sum()
        else:
            answers.append(score_rates(times, is_usable, record))
            n_true += len(record["hr"])
    return precision_and_yield(np.concatenate(answers), n_true)


def main(root: Path) -> None:
    """Print the table."""
    plain = {"First channel": first, "All channels": every}
    both = plain | {"First, accelerometer": moving(first), "All, accelerometer": moving(every)}
    sets = [("ecg", "svdb", plain), ("ecg", "qtdb", plain), ("ppg", "welltory", plain)]
    sets += [("ppg", "butppg", plain)]
    sets += [("ppg", name, both) for name in ("troika", "bami1", "bami2", "spc2015_test")]
    rows = {
        f"{modality.upper()} `{name}`": {
            use: figures(root, modality, name, arguments) for use, arguments in uses.items()
        }
        for modality, name, uses in sets
    }
    show("Precision / yield", rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
