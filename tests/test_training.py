"""The code that makes the shipped models, on a few simulated records. It needs PyTorch."""

import csv

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

torch = pytest.importorskip("torch")
pytest.importorskip("neurokit2")
pytest.importorskip("sleepecg")

from biosig_noise.model import CONFIGS, Network, Noise, predict, shipped_network  # noqa: E402
from training import confidence, faults, fit, manifest, network, simulated, validate  # noqa: E402
from training.clip import Clip  # noqa: E402
from training.draw import Draw  # noqa: E402
from training.heart import MOST, UNBOUNDED, beat_size, in_band, measure_noise  # noqa: E402
from training.library import Library, Setting, heart_clip  # noqa: E402
from training.scenarios import SCENARIOS, draw_clip  # noqa: E402
from training.spoil import mix  # noqa: E402

modalities = pytest.mark.parametrize("modality", ["ecg", "ppg"])
SECTIONS = "ecg", "ppg", "ecg_noise", "ppg_noise", "beats"
READERS = {
    "ecg": "with_beats",
    "ppg": "with_ecg",
    "ecg_noise": "nstdb",
    "ppg_noise": "wrist_motion",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A data folder with its manifest, as the manual tells a user to add their own recordings."""
    root, draw = tmp_path_factory.mktemp("data"), Draw(0)
    for i, rate in enumerate([60, 75, 90]):
        ecg, ppg = (simulated.from_the_package(name, 300, draw, rate) for name in CONFIGS)
        np.savez(root / f"ecg{i}", signal=ecg.signal, fs=ecg.fs, beats=ecg.beats * ecg.fs)
        reference = {"beat_times": ppg.beats - 0.3, "interval_ok": np.diff(ppg.beats) > 0}
        np.savez(root / f"ppg{i}", signal=ppg.signal, fs=ppg.fs, **reference)
    noise = np.array([draw.band(40_000, 360, 0.3, 30) for _ in range(3)])
    np.savez(root / "ecg_noise0", em=noise[:2].T, ma=noise[1:].T, bw=noise[::2].T)
    np.savez(root / "ppg_noise0", signal=noise[:1], fs=125, acc=noise, acc_fs=125)
    entries = [
        f'[[{section}]]\nname = "{section}"\npath = "."\nreader = "{reader}"\nshare = 50\n'
        f'credit = "us"\nterms = "ours"\nfit = "{section}0'
        + ('"' if "noise" in section else f' {section}1"\nvalidation = "{section}2"')
        for section, reader in READERS.items()
    ]
    (root / "sources.toml").write_text("\n".join(entries))
    return root


@pytest.fixture(scope="module")
def library(folder):
    library = Library.read(folder, "fit", folder / "sources.toml")
    first = library.hearts["ecg"]["ecg"][0]
    first.ventricular_beats = first.beats[2:9]
    return library


@pytest.fixture(autouse=True)
def _small_batches(monkeypatch):
    monkeypatch.setattr(fit, "BATCH_SECONDS", 60)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def listed(root, *sections):
    parts = "fit", "validation"
    return [
        x for name in sections for part in parts for x in manifest.read_sources(root, name, part)
    ]


def test_the_manifest_holds_nothing_that_may_not_be_fitted_on(tmp_path):
    sources = listed(tmp_path, *SECTIONS)
    assert all(source.credit and source.terms for source in sources)
    forbidden = "test", "troika", "bami", "spc2015", "wesad", "probe_off", "myo", "reported"
    folders = [str(source.folder.relative_to(tmp_path)) for source in sources]
    assert [name for name in folders if any(word in name for word in forbidden)] == []


def test_most_of_the_recorded_ppg_has_a_licence(tmp_path):
    sources = manifest.read_sources(tmp_path, "ppg")
    unlicensed = sum(source.share for source in sources if "none seen" in source.terms)
    assert unlicensed < sum(source.share for source in sources) / 4


def test_the_networks_see_no_reserved_subject_and_validation_has_its_own(data_dir):
    with (data_dir / "reserved.csv").open() as file:
        reserved = {tuple(row) for row in csv.reader(file)}
    subjects = {}
    for source in listed(data_dir, "ecg", "ppg"):
        folder, names = source.folder.name, source.records
        if folder in ("bidmc", "ppg_graded"):  # the second is cut from the first
            folder, names = "ppg_graded", [f"icu{int(x) - (folder == 'bidmc')}" for x in names]
            assert (data_dir / f"corpus/fit/ppg/bidmc/{int(names[0][3:]) + 1:02}.npz").exists()
        assert not reserved & {(folder, name) for name in names}
        if "corpus" in source.folder.parts:
            names = [str(np.load(path)["subject"]) for path in source.paths()]
        assert not subjects.setdefault(source.folder, set()) & set(names)
        subjects[source.folder] |= set(names)


def test_the_shipped_weights_were_fitted_on_the_manifest_s_data(data_dir):
    assert shipped_network("ecg").origin["data"] == manifest.data_digest(data_dir)


def test_the_digest_follows_the_fitted_files_and_names_a_missing_one(folder, tmp_path):
    for path in folder.iterdir():
        (tmp_path / path.name).write_bytes(path.read_bytes())
    digests = [manifest.data_digest(folder, folder / "sources.toml")]
    for name in "ecg2.npz", "ecg1.npz":
        (tmp_path / name).write_bytes(b"other")
        digests.append(manifest.data_digest(tmp_path, tmp_path / "sources.toml"))
    assert digests[0] == digests[1] != digests[2]
    (tmp_path / "ppg1.npz").unlink()
    with pytest.raises(FileNotFoundError, match=r"missing, such as .*ppg1.npz"):
        manifest.data_digest(tmp_path, tmp_path / "sources.toml")


@modalities
def test_each_scenario_is_seeded_and_gives_sound_targets(library, modality):
    for scenario in (x for x in SCENARIOS if getattr(x, modality)):
        for seed, seconds in enumerate([max(scenario.shortest, 3), 9, 20]):
            one, again = (
                draw_clip(library, modality, seconds, Draw(seed), [scenario]).example()
                for _ in range(2)
            )
            np.testing.assert_equal(one, again)
            assert np.isfinite(one.rows).all()
            assert np.isfinite(one.measures).all()
            assert (one.snr[..., 0] >= one.snr[..., 1]).all()
            assert set(one.findings[~np.isnan(one.findings)]) <= {0, 1}
            assert not (one.bumps > 1).any()


@modalities
@pytest.mark.parametrize("snr", [-6, 10])
def test_the_level_of_added_noise_is_that_of_the_stress_test(library, modality, snr, monkeypatch):
    draw = Draw(0)
    clip = heart_clip(Setting(library, modality, 5000, 250.0, draw), "package", 70)
    assert beat_size(clip.signal, 250, modality, clip.beats) == pytest.approx(1, abs=1e-3)
    tone = 10 ** (-snr / 20) / 2 * np.sin(2 * np.pi * 4 * clip.time)
    monkeypatch.setattr(Draw, "chance", lambda *_: False)  # no filter
    levels = mix(clip, {Noise.MUSCLE: tone}, draw).snr()[4:-4]
    assert_allclose(levels[:, [Noise.ALL, Noise.MUSCLE]], snr, atol=0.25)
    assert levels[:, [Noise.MOTION, Noise.POWERLINE]].min() > 30


@modalities
@pytest.mark.parametrize("kind", [Noise.MOTION, Noise.MUSCLE])
def test_a_recording_s_own_noise_is_measured(modality, kind):
    draw = Draw(3)
    heart = simulated.from_the_package(modality, 120, draw, 70)
    bands = {"ecg": [(1, 5), (10, 80)], "ppg": [(1, 3), (5, 20)]}[modality]
    noise = in_band(draw.band(len(heart.signal), heart.fs, *bands[kind - 1]), heart.fs, modality)
    noise *= beat_size(heart.signal, heart.fs, modality, heart.beats) / 8**0.5 / noise.std()
    listed = np.arange(len(noise)) < 100 * heart.fs
    bounds = measure_noise(heart.signal + noise / 2, heart.fs, modality, heart.beats, listed)
    assert (bounds[-70:, :, MOST] == UNBOUNDED).all()
    most = bounds[bounds[:, 0, MOST] < UNBOUNDED, :, MOST].mean(axis=0)
    assert_allclose(-10 * np.log10(most[[Noise.ALL, kind]]), 6, atol=2.5)


def test_a_level_is_right_anywhere_between_its_bounds():
    bounds = torch.tensor([[20.0, 10], [20, 10], [20, 10], [90, 90], [-60, -60], [torch.inf, -60]])
    errors = network.level_errors(torch.tensor([15.0, 25, 5, 44, -30, 0]), bounds)
    assert_allclose(errors, [0, 1.2 * 5 - 0.5, 0.8 * 5 - 0.5, 0, 0, 0])


@modalities
def test_a_fit_that_is_stopped_ends_as_one_that_is_not(library, modality, tmp_path, monkeypatch):
    monkeypatch.setattr(fit, "_CHECKPOINT_STEPS", 3)
    whole = fit.fit_layers(library, modality, 8, 3, tmp_path / "whole.pt")
    batch = fit.Pool.batch
    with monkeypatch.context() as patch:
        patch.setattr(
            fit.Pool, "batch", lambda pool, step: batch(pool, step) if step < 5 else 1 / 0
        )
        with pytest.raises(ZeroDivisionError):
            fit.fit_layers(library, modality, 8, 3, tmp_path / "stopped.pt")
    np.testing.assert_equal(fit.fit_layers(library, modality, 8, 3, tmp_path / "stopped.pt"), whole)
    other = fit.fit_layers(library, modality, 8, 4, tmp_path / "other.pt")
    assert (other["stem"] != whole["stem"]).any()


@modalities
def test_a_short_fit_learns_and_gives_a_file_that_runs(library, modality, tmp_path):
    clip = draw_clip(library, modality, 20, Draw(0), SCENARIOS[:1])
    fitted = Network(modality, fit.fit_layers(library, modality, 150, 3, tmp_path / "fit.pt"), {})
    confidence.with_confidence(fitted, library, 120, 3).save(tmp_path / "model.npz")
    loaded = Network.load(tmp_path / "model.npz", modality)
    shapes = [
        {k: x.shape for k, x in n.layers.items()} for n in (loaded, shipped_network(modality))
    ]
    assert shapes[0] == shapes[1]
    example = clip.example()
    heatmap = loaded.of_wave(example.rows, example.measures)[0]
    assert heatmap[example.bumps > 0.5].mean() > heatmap[example.bumps < 0.1].mean() + 0.5


@modalities
def test_pytorch_and_the_package_compute_the_same(library, modality, monkeypatch):
    monkeypatch.setattr(network, "_HAS_BFLOAT16", False)
    torch.manual_seed(0)
    twin, inputs = network.WaveNetwork(CONFIGS[modality]), draw_clip(library, modality, 9, Draw(2))
    rows, measures = inputs.inputs()[:2]
    with torch.no_grad():
        expected = twin(torch.from_numpy(rows)[None], torch.from_numpy(measures)[None])
    heatmap, _, findings, snr = Network(modality, twin.layers(), {}).of_wave(rows, measures)
    for result, wanted, slack in zip((heatmap, findings, snr), expected, (1, 1, 15), strict=True):
        assert_allclose(result, wanted[0], atol=0.02 * slack)


def test_the_beats_of_a_slipped_clip_stay_on_their_samples():
    heart, draw = simulated.from_the_package("ecg", 24, Draw(5)), Draw(1)
    clip = Clip.unknown(np.arange(len(heart.signal)) / heart.fs, heart.fs, "ecg")
    clip.beats = heart.beats
    for _ in range(20):
        slipped = faults.slipped(clip, round(20 * heart.fs), draw)
        true_times = slipped.signal[np.round(slipped.beats * heart.fs).astype(int)]
        assert_allclose(true_times, heart.beats[: len(true_times)], atol=3.5 / heart.fs)
        assert len(true_times) > 0.75 * len(heart.beats)


def test_which_intervals_count_as_right():
    shipped, heart = shipped_network("ecg"), simulated.from_the_package("ecg", 20, Draw(5))
    clip = Clip.unknown(heart.signal, heart.fs, "ecg")
    outputs = predict(shipped, clip.inputs(), is_inverted=False)
    found = outputs.bounds[1:, 0]
    # The third beat is false, one is missed after the sixth, and the last seconds are not known.
    clip.beats = np.sort(np.r_[np.delete(found, 2), (found[5] + found[6]) / 2])
    clip.is_listed[: round(found[9] * clip.fs) + 1] = True
    rightness = confidence.rightness(outputs, clip, shipped)
    assert_array_equal(rightness[:11], [1, 1, 0, 0, 1, 1, 0, 1, 1, 1, np.nan])


@modalities
def test_validation_tells_hearts_from_what_is_none(folder, modality):
    library = Library.read(folder, "validation", folder / "sources.toml")
    assert len(library.hearts[modality][modality]) == 1
    table = validate.by_scenario(shipped_network(modality), library, 4)
    assert table.loc["as_recorded", "usable"] > 0.6 > table.loc["failed_sensor", "usable"]
