"""The time of every job on half an hour and on five hours, beside that of `assess`.

python benchmarks/growth.py DATA_FOLDER [--only TEXT]
"""

import argparse
import contextlib
import io
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import corpus
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import wfdb
from numpy.typing import NDArray
from scipy.signal import resample_poly
from tables import show

import biosig_noise as bn
from biosig_noise import datasets, plotting
from biosig_noise.cli import main as command

ECG_FS, PPG_FS, EMG_FS = 250, 125, 1000
SECONDS = 1800, 18_000
Jobs = dict[str, Callable[[], Any]]


def joined(root: Path, modality: str, name: str, fs: int) -> NDArray:
    """Return all whole channels of a set, one after another."""
    channels = [
        resample_poly((x - x.mean()) / x.std(), fs, round(record["fs"]))
        for record in corpus.records(root, modality, name)
        for x in record["signal"]
        if np.isfinite(x).all() and x.std()
    ]
    return np.concatenate(channels)


def quality_jobs(ecg: NDArray, ppg: NDArray, folder: Path) -> Jobs:
    """Return the jobs of assessing, and of using a report."""
    report, fs = bn.assess(ecg, ECG_FS), ECG_FS
    leads, usable = [ecg, np.roll(ecg, 2), -ecg], report.usable_mask.astype(int)
    moves = np.random.default_rng(0).normal(0, 0.2, (3, len(ppg)))
    starts = np.arange(0, report.duration - 10, 60)
    marks = {"start": starts, "end": starts + 5, "usable": np.zeros(len(starts), bool)}
    return {
        "`assess`": lambda: bn.assess(ecg, fs),
        "`assess`, PPG": lambda: bn.assess(ppg, PPG_FS, "ppg"),
        "`assess`, PPG and accelerometer": lambda: bn.assess(
            ppg, PPG_FS, "ppg", acceleration=moves
        ),
        "`assess`, three leads": lambda: bn.assess(leads, fs),
        "`NoiseDetector.fit`, classes": lambda: bn.NoiseDetector(fs).fit(ecg, report.sample_labels),
        "`NoiseDetector.fit`, marks": lambda: bn.NoiseDetector(fs).fit(ecg, usable=usable),
        "`NoiseDetector.score`": lambda: bn.NoiseDetector(fs).score(ecg, report.sample_labels),
        "`intervals` and `windows`": lambda: (report.intervals, report.windows),
        "`with_corrections`": lambda: report.with_corrections(marks).intervals,
        "`to_csv`": lambda: report.to_csv(folder / "a.csv", "windows", overwrite=True),
        "`to_json`": lambda: report.to_json(folder / "a.json", "windows", overwrite=True),
        "`to_wfdb`": lambda: report.to_wfdb(folder / "a.qual", overwrite=True),
        "`to_html`": lambda: report.to_html(folder / "a.html", overwrite=True),
        "`plot`": lambda: drawn(report.plot()),
        "`usable_windows`": lambda: bn.usable_windows(ecg, report=report),
        "`denoise`": lambda: bn.denoise(ecg, report=report),
        "`denoise`, PPG": lambda: bn.denoise(ppg, PPG_FS, "ppg"),
        "`evaluate_labels`": lambda: bn.evaluate_labels(usable, np.roll(usable, 99)),
    }


def beat_jobs(ecg: NDArray, ppg: NDArray, _: Path) -> Jobs:
    """Return the jobs on beats and their intervals."""
    fs, peaks = ECG_FS, bn.detect_beats(ecg, ECG_FS)
    features, classes = bn.beat_features(ecg, fs, peaks), bn.classify_beats(ecg, fs, peaks)
    review, intervals = bn.review_beats(ecg, fs), bn.rr_intervals(ecg, fs)
    beats, labels = review.matrix, review.beats["class"].to_numpy(str)
    return {
        "`detect_beats`": lambda: bn.detect_beats(ecg, fs),
        "`rr_intervals`": lambda: bn.rr_intervals(ecg, fs),
        "`hrv_table`": lambda: bn.hrv_table(ecg, fs),
        "`hrv_table`, PPG": lambda: bn.hrv_table(ppg, PPG_FS, "ppg"),
        "`hrv_from_peaks`": lambda: bn.hrv_from_peaks(peaks, fs),
        "`HRVFeatures`": lambda: bn.HRVFeatures(fs).fit_transform(ecg.reshape(-1, 60 * fs)),
        "`BeatSegmenter`": lambda: bn.BeatSegmenter(fs).fit_transform(ecg),
        "`classify_beats`": lambda: bn.classify_beats(ecg, fs),
        "`cluster_beats`": lambda: bn.cluster_beats(ecg, fs, random_state=0),
        "`review_beats`": lambda: bn.review_beats(ecg, fs),
        "`BeatClassifier`": lambda: bn.BeatClassifier(0).fit(features, classes).predict(features),
        "`ClassMeanClassifier`": lambda: bn.ClassMeanClassifier().fit(beats, labels).predict(beats),
        "`UpsampledClassifier`": lambda: (
            bn.UpsampledClassifier().fit(beats[::2], labels[::2]).predict(beats[1::2])
        ),
        "`plot_beat_means`": lambda: drawn(plotting.plot_beat_means(beats, labels)),
        "`plot_tachogram`": lambda: drawn(plotting.plot_tachogram(intervals)),
        "`plot_poincare`": lambda: drawn(plotting.plot_poincare(intervals)),
    }


