"""Clock time in the files that reports, batches and the command write."""

import json
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path
from zoneinfo import ZoneInfo

import pandas as pd
import pytest
import wfdb

import biosig_noise as bn
from biosig_noise.cli import main

FS = 125


@pytest.fixture(scope="module")
def ecg():
    signal = bn.datasets.simulate_ecg(24, FS, random_state=0)
    signal[8 * FS : 12 * FS] = 0
    return signal


@pytest.mark.parametrize(
    ("start", "first", "last"),
    [
        (
            datetime(2704, 5, 4, 23, 59, 50, 529000),
            "2704-05-04T23:59:50.529000",
            "2704-05-05T00:00:14.529000",
        ),
        (
            datetime(2020, 1, 1, tzinfo=UTC),
            "2020-01-01T00:00:00.000000+00:00",
            "2020-01-01T00:00:24.000000+00:00",
        ),
        (
            datetime(2704, 1, 1, tzinfo=timezone(-timedelta(hours=3, minutes=30))),
            "2704-01-01T00:00:00.000000-03:30",
            "2704-01-01T00:00:24.000000-03:30",
        ),
        (
            datetime(2024, 3, 31, 1, 59, 50, tzinfo=ZoneInfo("Europe/Berlin")),
            "2024-03-31T01:59:50.000000+01:00",
            "2024-03-31T03:00:14.000000+02:00",
        ),
    ],
)
def test_a_report_s_times_keep_their_year_and_offset(ecg, tmp_path, start, first, last):
    report = bn.assess(bn.Recording(ecg, FS, start_time=start))
    for table in "intervals", "windows":
        report.to_csv(tmp_path / "a.csv", table, overwrite=True)
        report.to_json(tmp_path / "a.json", table, overwrite=True)
        whole = json.loads((tmp_path / "a.json").read_text())
        assert whole["start_time"] == first
        for rows in pd.read_csv(tmp_path / "a.csv"), pd.DataFrame(whole[table]):
            assert (rows["start_time"].iloc[0], rows["end_time"].iloc[-1]) == (first, last)
            times = map(datetime.fromisoformat, rows["end_time"])
            seconds = [(x - datetime.fromisoformat(first)).total_seconds() for x in times]
            assert seconds == rows["end"].tolist()


def test_no_start_is_made_up(ecg, tmp_path):
    bn.assess(ecg, FS).to_json(tmp_path / "a.json")
    whole = json.loads((tmp_path / "a.json").read_text())
    assert whole["start_time"] is None
    assert "start_time" not in whole["intervals"][0]
    assert "clock_time" not in bn.review_beats(ecg, FS).beats


def test_every_command_gives_the_clock_time(ecg, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    start, text = datetime(2704, 5, 4, 10, 44, 18), "2704-05-04T10:44:18.000000"
    wfdb.wrsamp("rec", FS, ["mV"], ["II"], ecg[:, None], fmt=["16"], base_datetime=start)
    assert main(["info", "rec"]) == 0
    assert capsys.readouterr().out.split()[-1] == text
    for command in ["assess"], ["hrv"], ["beats"], ["cluster", "-k", "2"]:
        assert main([*command, "rec", "--out", "out"]) == 0
    for name in "summary", "hrv", "rec/II.intervals", "rec_II.clusters":
        assert pd.read_csv(f"out/{name}.csv")["start_time"][0] == text
    beats = pd.read_csv("out/rec_II.beats.csv")
    seconds = [(datetime.fromisoformat(x) - start).total_seconds() for x in beats["clock_time"]]
    assert seconds == beats["time"].tolist()
    for page in "index", "rec/II", "rec_II.beats":
        assert "2704-05-04 10:44:18" in Path(f"out/{page}.html").read_text("utf-8")
