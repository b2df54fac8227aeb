import inspect
import json
import sys
from types import SimpleNamespace

import pytest

from gpubench.backends.cpu.backend import CpuBackend
from gpubench.backends.cuda.nvml import watch
from tests.timing.fakes import FakeClock

CARD = {"pci_bus_id": "0000:3b:00.0"}


@pytest.fixture
def card(monkeypatch):
    """The real pynvml with its calls answered here: a wrong name or signature gets no answer."""
    pynvml = pytest.importorskip("pynvml")
    state = SimpleNamespace(energy=5000, bits=0, used=10, calls=[], unsupported=())
    clocks = {pynvml.NVML_CLOCK_SM: 1700, pynvml.NVML_CLOCK_MEM: 2600}
    answers = {
        "nvmlInit": lambda: None,
        "nvmlShutdown": lambda: None,
        "nvmlSystemGetDriverVersion": lambda: b"580.1",
        "nvmlDeviceGetHandleByPciBusId": lambda bus: {CARD["pci_bus_id"]: "handle"}[bus],
        "nvmlDeviceGetName": lambda _: "H100",
        "nvmlDeviceGetClockInfo": lambda _, kind: clocks[kind],
        "nvmlDeviceGetMaxClockInfo": lambda _, kind: clocks[kind] + 280,
        "nvmlDeviceGetTemperature": lambda _, sensor: {pynvml.NVML_TEMPERATURE_GPU: 61}[sensor],
        "nvmlDeviceGetUtilizationRates": lambda _: pynvml.c_nvmlUtilization_t(gpu=80),
        "nvmlDeviceGetMemoryInfo": lambda _: pynvml.c_nvmlMemory_t(used=state.used),
        "nvmlDeviceGetCurrentClocksEventReasons": lambda _: state.bits,
        "nvmlDeviceGetEnforcedPowerLimit": lambda _: 700_000,
        "nvmlDeviceGetTotalEnergyConsumption": lambda _: state.energy,
    }

    class Library:
        def __getattr__(self, name):
            def call(*arguments):
                state.calls.append(name)
                inspect.signature(getattr(pynvml, name)).bind(*arguments)
                if any(word in name for word in state.unsupported):
                    raise pynvml.NVMLError(pynvml.NVML_ERROR_NOT_SUPPORTED)
                return answers[name](*arguments)

            return call

    monkeypatch.setitem(sys.modules, "pynvml", Library())
    state.idle, state.capped = (
        pynvml.nvmlClocksEventReasonGpuIdle,
        pynvml.nvmlClocksEventReasonSwPowerCap,
    )
    return state


def watched(card, seconds=2.0, joules=300):
    clock = FakeClock()
    with watch(CARD, interval=60, now=clock) as monitor:
        card.bits, card.used = card.idle, 900
        assert not monitor.throttled()
        monitor.readings()
        card.bits, card.used = card.capped, 20
        clock.time += seconds
        card.energy += 1000 * joules
    return json.loads(json.dumps(monitor.readings()))


def test_readings_are_in_plain_units_and_nothing_is_set(card):
    assert watched(card) == {
        "card": "H100",
        "driver": "580.1",
        "seconds": 2.0,
        "sm_clock_mhz": 1700,
        "max_sm_clock_mhz": 1980,
        "memory_clock_mhz": 2600,
        "peak_temperature_c": 61,
        "throttling": ["power cap"],
        "utilization_percent": 80,
        "peak_memory_bytes": 900,
        "power_limit_watts": 700,
        "energy_joules": 300,
    }
    assert (card.calls[0], card.calls[-1]) == ("nvmlInit", "nvmlShutdown")
    assert all("Get" in name for name in card.calls[1:-1])


def test_an_unsupported_query_empties_only_its_own_field(card):
    card.unsupported = ("Energy", "Reasons", "PowerLimit")
    empty = {name for name, value in watched(card).items() if value is None}
    assert empty == {"energy_joules", "throttling", "power_limit_watts"}


@pytest.mark.parametrize("window", [{"seconds": 0.01}, {"joules": 0}])
def test_energy_that_the_counter_cannot_resolve_is_empty(card, window):
    assert watched(card, **window)["energy_joules"] is None


@pytest.mark.parametrize("missing", ["driver", "library"])
def test_without_nvml_every_reading_is_empty(card, monkeypatch, missing):
    card.unsupported = ("nvml",)
    if missing == "library":
        monkeypatch.setitem(sys.modules, "pynvml", None)
    assert {name for name, value in watched(card).items() if value is not None} == {"seconds"}


def test_the_cpu_has_no_readings(card):
    with watch(CpuBackend().describe()) as monitor:
        assert monitor.throttled() is None
    assert (monitor.readings(), card.calls) == (None, [])
