"""The pages, in a real browser."""

import re
import shutil
from datetime import datetime

import numpy as np
import pandas as pd
import pytest

import biosig_noise as bn
from biosig_noise.report import _beats, _intervals, report_page

FS = 250
MARKUP = "</script><img src=x onerror=alert(1)>{{ 7*7 }}"
# The highest row in which the waveform's canvas is as dark as its line.
HIGHEST_INK = """([left, right]) => {
    const canvas = document.getElementById("waveform");
    const [x, width] = [left * canvas.width, Math.floor((right - left) * canvas.width)];
    const { data } = canvas.getContext("2d").getImageData(x, 0, width, canvas.height);
    const dark = data.findIndex((alpha, i) => i % 4 === 3 && alpha > 110 && data[i - 2] < 90);
    return dark / 4 / width / canvas.height;
}"""


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ["chromium", "google-chrome"])), None)
    if program is None:
        pytest.skip("no Chromium on PATH")
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        flags = ["--disable-background-networking", "--disable-component-update"]
        launched = driver.chromium.launch(executable_path=program, args=flags)
        yield launched
        launched.close()


@pytest.fixture
def visit(browser):
    page, faults = browser.new_page(offline=True), []
    page.set_default_timeout(20_000)
    page.on("console", lambda x: x.type == "error" and faults.append(x.text))
    for event in "pageerror", "dialog":
        page.on(event, lambda fault: faults.append(fault))
    page.on("request", lambda x: x.url.startswith(("file:", "data:")) or faults.append(x.url))

    def go(path):
        page.goto(path.as_uri())
        page.evaluate("new Promise(x => requestAnimationFrame(() => requestAnimationFrame(x)))")
        return page

    yield go
    page.close()
    assert faults == []


def shown(page):
    times = (
        pd.to_timedelta(f"0:{x}" if x.count(":") == 1 else x)
        for x in page.inner_text("#range").split(" \N{EN DASH} ")
    )
    return [time.total_seconds() for time in times]


def test_clicks_and_keys_show_a_stretch(visit, tmp_path):
    ecg = bn.datasets.simulate_ecg(600, FS, random_state=0)
    ecg[100 * FS : 104 * FS], ecg[400 * FS : 460 * FS] = 0, np.nan
    bn.assess(bn.Recording(ecg, FS, MARKUP, MARKUP)).to_html(tmp_path / "a.html", title=MARKUP)
    page = visit(tmp_path / "a.html")
    assert page.inner_text("h1") == page.inner_text("header bdi") == MARKUP
    assert page.inner_text(".headline dd") == "89.3%"
    assert shown(page) == [0, 600]

    box = page.locator("#timeline").bounding_box()
    page.click("#timeline", position={"x": box["width"] / 4, "y": 20})
    assert shown(page) == pytest.approx([135, 165], abs=1)
    page.keyboard.press("n")
    assert shown(page) == [391, 469]
    page.keyboard.press("p")
    assert shown(page) == [96, 108]
    assert "sensor failure · unusable · quality 0.00 · flat for 4.0 s" in page.inner_text(
        "#readout"
    )

    page.click("#worst .tile")
    assert "missing for 60.0 s" in page.inner_text("#readout")
    page.click("text=All")
    page.click("#in-view summary")
    page.click("#in-view button:text('1:40.0')")
    assert shown(page) == [96, 108]


