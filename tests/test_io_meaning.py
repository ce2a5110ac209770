"""Files that could be taken to say something else: another rate, time, signal or name."""

import gzip
import io
import pickle
import zipfile

import edfio
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from biosig_noise.io import (
    describe_channels,
    guess_modality,
    list_channels,
    read_labels,
    read_recording,
)

NAN = np.nan
X = np.random.default_rng(0).normal(size=400).round(3)


def rows(template, fs=250):
    return "".join(template.format(i=i, s=i / fs, x=x) + "\n" for i, x in enumerate(X))


def timed(times, name="time"):
    return f"{name},ecg\n" + "".join(f"{time},{x}\n" for time, x in zip(times, X, strict=True))


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")

    def write(content, name="rec.csv"):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return folder / name

    return write


class TestRateInHeader:
    @pytest.mark.parametrize(
        ("header", "fs"),
        [
            ("Sampling rate: 1 kSPS", 1000),
            ("Sample rate: 0.5 kS/s", 500),
            ("Sampling rate: 1,024 kHz", 1024),
            ("ECG sampling frequency = 500 samples/s", 500),
            ("sample_rate_hz,128", 128),
            ("Gain: 6; fs=512Hz; bits: 24", 512),
            ("Sampled at 200 Hz", 200),
            ("Sampling rate: 200 Hz max gain: 6", 200),
            ("Sampling rate: 200 Hz, 5 min", 200),
            ("[ACC]\nRange: 2 g\n[ECG]\nSampling rate: 200 Hz", 200),
            ("Sample\xa0rate:\xa0200\xa0Hz", 200),
            ("Sampling interval: 2 ms", 500),
            ("Sampling rate: 360 Hz\nSampling interval: 2.778 ms", 360),
            ("ADC FS: 2400 mV\nECG rate: 112 bpm\nRR interval: 812 ms\nSample rate: 360 Hz", 360),
        ],
    )
    def test_a_plain_statement_holds(self, save, header, fs):
        path = save(f"{header}\nECG\n{rows('{x}')}")
        assert read_recording(path).fs == fs
        with pytest.raises(ValueError, match="but fs=77"):
            read_recording(path, fs=77)

    @pytest.mark.parametrize(
        ("header", "fs"),
        [
            ("Sampling rate: 500", 500),
            ('{"sampling rate": 1000, "mode": 0}', 1000),
            ("fs=128 gain=6", 128),
        ],
    )
    def test_an_inferred_rate_gives_way(self, save, header, fs):
        path = save(f"{header}\nECG\n{rows('{x}')}")
        assert [read_recording(path, fs=given).fs for given in (None, 77)] == [fs, 77]

    @pytest.mark.parametrize(
        "header",
        [
            "ECG rate: 112 bpm",
            "ECG rate: 112",
            "PPG frequency: 1.2 Hz",
            "ECG frequency: 0.05-150 Hz",
            "ADC FS: 2400 mV",
            "ADC FS: 2400",
            "FS: 2400 mV",
            "ECG frequency: 150 Hz",
            "Interval: 10 ms",
            "Interval: 5 min",
            "Interval: 812 ms",
            "Original sampling rate: 1000 Hz",
            "Max. sampling rate: 2000 Hz",
            "video_sample_rate: 30",
            "Sampling rate: 1000 Hz\nDownsampled to 360 Hz",
            "Sampling rate: 1000 Hz (decimated by 4)",
            "Sampling rate: 1,024 Hz",
            "Sampling rate: 1.024 Hz",
            "Sampling rate: 1 024 Hz",
            "Sampling rate: 1'024 Hz",
            "Sampling rate: 1k",
            "Sampling rate: 1",
            "Sampling rate: 250/500 Hz",
            "Sampling rate: 250 Hz, 25 Hz",
            "Sampling rate: 250 Hz or 500 Hz",
            "Sampling rate: 2 x 500 Hz",
            "Sampling rate: 600 per minute",
            "Sampling rate: 600 samples/min",
            "Sampling interval: 4",
            "Sampling rate: 1000 Hz (original)",
            "Sampling rate: 1000 Hz before export",
            "Sampling rate: 25 Hz (accelerometer)",
            "Accelerometer: sample rate 50 Hz",
            '{"acc": {"sampling rate": 50}}',
            "[ACC]\nSample rate: 50 Hz",
            "Sampling rate: 1000 Hz -> 360 Hz",
            "Sampling rate: 1000 Hz, stored at 360 Hz",
            "Sampling rate: 1000 Hz\nExport rate: 360 Hz",
            "Sampling rate: 1000 Hz\nEvery 4th sample kept",
        ],
    )
    def test_anything_else_is_asked_for(self, save, header):
        path = save(f"{header}\nECG\n{rows('{x}')}")
        with pytest.raises(ValueError, match="Pass fs"):
            read_recording(path)
        assert read_recording(path, fs=77).fs == 77
        assert read_recording(save(f"{header}\ntime,ECG\n{rows('{s},{x}')}")).fs == 250

    @pytest.mark.parametrize("start", ["1609839457", "1609839457123"])
    @pytest.mark.parametrize("first", [6, 64, 250])
    @pytest.mark.parametrize("template", ["{},\n", "{}.0\n"])
    def test_a_sample_under_a_start_time_is_no_rate(self, save, start, first, template):
        samples = [first, *(first + 9 * X).astype(int)]
        path = save("".join(map(template.format, [start, *samples])))
        assert describe_channels(path).fs.isna().all()
        assert_array_equal(read_recording(path, fs=50).signal, samples)

    @pytest.mark.parametrize(("rate", "template"), [("64", "{x}"), ("64.000000", "{i}")])
    def test_empatica(self, save, rate, template):
        path = save(f"1502540489\n{rate}\n{rows(template)}")
        assert describe_channels(path)[["fs", "samples"]].to_numpy().tolist() == [[64, 400]]
        assert read_recording(path, fs=50).fs == 50

    def test_the_default_of_wfdb_gives_way(self, save):
        save(bytes(20), "bare.dat")
        path = save("bare 1\nbare.dat 16", "bare.hea")
        assert [read_recording(path, fs=fs).fs for fs in (None, 360)] == [250, 360]


