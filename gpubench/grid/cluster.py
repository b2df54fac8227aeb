"""A sweep whose fits are spread over a Dask cluster. Saving and concluding stay in this process."""

import logging
import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from copy import copy
from functools import partial
from typing import Any

from gpubench.backends.choice import Choice
from gpubench.backends.cpu.backend import CpuBackend
from gpubench.data.dataset import Dataset
from gpubench.data.phrases import counted
from gpubench.errors import DeviceError, InputError
from gpubench.grid import provenance, remote
from gpubench.grid.job import Batches, Job
from gpubench.grid.journal import Record
from gpubench.grid.plan import Fit, Plan
from gpubench.grid.runner import describe_error
from gpubench.methods.capacity import Capacity

CONNECT_SECONDS = 10
PATIENCE_SECONDS = 30  # with no worker at all; a killed one is usually back sooner
_POLL_SECONDS = 0.02
_MOST_LOST_DEVICES = 2  # for one fit, which is then taken to be the cause
_CARRY_ON = "Start one, and the same command carries on from any cells that were saved."
_NO_SCHEDULER = f"The Dask scheduler is gone. {_CARRY_ON}"


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """Yield a client of the scheduler at `address`."""
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError(
            'A cluster needs Dask: run pip install ".[dask]" in the gpubench checkout.'
        ) from error
    if not address.strip():
        raise InputError("--scheduler is empty; give an address such as tcp://10.0.0.1:8786.")
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {address} ({describe_error(error)}). Give the "
            "address that `dask scheduler` prints, such as tcp://10.0.0.1:8786."
        ) from error
    # If the scheduler is lost, Dask logs a traceback of its own beside our message.
    log = logging.getLogger("distributed.client")
    log.disabled = True
    try:
        with client:
            yield client
    finally:
        log.disabled = False


