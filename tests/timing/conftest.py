import gc

import pytest


@pytest.fixture(autouse=True)
def _no_full_collections(monkeypatch):
    """The timer collects before each line, which is slow in a process that holds a test suite."""
    monkeypatch.setattr(gc, "collect", lambda *generation: 0)
