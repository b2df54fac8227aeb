"""What NVML says of a card while work runs on it. It only reads, and never raises."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from statistics import fmean, median
from typing import Any, NamedTuple

# NVML's bits for clocks held down. Idling and clocks set on purpose are not throttling.
_THROTTLE_REASONS = {
    0x04: "power cap",
    0x08: "hardware slowdown",
    0x20: "thermal",
    0x40: "hardware thermal",
    0x80: "power brake",
}
_SM_CLOCK, _MEMORY_CLOCK, _CORE_SENSOR = 1, 2, 0
# Energy and utilisation are refreshed in steps of up to a second, so they blur a shorter window.
SHORTEST_WINDOW = 1.0


class _Card:
    """Answers None to a query that the driver, the card or this pynvml lacks."""

    def __init__(self, pci_bus_id: str) -> None:
        self._library: Any = None
        with suppress(Exception):
            import pynvml

            pynvml.nvmlInit()
            self._library = pynvml
        # NVML numbers the cards in its own order, and ignores CUDA_VISIBLE_DEVICES.
        self._handle = self.call("nvmlDeviceGetHandleByPciBusId", pci_bus_id)

    def call(self, function: str, *arguments: Any) -> Any:
        try:
            answer = getattr(self._library, function)(*arguments)
        except Exception:
            return None
        return answer.decode(errors="replace") if isinstance(answer, bytes) else answer

    def get(self, quantity: str, *arguments: Any) -> Any:
        if self._handle is None:
            return None
        return self.call(f"nvmlDeviceGet{quantity}", self._handle, *arguments)

    def throttle_bits(self) -> int | None:
        bits = self.get("CurrentClocksEventReasons")
        return self.get("CurrentClocksThrottleReasons") if bits is None else bits


class _Poll(NamedTuple):
    sm_clock: int | None
    memory_clock: int | None
    temperature: int | None
    utilization: int | None
    used_bytes: int | None
    throttle_bits: int | None


class Monitor:
    """With no card, as for the CPU back end, every method returns None."""

    def __init__(self, card: _Card | None, now: Callable[[], float]) -> None:
        self._card, self._now = card, now
        self._polls: list[_Poll] = []
        self._final: dict[str, Any] | None = None
        self._start = now()
        self._start_energy = card and card.get("TotalEnergyConsumption")

    def throttled(self) -> bool | None:
        """Whether the clocks are being held down at this moment."""
        bits = self._card.throttle_bits() if self._card else None
        return None if bits is None else any(bits & bit for bit in _THROTTLE_REASONS)

    def readings(self) -> dict[str, Any] | None:
        """Return the figures so far, or of the whole block once it has ended, ready for JSON."""
        card = self._card
        if card is None:
            return self._final
        self._poll()
        seconds, energy = self._now() - self._start, card.get("TotalEnergyConsumption")
        long_enough = seconds >= SHORTEST_WINDOW
        counted = long_enough and energy and self._start_energy and energy > self._start_energy
        bits = self._over_polls("throttle_bits", list)
        return {
            "card": card.get("Name"),
            "driver": card.call("nvmlSystemGetDriverVersion"),
            "seconds": seconds,
            "sm_clock_mhz": self._over_polls("sm_clock", median) or None,
            "max_sm_clock_mhz": card.get("MaxClockInfo", _SM_CLOCK) or None,
            "memory_clock_mhz": self._over_polls("memory_clock", median) or None,
            "peak_temperature_c": self._over_polls("temperature", max) or None,
            "throttling": bits
            and [name for bit, name in _THROTTLE_REASONS.items() if any(b & bit for b in bits)],
            "utilization_percent": self._over_polls("utilization", fmean) if long_enough else None,
            "peak_memory_bytes": self._over_polls("used_bytes", max) or None,
            "power_limit_watts": (card.get("EnforcedPowerLimit") or 0) / 1000 or None,
            "energy_joules": (energy - self._start_energy) / 1000 if counted else None,
        }

    def _poll(self) -> None:
        if card := self._card:
            poll = _Poll(
                card.get("ClockInfo", _SM_CLOCK),
                card.get("ClockInfo", _MEMORY_CLOCK),
                card.get("Temperature", _CORE_SENSOR),
                getattr(card.get("UtilizationRates"), "gpu", None),
                getattr(card.get("MemoryInfo"), "used", None),
                card.throttle_bits(),
            )
            self._polls.append(poll)

    def _over_polls(self, name: str, summary: Callable[[list[int]], Any]) -> Any:
        values = [value for poll in self._polls if (value := getattr(poll, name)) is not None]
        return summary(values) if values else None

    def _end(self) -> None:
        self._final, self._card = self.readings(), None


@contextmanager
def watch(
    device: dict[str, Any], interval: float = 0.05, now: Callable[[], float] = time.perf_counter
) -> Iterator[Monitor]:
    """Poll the card that `device`, a back end's `describe()`, names, until the block ends."""
    if "pci_bus_id" not in device:
        yield Monitor(None, now)
        return
    card, ended = _Card(device["pci_bus_id"]), threading.Event()
    monitor = Monitor(card, now)

    def keep_polling() -> None:
        while not ended.wait(interval):
            monitor._poll()

    poller = threading.Thread(target=keep_polling, name="nvml", daemon=True)
    poller.start()
    try:
        yield monitor
    finally:
        ended.set()
        poller.join()
        monitor._end()
        card.call("nvmlShutdown")
