"""The time of each way into the package, on short and long inputs, as ratios within one run.

python benchmarks/interfaces.py DATA_FOLDER
"""

import argparse
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import corpus
import neurokit2 as nk
import numpy as np
import sleepecg
from numpy.typing import NDArray
from scipy.signal import resample_poly
from speed import FS, time_ratio, with_neurokit
from tables import show

import biosig_noise as bn


def holter_hour(root: Path) -> NDArray:
    """Return an hour of the first leads of `svdb`, one patient after another."""
    leads = [
        resample_poly(lead - lead.mean(), FS, round(record["fs"]))
        for record in corpus.records(root, "ecg", "svdb")
        if np.isfinite(lead := record["signal"][0]).all()
    ]
    return np.resize(np.concatenate(leads), 3600 * FS)


def hrv_by_neurokit(hour: NDArray) -> None:
    """Compute the measures of time and frequency for every five minutes."""
    for part in hour.reshape(12, -1):
        peaks = nk.ecg_peaks(nk.ecg_clean(part, FS), FS, correct_artifacts=True)[1]
        nk.hrv_time(peaks, FS), nk.hrv_frequency(peaks, FS)


def streamed(signal: NDArray) -> None:
    """Push a signal in chunks of 0.2 s."""
    stream = bn.NoiseDetector(FS).stream()
    for chunk in signal.reshape(-1, FS // 5):
        stream.push(chunk)


def python(*arguments: object) -> None:
    """Run a new interpreter."""
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)


def batch(folder: Path) -> None:
    """Run the command on a folder, with all its outputs."""
    with tempfile.TemporaryDirectory() as out:
        python("-m", "biosig_noise", "assess", folder, "--out", out)


def main() -> None:
    """Print each ratio."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    root = parser.parse_args().data
    hour, folder = holter_hour(root), root / "cinc2017"
    strips, minutes = hour.reshape(-1, 10 * FS), hour[: 300 * FS]
    files = f"glob.glob({str(folder / '*.hea')!r})"
    loop = f"import biosig_noise as bn, glob; [bn.assess(bn.read_recording(x)) for x in {files}]"
    pairs = {
        "NeuroKit2's `templatematch` over `assess`, an hour": (
            partial(with_neurokit, hour),
            partial(bn.assess, hour, FS),
        ),
        "The same, a call for each 10 s": (
            partial(with_neurokit, strips[:100]),
            lambda: [bn.assess(strip, FS) for strip in strips[:100]],
        ),
        "NeuroKit2's HRV over `hrv_table`, an hour": (
            partial(hrv_by_neurokit, hour),
            partial(bn.hrv_table, hour, FS),
        ),
        "`detect_beats` over sleepecg, a call for each 10 s": (
            lambda: [bn.detect_beats(strip, FS) for strip in strips],
            lambda: [sleepecg.detect_heartbeats(strip, FS) for strip in strips],
        ),
        "`NoiseDetector.predict` of 360 strips over that of one hour": (
            partial(bn.NoiseDetector(FS).predict, strips),
            partial(bn.NoiseDetector(FS).predict, hour),
        ),
        "A stream in chunks of 0.2 s over `assess` on one thread": (
            partial(streamed, minutes),
            partial(bn.assess, minutes, FS, n_jobs=1),
        ),
        "`--help` over importing scikit-learn": (
            partial(python, "-m", "biosig_noise", "--help"),
            partial(python, "-c", "import sklearn.base"),
        ),
        "The command on 560 short files over a loop that reads and assesses them": (
            partial(batch, folder),
            partial(python, "-c", loop),
        ),
    }
    warnings.simplefilter("ignore")
    ratios = {name: {"Ratio": f"{time_ratio(*two, pairs=3):.3g}"} for name, two in pairs.items()}
    show("Time", ratios)


if __name__ == "__main__":
    main()
