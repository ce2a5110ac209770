import matplotlib.pyplot as plt
import numpy as np
import pytest
from made_up import prediction_of
from matplotlib.colors import to_hex
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV

import biosig_noise as bn
from biosig_noise import plotting
from biosig_noise.io import as_signal
from biosig_noise.model import READABLE_SNR, Noise
from biosig_noise.preprocessing import DROPOUT


@pytest.fixture(scope="module")
def ecg():
    return bn.datasets.make_recording(duration=150, random_state=0)


@pytest.fixture
def pipeline(ecg):
    return bn.make_noise_pipeline(ecg.fs, features="basic", random_state=0).fit(ecg.signal)


def legend(display):
    return [text.get_text() for text in display.ax_.get_legend().get_texts()]


def color(artist):
    return to_hex(artist.get_facecolor()[0]).upper()


def test_shades_lie_where_the_labels_do():
    _, ax = plt.subplots()
    labels = np.repeat([0, 2, 0, -1], [10, 5, 20, 5])
    display = plotting.plot_labels(1000 + np.arange(40), labels, fs=10, ax=ax)
    assert display.ax_ is ax
    assert legend(display) == ["clean", "muscle", "unlabelled"]
    spans = [path.get_extents().intervalx for path in display.artists_["clean"].get_paths()]
    assert_allclose(spans, [[0, 1], [1.5, 3.5]])
    assert 990 < ax.get_ylim()[0] < 1000


def test_a_long_recording_keeps_its_peaks_and_zooms_in():
    signal = np.zeros(2_000_000)
    signal[[123_457, 1_999_999]], signal[500_000:600_000] = [7, -3], np.nan
    display = plotting.plot_labels(signal, np.zeros(len(signal), int), fs=100)
    (line,) = display.artists_["signal"]
    assert len(line.get_ydata()) < 20_000
    assert (np.nanmin(line.get_ydata()), np.nanmax(line.get_ydata())) == (-3, 7)
    display.ax_.set_xlim(1234, 1236)
    assert_allclose(line.get_ydata(), signal[123_400:123_601])


def test_channels_do_not_overlap(ecg):
    display = plotting.plot_labels([ecg.signal + 100, ecg.signal * 3], ecg.labels, ecg.fs)
    upper, lower = (line.get_ydata() for line in display.artists_["signal"])
    assert upper.min() >= lower.max()


def test_clusters_without_names_are_never_called_clean(ecg, pipeline):
    search = GridSearchCV(pipeline, {}, cv=2).fit(ecg.signal)
    for plot in plotting.plot_predictions, plotting.plot_clusters, plotting.plot_typical_windows:
        for model in pipeline, search:
            names = set(plot(model, ecg.signal).artists_) - {"signal", "centres"}
            assert names == {f"cluster {i}" for i in range(4)}


def test_a_class_has_one_colour_everywhere(ecg, pipeline):
    pipeline[-1].name_clusters({1: bn.Label.MUSCLE})
    colors = {
        color(plotting.plot_labels(ecg.signal, ecg.labels, ecg.fs).artists_["muscle"]),
        color(plotting.plot_labels([1, 2], ["muscle", "x"], 1).artists_["muscle"]),
        color(plotting.plot_predictions(pipeline, ecg.signal).artists_["muscle"]),
        color(plotting.plot_clusters(pipeline, ecg.signal).artists_["cluster 1: muscle"]),
    }
    assert colors == {plotting.LABEL_COLORS[bn.Label.MUSCLE]}


def test_own_class_names_stay_text():
    display = plotting.plot_labels([1, 2, 3], [r"$\oops$", "walk", "run"], 1)
    display.figure_.canvas.draw()
    assert len({color(display.artists_[name]) for name in (r"$\oops$", "walk", "run")}) == 3


def test_scatter_shows_explained_variance_and_centres(ecg, pipeline):
    pca = PCA(2).fit(pipeline[:-1].transform(ecg.signal))
    display = plotting.plot_clusters(pipeline, ecg.signal)
    assert f"{pca.explained_variance_ratio_[1]:.0%}" in display.ax_.get_ylabel()
    centres = pca.transform(pipeline[-1].cluster_centers_)
    assert_allclose(display.artists_["centres"].get_offsets(), centres, atol=1e-8)


