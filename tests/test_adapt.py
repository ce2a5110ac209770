"""Learning from marks of good and bad signal, and the file of an adapted model."""

import json
import zipfile

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GridSearchCV

import biosig_noise as bn
from biosig_noise import Label, datasets

FS = 250


def strict_user(seed):
    """Rejects muscle noise in which the beats are still right."""
    signal = datasets.simulate_ecg(60, FS, heart_rate=55 + 9 * seed, random_state=seed)
    noise = datasets.simulate_noise("muscle", 60, FS, random_state=seed)
    marks = np.repeat(np.random.default_rng(seed).permutation([0, 1] * 3), 10 * FS)
    return signal + signal.std() * np.where(marks, 0.05, 0.5) * noise, marks


SIGNALS, MARKS = map(list, zip(*map(strict_user, range(6)), strict=True))


@pytest.fixture(scope="module")
def fitted():
    return bn.NoiseDetector(FS).fit(SIGNALS[:3], usable=MARKS[:3])


def test_marks_move_the_line_and_more_of_them_move_it_further(fitted):
    few = MARKS[0].copy()
    few[np.arange(len(few)) % (10 * FS) // FS != 5] = -1
    models = bn.NoiseDetector(FS), bn.NoiseDetector(FS).fit(SIGNALS[0], usable=few), fitted
    before, between, after = (x.score(SIGNALS[3:], usable=MARKS[3:]) for x in models)
    assert before <= between <= after
    assert before < 0.6
    assert after > 0.9
    report = fitted.assess(SIGNALS[4])
    expected = balanced_accuracy_score(MARKS[4], report.usable_mask)
    assert fitted.score(SIGNALS[4], usable=MARKS[4].astype(bool)) == pytest.approx(expected)
    assert_array_equal(report.peaks, bn.detect_beats(SIGNALS[4], FS))


def test_one_slip_changes_nothing():
    ecg, other = (datasets.simulate_ecg(60, FS, heart_rate=x, random_state=x) for x in (60, 90))
    marks = np.ones(len(ecg), int)
    marks[20 * FS : 22 * FS] = 0
    detector = bn.NoiseDetector(FS).fit(ecg, usable=marks)
    assert bn.assess(other, model=detector).usable_mask.all()


def test_the_stream_follows_the_marks(fitted):
    stream = fitted.stream(delay=21)
    rows = [stream.push(SIGNALS[4]), stream.close()]
    seconds = sum(((x["end"] - x["start"]) * x["usable"]).sum() for x in rows)
    assert seconds == pytest.approx(fitted.assess(SIGNALS[4]).usable_mask.sum() / FS, abs=2)


def test_no_marks_make_usable_what_has_no_heartbeat():
    noise = datasets.simulate_noise("motion", 60, FS, random_state=0)
    perverse = bn.NoiseDetector(FS).fit([noise, SIGNALS[0]], usable=[1, 0])
    assert perverse.assess(noise).usable_mask.mean() < 0.1


def test_a_search_sees_the_threshold():
    swelling = np.linspace(0, 1.2, 60 * FS) * datasets.simulate_noise(
        "muscle", 60, FS, random_state=0
    )
    signals = [datasets.simulate_ecg(60, FS, random_state=seed) + swelling for seed in range(2)]
    marks = [bn.assess(x, FS, threshold=0.99).usable_mask for x in signals]
    scores = [bn.NoiseDetector(FS, threshold=x).score(signals, usable=marks) for x in (0.1, 0.99)]
    assert scores[0] < scores[1] == 1
    grid = {"threshold": [0.01, 0.8]}
    with sklearn.config_context(enable_metadata_routing=True):
        search = GridSearchCV(bn.NoiseDetector(FS), grid, cv=2).fit(SIGNALS[:4], usable=MARKS[:4])
    assert search.best_params_ == {"threshold": 0.8}
    labels = [np.where(x, Label.CLEAN, Label.MUSCLE) for x in MARKS]
    default, absurd = (bn.NoiseDetector(FS, threshold=x).score(SIGNALS, labels) for x in (0.8, 1))
    assert absurd < default - 0.3


@pytest.mark.parametrize(
    ("usable", "message"),
    [
        (np.ones(60 * FS), "only 1s, only 0s or neither"),
        (np.full(60 * FS, -1), "only 1s, only 0s or neither"),
        (2 * MARKS[0], r"1 for good, 0 for bad.*\[2\]"),
        (np.where(MARKS[0], "good", "bad"), "1 for good, 0 for bad"),
        (MARKS[0][:100], "do not match the signal"),
    ],
)
def test_bad_marks(usable, message):
    with pytest.raises(ValueError, match=message):
        bn.NoiseDetector(FS).fit(SIGNALS[0], usable=usable)


def test_a_saved_model_gives_the_same_answers(tmp_path):
    labels = [np.where(x, Label.CLEAN, Label.MUSCLE) for x in MARKS[:2]]
    detector = bn.NoiseDetector(FS, threshold=0.7).fit(SIGNALS[:2], labels, usable=MARKS[:2])
    detector.save(path := tmp_path / "strap.model")
    assert path.stat().st_size < 600_000
    expected = detector.assess(SIGNALS[4])
    for model in path, str(path), bn.NoiseDetector.load(path), detector:
        report = bn.assess(SIGNALS[4], FS, model=model)
        assert report.threshold == 0.7
        assert_array_equal(report.sample_quality, expected.sample_quality)
        assert_array_equal(report.sample_proba, expected.sample_proba)
    assert bn.assess(SIGNALS[4], FS, model=detector, threshold=0.9).threshold == 0.9
    assert detector.threshold == 0.7
    coverage = bn.hrv_table(SIGNALS[4], FS, model=path)["coverage"][0]
    assert coverage < 0.6 < 0.9 < bn.hrv_table(SIGNALS[4], FS)["coverage"][0]
    with pytest.raises(FileExistsError):
        detector.save(path)
    with pytest.raises(ValueError, match="not fitted for PPG"):
        bn.assess(SIGNALS[0], FS, "ppg", model=path)
    with pytest.raises(NotFittedError):
        bn.NoiseDetector(FS).save(tmp_path / "unfitted")


def test_damage_to_the_archive_s_own_fields_is_refused(fitted, tmp_path):
    fitted.save(path := tmp_path / "model.npz")
    content = path.read_bytes()
    entry = content.index(b"PK\x01\x02")
    # A later version of zip, encryption, and unknown or wrong kinds of compression.
    for place, value in (6, 255), (8, 1), (8, 64), (10, 99), (10, 12), (10, 14):
        path.write_bytes(content[: entry + place] + bytes([value]) + content[entry + place + 1 :])
        with pytest.raises(ValueError, match="is damaged"):
            bn.NoiseDetector.load(path)


def test_any_other_file_is_refused(fitted, tmp_path):
    fitted.save(good := tmp_path / "good.npz")
    arrays, path = dict(np.load(good)), tmp_path / "bad.npz"
    header = json.loads(str(arrays["header"]))

    def refused(message):
        with pytest.raises(ValueError, match=message):
            bn.NoiseDetector.load(path)

    for content in b"", b"time,ecg", good.read_bytes()[:-200]:
        path.write_bytes(content)
        refused("is damaged")
    for change in (
        {"stem": np.array([print])},
        {"usable": np.ones(3)},
        {"stem": arrays["stem"] * np.nan},
    ):
        np.savez(path, **arrays | change)
        refused("is damaged")
    np.savez(path, **arrays | {"header": json.dumps(header | {"biosig_noise_model": 3})})
    refused("from a later version")
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("header.npy", bytes(21_000_000))
    refused("unpacks to over")
    with pytest.raises(FileNotFoundError, match="no model"):
        bn.assess(SIGNALS[0], FS, model=tmp_path / "absent")
    with pytest.raises(TypeError, match="must be a NoiseDetector"):
        bn.assess(SIGNALS[0], FS, model=3)
