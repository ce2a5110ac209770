"""Delimited text: its layouts, and what it refuses."""

import gzip
import random

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from biosig_noise.io import describe_channels, list_channels, read_labels, read_recording

NAN = np.nan
ECG = np.random.default_rng(0).normal(size=40).round(3)


def rows(template):
    """Write a line for each sample of `ECG` at 250 Hz."""
    fields = ({"i": i, "s": i / 250, "ms": 4 * i, "x": x} for i, x in enumerate(ECG))
    return "".join(template.format(**values) + "\n" for values in fields)


PLAIN = "time (s),ECG (µV),PPG\n" + rows("{s},{x},7")


@pytest.fixture
def save(tmp_path):
    def write(content, name="rec.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


RESAVED = {
    "plain": PLAIN,
    "tabs": PLAIN.replace(",", "\t"),
    "bars": PLAIN.replace(",", " | "),
    "blanks": PLAIN.replace(",", "   "),
    "padded": PLAIN.replace(",", " , "),
    "decimal commas": PLAIN.replace(",", ";").replace(".", ","),
    "decimal commas and blanks": PLAIN.replace(",", " ").replace(".", ","),
    "quoted decimal commas": "time (s),ECG (µV)\n" + rows('"{s}","{x}"').replace(".", ","),
    "typographic minus": PLAIN.replace("-", "\N{MINUS SIGN}"),
    "crlf": PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "double spaced": PLAIN.replace("\n", "\r\r\n"),
    "trailing separators": PLAIN.replace("\n", ",,\n"),
    "leading separators": "," + PLAIN.replace("\n", "\n,"),
    "empty rows": "\n,,\n" + PLAIN.replace("\n0.02,", "\n\n,,\n0.02,") + ",,\n\n",
    "footer": PLAIN + "\nEnd of data\n",
    "no last newline": PLAIN.rstrip(),
    "preamble": 'Study 7,,\nAge,45\n"an open quote\n2024-01-05,,\n\n' + PLAIN,
    "commented names": "# " + PLAIN,
    "units row": "Device,X,X\nTIME,ecg,ppg\ns,µV,a.u.\n" + rows("{s},{x},7"),
    "index of pandas": ",time (s),ECG (µV)\n" + rows("{i},{s},{x}"),
    "remarks": PLAIN.replace("7\n0.02,", "7,stood up\n0.02,"),
    **{name: PLAIN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")},
}


@pytest.mark.parametrize("form", RESAVED)
def test_resaved_forms(save, form):
    recording = read_recording(save(RESAVED[form]), "Ecg")
    assert (recording.fs, recording.unit) == (250, "µV")
    assert_array_equal(recording.signal, ECG)


LAYOUTS = {
    "bare seconds": ("time,ECG\n" + rows("{s},{x}"), "ECG"),
    "unit in the name": ("ECG,elapsedMillis\n" + rows("{x},{ms}"), "ECG"),
    "microseconds": ("t [µs],ECG\n" + rows("{ms}000,{x}"), "ECG"),
    "unix ms": ("timestamp,ECG\n" + rows("1700000000{ms:03},{x}"), "ECG"),
    "unix ns": ("timestamp,ECG\n" + rows("1700000000{ms:03}000000,{x}"), "ECG"),
    "iso dates": ("when,ECG\n" + rows("2024-01-05T10:00:00.{ms:03}+01:00,{x}"), "ECG"),
    "local dates": ("when;ECG\n" + rows("05.01.2024 10:00:00,{ms:03};{x}"), "ECG"),
    "date apart": ("Date,Time,ECG\n" + rows("1/5/24,1:00:00.{ms:03} PM,{x}"), "ECG"),
    "elapsed": ("'Elapsed time','II'\n'hh:mm:ss.mmm','mV'\n" + rows("'0:00.{ms:03}',{x}"), "II"),
    "best of two clocks": ("time (s),sensor time (ms),ECG\n" + rows("{s:.1f},{ms},{x}"), "ECG"),
    "stated rate": ("%Sample Rate = 250.0 Hz\nSample Index, EXG\n" + rows("{i}, {x}"), "EXG"),
    "stated kHz": ("fs: 0.25 kHz\n" + rows("{x}"), "channel 0"),
    "stated period": ("4 msec/sample\nsec,CH1,\n,40,\n" + rows("{s},{x},"), "CH1"),
    "settings": ("# Sampling Rate (Hz):= 250.00\n# Labels:= ECG\n" + rows("{x}"), "ECG"),
    "listed titles": ("Interval=\t4 ms\nChannelTitle=\tA\nRange=\t2 V\n" + rows("{s}\t{x}"), "A"),
    "one column, decimal commas": (
        'Messrate,"250,0 Hertz"\nLead,I\nUnit,µV\n\n' + rows("{x}").replace(".", ","),
        "I",
    ),
    "start and rate": ("Wristband\n\n1502540489.00\n250.000\n" + rows("{x}"), "channel 0"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(save, layout):
    content, name = LAYOUTS[layout]
    recording = read_recording(save(content))
    assert (recording.channel, recording.fs) == (name, pytest.approx(250))
    assert_array_equal(recording.signal, ECG)


def test_gzip(save):
    packed = gzip.compress(PLAIN.encode())
    assert_array_equal(read_recording(save(packed, "rec.csv.gz"), 0).signal, ECG)
    with pytest.raises(ValueError, match="truncated"):
        read_recording(save(packed[:-20], "rec.csv.gz"), 0)


def test_past_the_head(save):
    values = np.arange(60_000) % 97 / 4
    content = "t (ms),ECG µV\n" + "".join(f"{i},{x}\n" for i, x in enumerate(values))
    for encoding in ("utf-8", "utf-16", "cp1252"):
        assert_array_equal(read_recording(save(content.encode(encoding)), "ECG µV").signal, values)
    with pytest.raises(ValueError, match="line 60003: there are more cells"):
        read_recording(save(content + "\n60000,1,2\n"))


@pytest.mark.parametrize(
    ("before", "after"),
    [("", ""), ("31/01/2024 ", "01/02/2024 "), ("01/02/24 ", "01/03/24 "), ("1.2.24 ", "2.2.24 ")],
)
def test_midnight(save, before, after):
    times = [f"{before}23:59:59.98", f"{before}23:59:59.99", f"{after}00:00:00.00"]
    recording = read_recording(save("time,x\n" + "".join(f"{time},1\n" for time in times)))
    assert (recording.fs, len(recording.signal)) == (100, 3)


class TestRate:
    @pytest.mark.parametrize(
        "content",
        [
            rows("{x}"),
            rows("{s},{x}"),
            "time,x\n" + rows("{ms},{x}"),
            "time,x\n" + rows("{i},{x}"),
            "time,x\n" + rows("10:30,{x}"),
            "ECG sample rate: 250\nACC sample rate: 25\n" + rows("{x}"),
            "Sample rate: 1,000 Hz\n" + rows("{x}"),
        ],
    )
    def test_is_asked_for(self, save, content):
        with pytest.raises(ValueError, match=r"rate of .* is unknown.*Pass fs"):
            read_recording(save(content))
        assert describe_channels(save(content)).fs.isna().all()
        recording = read_recording(save(content), fs=250)
        assert recording.fs == 250
        assert_array_equal(recording.signal, ECG)

    def test_given_one_must_fit(self, save):
        assert read_recording(save(PLAIN), 0, fs=254).fs == 250
        with pytest.raises(ValueError, match="at 250 Hz, but fs=256"):
            read_recording(save(PLAIN), 0, fs=256)
        with pytest.raises(ValueError, match="not 300 Hz in any unit"):
            read_recording(save("time,x\n" + rows("{ms},{x}")), fs=300)

    def test_header_and_times_that_disagree(self, save):
        path = save("Sampling frequency: 500 Hz\n" + PLAIN)
        with pytest.raises(ValueError, match="states 500 Hz, but the times give 250 Hz"):
            read_recording(path, 0)
        assert [read_recording(path, 0, fs).fs for fs in (250, 500)] == [250, 500]

    def test_signals_are_not_taken_for_times(self, save):
        path = save("T,transit time,ppg_us\n" + rows("{x},{x},{i}"))
        assert list_channels(path) == ["T", "transit time", "ppg_us"]


class TestMissingSamples:
    @pytest.mark.parametrize(
        ("content", "expected"),
        [
            ("x\n1.5\n\n3\n\n\n", [1.5, NAN, 3]),
            ('x\n""\n2\n3\nnan\n', [NAN, 2, 3, NAN]),
            ("x\n\n1\n\n2\n\n3\n", [1, 2, 3]),
            ("x,y\n,1\n2,1\n\n,\nN/A ,1\ninf,1\n6,1\n,\n", [NAN, 2, NAN, NAN, NAN, 6]),
            ("ms,x\n0,1\n4,\n8,3\n20,6\n24,7\n", [1, NAN, 3, NAN, NAN, 6, 7]),
            ("sample,x\n0,1\n1,2\n2,3\n4,5\n5,6\n", [1, 2, 3, NAN, 5, 6]),
        ],
    )
    def test_keep_their_place(self, save, content, expected):
        assert_array_equal(read_recording(save(content), "x", fs=250).signal, expected)

    def test_empty_time(self, save):
        assert_array_equal(read_recording(save(PLAIN.replace("\n0.02,", "\n,")), 0).signal, ECG)


class TestRefusals:
    @pytest.mark.parametrize(
        ("content", "message"),
        [
            ("", "no rows of numbers"),
            ("time,ECG\n", "no rows of numbers"),
            (bytes(range(256)), "no rows of numbers"),
            ("time (s)\n0\n0.1\n", "no column holds a signal"),
            (PLAIN.replace("\n0.02,", "\n\n0.01,"), "line 8: the time .* runs backwards"),
            (PLAIN.replace("\n0.02,", "\n0.02,x"), "line 7: column 2 is not a number"),
            (PLAIN.replace("\n0.02,", "\n0.02,5,"), "line 7: there are more cells"),
            (PLAIN.replace("\n0.02,", '\n0.02,"'), "line 7: .* never closed"),
            (PLAIN + "0.16,0.1", "line 42: the file is truncated"),
            (PLAIN + "1e6,1,7\n", "line 42: time jumps here.*limit is 50,000,000"),
            ("t,x\n" + rows("0:00.{ms:03},{x}") + "soon,1\n", "line 42: column 1 is not a time"),
            (PLAIN.replace("\n0.0,", "\n~0.0,"), "line 2: column 1 is not a number"),
            ("a;b\n" + "1 200 300;1\n" * 5, "line 2: .* thousands separators"),
            ("12,5\n11,25\n14,5\n", "two columns, or one with a decimal comma"),
            ("a;b\n" + "998;1\n1.002;1\n" * 10, "column 1 may have thousands separators"),
            ('a,b\n"1,002",1\n"1,350",1\n', "column 1 may have thousands separators"),
            ("1.5," * 2000, "Transpose"),
        ],
        ids=lambda value: value[-30:] if isinstance(value, str) else "bytes",
    )
    def test_name_the_place_and_cause(self, save, content, message):
        with pytest.raises(ValueError, match=message):
            read_recording(save(content), 0, 250)

    @pytest.mark.parametrize(
        "detail",
        ["Name,Ada King", "Patient: Ada King", "Date of Birth,Dec 1815", "10.12.1815,King"],
    )
    @pytest.mark.parametrize("template", ["{x}", "{x},{x}"])
    def test_personal_details_go_nowhere(self, save, detail, template):
        content = f"{detail}\n{rows(template)}"
        assert set(list_channels(save(content))) <= {"channel 0", "channel 1"}
        with pytest.raises(ValueError, match="line 42") as caught:
            read_recording(save(content * 2), 0, 250)
        assert "King" not in str(caught.value)
        assert "1815" not in str(caught.value).partition("rec.csv")[2]

    @pytest.mark.parametrize("seed", range(200))
    def test_damage_gives_a_recording_or_our_own_error(self, save, seed):
        path = save(damaged(seed))
        for read in (read_recording, read_labels):
            try:
                read(path, 0, random.Random(seed).choice([None, 250]), stop=10)
                outcome = str(path)
            except ValueError as error:
                outcome = str(error)
            assert str(path) in outcome  # Another library's message would not name the file.


def damaged(seed):
    rng = random.Random(seed)
    labelled = "time,ECG,label\n" + rows("{s},{x},rest")
    content = rng.choice([*RESAVED.values(), *(text for text, _ in LAYOUTS.values()), labelled])
    content = content.encode() if isinstance(content, str) else content
    junk = [*(bytes([x]) for x in b"\0\xff\n\r\t \",;|.:-e#90'"), b"nan", b"inf", b"1e308", b"True"]
    junk += [b"", b"", b"9" * 400, b"\n\n", b"2024-13-45", b"fs=0\n", "²".encode()]
    for _ in range(rng.randint(1, 5)):
        place, piece = rng.randrange(len(content) + 1), rng.choice(junk)
        content = rng.choice(
            [
                content[:place] + piece + content[place + rng.randint(0, 9) :],
                content.replace(content[place : place + 1] or b",", piece[:9]),
                content[:place],
                content[place:] + content,
            ]
        )
    return content


class TestLabels:
    def test_numbers_follow_the_signal(self, save):
        path = save("time, ECG, PPG, Label\n0,1,1,0\n.01,2,1,\n.02,3,1,2\n.04,5,1,1\n.05,6,1,1\n")
        assert list_channels(path) == ["ECG", "PPG"]
        assert_allclose(read_recording(path, "ECG").signal, [1, 2, 3, NAN, 5, 6])
        assert read_labels(path).tolist() == [0, -1, 2, -1, 1, 1]
        assert read_labels(path, "PPG", start=0.02, stop=0.05).tolist() == [2, -1, 1]

    def test_words(self, save):
        path = save('x,Activity\n1.5,"sit, still"\n2.5, None \n3.5,\n4.5,7\n')
        assert read_labels(path, fs=1, column="activity").tolist() == [
            "sit, still",
            "None",
            -1,
            "7",
        ]

    @pytest.mark.parametrize(
        ("column", "message"), [(None, "no column 'label'.*'PPG'"), ("ecg (µV)", "fractions")]
    )
    def test_wrong_column(self, save, column, message):
        with pytest.raises(ValueError, match=message):
            read_labels(save(PLAIN), column=column)
