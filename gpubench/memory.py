"""How much host memory is really free."""

import re
from pathlib import Path

import psutil

_CGROUP_ROOT = Path("/sys/fs/cgroup")


def free_host_bytes() -> int:
    """Return the bytes that this process can still take, within any container or job limit."""
    machine = int(psutil.virtual_memory().available)  # which knows of no such limit
    membership = Path("/proc/self/cgroup")
    groups = membership.read_text() if membership.exists() else ""
    return min([machine, *cgroup_headroom(groups, _CGROUP_ROOT)])


def require_host_bytes(needed: int, work: str, remedy: str) -> None:
    """For a need that is known only once a fit is under way. The system would kill, not raise."""
    if needed > (free := free_host_bytes()):
        raise MemoryError(
            f"{work} needs {format_bytes(needed)} and {format_bytes(free)} is free; {remedy}"
        )


def cgroup_headroom(membership: str, root: Path) -> list[int]:
    """Return the room left under each memory limit on the way from our cgroup to the root."""
    room = []
    for line in membership.splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers:
            top, files = root, ("memory.max", "memory.current", "inactive_file")
        elif "memory" in controllers.split(","):
            top = root / "memory"
            files = ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file")
        else:
            continue
        limit_file, usage_file, cache_field = files
        group = Path(path.lstrip("/"))
        for folder in (top / part for part in (group, *group.parents)):
            limit = folder / limit_file
            if limit.exists() and (text := limit.read_text().strip()) != "max":
                # Idle file cache counts as usage, but the kernel gives it up on demand.
                cache = _field(folder / "memory.stat", cache_field)
                room.append(int(text) - int((folder / usage_file).read_text()) + cache)
    return room


def _field(file: Path, name: str) -> int:
    found = file.exists() and re.search(rf"^{name}\s+(\d+)", file.read_text(), re.MULTILINE)
    return int(found[1]) if found else 0


def format_bytes(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:,.1f} MB"
