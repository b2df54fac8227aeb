"""``cupy.cuda`` and the memory pool, for a machine with one emulated card."""

from typing import Any

from tests.emulation.standin import device, real

CUDA_VERSION = 13_000
DEFAULT_SHARED_BYTES = 48 * 1024
_INVALID_DEVICE = 101


class Device:
    def __init__(self, device: int | None = None) -> None:
        self.id = 0 if device is None else int(device)

    def __enter__(self) -> "Device":
        self.use()
        return self

    def __exit__(self, *exception: object) -> None:
        pass

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Device) and other.id == self.id

    def __int__(self) -> int:
        return self.id

    def use(self) -> None:
        _card(self.id)

    def synchronize(self) -> None:
        _card(self.id).synchronisations += 1

    @property
    def mem_info(self) -> tuple[int, int]:
        card = _card(self.id)
        return card.free_bytes, card.total_bytes

    @property
    def compute_capability(self) -> str:
        major, minor = _card(self.id).compute_capability
        return f"{major}{minor}"

    @property
    def pci_bus_id(self) -> str:
        # No real card has this address, so NVML cannot mistake one for the emulator.
        return "ffff:ff:1f.0"

    @property
    def attributes(self) -> dict[str, int]:
        card = _card(self.id)
        return {
            "ComputeCapabilityMajor": card.compute_capability[0],
            "ComputeCapabilityMinor": card.compute_capability[1],
            "MaxSharedMemoryPerBlock": DEFAULT_SHARED_BYTES,
            "MaxSharedMemoryPerBlockOptin": card.max_shared_bytes,
            "MaxThreadsPerBlock": 1024,
            "MaxThreadsPerMultiProcessor": 2048,
            "MultiProcessorCount": card.multiprocessors,
            "WarpSize": 32,
        }


class MemoryPool:
    """A pool that keeps nothing: freed memory goes straight back to the device."""

    def used_bytes(self) -> int:
        return device.current().used_bytes

    def free_bytes(self) -> int:
        return 0

    def total_bytes(self) -> int:
        return self.used_bytes()

    def free_all_blocks(self, stream: None = None) -> None:
        pass


def runtime_functions() -> dict[str, Any]:
    return {
        "deviceSynchronize": device.synchronise,
        "driverGetVersion": lambda: CUDA_VERSION,
        "getDevice": lambda: 0,
        "getDeviceCount": lambda: 1,
        "getDeviceProperties": _properties,
        "memGetInfo": lambda: Device().mem_info,
        "runtimeGetVersion": lambda: CUDA_VERSION,
    }


def _properties(device_id: int) -> dict[str, Any]:
    card = _card(device_id)
    return {
        "name": card.name.encode(),
        "major": card.compute_capability[0],
        "minor": card.compute_capability[1],
        "maxThreadsPerBlock": 1024,
        "maxThreadsPerMultiProcessor": 2048,
        "multiProcessorCount": card.multiprocessors,
        "sharedMemPerBlock": DEFAULT_SHARED_BYTES,
        "sharedMemPerBlockOptin": card.max_shared_bytes,
        "totalGlobalMem": card.total_bytes,
        "warpSize": 32,
    }


def _card(device_id: int) -> device.EmulatedDevice:
    if device_id != 0:
        raise real.cupy().cuda.runtime.CUDARuntimeError(_INVALID_DEVICE)
    return device.current()