class TestTimes:
    @pytest.mark.parametrize(("fs", "unit"), [(10, 60), (25, 60), (25.6, 60), (64, 60), (1, 3600)])
    def test_bare_minutes_are_not_seconds(self, save, fs, unit):
        path = save(timed(np.arange(400) / fs / unit))
        with pytest.raises(ValueError, match="Pass fs"):
            read_recording(path)
        assert read_recording(path, fs=fs).fs == pytest.approx(fs)

    @pytest.mark.parametrize("fs", [25, 512, 1000, 2048])
    def test_bare_seconds(self, save, fs):
        assert read_recording(save(timed(np.arange(400) / fs))).fs == fs

    @pytest.mark.parametrize("start", ["10:20:58", "10:59:58", "23:59:58", "00:00:58"])
    @pytest.mark.parametrize("form", ["%H%M%S.%f", "%H%M%S%f", "%Y%m%d%H%M%S.%f", "%Y%m%d%H%M%S%f"])
    def test_times_of_day_without_colons(self, save, start, form):
        kept = np.delete(np.arange(450), range(300, 350))
        times = pd.Timestamp(f"2024-01-31 {start}") + pd.to_timedelta(10 * kept, "ms")
        path, unit = save(timed(times.strftime(form).str[:-3])), None
        if form.startswith("%H"):
            with pytest.raises(ValueError, match=r"seconds or HHMMSS.*time_unit"):
                read_recording(path, fs=100)
            unit = "hhmmss"
        recording = read_recording(path, time_unit=unit)
        assert (recording.fs, len(recording.signal)) == (100, 450)
        assert_array_equal(recording.signal[kept], X)

    def test_a_gap_over_the_hour_needs_the_unit(self, save):
        times = np.append(105_950 + np.arange(200) / 100, 110_005 + np.arange(200) / 100).round(2)
        with pytest.raises(ValueError, match="seconds or HHMMSS"):
            read_recording(save(timed(times)))
        assert read_recording(save(timed(times, "time (hhmmss)"))).duration == 17
        assert read_recording(save(timed(times, "time (s)"))).duration == 4057

    @pytest.mark.parametrize("header", ["", "ecg\n", "Sample rate: 250 Hz\n"])
    @pytest.mark.parametrize(
        ("line", "count"), [('""', 1), ('""', 360), ("", 360), ("nan", 360), ("NA", 3000)]
    )
    def test_a_leading_gap_is_kept(self, save, header, line, count):
        signal = read_recording(save(header + f"{line}\n" * count + rows("{x}")), fs=250).signal
        assert_array_equal(signal, np.append(np.full(count, NAN), X))

    def test_a_column_that_begins_late(self, save):
        path = save(",\n" * 3 + ",1\n" * 2500 + rows("{x},1"))
        assert_array_equal(read_recording(path, 0, 250).signal, np.append(np.full(2503, NAN), X))