def pipeline_jobs(ecg: NDArray, ppg: NDArray, _: Path) -> Jobs:
    """Return the jobs on windows. Each run has its own gain, so that no features are remembered."""
    fs, labels, rng = ECG_FS, bn.assess(ecg, ECG_FS).sample_labels, np.random.default_rng(0)
    table = pd.DataFrame({"ECG": ecg, "label": labels})
    model = bn.WindowedModel(bn.make_noise_pipeline(fs, random_state=0)).fit(ecg, labels)

    def anew(signal: NDArray) -> NDArray:
        return signal * rng.uniform(1, 2)

    def fit(signal: NDArray, fs: int, modality: str = "ecg", **options: Any) -> Any:
        pipeline = bn.make_noise_pipeline(fs, modality, random_state=0, **options)
        return pipeline.fit_predict(anew(signal))

    return {
        "`make_noise_pipeline`": lambda: fit(ecg, fs),
        "`make_noise_pipeline`, PPG": lambda: fit(ppg, PPG_FS, "ppg"),
        "`make_noise_pipeline`, basic": lambda: fit(ecg, fs, features="basic"),
        "`make_noise_pipeline`, learned": lambda: fit(ecg, fs, features="learned"),
        "`make_noise_pipeline`, Ward": lambda: fit(ecg, fs, method="agglomerative"),
        "`compare_clusterings`": lambda: bn.compare_clusterings(model.pipeline, anew(ecg)),
        "`clean_mask`": lambda: bn.clean_mask(model, anew(ecg)),
        "`evaluate`": lambda: bn.evaluate(model, anew(ecg), labels),
        "`silhouette_scorer`": lambda: bn.silhouette_scorer(model, anew(ecg)),
        "`windows_from_table`": lambda: bn.windows_from_table(
            table, fs, channels="ECG", labels="label"
        ),
        "`plot_clusters`": lambda: drawn(plotting.plot_clusters(model, anew(ecg))),
        "`plot_predictions`": lambda: drawn(plotting.plot_predictions(model, anew(ecg))),
    }


def other_jobs(ecg: NDArray, _ppg: NDArray, _: Path) -> Jobs:
    """Return the jobs of simulating, and those on a tenth as long an EMG of eight channels."""
    seconds = len(ecg) / ECG_FS
    emg, _clean = datasets.simulate_emg(seconds / 10, EMG_FS, random_state=0)

    windows = bn.WindowSegmenter(EMG_FS, window=0.25).fit_transform([emg])
    gestures, spectra = np.arange(len(windows)) % 4, datasets.make_spectra(0)
    n_rows = int(seconds)
    rows = np.resize(spectra.spectra, (n_rows, spectra.spectra.shape[1]))
    artifacts = np.resize(spectra.labels, n_rows)
    table = bn.NIRSFeatures(spectra.wavelengths).fit_transform(rows)
    return {
        "`make_recording`": lambda: datasets.make_recording(duration=seconds, random_state=0),
        "`ChannelPCADenoiser`": lambda: bn.ChannelPCADenoiser().fit_transform(windows),
        "`make_emg_pipeline`": lambda: bn.make_emg_pipeline(EMG_FS).fit(windows, gestures),
        "`NIRSFeatures`": lambda: bn.NIRSFeatures(spectra.wavelengths).fit_transform(rows),
        "`NIRSArtifactClassifier`": lambda: (
            bn.NIRSArtifactClassifier(spectra.fs, 0).fit(table, artifacts).predict(table)
        ),
    }


def file_jobs(ecg: NDArray, _ppg: NDArray, folder: Path) -> Jobs:
    """Return the jobs of reading, and the commands."""
    wfdb.wrsamp("rec", ECG_FS, ["mV"], ["II"], ecg[:, None], fmt=["16"], write_dir=str(folder))
    times = np.arange(len(ecg)) / ECG_FS
    pd.DataFrame({"time": times, "ECG": ecg}).round(4).to_csv(folder / "table.csv", index=False)

    def run(name: str, *options: str) -> None:
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            if command([name, str(folder / "rec.hea"), *options]):
                raise RuntimeError(f"The command {name} failed.")

    return {
        "`read_recording`, WFDB": lambda: bn.read_recording(folder / "rec.hea"),
        "`read_recording`, CSV": lambda: bn.read_recording(folder / "table.csv"),
        "The command `info`": lambda: run("info"),
    } | {
        f"The command `{name}`": lambda x=name: run(x, "--out", str(folder / x), "--overwrite")
        for name in ("assess", "hrv", "beats", "cluster")
    }


def drawn(display: Any) -> None:
    """Render a plot."""
    display.figure_.canvas.draw()
    plt.close("all")


def seconds_of(job: Callable[[], Any]) -> float:
    """Return the least time of three runs."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    """Print each job's time over that of `assess` on half an hour, and how it grows."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", default="", help="time only the jobs with this in their name")
    options = parser.parse_args()
    ecg = joined(options.data, "ecg", "svdb", ECG_FS)
    ppg = joined(options.data, "ppg", "cinc2015", PPG_FS)
    times: dict[str, list[float]] = {}
    for seconds in SECONDS:
        signals = ecg[: seconds * ECG_FS], ppg[: seconds * PPG_FS]
        for jobs in quality_jobs, beat_jobs, pipeline_jobs, other_jobs, file_jobs:
            with tempfile.TemporaryDirectory() as folder:
                for name, job in jobs(*signals, Path(folder)).items():
                    if options.only in name or name == "`assess`":
                        times.setdefault(name, []).append(seconds_of(job))
    unit = times["`assess`"][1] / 10
    rows = {
        name: {"Half an hour": f"{short / unit:.2f}", "Five hours": f"{long / unit / 10:.2f}"}
        for name, (short, long) in times.items()
    }
    show("Time for each hour, over that of a long `assess`", rows)


if __name__ == "__main__":
    main()
