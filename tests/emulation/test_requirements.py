"""A missing tool skips on a developer's machine, and fails in CI."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.emulation.requirements import require


def test_missing_tools_skip_with_every_remedy(monkeypatch):
    monkeypatch.delenv("CI", raising=False)
    monkeypatch.setitem(sys.modules, "cuda", None)
    monkeypatch.delitem(sys.modules, "cuda.bindings", raising=False)
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(pytest.skip.Exception, match=r'needs Linux.*pip install "\.\[emulation\]"'):
        require("g++", "nvrtc")


def test_missing_tool_fails_in_ci(monkeypatch):
    monkeypatch.setenv("CI", "true")
    monkeypatch.setenv("PATH", "")
    # A skip is caught too, or else the very mistake would skip this test.
    with pytest.raises((pytest.fail.Exception, pytest.skip.Exception), match=r"g\+\+|Linux") as end:
        require("g++")
    assert end.type is pytest.fail.Exception


def test_unknown_tool_is_an_error():
    with pytest.raises(KeyError, match="nvcc"):
        require("nvcc")


def test_equipment_imports_without_its_tools():
    script = (
        "import sys; sys.modules.update(cupy=None, cuda=None);"
        "from tests.emulation import emulator, nvrtc, requirements, standin"
    )
    root = Path(__file__).parents[2]
    result = subprocess.run([sys.executable, "-c", script], cwd=root, capture_output=True)
    assert result.returncode == 0, result.stderr.decode()
