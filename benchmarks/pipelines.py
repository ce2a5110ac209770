"""The time of a search from a raw hour, and how the time of neighbours grows with the beats.

python benchmarks/pipelines.py DATA_FOLDER
"""

import argparse
from functools import partial
from itertools import count, islice
from pathlib import Path

import neurokit2 as nk
import numpy as np
import sets
from numpy.typing import NDArray
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from speed import time_ratio
from tables import show

import biosig_noise as bn

FS = sets.FS
_OFFSETS = count(1)


def unseen(signal: NDArray) -> NDArray:
    """Return the signal at a new offset, so that no earlier call's features can be reused."""
    return signal + next(_OFFSETS)


def search(signal: NDArray) -> None:
    """Try seven values of k in five folds."""
    grid = {"noiseclusterer__n_clusters": range(2, 9)}
    GridSearchCV(bn.make_noise_pipeline(FS, random_state=0), grid).fit(unseen(signal))


def with_neurokit(signal: NDArray) -> None:
    """Compute NeuroKit2's template match in one pass."""
    nk.ecg_quality(nk.ecg_clean(signal, FS), sampling_rate=FS, method="templatematch")


def vote(beats: NDArray, classes: NDArray, estimator: object = None) -> None:
    """Fit on every other beat, and predict the rest."""
    bn.UpsampledClassifier(estimator, 0).fit(beats[::2], classes[::2]).predict(beats[1::2])


def main() -> None:
    """Print the ratios."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    patients = list(islice(sets.patients(parser.parse_args().data), 20))
    hour = np.concatenate([p.signal for p in patients[:2]])[: 3600 * FS]
    beats = bn.BeatSegmenter(FS).transform(
        [p.signal for p in patients], [p.beats for p in patients]
    )
    classes = np.concatenate([bn.beat_classes(p.symbols) for p in patients])
    every = partial(vote, np.nan_to_num(beats), classes)
    tenth = partial(vote, *(x[: len(x) // 10] for x in every.args))
    pairs = {
        "A search over k, over one pass of NeuroKit2": (
            partial(search, hour),
            partial(with_neurokit, hour),
        ),
        "The same, where the folds start between windows": (
            partial(search, hour[:-FS]),
            partial(with_neurokit, hour[:-FS]),
        ),
        "`UpsampledClassifier`, twenty patients over two": (every, tenth),
        "The same twenty with `KNeighborsClassifier()`, over the default": (
            partial(every, KNeighborsClassifier()),
            every,
        ),
    }
    show("Time", {name: {"Ratio": f"{time_ratio(*pair, 1):.2f}"} for name, pair in pairs.items()})


if __name__ == "__main__":
    main()
