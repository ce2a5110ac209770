"""The kernels beneath `assess`, each against a slow, obvious version."""

from itertools import groupby, pairwise

import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from biosig_noise._kernels import frames, resample, similarity
from biosig_noise.quality._network import DILATIONS, shipped_network

with_gaps = st.lists(st.sampled_from([0.0, 0.0, 1.0, 2.5, np.nan, np.inf]), min_size=1, max_size=60)


@given(with_gaps, st.integers(2, 4))
def test_dead_runs_and_their_bridges(values, least_held):
    known = [i for i, value in enumerate(values) if np.isfinite(value)]
    repeats = [list(places) for _, places in groupby(known, values.__getitem__)]
    held = {i for places in repeats if len(places) >= least_held for i in places}
    expected, at = [], 0
    for value, run in groupby(values, lambda v: v if np.isfinite(v) else None):
        n = len(list(run))
        if value is None or at in held:
            expected.append([at, at + n, int(value is not None)])
        at += n
    samples = np.array(values)
    runs = frames.dead_runs(samples, least_held)
    assert runs.tolist() == expected
    living = [i for i in range(at) if not any(start <= i < stop for start, stop, _ in expected)]
    bridged = np.interp(range(at), living, samples[living]) if living else np.zeros(at)
    frames.bridge(samples, runs)
    assert_allclose(samples, bridged, atol=1e-12)


@given(st.lists(st.integers(-2, 2), min_size=48, max_size=48))
def test_frame_measures(values):
    samples, borders = np.array(values, np.float32), np.array([1, 5, 20, 48])
    for row, (start, stop) in zip(
        frames.frame_extremes(samples, borders), pairwise(borders), strict=True
    ):
        frame = samples[start:stop]
        same, low, high = frame[1:] == frame[:-1], frame.min(), frame.max()
        shares = [np.mean(same & (frame[1:] == level)) for level in (low, high)]
        assert_allclose(row, [low, high, *shares, same.mean(), frame.var()], atol=1e-5)

    rows = samples.reshape(4, 12)
    quarters = (rows.reshape(4, 4, 3) ** 2).mean(axis=2)
    expected = [quarters.mean(1), quarters.min(1), np.median(quarters, 1), rows.min(1), rows.max(1)]
    assert_allclose(frames.frame_levels(samples, 4, 12), expected, atol=1e-5)

    waves = np.ascontiguousarray(rows[:2, :9])
    expected = [waves @ (samples[at : at + 9] - samples[at]) for at in borders[:3]]
    assert_allclose(frames.projections(samples, borders[:3], waves), expected, atol=1e-5)


@given(with_gaps, st.integers(0, 9), st.integers(0, 3), st.floats(0, 1))
def test_running_quantile(values, before, after, share):
    values = np.where(np.isfinite(values), values, np.nan)
    near = [values[max(i - before, 0) : i + after + 1] for i in range(len(values))]
    expected = [np.nan if np.isnan(v).all() else np.nanquantile(v, share) for v in near]
    assert_allclose(frames.running_quantile(values, before, after, share), expected, atol=1e-12)


@given(st.floats(100, 5000), st.floats(0, 39))
def test_resampling_keeps_a_tone_in_time_and_removes_mains(fs, frequency):
    def tone(time, frequency):
        return np.cos(2 * np.pi * frequency * time + 1)

    time = np.arange(round(4 * fs)) / fs
    samples = (tone(time, frequency) + tone(time, 50)).astype(np.float32)
    result = resample.resample(samples, resample.sinc_table(fs, 40, 48), fs, fs / 96, 192)
    assert_allclose(result, tone(1 + np.arange(192) / 96, frequency), atol=0.01)


def test_mismatches_in_single_precision():
    row = np.random.default_rng(0).normal(size=600).astype(np.float32)
    expected = naive.mismatches(row.astype(float), 12, 24, 100)
    assert_allclose(similarity.mismatches(row[None], 12, 24, 100)[0], expected, rtol=1e-4)


@pytest.mark.parametrize("n", [4, 30])
def test_the_network_equals_a_loop_over_windows(n):
    network, rng = shipped_network("ppg"), np.random.default_rng(0)
    features = rng.normal(size=(n, len(network.first) - 1)).astype(np.float32)
    living = [i for i in range(n) if i % 7 != 2]

    def layer(matrix, *parts):
        return np.maximum(np.concatenate([*parts, [1]]) @ matrix, 0)

    state = {i: layer(network.first, features[i]) for i in living}
    none = 0 * state[0]
    for reach, matrix in zip(DILATIONS, network.layers, strict=True):
        state = {
            i: own + layer(matrix, state.get(i - reach, none), state.get(i + reach, none), own)
            for i, own in state.items()
        }
    result = network.hidden(features, np.isin(range(n), living))
    assert_allclose(result, [state.get(i, none) for i in range(n)], rtol=1e-3, atol=1e-2)


@given(st.integers(1, 130), st.integers(0, 99))
def test_the_network_against_a_loop_over_windows(n, seed):
    rng, network = np.random.default_rng(seed), shipped_network("ppg")
    features = rng.normal(size=(n, len(network.first) - 1)).astype(np.float32) / 10
    is_present = rng.random(n) < 0.8
    states = {
        i: np.maximum(np.append(features[i], 1) @ network.first, 0)
        for i in np.flatnonzero(is_present)
    }
    nothing = np.zeros(network.first.shape[1])
    for reach, layer in zip(DILATIONS, network.layers, strict=True):
        states = {
            i: own
            + np.maximum(
                np.hstack([*(states.get(i + step, nothing) for step in (-reach, reach, 0)), 1])
                @ layer,
                0,
            )
            for i, own in states.items()
        }
    expected = [np.append(states.get(i, nothing), 1) @ network.head for i in range(n)]
    assert_allclose(network.logits(network.hidden(features, is_present)), expected, 1e-3, 1e-3)