def test_typical_windows_keep_their_times_after_a_gap(ecg, pipeline):
    signal = ecg.signal.copy()
    signal[:2000] = np.nan
    row = pipeline[-1].typical_windows(pipeline[:-1].transform(signal))[0][0]
    display = plotting.plot_typical_windows(pipeline, signal)
    assert display.ax_.texts[0].get_text().startswith(f"at {2 * row:.1f} s")
    drawn = display.artists_["cluster 0"].get_segments()[0][:, 1]
    assert np.corrcoef(drawn, pipeline[0].transform(signal)[row])[0, 1] == pytest.approx(1)


def test_silhouette_curves(ecg, pipeline):
    table = bn.compare_clusterings(pipeline, ecg.signal, n_clusters=[4, 2, 3])
    line = plotting.plot_silhouette(table).artists_["agglomerative"]
    assert_allclose(line.get_xydata(), table[["n_clusters", "silhouette"]].iloc[[4, 5, 3]])


def graded_report():
    """Return 5 s of each grade, and then 5 s of missing samples."""
    facts = {"confidence": np.repeat([1, 1, 0.1, 1], 10), "invalid": [(1500, 2000, DROPOUT)]}
    prediction = prediction_of(40, 100, levels={Noise.ALL: np.repeat([30, 5, -5, 0], 10)}, **facts)
    return bn.QualityReport(prediction, as_signal(np.arange(2000.0), 100, "ecg"), 0.8)


def test_a_report_s_grades_have_named_rows_above_its_snr():
    mine = {"start": [1], "end": [2], "usable": [False]}
    artists = graded_report().with_corrections(mine).plot().artists_
    panel = artists["readable"].axes
    rows = {tick.get_text(): tick.get_position()[1] for tick in panel.get_yticklabels()}
    expected = {"readable": [[0, 1], [2, 5]], "beats only": [[5, 10]]}
    expected |= {"unusable": [[1, 2], [10, 20]], "corrected": [[1, 2]]}
    assert list(rows) == list(expected)
    for name, stretches in expected.items():
        boxes = [path.get_extents() for path in artists[name].get_paths()]
        assert_allclose([box.intervalx for box in boxes], stretches)
        assert all(box.containsy(rows[name]) for box in boxes)

    times, snr = artists["snr"].get_data()
    assert_allclose(snr[times.searchsorted([3, 7, 12, 17])], [30, 5, -5, np.nan])
    assert artists["snr"].axes.lines[-1].get_ydata()[0] == READABLE_SNR["ecg"]


@pytest.mark.parametrize("layout", ["its own", "constrained", "tight", None])
def test_a_report_s_panels_stay_in_the_figure(layout):
    ax = None if layout == "its own" else plt.subplots(figsize=(11, 4), layout=layout)[1]
    display = graded_report().plot(ax=ax)
    display.figure_.canvas.draw()
    boxes = [display.artists_[name].axes.bbox for name in ("quality", "snr", "readable")]
    heights = np.ravel([box.intervaly for box in (display.ax_.bbox, *boxes)])
    assert (np.diff([0, *heights, display.figure_.bbox.height]) > 0).all()


def test_bad_input(ecg, pipeline):
    with pytest.raises(ValueError, match="do not match"):
        plotting.plot_labels(ecg.signal, ecg.labels[:75], ecg.fs)
    with pytest.raises(ValueError, match="lasts 150 s"):
        plotting.plot_predictions(pipeline, ecg.signal, start=200)
    with pytest.raises(ValueError, match="compare_clusterings"):
        plotting.plot_silhouette(pipeline)


def test_typical_windows_are_drawn_without_their_context(ecg):
    pipeline = bn.make_noise_pipeline(ecg.fs, random_state=0).fit(ecg.signal)
    display = plotting.plot_typical_windows(pipeline, ecg.signal)
    assert len(display.artists_["cluster 0"].get_segments()[0]) == 2 * ecg.fs
