"""The tasks that run on a Dask worker."""

import threading
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from gpubench.backends.base import Backend
from gpubench.data.dataset import Dataset
from gpubench.errors import DeviceError, InputError
from gpubench.grid import provenance
from gpubench.grid.journal import Record
from gpubench.grid.plan import RAW, Fit, Plan
from gpubench.grid.runner import Runner
from gpubench.grid.warm_up import warm_up
from gpubench.methods.capacity import Capacity, Demand, capacity
from gpubench.stages.tuner import tuned_backend

# A fit uses the whole device, so two at once would spoil both times and the memory estimate.
_ONE_AT_A_TIME = threading.Lock()
_USABLE_SHARE = 0.8  # of a worker's memory limit: Dask pauses it there, and kills it soon after


class Survey(NamedTuple):
    facts: dict[str, Any]  # an entry of `workers` in run.json
    capacities: dict[str, Capacity]


class LostDevice(NamedTuple):
    address: str  # Dask may have moved the task from the worker that it was sent to
    reason: str


@dataclass
class Assignment:
    """A sweep's input. Dask keeps it on each worker for as long as its fits need it."""

    dataset: Dataset
    plan: Plan
    backend_name: str
    code: str
    backend: Backend | None = None
    runner: Runner | None = field(default=None, repr=False)  # holds what this worker's fits share

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"backend": None, "runner": None}


def survey(backend_name: str, code: str, methods: tuple[str, ...], demand: Demand) -> Survey:
    """Describe this worker, and say which methods fit on it."""
    with _ONE_AT_A_TIME:
        _require_code(code)
        backend, reason = tuned_backend(backend_name)
        facts = {
            "address": _worker().address,
            "backend": backend.name,
            "backend_reason": reason,
            "machine": provenance.machine(backend),
            "tuning": backend.choices(),
            "versions": provenance.versions(),
        }
        return Survey(facts, {name: _capacity(backend, name, demand) for name in methods})


def compute(assignment: Assignment, fit: Fit) -> tuple[Record, float] | LostDevice:
    """Return a fit's cells, and the seconds spent compiling first."""
    with _ONE_AT_A_TIME:
        if assignment.backend is None:
            _require_code(assignment.code)  # it may have joined since the survey
            assignment.backend = tuned_backend(assignment.backend_name).backend
        try:
            with assignment.backend.in_use():
                return _compute(assignment, assignment.backend, fit)
        except DeviceError as error:
            return LostDevice(_worker().address, str(error))


def _compute(assignment: Assignment, backend: Backend, fit: Fit) -> tuple[Record, float]:
    dataset, plan, compile_seconds = assignment.dataset, assignment.plan, 0.0
    if assignment.runner is None:
        compile_seconds = warm_up(backend, plan, len(dataset.X))
        assignment.runner = Runner(backend, dataset, plan, _worker().address)
    if fit.method != RAW:
        room = _capacity(backend, fit.method, plan.demand(*dataset.X.shape))
        if not room.batch:
            return assignment.runner.skip(fit, room.refusal), compile_seconds
    return assignment.runner.run([fit])[0], compile_seconds


def _require_code(code: str) -> None:
    if code != provenance.code_digest():
        raise InputError("Its gpubench differs from this one; install the same on both.")


def _capacity(backend: Backend, method: str, demand: Demand) -> Capacity:
    worker, free = _worker(), backend.free_bytes()
    if backend.name == "cpu" and (limit := worker.memory_manager.memory_limit):
        free = min(free, max(0, int(_USABLE_SHARE * limit) - worker.monitor.get_process_memory()))
    return capacity(backend, method, demand, free)


def _worker() -> Any:
    from distributed import get_worker

    return get_worker()