class ClusterJob(Job):
    """A task for each fit. `backend_name` is what each worker chooses its back end by."""

    def __init__(self, dataset: Dataset, plan: Plan, client: Any, backend_name: str) -> None:
        self._client, self._backend_name = client, backend_name
        self._retired: dict[str, str] = {}  # why, by address
        self._surveys = self._survey(dataset, plan)
        super().__init__(dataset, plan, Choice(CpuBackend(), "it only concludes"))

    def place(self) -> dict[str, Any]:
        workers = [survey.facts for survey in self._surveys]
        kinds = Counter(
            f"{one['backend']} ({one['machine']['device']['device']})" for one in workers
        )
        each = (f"{counted(count, 'worker')} on {kind}" for kind, count in sorted(kinds.items()))
        # The kinds and not the count, so that a sweep carries on after losing a worker.
        device = {"device": ", ".join(sorted(kinds))}
        return {
            "backend": "dask",
            "backend_reason": ", ".join(each),
            "machine": provenance.machine(self.backend) | {"device": device},
            "workers": workers,
            "retired_workers": self._retired,
        }

    def _capacities(self) -> dict[str, Capacity]:
        """A method runs if it fits on any worker."""
        return {
            name: max((one.capacities[name] for one in self._surveys), key=lambda room: room.batch)
            for name in self.plan.settings.methods
        }

    def _survey(self, dataset: Dataset, plan: Plan) -> list[remote.Survey]:
        code, demand = provenance.code_digest(), plan.demand(*dataset.X.shape)
        question = partial(remote.survey, self._backend_name, code, plan.settings.methods, demand)
        asked = {address: self._submit(question, on=address) for address in self._workers()}
        surveys = {}
        for address, task in asked.items():
            while not task.done():  # Dask's own wait would never end if every worker died
                self._workers()
                time.sleep(_POLL_SECONDS)
            try:
                survey = task.result()
            except InputError as error:
                raise InputError(f"On the Dask worker {address}: {error}") from error
            except Exception as error:
                raise InputError(
                    f"The Dask worker {address} cannot run gpubench. Install this version on it "
                    f"and on the scheduler. ({describe_error(error)})"
                ) from error
            surveys[survey.facts["address"]] = survey
        return [surveys[address] for address in sorted(surveys)]

    def _records(self, fits: list[Fit], announce: Callable[[str], None]) -> Batches:
        """Hand each idle worker a fit. Left to itself, Dask keeps them all beside the data."""
        # As a task and not scattered, the data stays on the scheduler even if every worker dies.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            given = self.dataset, self.plan, self._backend_name, provenance.code_digest()
            sent = self._submit(partial(remote.Assignment, *given))
        waiting, losses = list(fits), Counter[Fit]()
        copies: dict[str, Any] = {}  # a key of its own for each worker, which Dask never evicts
        running: dict[str, tuple[Any, Fit]] = {}
        try:
            while waiting or running:
                workers = self._workers()
                for address in set(workers) - set(running):
                    suited = (fit for fit in waiting if self._suits(fit, address, workers))
                    if fit := next(suited, None):
                        waiting.remove(fit)
                        if address not in copies:
                            copies[address] = self._submit(copy, sent, on=address)
                        task = self._submit(remote.compute, copies[address], fit, on=address)
                        running[address] = task, fit
                announce(f"on {counted(len(workers), 'worker')}")
                if finished := [address for address, (task, _) in running.items() if task.done()]:
                    records = []
                    for task, fit in map(running.pop, finished):
                        if record := self._record(task, fit, losses):
                            records.append(record)
                        else:
                            waiting.append(fit)
                    yield records
                else:
                    time.sleep(_POLL_SECONDS)
        finally:
            with suppress(OSError, RuntimeError):  # the scheduler may be gone
                self._client.cancel(sent)  # and so all that depends on it

    def _record(self, future: Any, fit: Fit, losses: Counter[Fit]) -> Record | None:
        """Return None if the fit should run again on another worker."""
        from distributed import KilledWorker

        try:
            outcome = future.result()
        except CancelledError as error:
            raise InputError(_NO_SCHEDULER) from error
        except InputError as error:  # or it would fail every fit before the others took one
            raise InputError(f"On a Dask worker that joined late: {error}") from error
        except KilledWorker as error:
            note = f"{counted(error.allowed_failures + 1, 'worker')} died during this fit"
            return Record.blank(self.plan, fit, status="failed", note=note)
        except Exception as error:
            return Record.blank(self.plan, fit, status="failed", note=describe_error(error))
        if isinstance(outcome, remote.LostDevice):
            losses[fit] += outcome.address not in self._retired
            self._retire(*outcome)
            if losses[fit] < _MOST_LOST_DEVICES:
                return None
            note = f"{counted(losses[fit], 'GPU')} failed during this fit. {outcome.reason}"
            return Record.blank(self.plan, fit, status="failed", note=note)
        record, compile_seconds = outcome
        self.compile_seconds = max(self.compile_seconds, compile_seconds)
        return record

    def _retire(self, address: str, reason: str) -> None:
        """It would fail each fit at once, and so take all the rest of the grid."""
        self._retired[address] = reason
        with suppress(OSError):  # the next look at the workers reports a lost scheduler
            self._client.retire_workers([address], close_workers=True)

    def _suits(self, fit: Fit, address: str, workers: list[str]) -> bool:
        """A fit goes to a worker too small for it only if they all are, and is skipped there."""
        cramped = {
            survey.facts["address"]
            for survey in self._surveys
            if fit.method in survey.capacities and not survey.capacities[fit.method].batch
        }
        return address not in cramped or cramped >= set(workers)

    def _submit(self, task: Callable[..., Any], *given: Any, on: str | None = None) -> Any:
        """Another worker steps in if the one named dies."""
        return self._client.submit(
            task, *given, pure=False, workers=on, allow_other_workers=bool(on)
        )

    def _workers(self) -> list[str]:
        """Return the workers' addresses, after waiting a while if there are none."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            if self._client.status != "running":
                raise InputError(_NO_SCHEDULER)
            try:
                if addresses := sorted(self._client.nthreads().keys() - self._retired):
                    return addresses
            except OSError as error:
                raise InputError(_NO_SCHEDULER) from error
            time.sleep(_POLL_SECONDS)
        for address, reason in self._retired.items():
            raise DeviceError(f"The Dask cluster has no worker left. On {address}: {reason}")
        raise InputError(f"The Dask cluster had no worker for {PATIENCE_SECONDS} s. {_CARRY_ON}")
