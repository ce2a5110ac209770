"""XDF and EmbracePlus, from small files that are written here."""

import gzip
import random
import struct
from datetime import UTC, datetime

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from test_io_bad_input import check_readers, damage

import biosig_noise as bn
from biosig_noise.io import describe_channels, find_recordings, read_acceleration, read_recording

pytest.importorskip("pyxdf")
fastavro = pytest.importorskip("fastavro")

ECG = bn.datasets.simulate_ecg(20, 250, random_state=0).astype(np.float32)
TIMES = 5000 + np.arange(len(ECG)) / 250
AXES = np.random.default_rng(0).integers(-900, 900, (1000, 3))
UNIX = 1_764_757_309


def chunk(tag, content):
    return struct.pack("<BIH", 4, len(content) + 2, tag) + content


def stream(number, kind, fs, labels, unit, times, values):
    channels = "".join(f"<channel><label>{x}</label><unit>{unit}</unit></channel>" for x in labels)
    header = (
        f"<info><name>Ada King</name><type>{kind}</type><source_id>King7</source_id>"
        f"<channel_count>{len(labels)}</channel_count><nominal_srate>{fs}</nominal_srate>"
        f"<channel_format>float32</channel_format><desc><channels>{channels}</channels></desc></info>"
    )
    rows = zip(times, np.reshape(values, (len(times), -1)).astype("<f4"), strict=True)
    samples = b"".join(struct.pack("<Bd", 8, time) + row.tobytes() for time, row in rows)
    key = struct.pack("<I", number)
    return chunk(2, key + header.encode()) + chunk(
        3, key + struct.pack("<BI", 4, len(times)) + samples
    )


def write_xdf(path, times=TIMES, ecg=ECG, clock="", delay=0.0):
    content = b"XDF:" + chunk(1, f"<info><datetime>{clock}</datetime></info>".encode())
    content += stream(1, "ECG", 250, ["King 0A1B2C3D"], "microvolts", times, ecg)
    moments = times[0] + delay + np.arange(1000) / 50
    path.write_bytes(content + stream(2, "Accelerometer", 50, "XYZ", "mg", moments, AXES))
    return path


@pytest.mark.parametrize("seed", range(5))
def test_xdf_keeps_its_samples_and_its_gaps(tmp_path, seed):
    rng = np.random.default_rng(seed)
    expected, first = ECG.copy(), rng.integers(500, 3000)
    expected[first : first + rng.integers(50, 1000)] = np.nan
    kept, times = ~np.isnan(expected), TIMES + rng.uniform(0, 2e-4, len(TIMES))
    recording = read_recording(write_xdf(tmp_path / "a.xdf", times[kept], ECG[kept]), "ECG")
    assert (recording.modality, recording.unit, recording.start_time) == ("ecg", "uV", None)
    assert recording.fs == pytest.approx(250, abs=0.05)
    assert_array_equal(recording.signal, expected)


def test_xdf_aligns_its_accelerometer_with_a_clock_or_without(tmp_path):
    path = write_xdf(tmp_path / "a.xdf", clock="2025-03-01T10:00:00+0100", delay=1)
    assert read_recording(path, 0).start_time.isoformat() == "2025-03-01T10:00:00+01:00"
    assert read_acceleration(path)[0].start_time.isoformat() == "2025-03-01T10:00:01+01:00"
    assert read_recording(write_xdf(path, TIMES - 5000 + UNIX), 0).start_time.timestamp() == UNIX
    late, early = (read_acceleration(write_xdf(path, delay=x))[2].signal for x in (1, -1))
    assert_allclose(late, np.append(np.full(50, np.nan), AXES[:, 2] / 1000))
    assert_allclose(early, AXES[50:, 2] / 1000)


def test_xdf_packed_or_cut(tmp_path):
    content = write_xdf(path := tmp_path / "a.xdf").read_bytes()
    (tmp_path / "b.xdfz").write_bytes(gzip.compress(content))
    assert_array_equal(read_recording(tmp_path / "b.xdfz", 0).signal, ECG)
    for size in -2, 5000, 30:
        path.write_bytes(content[:size])
        with pytest.raises(ValueError, match="truncated"):
            read_recording(path, 0)