class TestLogOfSensors:
    @pytest.mark.parametrize("lag", [0, 7])
    @pytest.mark.parametrize("period", [40, 90, 1000])
    @pytest.mark.parametrize("other", ["0.5", "button"])
    def test_other_rows_are_no_gaps(self, save, lag, period, other):
        kept = np.delete(np.arange(420), range(100, 120))
        lines = [(40 * i, f"{x},") for i, x in zip(kept, X, strict=True)]
        lines += [(time, f",{other}") for time in range(lag, 16_000, period)]
        text = "".join(f"{1_700_000_000_000 + time},{cells}\n" for time, cells in sorted(lines))
        recording = read_recording(save("Time,PPG,other\n" + text), "PPG")
        assert (recording.fs, len(recording.signal)) == (25, 420)
        assert_array_equal(recording.signal[kept], X)

    def test_a_sensor_that_begins_late_keeps_its_time(self, save):
        lines = [(2000 + 40 * i, f"{x},,a") for i, x in enumerate(X)]
        lines += [(time, ",1.5,") for time in range(0, 18_000, 100)]
        path = save("t (ms),PPG,acc,label\n" + "".join(f"{t},{x}\n" for t, x in sorted(lines)))
        assert describe_channels(path).fs.tolist() == [25, 10]
        assert_array_equal(read_recording(path, "PPG").signal, np.append(np.full(50, NAN), X))
        assert read_labels(path).tolist() == [-1] * 50 + ["a"] * 400

    def test_dropouts_at_different_times_shorten_nothing(self, save):
        lines = [f"{4 * i},{x if i < 250 else ''},{x if i > 150 else ''}" for i, x in enumerate(X)]
        path = save("\n".join(["t (ms),I,II", *lines]))
        assert describe_channels(path).samples.tolist() == [400, 400]

    def test_a_slower_column_beside_irregular_times(self, save):
        times = np.random.default_rng(1).uniform(0.005, 0.015, 2000).cumsum()
        slow = np.where(np.arange(2000) % 4, NAN, times - times[0])
        table = pd.DataFrame({"time (s)": times, "ecg": 1.0, "ppg": slow})
        recording = read_recording(save(table.to_csv(index=False)), "ppg")
        assert recording.fs == pytest.approx(25, rel=0.02)
        assert_allclose(recording.signal, np.arange(500) / recording.fs, atol=1e-6)

    def test_without_times_it_is_refused(self, save):
        with pytest.raises(ValueError, match="columns 1 and 2 take turns"):
            read_recording(save("ppg,acc\n" + rows("{x},\n{x},\n,1")), "ppg", 50)

    def test_a_key_under_any_name_is_refused(self, save):
        with pytest.raises(ValueError, match="different signals"):
            read_recording(save("time,stream,value\n" + rows("{s},PPG,{x}\n{s},ACC,1")))


def written(write):
    write(stream := io.BytesIO())
    return stream.getvalue()


def write_zip(stream):
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("rec.csv", rows("{x}"))


