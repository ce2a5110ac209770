"""What a table's times do to its samples: rounded, batched, late, lost and irregular."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from biosig_noise.io import read_labels, read_recording
from biosig_noise.io._table import timeline

ROWS = np.arange(6000)
VALUES = np.random.default_rng(0).normal(size=len(ROWS)).round(3)


def noise(scale):
    return np.random.default_rng(1).uniform(0, scale, len(ROWS))


def batched(fs, size, jitter=0.0):
    return (ROWS // size * size) / fs + noise(jitter)[ROWS // size]


def stalled(fs):
    return np.where((ROWS > 500) & (ROWS < 700), 700, ROWS) / fs


def queued(fs):
    """Hold up some rows by as much as 20 periods, and the rows behind them."""
    late = np.where(noise(1) > 0.98, noise(20)[::-1], 0)
    return np.maximum.accumulate(ROWS + late) / fs


CLOCKS = {
    **{f"{fs} Hz in ms": (fs, (ROWS / fs).round(3)) for fs in (128, 300, 360, 512, 700, 800, 900)},
    "1000 Hz in ms": (1000, (ROWS / 1000).round(3)),
    "2000 Hz in ms": (2000, ROWS // 2 / 1000),
    "125 Hz in 10 ms": (125, (ROWS / 125).round(2)),
    "whole seconds": (64, (ROWS + 20) // 64),
    "single precision": (250, (ROWS / 250 + 20_000).astype(np.float32).astype(float)),
    "slight jitter": (130, ROWS / 130 + noise(0.001)),
    "batches": (250, batched(250, 20)),
    "late batches": (250, batched(250, 20, jitter=0.02)),
    "bursts": (250, batched(250, 20, jitter=0.01) + ROWS % 20 * 1e-4),
    "a busy logger": (250, queued(250)),
    "a stall": (250, stalled(250)),
}


@pytest.fixture(params=["short", "long"])
def table(request, monkeypatch):
    if request.param == "long":  # a long table is first tried on the grid of its head
        monkeypatch.setattr(timeline, "HEAD_ROWS", 1000)

    def write(times, values, **more):
        return pd.DataFrame({"time (s)": times, "x": values, **more})

    return write


@pytest.mark.parametrize("clock", CLOCKS)
def test_regular_samples_come_back_unchanged(table, clock):
    fs, times = CLOCKS[clock]
    recording = read_recording(table(times, VALUES))
    assert recording.fs == fs
    assert_array_equal(recording.signal, VALUES)


@pytest.mark.parametrize("clock", CLOCKS)
def test_gaps_keep_later_samples_on_time(table, clock):
    fs, times = CLOCKS[clock]
    lost = np.isin(ROWS, [*range(1900, 2220), *range(4140, 4780)])
    recording = read_recording(table(times[~lost], VALUES[~lost]))
    assert recording.fs == pytest.approx(fs, rel=1e-3)
    places = np.flatnonzero(~np.isnan(recording.signal))
    assert_array_equal(recording.signal[places], VALUES[~lost])
    # Coarse or late times cannot tell a gap's length to the sample.
    assert_allclose(places, ROWS[~lost], atol=1.5 * np.ptp((times * fs - ROWS)[1019:2000:320]) + 2)


@pytest.mark.parametrize("clock", ["128 Hz in ms", "1000 Hz in ms", "slight jitter"])
@pytest.mark.parametrize("share", [0.001, 0.05, 0.2])
def test_single_lost_samples(table, clock, share):
    _, times = CLOCKS[clock]
    lost = (np.random.default_rng(2).random(len(ROWS)) < share) & (ROWS % ROWS[-1] > 0)
    signal = read_recording(table(times[~lost], VALUES[~lost])).signal
    assert_array_equal(signal, np.where(lost, np.nan, VALUES))


@pytest.mark.parametrize(
    "times",
    [
        np.cumsum(0.005 + noise(0.01)),
        np.cumsum(0.005 + noise(0.01)).round(3),
        ROWS / 100 + noise(0.008),
        np.cumsum(np.where(ROWS < 3000, 0.008, 0.01)),
    ],
    ids=["wandering", "wandering in ms", "jittered", "change of rate"],
)
def test_irregular_samples_go_onto_a_grid(table, times):
    times = np.delete(times - times[0], range(1000, 1100))
    path = table(times, np.sin(6 * times), label=(times > 30).astype(int))
    recording = read_recording(path)
    grid = np.arange(len(recording.signal)) / recording.fs
    gap = np.isnan(recording.signal)
    assert gap.sum() / recording.fs == pytest.approx(times[1000] - times[999], abs=0.02)
    assert_allclose(recording.signal[~gap], np.sin(6 * grid[~gap]), atol=0.003)

    assert np.count_nonzero(read_labels(path) != np.where(gap, -1, grid > 30)) <= 1
    part = read_recording(path, start=900 / recording.fs, stop=1300 / recording.fs)
    assert_array_equal(part.signal, recording.signal[900:1300])


@pytest.mark.parametrize("count", [500, 6000])
def test_random_times_are_not_taken_for_a_queue(table, count):
    times = np.sort(noise(count / 200)[:count])
    recording = read_recording(table(times, times - times[0]))
    grid = np.arange(len(recording.signal)) / recording.fs
    assert np.nanmax(abs(recording.signal - grid)) < 1e-9
    assert np.isnan(recording.signal).mean() < 0.1