def schema(value, name):
    if isinstance(value, dict):
        fields = [{"name": key, "type": schema(x, name + key)} for key, x in value.items()]
        return {"type": "record", "name": name, "fields": fields}
    if isinstance(value, list):
        return {"type": "array", "items": schema(value[0], name)}
    return {int: "long", float: "double", str: "string"}[type(value)]


def write_embrace(path, starts, pulse):
    scale = {"physicalMin": -16, "physicalMax": 16, "digitalMin": -32768, "digitalMax": 32768}
    axes = dict(zip("xyz", AXES[:640].T.tolist(), strict=True)) | {"imuParams": scale}
    records = []
    for start in starts:
        timing = {"timestampStart": (UNIX + start) * 10**6, "samplingFrequency": 64.0}
        sensors = {"accelerometer": timing | axes, "bvp": timing | {"values": pulse.tolist()}}
        records.append({"participantID": "Ada King", "deviceSn": "King7", "rawData": sensors})
    with path.open("wb") as file:
        fastavro.writer(file, schema(records[0], "Embrace"), records)
    return path


def test_embrace_plus(tmp_path):
    pulse = bn.datasets.simulate_ppg(10, 64, random_state=0)
    recording = read_recording(path := write_embrace(tmp_path / "a.avro", [0, 15], pulse), "bvp")
    assert (recording.fs, recording.modality) == (64, "ppg")
    assert recording.start_time == datetime.fromtimestamp(UNIX, UTC)
    assert_array_equal(recording.signal, np.concatenate([pulse, np.full(320, np.nan), pulse]))
    assert_allclose(read_acceleration(path)[1].signal[:640], AXES[:640, 1] / 2048)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(ValueError, match="truncated"):
        read_recording(path, "bvp")


def test_no_identifier_reaches_a_result(tmp_path):
    (folder := tmp_path / "in").mkdir()
    write_xdf(folder / "a.xdf")
    write_embrace(folder / "b.avro", [0], bn.datasets.simulate_ppg(10, 64, random_state=0))
    assert not any("King" in describe_channels(x).to_csv() for x in find_recordings(folder))
    summary = bn.assess_files(folder, tmp_path / "out")
    assert summary[["modality", "error"]].to_numpy().tolist() == [["ecg", ""], ["ppg", ""]]
    assert summary["acceleration"].tolist() == ["acc_x, acc_y, acc_z"] * 2
    files = filter(lambda x: x.is_file(), (tmp_path / "out").rglob("*"))
    assert not any(x in file.read_bytes() for file in files for x in (b"Ada King", b"0A1B2C3D"))


def test_as_the_devices_write_them(data_dir):
    ecg = read_recording(data_dir / "reported/polar_h10.xdf")
    assert (len(ecg.signal), ecg.fs, ecg.modality) == (1702, pytest.approx(130, abs=0.5), "ecg")
    assert not np.isnan(ecg.signal).any()
    bvp = read_recording(path := data_dir / "reported/embraceplus.avro", "bvp")
    assert (len(bvp.signal), bvp.fs) == (7680, 64)
    assert bvp.start_time.timestamp() == pytest.approx(1764757309.72, abs=0.01)
    gravity = np.linalg.norm([axis.signal for axis in read_acceleration(path)], axis=0)
    assert np.median(gravity) == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("seed", range(60))
def test_damage_gives_our_own_errors(tmp_path, seed):
    rng = random.Random(seed)
    if seed % 2:
        path = write_xdf(tmp_path / "a.xdf", TIMES[:50], ECG[:50])
    else:
        path = write_embrace(tmp_path / "a.avro", [0], ECG[:50].astype(float))
    path.write_bytes(damage(path.read_bytes(), rng, reach=1500))
    check_readers(path, rng)