def test_a_day_stays_small_and_keeps_its_peaks(visit, tmp_path):
    day = np.tile(bn.datasets.make_recording(fs=FS, random_state=0).signal.astype("f4"), 96)
    day[len(day) // 2 + 77] = 500
    bn.assess(day, FS).to_html(tmp_path / "day.html")
    assert (tmp_path / "day.html").stat().st_size < 10_000_000
    page = visit(tmp_path / "day.html")
    page.check("#fit")
    assert (
        page.evaluate(HIGHEST_INK, [0.49, 0.51]) < 0.3 < 0.7 < page.evaluate(HIGHEST_INK, [0.6, 1])
    )
    page.click("#timeline")
    assert "highest and lowest value" in page.inner_text("#resolution")
    page.click("#worst .onset")
    assert page.inner_text("#resolution") == ""


@pytest.mark.parametrize("signal", [np.full(750, np.nan), np.zeros(750), np.arange(750) * 1e300])
def test_a_page_of_no_signal(visit, tmp_path, signal):
    bn.assess(signal, FS).to_html(tmp_path / "a.html")
    assert shown(visit(tmp_path / "a.html")) == [0, 3]


def test_too_many_intervals_are_joined(visit, tmp_path, monkeypatch):
    monkeypatch.setattr(_intervals, "MOST_INTERVALS", 40)
    ecg = bn.datasets.simulate_ecg(120, FS, random_state=0)
    ecg[: 60 * FS : 50] = np.nan
    report = bn.assess(ecg, FS)
    assert len(report.intervals) > 500
    (tmp_path / "a.html").write_text(report_page(report), "utf-8")
    page = visit(tmp_path / "a.html")
    page.click("#in-view summary")
    assert "short intervals, joined" in page.inner_text("#in-view tbody tr")
    assert page.locator("#in-view tbody tr").count() <= 40


def test_the_index_sorts_searches_and_links(visit, tmp_path):
    ecg = bn.datasets.simulate_ecg(20, FS, random_state=0)
    np.save(tmp_path / "a #1 &amp;.npy", ecg)
    np.save(tmp_path / "b.npy", ecg * (np.arange(len(ecg)) > 10 * FS))
    (tmp_path / "c.npy").touch()
    bn.assess_files(tmp_path, tmp_path / "out", modality="ecg", fs=FS)
    page = visit(tmp_path / "out/index.html")

    def listed():
        return [re.sub(r".*[/\\]", "", x)[0] for x in page.locator("tbody th").all_inner_texts()]

    page.click("th:has-text('Usable') >> nth=0")
    assert listed() == ["b", "a", "c"]
    page.check("#failed")
    assert listed() == ["c"]
    page.uncheck("#failed")
    page.fill("#search", "#1")
    page.click("tbody a")
    assert page.inner_text("h1") == "a #1 &amp;.npy"


def test_a_click_on_a_group_shows_its_beats(visit, tmp_path, monkeypatch):
    monkeypatch.setattr(_beats, "_MOST_STRIPS", 150)
    ecg = bn.datasets.simulate_ecg(300, FS, ectopic_share=0.1, random_state=0)
    review = bn.review_beats(ecg, FS)
    review.to_html(tmp_path / "a.html", title=MARKUP)
    page = visit(tmp_path / "a.html")
    assert page.inner_text("h1") == MARKUP
    assert page.inner_text("#range").endswith(f"a sample of its {review.groups['beats'][0]}")

    page.click("#groups button >> nth=1")
    page.click("#next")
    times = review.beats.query("group == 1")["time"].to_numpy()
    assert page.inner_text("#range").endswith(f" of {len(times)}"), "a small group is whole"
    minutes, seconds, kind = re.split("[: ·]+", page.inner_text("#beats li").strip())
    assert (60 * int(minutes) + float(seconds), kind) == (pytest.approx(times[16], abs=0.06), "V")

    bn.review_beats(np.zeros(999), FS).to_html(tmp_path / "b.html")
    assert "No beats were found" in visit(tmp_path / "b.html").inner_text("main")


def test_pages_give_the_clock_time(visit, tmp_path):
    ecg = bn.datasets.simulate_ecg(20, FS, random_state=0)
    ecg[8 * FS : 12 * FS] = 0
    start = datetime.fromisoformat("2704-12-31T23:59:55.5-03:30")
    recording = bn.Recording(ecg, FS, start_time=start)
    bn.assess(recording).to_html(tmp_path / "a.html")
    page = visit(tmp_path / "a.html")
    assert page.inner_text("header p").endswith("from 2704-12-31 23:59:55 -03:30")
    assert page.inner_text("#readout").startswith("0:10.0 · 2705-01-01 00:00:05.5 -03:30 · ")
    assert "2705-01-01 00:00:03 -03:30" in page.inner_text("#worst")
    page.click("#in-view summary")
    assert page.inner_text("#in-view tbody td >> nth=1") == "2704-12-31 23:59:55.5 -03:30"

    bn.review_beats(recording, peaks=[FS, 2 * FS]).to_html(tmp_path / "b.html")
    assert "2704-12-31 23:59:56.5 -03:30" in visit(tmp_path / "b.html").inner_text("#beats")
