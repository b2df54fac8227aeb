import itertools

import pytest

from gpubench.grid.cells import Cell, apportion
from gpubench.stages.clock import Clock, Span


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


def test_the_device_is_idle_at_both_readings_of_the_clock():
    events, ticks = [], itertools.count(10, 5)

    class Device:
        def synchronize(self):
            events.append("wait")

    with Clock(Device(), lambda: events.append("read") or next(ticks)).span("eigen") as span:
        events.append("work")
    assert events == ["wait", "read", "work", "wait", "read"]
    assert span.seconds == 5


def test_a_stage_with_no_column_is_refused():
    with pytest.raises(ValueError, match="'lunch'"):
        Clock(None).span("lunch").__enter__()
