"""Balanced accuracy of "usable" on other subjects, against the number of marked windows.

python benchmarks/adapt.py DATA_FOLDER
"""

import sys
from collections import defaultdict
from pathlib import Path

import corpus
import numpy as np
import sets
from numpy.typing import NDArray
from sets import Case
from tables import show

import biosig_noise as bn
from training.manifest import marked

COUNTS = (2, 10, 50, 250)
SPLITS = 6
WINDOW = 2.0  # seconds


def with_marks(records: list[dict], *names: str, are_good: bool = False) -> list[Case]:
    """Return each channel, marked 1 outside the spans of these names, or else inside them."""
    return [
        Case(signal, 1 * (marked(x, i, *names) == are_good), x["fs"], str(x["subject"]))
        for x in records
        for i, signal in enumerate(x["signal"])
    ]


def marked_sets(root: Path) -> dict[str, tuple[str, list[Case]]]:
    """Return sets that no model was fitted on, with their sources' marks of good and bad."""
    board = corpus.records(root, "ecg", "ads1293", part="fit")
    sessions = [record | {"subject": i} for i, record in enumerate(board)]  # all of one person
    watch = corpus.records(root, "ppg", "wesad_e4")
    running = [Case(x.signal, 1 - x.labels, x.fs, x.subject) for x in sets.ppg_running(root)]
    return {
        "`ads1293`": ("ecg", with_marks(sessions, "corrupted")),
        "`svdb`": ("ecg", with_marks(corpus.records(root, "ecg", "svdb"), "noisy")),
        "`wesad_e4`": ("ppg", with_marks(watch, *watch[0]["span_names"], are_good=True)),
        "`ppg_running`": ("ppg", running),
    }


def some_marks(cases: list[Case], count: int, rng: np.random.Generator) -> list[NDArray]:
    """Return the marks of random windows, half of them mostly good and half mostly bad."""
    windows = defaultdict(list)
    for i, case in enumerate(cases):
        length = round(WINDOW * case.fs)
        for start in range(0, len(case.labels) - length, length):
            part = slice(start, start + length)
            windows[case.labels[part].mean() > 0.5].append((i, part))
    marks = [np.full(len(case.labels), -1) for case in cases]
    for own in windows.values():
        for i, part in (own[k] for k in rng.permutation(len(own))[: count // 2]):
            marks[i][part] = cases[i].labels[part]
    return marks


def scores(modality: str, cases: list[Case], rng: np.random.Generator) -> dict[str, float]:
    """Return the score on half of the subjects, after more and more marks of the others."""
    subjects = rng.permutation(sorted({case.subject for case in cases}))
    fit = [case for case in cases if case.subject in subjects[::2]]
    test = [case for case in cases if case.subject in subjects[1::2]]
    marks = {str(count): some_marks(fit, count, rng) for count in COUNTS}
    marks = {"None": None} | marks | {"All": [case.labels for case in fit]}

    def recordings(own: list[Case]) -> list[bn.Recording]:
        return [bn.Recording(case.signal, case.fs, modality=modality) for case in own]

    return {
        name: bn.NoiseDetector()
        .fit(recordings(fit), usable=usable)
        .score(recordings(test), usable=[case.labels for case in test])
        for name, usable in marks.items()
    }


def main(root: Path) -> None:
    """Print the mean over the splits, and the worst change that any split saw."""
    rows = {}
    for name, (modality, cases) in marked_sets(root).items():
        splits = [scores(modality, cases, np.random.default_rng(seed)) for seed in range(SPLITS)]
        rows[name] = {count: float(np.mean([x[count] for x in splits])) for count in splits[0]}
        rows[name]["Worst change"] = min(min(list(x.values())[1:]) - x["None"] for x in splits)
    show("Marked windows", rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
