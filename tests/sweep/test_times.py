import itertools

import pytest

import gpubench
from gpubench.backends.cpu.backend import CpuBackend
from gpubench.backends.cuda.backend import CudaBackend
from gpubench.grid.cells import Cell, apportion
from gpubench.stages.clock import Clock, Span, squeeze
from tests.references import blobs


def test_shared_time_is_divided_evenly_and_counted_in_full_when_unshared():
    search, solve = Span("neighbors", 6.0), Span("eigen", 4.0)
    slow, quick = Span("kmeans", 4.0).divided([3, 1])
    cells = [Cell("isomap"), Cell("isomap"), Cell("lle"), Cell("lle", status="skipped")]
    apportion(
        list(zip(cells, [[search, solve, slow], [search, solve, quick], [search], []], strict=True))
    )
    assert [cell.seconds for cell in cells] == [7, 5, 2, None]
    assert [cell.seconds_unshared for cell in cells] == [13, 11, 6, None]
    assert cells[0].stage_seconds == {"neighbors": 2, "eigen": 2, "kmeans": 3}


def test_timing_waits_for_the_device_only_when_it_is_read(device, monkeypatch):
    monkeypatch.setattr("time.perf_counter", itertools.count(10, 6).__next__)
    clock = Clock(CudaBackend())
    with clock.span("graph") as whole:
        pass
    with clock.shares("eigen", 3) as shares:
        pass
    assert device.synchronisations == 0
    clock.read()
    monkeypatch.undo()
    assert [span.seconds for span in (whole, *shares)] == [6, 2, 2, 2]
    assert device.synchronisations == 1


def test_a_stage_with_no_column_is_refused():
    with pytest.raises(ValueError, match="'lunch'"):
        Clock(None).span("lunch").__enter__()


@pytest.mark.parametrize(("elapsed", "expected"), [(4.0, [3.0, 1.0]), (9.0, [6.0, 2.0])])
def test_spans_that_overlapped_add_up_to_no_more_than_the_time_that_passed(elapsed, expected):
    spans = [Span("eigen", 6.0), Span("graph", 2.0)]
    squeeze(spans, elapsed)
    assert [span.seconds for span in spans] == expected


def test_fits_side_by_side_score_as_they_do_one_by_one(monkeypatch):
    def scores():
        result = gpubench.sweep(*blobs(500, 6, 4, apart=1.5), k=[5, 9, 14], d=[2, 6], backend="cpu")
        return [
            (str(cell), cell.ari, cell.graph_score, *cell.stage_seconds) for cell in result.cells
        ]

    together = scores()
    monkeypatch.setattr(CpuBackend, "side_by_side_limit", 0)
    assert scores() == together
