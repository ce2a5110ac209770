"""The error of `denoise` against the clean original, beside no filter and NeuroKit2's cleaning.

python benchmarks/denoise.py DATA_FOLDER
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import corpus
import neurokit2 as nk
import noises
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.signal import butter, sosfiltfilt
from tables import show

import biosig_noise as bn

SETS = {"ecg": ("qtdb", "svdb"), "ppg": ("bidmc", "welltory")}
STRIPS = 8  # of each set, one from a record
SECONDS, NOISY = 50, (10, 40)  # a strip, and the part of it that gets noise and is scored
# Each noise's signal-to-noise ratios in dB, against the signal's RMS. A report's SNR is taken
# against the beats' height, and so is about 7 dB higher in an ECG and 1 dB in a PPG.
LEVELS = {"wander": (0, -6, -12), "hum": (12, 6, 0), "muscle": (18, 12, 6), "mixed": (12, 6)}
QRS, ST = (-0.05, 0.05), (0.08, 0.12)  # seconds from the R peak
PR = (-0.09, -0.06)


def strips(root: Path, modality: str) -> Iterator[tuple[NDArray, float]]:
    """Yield the first wholly clean strip of the first records that have one, and its rate."""
    for name in SETS[modality]:
        found = 0
        for record in corpus.records(root, modality, name):
            fs = float(record["fs"])
            signal = record["signal"][0, : round(300 * fs)]
            windows, _ = bn.quality.usable_windows(signal, fs, modality, window=SECONDS, clean=True)
            if len(windows):
                yield windows[0], fs
                if (found := found + 1) == STRIPS:
                    break


def spoiled(
    root: Path, original: NDArray, fs: float, modality: str, seed: int
) -> Iterator[tuple[str, NDArray]]:
    """Yield the strip untouched, and with each noise at each level."""
    start, stop = NOISY
    sources = {
        kind: (bn.datasets.simulate_noise(kind, stop, fs, modality=modality, random_state=seed), fs)
        for kind in ("wander", "hum", "muscle")
    }
    if modality == "ecg":
        muscle = noises.recorded(root, np.empty(0))[bn.Label.MUSCLE]
        for kind, noise in ("wander", noises.excerpt(root, "bw")), ("muscle", muscle):
            first = np.random.default_rng(seed).integers(len(noise) - stop * noises.FS)
            sources[f"recorded {kind}"] = noise[first:, seed % 2], noises.FS

    # A wander that began at once would be a step, which is another kind of noise.
    onset = np.interp(
        np.arange(len(original)) / fs, [start, start + 2, stop - 2, stop], [0, 1, 1, 0]
    )

    def added(kind: str, level: float) -> NDArray:
        noise, rate = sources[kind]
        where = {"fs": fs, "noise_fs": rate, "start": start, "stop": stop}
        return onset * (bn.datasets.add_noise(original, noise, level, **where) - original)

    yield "Untouched", original
    for kind in sorted(sources, key=lambda name: name.split()[-1], reverse=True):
        for level in LEVELS[kind.split()[-1]]:
            yield f"{kind.capitalize()}, {level} dB", original + added(kind, level)
    for level in LEVELS["mixed"]:
        mixed = added("wander", level - 18) + added("hum", level) + added("muscle", level)
        yield f"All three, {level} dB (wander {level - 18})", original + mixed


def errors(
    original: NDArray, noisy: NDArray, fs: float, modality: str, peaks: NDArray
) -> dict[tuple[str, str], float]:
    """Return each method's errors over the samples that `denoise` keeps, by measure and method."""
    ours = bn.quality.denoise(noisy, fs, modality)
    clean = getattr(nk, f"{modality}_clean")
    outputs = {"None": noisy, "Ours": ours, "NeuroKit2": clean(noisy, sampling_rate=fs)}
    is_scored = np.zeros(len(original), bool)
    is_scored[round(NOISY[0] * fs) : round(NOISY[1] * fs)] = True
    n_noisy, is_scored = is_scored.sum(), is_scored & np.isfinite(ours)
    found = {("Kept", ""): is_scored.sum() / n_noisy}
    found["Filtered", ""] = (ours != noisy)[is_scored].sum() / n_noisy
    if is_scored.sum() < 2 * fs:
        return found

    # An original has some wander of its own, and no method is blamed for removing or keeping it.
    steady = sosfiltfilt(butter(5, 0.5, "high", fs=fs, output="sos"), original)
    size = steady[is_scored].std()
    for method, out in outputs.items():
        found["RMS", method] = min((out - x)[is_scored].std() for x in (original, steady)) / size
    found["RMS", "NeuroKit2 against itself"] = (
        outputs["NeuroKit2"] - clean(original, sampling_rate=fs)
    )[is_scored].std() / size

    if modality == "ecg":
        pr, qrs, st = (
            peaks[:, None] + np.arange(round(a * fs), round(b * fs) + 1) for a, b in (PR, QRS, ST)
        )
        is_whole = is_scored[np.hstack([pr, qrs, st])].all(axis=1)
        for method, out in outputs.items() if is_whole.any() else ():
            # Both are read against the beat's own PR segment, as on paper.
            error = (out - original) / size
            level = error[pr[is_whole]].mean(axis=1, keepdims=True)
            found["QRS", method] = np.sqrt(np.mean((error[qrs[is_whole]] - level) ** 2))
            found["ST", method] = np.sqrt(np.mean((error[st[is_whole]] - level).mean(axis=1) ** 2))
    return found


def main() -> None:
    """Print a table for each modality. Errors are means over strips, in % of the original's RMS."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    root = parser.parse_args().data
    for modality in SETS:
        results: dict[str, list] = {}
        for seed, (original, fs) in enumerate(strips(root, modality)):
            peaks = bn.detect_beats(original, fs, modality)
            peaks = peaks[(peaks > NOISY[0] * fs) & (peaks < NOISY[1] * fs)]
            for name, noisy in spoiled(root, original, fs, modality, seed):
                results.setdefault(name, []).append(errors(original, noisy, fs, modality, peaks))
        rows: dict[str, dict] = {name: {} for name in results}
        for name, found in results.items():
            for (measure, method), mean in pd.DataFrame(found).mean().items():
                column = method if method.endswith("itself") else measure
                rows[name][column] = (*rows[name].get(column, ()), round(100 * mean))
        n_strips = len(results["Untouched"])
        show(f"{modality.upper()}, {n_strips} strips: no filter / ours / NeuroKit2", rows)


if __name__ == "__main__":
    main()
