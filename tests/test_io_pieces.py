"""Recordings that stay on disk, and are read a slice at a time."""

import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import edfio
import numpy as np
import pytest
import wfdb
from numpy.testing import assert_allclose, assert_array_equal

from biosig_noise.io import StoredSignal, open_recording, read_recording

FS = 250
PAIR = np.random.default_rng(0).integers(-2000, 2000, size=(2, 400 * FS))
ARRAYS = {
    "rows": PAIR,
    "columns": np.ascontiguousarray(PAIR.T, ">f4"),
    "fortran rows": np.asfortranarray(PAIR),
    "fortran columns": PAIR.T,
}
FORMS = ["16", "212", "516", "edf", "bdf", "edf+d", *ARRAYS]


def write(folder, form):
    """Write `PAIR`, and return the file with its samples."""
    if form in ARRAYS:
        np.save(folder / "rec.npy", ARRAYS[form])
        return folder / "rec.npy"
    if form.isdigit():
        scale = {"fmt": [form] * 2, "adc_gain": [1, 1], "baseline": [0, 0]}
        wfdb.wrsamp("rec", FS, ["mV"] * 2, ["I", "II"], d_signal=PAIR.T, write_dir=folder, **scale)
        return folder / "rec.dat"
    file, signal = (edfio.Bdf, edfio.BdfSignal) if form == "bdf" else (edfio.Edf, edfio.EdfSignal)
    signals = [signal(row.astype(float), FS, physical_dimension="uV") for row in PAIR]
    content = file(signals, patient=edfio.Patient(name="Ada_King"), annotations=[]).to_bytes()
    if form == "edf+d":
        content = content.replace(b"EDF+C", b"EDF+D").replace(b"+399\x14", b"+401\x14")
    (path := folder / f"rec.{form[:3]}").write_bytes(content)
    return path


@pytest.fixture(params=FORMS)
def form(request):
    return request.param


@pytest.fixture
def path(tmp_path, form):
    return write(tmp_path, form)


def test_slices_are_those_of_the_whole(path, form):
    opened, whole = open_recording(path, 1, FS), read_recording(path, 1, FS)
    gap = [np.nan] * 2 * FS * (form == "edf+d")
    assert_allclose(whole.signal, np.insert(PAIR[1].astype(float), -FS, gap), atol=0.1)
    signal = opened.signal
    assert isinstance(signal, StoredSignal)
    assert repr(opened) == repr(whole)
    assert (signal.shape, signal.ndim, signal.dtype) == (whole.signal.shape, 1, np.float64)
    ends = [None, 0, 1, 251, -601, -300, -1, 10**20, -(10**20)]
    for key in [*(slice(first, end) for first in ends for end in ends), 0, -1, np.int32(7)]:
        assert_array_equal(signal[key], whole.signal[key], strict=True)
    assert_array_equal(np.asarray(signal), whole.signal, strict=True)
    assert_array_equal(list(signal), whole.signal)


def test_threads_and_pickles(path, monkeypatch):
    monkeypatch.chdir(path.parent)
    signal = open_recording(path.name, 0, FS).signal
    monkeypatch.chdir(path.parent.parent)
    pickled = pickle.dumps(signal)
    assert len(pickled) < 20_000
    assert b"King" not in pickled
    copy = pickle.loads(pickled)
    with ThreadPoolExecutor(4) as pool:
        pieces = pool.map(lambda first: copy[first : first + 3001], range(0, len(copy), 3001))
    assert_array_equal(np.concatenate(list(pieces)), signal[:])


def test_a_slice_takes_memory_for_itself_alone(path):
    signal = open_recording(path, 0, FS).signal
    signal[:10]
    tracemalloc.start()
    signal[50_000:50_500]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < PAIR[0].nbytes / 8


def test_truncation_is_found_on_opening_and_after(path):
    signal = open_recording(path, 1, FS).signal
    path.write_bytes(path.read_bytes()[:-1000])
    with pytest.raises(ValueError, match="truncated"):
        open_recording(path, 1, FS)
    with pytest.raises(ValueError, match="truncated"):
        signal[-10:]


def test_a_late_segment_is_checked_on_opening(tmp_path):
    (tmp_path / "rec.hea").write_text("rec/3 1 10 12\na 4\n~ 4\nb 4")
    for name, unit in [("a", "mV"), ("b", "V")]:
        (tmp_path / f"{name}.hea").write_text(f"{name} 1 10 4\n{name}.dat 16 1/{unit}")
        np.ones(4, "<i2").tofile(tmp_path / f"{name}.dat")
    recording = open_recording(tmp_path / "rec")
    assert (recording.unit, recording.signal[8:].tolist()) == ("mV", [1000] * 4)
    assert_array_equal(recording.signal[3:6], [1, np.nan, np.nan])
    (tmp_path / "b.dat").write_bytes(bytes(6))
    with pytest.raises(ValueError, match=r"b\.dat is truncated"):
        open_recording(tmp_path / "rec")


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("rec.csv", "t (ms),x\n0,1\n4,2\n", [1, 2]),
        ("rec.hea", "rec 1 250 2\nrec.dat 8 1", [1, 2]),
    ],
)
def test_other_formats_give_an_array(tmp_path, name, content, expected):
    (tmp_path / name).write_text(content)
    (tmp_path / "rec.dat").write_bytes(b"\1\1")
    signal = open_recording(tmp_path / name).signal
    assert isinstance(signal, np.ndarray)
    assert signal.tolist() == expected


def test_what_a_stored_signal_refuses(tmp_path):
    signal = open_recording(write(tmp_path, "rows"), 0, FS).signal
    with pytest.raises(ValueError, match="step of 1"):
        signal[::2]
    with pytest.raises(TypeError, match="an index or a slice"):
        signal[[1, 2]]
    with pytest.raises(IndexError, match="no sample 100000"):
        signal[len(signal)]
    with pytest.raises(ValueError, match="is a copy"):
        np.asarray(signal, copy=False)


@pytest.mark.parametrize("name", ["mixedsignals", "s25047/s25047-2704-05-04-10-44"])
def test_real_records(data_dir, name):
    path = data_dir / "wfdb_records" / name
    signal = open_recording(path, "II").signal
    pieces = [signal[first : first + 20_001] for first in range(0, len(signal), 20_001)]
    assert_array_equal(np.concatenate(pieces), read_recording(path, "II").signal)