class TestNotText:
    EDF = edfio.Edf([edfio.EdfSignal(X, 100, label="ECG")]).to_bytes()

    @pytest.mark.parametrize("name", ["night.rec", "night.csv", "night", "night.acq"])
    def test_a_readable_format_under_any_suffix(self, save, name):
        assert_allclose(read_recording(save(self.EDF, name)).signal, X, atol=1e-3)
        array = written(lambda stream: np.save(stream, X))
        assert_array_equal(read_recording(save(array, name), fs=100).signal, X)

    @pytest.mark.parametrize(
        ("name", "content"),
        {
            "zip": written(write_zip),
            "pickle": pickle.dumps(X),
            "EDF": gzip.compress(EDF),
            "SCP-ECG": bytes(16) + b"SCPECG\n1\n2\n",
            "aECG XML": '<?xml version="1.0"?>\n<AnnotatedECG>\n1\n2\n</AnnotatedECG>\n',
            "XML": '<?xml version="1.0"?>\n<digits>\n1\n2\n3\n</digits>\n',
        }.items(),
        ids=lambda value: value if len(value) < 9 else "",
    )
    def test_another_is_named(self, save, name, content):
        with pytest.raises(ValueError, match=f"format is {name}, not delimited text"):
            read_recording(save(content), 0, 250)

    @given(st.integers(0, 999), st.sampled_from(["<i2", ">i2", "<i4", "<f4", "<f8"]))
    def test_raw_samples_are_refused(self, save, seed, dtype):
        samples = np.random.default_rng(seed).normal(size=2000) * 10 ** (seed % 3 + 1)
        with pytest.raises(ValueError, match="no rows of numbers"):
            read_recording(save(samples.astype(dtype).tobytes(), "rec.bin"), 0, 250)

    def test_a_table_that_opens_like_edf(self, save):
        assert_array_equal(read_recording(save(rows("{i:<8}{x}")), fs=250).signal, X)


class TestSignals:
    @pytest.mark.parametrize(
        "name",
        [
            "ecg_seq",
            "ECG_ts",
            "ECG_LeadOff",
            "ppg_accel_x",
            "ecgSeqNo",
            "PPGTimestamp",
            "ECGLeadsOff",
            "ppg_gyroZ",
            "ecg_sample_count",
            "ppg_packet_id",
            "ECG_impedance",
            "ecg_contact",
            "ppgts",
            "ecg_battery",
            "ecg_sn",
            "ECG_disconnected",
            "ecg_samplerate",
            "ecg_is_clean",
            "PPG_PI",
        ],
    )
    def test_what_is_logged_beside_a_signal_is_none(self, name):
        assert guess_modality(name) is None

    def test_a_remark_in_a_file_name_leaves_it_a_signal(self, save):
        assert guess_modality("ppg_good") is None
        assert read_recording(save(rows("{x}"), "ppg_good.csv"), fs=50).modality == "ppg"

    @pytest.mark.parametrize("name", ["ecg_seq", "ECG_ts", "ecgCounter", "ecg_running"])
    def test_a_counter_is_no_channel(self, save, name):
        assert list_channels(save(f"time,{name},ecg\n" + rows("{s},{i},{x}"))) == ["ecg"]

    def test_times_beside_unreadable_samples_are_no_channel(self, save):
        with pytest.raises(ValueError, match="no column holds a signal"):
            read_recording(save(rows("{s},({x})")), fs=250)

    def test_the_names_that_r_makes_up_are_no_leads(self, save):
        path = save('"","V1","V2"\n' + rows('"{i}",7,{x}'))
        assert describe_channels(path).modality.tolist() == [None, None]
        assert_array_equal(read_recording(path, "V2", 250).signal, X)

    @pytest.mark.parametrize("header", ["II,V1", "V2,V5", "V1,V2\nmV,mV"])
    def test_chest_leads(self, save, header):
        path = save(f"{header}\n" + rows("{x},{x}"))
        assert describe_channels(path).modality.tolist() == ["ecg", "ecg"]

    @pytest.mark.parametrize(
        ("cells", "labels"),
        [
            (["CLEAN", "clean", "Clean", "Motion"], ["clean", "clean", "clean", "Motion"]),
            (["A", "a", "NA", "N"], ["A", "a", -1, "N"]),
        ],
    )
    def test_spellings_of_a_label(self, save, cells, labels):
        path = save("ecg,label\n" + "".join(f"1.5,{cell}\n" for cell in cells))
        assert read_labels(path, fs=1).tolist() == labels


