"""A few steps of the code that makes the shipped models. It needs PyTorch, and no recordings."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

torch = pytest.importorskip("torch")
pytest.importorskip("neurokit2")
pytest.importorskip("sleepecg")

from biosig_noise.model import CONFIGS, Network, predict, shipped_network  # noqa: E402
from training import confidence, fit, lesson, manifest, recipe, simulated, slips  # noqa: E402
from training.clip import Clip  # noqa: E402
from training.draw import Draw  # noqa: E402
from training.network import WaveNetwork  # noqa: E402
from training.noises import Noises  # noqa: E402

modalities = pytest.mark.parametrize("modality", ["ecg", "ppg"])


@pytest.fixture(scope="module")
def library():
    """Simulated hearts and noises stand in for the recorded ones."""
    draw = Draw(0)
    clean_sources = {
        name: [simulated.from_the_package(name, 300, draw) for _ in range(4)] for name in CONFIGS
    }
    clean_sources["ecg"][0].ventricular_beats = clean_sources["ecg"][0].beats[2:9]
    kinds = "motion", "muscle", "wander", "muscle and motion", "acceleration"
    recorded = {kind: [draw.band(30_000, 360, 0.5, 20)] for kind in kinds}
    return SimpleNamespace(
        clean_sources=clean_sources,
        shares={name: {name: 50} for name in CONFIGS},
        noises={name: Noises(name, recorded) for name in CONFIGS},
        episodes=[simulated.fibrillation(40, draw)],
        ectopic=clean_sources["ecg"][:1],
        is_finishing=False,
    )


@pytest.fixture(autouse=True)
def _small_batches(monkeypatch):
    monkeypatch.setattr(fit, "BATCH_SECONDS", 60)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def test_the_manifest_holds_nothing_that_may_not_be_fitted_on():
    parts = "ecg", "ppg", "ecg_noise", "ppg_noise", "beats"
    sources = [source for part in parts for source in manifest.sources(part)]
    assert all(source.credit and source.terms for source in sources)
    forbidden = "test", "troika", "bami", "spc2015", "wesad", "probe_off", "myo"
    assert [source.path for source in sources if any(w in source.path for w in forbidden)] == []


@modalities
@pytest.mark.parametrize("is_finishing", [False, True])
def test_clips_are_seeded_and_their_targets_are_chances(
    library, modality, is_finishing, monkeypatch
):
    monkeypatch.setattr(library, "is_finishing", is_finishing)

    def examples():
        draw = Draw(1)
        return [
            recipe.draw_clip(library, modality, 9, draw).example(CONFIGS[modality])
            for _ in range(60)
        ]

    for one, again in zip(examples(), examples(), strict=True):
        assert_array_equal(one.rows, again.rows)
        assert np.isfinite(one.rows).all()
        assert np.isfinite(one.measures).all()
        assert one.classes.min() >= 0
        assert one.classes.sum(axis=1).max() < 1.01
        assert not (one.bumps > 1).any()


@modalities
def test_a_short_fit_gives_a_file_that_runs(library, modality, tmp_path):
    network = fit.fit_network(library, modality, 6, 3, tmp_path / "checkpoint.pt")
    resumed = fit.fit_network(library, modality, 6, 3, tmp_path / "checkpoint.pt")
    assert_array_equal(resumed.layers["stem"], network.layers["stem"])
    torch.manual_seed(3)
    assert (
        np.abs(WaveNetwork(network.config).weights.arrays()["stem"] - network.layers["stem"]).max()
        > 0
    )

    confidence.with_confidence(network, library, 120).save(tmp_path / "model.npz")
    loaded = Network.load(tmp_path / "model.npz", modality)
    shipped = shipped_network(modality).layers
    assert loaded.seed == 3
    assert {name: x.shape for name, x in loaded.layers.items()} == {
        name: x.shape for name, x in shipped.items()
    }


@modalities
def test_the_last_round_starts_from_the_network_that_it_is_given(library, modality, tmp_path):
    before = shipped_network(modality)
    after = fit.fit_network(library, modality, 3, 0, tmp_path / "checkpoint.pt", after=before)
    change = np.abs(after.layers["stem"] - before.layers["stem"]).max()
    assert 0 < change < 0.1 * np.abs(before.layers["stem"]).max()


@modalities
def test_pytorch_and_the_package_compute_the_same(library, modality):
    network, twin = shipped_network(modality), WaveNetwork(CONFIGS[modality])
    twin.weights.take(network.layers)
    with torch.no_grad():
        inputs = recipe.draw_clip(library, modality, 9, Draw(2)).inputs(network.config)
        expected, _ = twin(*(torch.from_numpy(part)[None] for part in inputs[:2]))
    bumps = network.of_wave(inputs.rows, inputs.measures)[0]
    assert_allclose(bumps, expected[0], atol=2e-3)


def test_the_beats_of_a_slipped_clip_stay_on_their_samples():
    heart, draw = simulated.from_the_package("ecg", 24, Draw(5)), Draw(1)
    clip = Clip.unknown(np.arange(len(heart.signal)) / heart.fs, heart.fs)
    clip.beats = heart.beats
    for _ in range(20):
        slipped = slips._taken(clip, slips._slipping_places(round(20 * heart.fs), heart.fs, draw))
        true_times = slipped.signal[np.round(slipped.beats * heart.fs).astype(int)]
        assert_allclose(true_times, heart.beats[: len(true_times)], atol=3.5 / heart.fs)
        assert len(true_times) > 0.75 * len(heart.beats)


def test_a_lesson_changes_the_weights_and_hardly_the_usual_answers(library):
    before = shipped_network("ecg")
    after = lesson.with_slips(before, library, 12)
    assert after.layers.keys() == before.layers.keys()
    assert any((after.layers[name] != layer).any() for name, layer in before.layers.items())
    inputs = recipe.draw_clip(library, "ecg", 9, Draw(2)).inputs(before.config)
    logits = (own.of_wave(inputs.rows, inputs.measures)[2] for own in (after, before))
    assert_allclose(*logits, atol=0.2)


def test_which_intervals_count_as_right():
    network, heart = shipped_network("ecg"), simulated.from_the_package("ecg", 20, Draw(5))
    clip = Clip.unknown(heart.signal, heart.fs)
    outputs = predict(network, clip.inputs(network.config), is_inverted=False)
    found = outputs.bounds[1:, 0]
    # The third beat is false, one is missed after the sixth, and the last seconds are not known.
    clip.beats = np.sort(np.r_[np.delete(found, 2), (found[5] + found[6]) / 2])
    clip.is_listed[: round(found[9] * clip.fs) + 1] = True
    rightness = confidence.rightness(outputs, clip, network)
    assert_array_equal(rightness[:11], [1, 1, 0, 0, 1, 1, 0, 1, 1, 1, np.nan])
