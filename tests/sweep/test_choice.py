"""Which back end runs, and what it takes for a GPU to be trusted."""

import sys

import pytest

from gpubench.backends import choice
from gpubench.backends.cuda import catalog
from gpubench.backends.cuda.backend import CudaBackend
from gpubench.cli.main import main
from gpubench.errors import InputError
from gpubench.stages.tuner import tuned_backend


@pytest.fixture(autouse=True)
def _no_passes_yet(monkeypatch, tmp_path):
    monkeypatch.setattr(choice, "cache_folder", lambda: tmp_path)


def edit_kernels(monkeypatch, old, new):
    sources = {name: catalog.source(name).replace(old, new) for name in catalog.FILES}
    monkeypatch.setattr(catalog, "source", sources.get)


def checks_run():
    calls = []
    assert tuned_backend("auto", lambda: calls.append(1)).backend.name == "cuda"
    return len(calls)


def test_without_cupy(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "cupy", None)
    backend, reason = choice.choose_backend("auto")
    assert (backend.name, reason) == ("cpu", "no usable GPU: CuPy is not installed")
    assert main(["sweep", "--backend", "cuda"]) == 2
    assert 'pip install ".[cuda13]"' in capsys.readouterr().err
    assert main(["doctor"]) == 0
    assert "Sweeps will run on the CPU" in capsys.readouterr().out


def test_without_a_driver(device, monkeypatch):
    def count():
        raise RuntimeError("cudaErrorInsufficientDriver: and so on")

    monkeypatch.setattr(sys.modules["cupy"].cuda.runtime, "getDeviceCount", count)
    assert "cudaErrorInsufficientDriver" in choice.choose_backend("auto").reason
    with pytest.raises(InputError, match="nvidia-smi"):
        choice.choose_backend("cuda")


def test_a_pass_is_remembered_for_one_card_driver_and_source(device, monkeypatch):
    assert (checks_run(), checks_run()) == (1, 0)
    for change in {"device": "another card"}, {"cuda_driver": 99}:
        facts = CudaBackend().describe() | change
        monkeypatch.setattr(CudaBackend, "describe", lambda _, facts=facts: facts)
        assert (checks_run(), checks_run()) == (1, 0)
    edit_kernels(monkeypatch, "#pragma unroll 8", "#pragma unroll 2")
    assert (checks_run(), checks_run()) == (1, 0)


@pytest.mark.parametrize("slip", ["so_far + 1.001f * lengths[edge]", "so_far + lengths[edge"])
def test_a_card_with_a_wrong_or_broken_kernel_is_never_used(device, monkeypatch, capsys, slip):
    edit_kernels(monkeypatch, "so_far + lengths[edge]", slip)
    backend, reason = choice.choose_backend("auto")
    assert backend.name == "cpu"
    assert "failed the dijkstra check" in reason
    with pytest.raises(InputError, match="gpubench doctor"):
        choice.choose_backend("cuda")
    assert main(["doctor"]) == 1
    shown = capsys.readouterr().out
    assert (shown.count("FAILED    dijkstra"), shown.count("ok        k-means")) == (2, 2)


def test_doctor_on_a_sound_card(device, capsys):
    assert main(["doctor"]) == 0
    assert "Sweeps will run on this GPU" in capsys.readouterr().out
    assert checks_run() == 0


def test_a_card_too_old_is_told_so_and_not_told_to_install(device):
    device.compute_capability = (7, 0)
    with pytest.raises(
        InputError, match=r"capability is 7\.0, and the kernels need 7\.5"
    ) as raised:
        choice.choose_backend("cuda")
    assert "pip" not in str(raised.value)