class TestPersonalNames:
    @given(
        name=st.sampled_from(["Zzyzx", "zzyzx", "ZZYZX", "Jo_Zzyzx", "zzyzx7", "李", "18151210"]),
        form=st.sampled_from(
            [
                "{}",
                "Jane {},female",
                "ECG of {}",
                "ECG {}",
                "ecg_{},ppg_{}",
                "ECG,{}",
                "{},ECG,PPG",
                "ECG [{}]",
                "Lead: x{}",
                "Label,x{}",
                "Unit,x{}",
                "ECG,PPG\nmV,[{}]",
                "# time series {}",
                "Sample,{}",
                ",{}",
            ]
        ),
        below=st.sampled_from(["", "Sample rate: 250 Hz\n"]),
        template=st.sampled_from(["{x}", "{s},{x}", "{x},{x}", "{s},{x},{x}", "{s} {x} {x}"]),
    )
    def test_reach_no_name_unit_or_message(self, save, name, form, below, template):
        path = save(f"Study\n{form.format(name, name)}\n{below}{rows(template)}")
        shown = []
        for read in (
            lambda: describe_channels(path, 250).to_string(),
            lambda: read_recording(path, "none", 250),
            lambda: read_labels(path, 0, 250),
        ):
            try:
                shown.append(read())
            except ValueError as error:
                shown.append(str(error))
        assert name.casefold() not in str(shown).casefold()

    def test_times_under_a_name_are_still_times(self, save):
        recording = read_recording(save("Jane Zzyzx,female\nfs: 250 Hz\n" + rows("{s},{x}")))
        assert_array_equal(recording.signal, X)

    def test_a_surname_that_is_also_a_word_of_the_field(self, save):
        assert list_channels(save("Jane,Green\n" + rows("{x},{x}"))) == ["channel 0", "channel 1"]
        assert list_channels(save("IR,Green\n" + rows("{x},{x}"))) == ["IR", "Green"]

    def test_a_header_over_times_is_shown_whole(self, save):
        assert list_channels(save("time,my probe\n" + rows("{s},{x}"))) == ["my probe"]

    def test_a_withheld_name_still_selects(self, save):
        path = save("ppg_zzyzx,probe,Lead II (mV)\n" + rows("7,{x},7"))
        assert list_channels(path) == ["PPG", "channel 1", "Lead II (mV)"]
        recording = read_recording(path, "probe", 250)
        assert recording.channel == "probe"
        assert_array_equal(recording.signal, X)


@pytest.mark.parametrize(
    ("name", "channel", "given", "fs", "values"),
    [
        ("rate_bpm.csv", "ECG", 360, 360, 3600),
        ("rate_fullscale.csv", "ECG", 360, 360, 3600),
        ("rate_original.csv", "ECG", 360, 360, 3600),
        ("rate_1024.csv", "ECG", 1024, 1024, 3600),
        ("rate_ksps.csv", "ECG", None, 1000, 3600),
        ("banglejs_hrm_log.csv", None, 50, 50, 8960),
        ("banglejs2_events.csv", "PPG_r", None, 29.7, 1621),
        ("seq.csv", None, None, 360, 3600),
        ("name_row.csv", None, None, 360, 3600),
        ("biopac.mat", "PPG100C", None, 250, 7500),
        ("heartpy_data2.mat", "hr", None, 116.99, 15_000),
        ("sub-01_task-rest_physio.tsv.gz", "cardiac", None, 250, 7500),
        ("hexoskin_ECG_I.wav", None, None, 256, 33_024),
        ("hexoskin_ECG_I.csv", None, None, 256, 7680),
        ("holter_ishne.ecg", "Z", None, 200, 24_000),
        ("resting.dcm", "I", None, 1000, 10_000),
        ("labchart_two_blocks.txt", "Flow", None, 100, 1200),
        ("heartpy_data2.csv", None, None, 116.99, 8000),
        ("../ecgnext/ID032.mat", "ECG_Wrist.ArmW", None, 1000, 77_801),
        ("../troika/DATA_01_TYPE01.mat", 5, 125, 125, 37_937),
    ],
)
def test_real_files(data_dir, name, channel, given, fs, values):
    recording = read_recording(data_dir / "reported" / name, channel, given)
    assert recording.fs == pytest.approx(fs, abs=0.05)
    assert np.isfinite(recording.signal).sum() == values
