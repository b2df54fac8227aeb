import pytest

from gpubench.timing.results import Crossover, Speedup, Timing
from tests.report.folders import compare_folder, timing
from tests.report.reading import page_of

TIMINGS = [
    timing("cpu", 100, 1.0),
    timing("cpu", 200, 8.0, peak_host_bytes=3 * 10**6),
    timing("sklearn", 200, 40.0),
    timing("cuda", 100, 1.0),
    timing("cuda", 200, 2.0, throughput=2.5e9, throughput_unit="FLOP/s"),
    timing("cuda", 200, 0.5, "geodesics", "dijkstra"),
    timing("cuda", 200, 0.7, "geodesics", "floyd-warshall", agrees=False, note="off by 3%"),
    Timing("cpu", "lle", "total", 200, "failed", "ValueError: <oops>"),
]
SPEEDUPS = (
    Speedup("sweep", "total", 100, "cuda", "cpu", 1.0, 0.9, 1.1),
    Speedup("sweep", "total", 200, "cuda", "sklearn", 20.0, None, None),
    Speedup("sweep", "total", 200, "cuda", "cpu", 4.0, 3.5, 4.5),
)
CROSSOVER = Crossover("sweep", "total", "cuda", 200, 100, 200, "cpu", 4.0, 3.5, 4.5)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return compare_folder(tmp_path_factory.mktemp("compare"), TIMINGS, SPEEDUPS, (CROSSOVER,))


@pytest.fixture(scope="module")
def page(folder):
    return page_of(folder)


def test_the_headline_is_against_the_fastest_cpu_engine(page):
    assert page.texts(css="lead") == [
        "The sweep, at n = 200: gpubench GPU runs at 4.00x the speed of gpubench CPU (95% "
        "interval 3.50 to 4.50), and their outputs agree. The GPU wins from n = 200."
    ]
    assert page.texts(css="figure") == ["8.00 s", "40.0 s", "2.00 s"]


def test_faults_and_absent_engines_are_told(page):
    disagreed, failed = page.texts(css="warning")
    assert disagreed.endswith("disagrees, so it has no speed-up. off by 3%")
    assert failed == "LLE on gpubench CPU, n = 200, failed. ValueError: <oops>"
    assert ["cuML", "Not run: cuML is not installed"] in page["engines"].rows
    assert len(page["timings"].rows) == 1 + len(TIMINGS)


def test_speed_ups_are_at_the_largest_n_with_their_intervals(page):
    assert sorted(page["speed-ups"].texts("td")) == ["20.0x", "4.00x (3.50 to 4.50)"]


def test_throughput_and_memory(page):
    rows = page["resources"].rows
    assert rows[1][:6] == ["The sweep", "gpubench CPU", "200", "8.00 s", "", "3.0 MB"]
    assert "2.50G FLOP/s" in [row[4] for row in rows]


def test_time_is_on_log_axes_with_a_line_for_each_algorithm(page):
    sweep, geodesics = page["time-against-n"].stored
    dots = sweep["layer"][-1]["encoding"]
    assert (dots["x"]["scale"]["type"], dots["y"]["scale"]["type"]) == ("log", "log")
    assert [(row["x"], row["y"]) for row in sweep["data"]["values"][:2]] == [(100, 1), (200, 8)]
    assert [row["line"] for row in geodesics["data"]["values"]] == ["Dijkstra", "Floyd-Warshall"]


def test_a_method_timed_at_its_own_setting_is_named_with_it(tmp_path):
    own = {"umap": {"k": 15, "d": 2}, "tsne": {"k": None, "d": 2}}
    text = page_of(compare_folder(tmp_path, TIMINGS, own_fits=own)).text
    assert "use k = 10, d = 5; but for UMAP, k = 15, d = 2; for t-SNE, d = 2." in text


@pytest.mark.parametrize("timings", [TIMINGS[:1], []])
def test_an_interrupted_run_on_one_engine_claims_nothing(tmp_path, timings):
    page = page_of(compare_folder(tmp_path, timings, complete=False))
    assert page.texts(css="lead")[0].startswith("No speed-up is given")
    assert "No GPU was timed" in page.text
    assert "interrupted" in page.texts(css="warning")[0]
