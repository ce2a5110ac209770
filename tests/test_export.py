"""A report's files, read back by the tools that they are for."""

import json

import numpy as np
import pandas as pd
import pytest
import wfdb
from numpy.testing import assert_allclose, assert_array_equal

import biosig_noise as bn
from biosig_noise import _files
from biosig_noise.quality import _export

FS = 250


@pytest.fixture(scope="module")
def signal():
    return bn.datasets.make_recording(fs=FS, duration=300, random_state=0).signal


@pytest.fixture(scope="module")
def report(signal):
    return bn.assess(bn.Recording(signal, FS, "II", "µV"))


def grades_of(report):
    is_noisy = report.sample_labels != bn.Label.CLEAN
    return np.select([~report.usable_mask, is_noisy], ["unreadable", "noisy"], "clean")


@pytest.mark.parametrize("table", ["intervals", "windows"])
def test_tables(report, table, tmp_path, monkeypatch):
    monkeypatch.setattr(_export, "_ROWS_AT_ONCE", 7)
    report.to_csv(tmp_path / "a.csv", table)
    report.to_json(tmp_path / "a.json", table)
    whole = json.loads((tmp_path / "a.json").read_text())
    assert (whole["unit"], whole["fs"], whole["summary"]) == ("µV", FS, dict(report.summary()))
    expected = getattr(report, table).astype({"name": str})
    for read in pd.read_csv(tmp_path / "a.csv", keep_default_na=False), pd.DataFrame(whole[table]):
        pd.testing.assert_frame_equal(read, expected, check_dtype=False, atol=1e-6)


@pytest.mark.parametrize("position", [0, 3])
def test_wfdb_annotations_grade_their_own_channel(signal, tmp_path, position):
    columns = np.tile(signal, (4, 1)).T
    wfdb.wrsamp("rec", FS, ["mV"] * 4, list("abcd"), columns, fmt=["16"] * 4, write_dir=tmp_path)
    report = bn.assess(bn.read_recording(tmp_path / "rec", position))
    report.to_wfdb(tmp_path / "rec.qual")
    notes = wfdb.rdann(str(tmp_path / "rec"), "qual")
    assert set(notes.symbol) == {"~"}
    assert notes.aux_note == report.intervals["name"].tolist()
    assert_allclose(notes.sample, report.intervals["start"] * FS)
    own, other = (
        bn.read_quality_annotations(tmp_path / "rec", i, extension="qual") for i in (position, 1)
    )
    assert_array_equal(own, grades_of(report))
    assert set(other) == {"clean"}


def test_wfdb_annotations_count_frames(data_dir, tmp_path):
    record = data_dir / "wfdb_records/mixedsignals"
    report = bn.assess(bn.read_recording(record, "II"))
    report.to_wfdb(tmp_path / "mixed.qual", record)
    notes = wfdb.rdann(str(tmp_path / "mixed"), "qual")
    assert notes.fs == pytest.approx(report.fs / 4)
    assert_allclose(notes.sample / notes.fs, report.intervals["start"], atol=1 / notes.fs)
    with pytest.raises(ValueError, match="would not line up"):
        bn.assess(bn.read_recording(record, "II", stop=60)).to_wfdb(tmp_path / "b.qual", record)
    with pytest.raises(ValueError, match="not a name for an annotation"):
        report.to_wfdb(tmp_path / "mixed.dat")


def test_mne_leaves_out_what_is_unusable(report, signal):
    mne = pytest.importorskip("mne")
    raw = mne.io.RawArray([signal], mne.create_info(["II"], FS, "ecg"), verbose="error")
    raw.set_annotations(report.to_mne("II"))
    assert {"BAD_sensor_failure", "BAD_motion"} <= set(raw.annotations.description)
    kept = np.isfinite(raw.get_data(reject_by_annotation="NaN", verbose="error")[0])
    assert_array_equal(kept, report.usable_mask)
    assert len(bn.assess(signal[: 20 * FS], FS).to_mne()) == 0


@pytest.mark.parametrize("method", ["to_csv", "to_json", "to_wfdb", "to_html"])
def test_nothing_is_replaced_unasked(report, method, tmp_path):
    path = tmp_path / "mine.out"
    path.write_text("mine")
    with pytest.raises(FileExistsError, match="overwrite=True"):
        getattr(report, method)(path)
    assert path.read_text() == "mine"
    getattr(report, method)(path, overwrite=True)
    assert path.read_bytes() != b"mine"
    with pytest.raises(FileNotFoundError, match="no folder"):
        getattr(report, method)(tmp_path / "absent" / "a.out")


def test_a_failed_write_leaves_the_old_file(tmp_path):
    def interrupted(path):
        with _files.atomic_file(path, overwrite=True) as stream:
            stream.write(b"half")
            raise KeyboardInterrupt

    (tmp_path / "a").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        interrupted(tmp_path / "a")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a", "old")]
