"""The network's description of each window."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import resample_poly

import biosig_noise as bn
from biosig_noise import Label, datasets, model
from biosig_noise.features import _learned

modalities = pytest.mark.parametrize("modality", ["ecg", "ppg"])


def features(signal, fs, modality):
    return bn.make_noise_pipeline(fs, modality, "learned")[:-1].fit_transform(signal)


@modalities
def test_a_stack_of_excerpts_gives_what_each_gives_alone(modality):
    network, simulate = model.shipped_network(modality), getattr(datasets, f"simulate_{modality}")
    excerpts = np.array([simulate(6, 130, random_state=seed) for seed in range(3)])
    embedding, logits = model.embed(network, excerpts, 130)
    for excerpt, own, own_logits in zip(excerpts, embedding, logits, strict=True):
        inputs = model.Inputs.of(excerpt, 130, range(12), network.config)
        expected = model.predict(network, inputs, is_inverted=False)
        assert_allclose(own, expected.embedding.clip(0), atol=1e-4)
        assert_allclose(own_logits, expected.classes, atol=1e-4)


@modalities
def test_gain_offset_polarity_and_rate_hardly_matter(modality):
    signal = getattr(datasets, f"simulate_{modality}")(20, 250, random_state=0)
    expected = features(signal, 250, modality)
    assert expected.min() == 0 < expected.max() <= 1
    assert_allclose(features(3e4 - 1e3 * signal, 250, modality), expected, atol=1e-3)
    faster = features(resample_poly(signal, 2, 1, padtype="line"), 500, modality)
    assert np.linalg.norm(faster - expected, axis=1).max() < 0.15


def test_a_gap_spoils_only_its_own_row():
    signal = datasets.simulate_ecg(20, 250, random_state=0)
    signal[1600] = np.nan
    assert_array_equal(np.isnan(features(signal, 250, "ecg")).any(axis=1), np.arange(10) == 3)


@modalities
def test_clusters_carry_over_to_another_subject(modality):
    one, other = (datasets.make_recording(modality, duration=300, random_state=x) for x in (0, 1))
    pipeline = bn.make_noise_pipeline(one.fs, modality, "learned", n_clusters=8, random_state=0)
    assert (
        bn.WindowedModel(pipeline).fit(one.signal, one.labels).score(other.signal, other.labels)
        > 0.8
    )


def test_a_model_of_clean_signal_rejects_what_it_never_saw():
    ecg = datasets.simulate_ecg(40, 250, random_state=0)
    pipeline = bn.make_noise_pipeline(250, features="learned", n_clusters=2, random_state=0)
    fitted = bn.WindowedModel(pipeline).fit([ecg], [Label.CLEAN])
    for signal in np.zeros(2500), np.random.default_rng(0).normal(size=2500):
        assert not bn.clean_mask(fitted, signal).any()
    assert bn.clean_mask(fitted, ecg).all()


def test_a_pickle_keeps_its_own_network(monkeypatch):
    windows = datasets.simulate_ecg(8, 250, random_state=0).reshape(2, -1)
    fitted = bn.LearnedFeatures(250).fit(windows)
    expected, saved = fitted.transform(windows), pickle.dumps(fitted)
    shipped = model.shipped_network("ecg")
    refitted = shipped.with_layer("embed", -shipped.layers["embed"])
    monkeypatch.setattr(_learned, "shipped_network", lambda _: refitted)
    assert_array_equal(pickle.loads(saved).transform(windows), expected)
    assert not np.allclose(bn.LearnedFeatures(250).fit_transform(windows), expected)
