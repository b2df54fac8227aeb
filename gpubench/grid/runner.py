"""Computing cells: fit a batch of embeddings, cluster all their cells together, score each."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from gpubench.backends.base import Array, Backend
from gpubench.backends.cpu.threads import one_blas_thread, run_tasks
from gpubench.data.dataset import Dataset
from gpubench.grid.cells import Cell
from gpubench.grid.copies import cluster_sources, first_copies
from gpubench.grid.journal import Record
from gpubench.grid.plan import RAW, Fit, Plan
from gpubench.methods import get_method
from gpubench.methods.base import in_user_units
from gpubench.scores import agreement, graph_score
from gpubench.stages import together
from gpubench.stages.clock import Span, squeeze
from gpubench.stages.kmeans import Problem, cluster
from gpubench.stages.workspace import Workspace


@dataclass
class _Fitted:
    record: Record
    embedding: Any = None
    coordinates: Array = None  # (d, n) on the device, for k-means
    spans: list[Span] = field(default_factory=list)

    def living(self) -> list[tuple[Cell, list[Span]]]:
        return [(cell, spans) for cell, spans in self.record.timed if cell.status == "ok"]


def cell_seed(seed: int, cell: Cell) -> list[int]:
    """Gamma is left out: it changes with the data's units, and the clusters must not."""
    return [seed, zlib.crc32(cell.method.encode()), cell.k or 0, cell.d or 0]


def raw_coordinates(work: Workspace) -> Array:
    """Return the data as k-means takes it: (p, n), and centred so that the cast loses no offset."""
    return work.backend.to_device((work.points.values - work.points.median).T, work.dtype)


def describe_error(error: Exception) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split())


class Runner:
    def __init__(self, backend: Backend, dataset: Dataset, plan: Plan, worker: str = "") -> None:
        self._backend, self._dataset, self._plan = backend, dataset, plan
        device = backend.describe()["device"]
        self._place = {"backend": backend.name, "device": device, "worker": worker}
        self._score_k = min(graph_score.NEIGHBORS, len(dataset.X) - 1)
        settings, largest_k = plan.settings, max(self._score_k, *plan.k, 1)
        self.work = Workspace(backend, dataset.X, settings.dtype, largest_k, settings.geodesics)

    def run(self, fits: Sequence[Fit]) -> list[Record]:
        """Compute some fits of one method. A failure ends only the cells that depended on it.

        A lost device raises DeviceError instead, since it would fail all other cells too.
        """
        if fits[0].k:
            with self._attempt([]):  # each fit then meets the error itself, and reports it
                self.work.neighbors(fits[0].k)
        shared = {span.key for span in self.work.take_spans()}
        if self.work.n <= self._backend.side_by_side_limit and (fits[0].k or fits[0].gamma):
            batch = self._embed_side_by_side(fits, shared)
        else:
            batch = self._embed(fits)
        with self._attempt(batch):
            self._cluster_and_score([fitted for fitted in batch if fitted.living()])
        self.work.clock.read()
        for fitted in batch:
            for _, spans in fitted.living() or fitted.record.timed:
                spans += fitted.spans
        return [fitted.record for fitted in batch]

    def skip(self, fit: Fit, note: str) -> Record:
        return Record.blank(self._plan, fit, status="skipped", note=note, **self._place)

    def _embed_side_by_side(self, fits: Sequence[Fit], shared: set[str]) -> list[_Fitted]:
        """A small fit has too many serial steps to fill the cores, so each takes a thread."""
        done = {}

        def embed(fit: Fit) -> None:
            (done[fit],) = self._embed([fit])

        # BLAS has one thread for a lone fit too, so that it rounds as it would in a batch.
        with one_blas_thread, self.work.clock.span("eigen") as elapsed:
            run_tasks(embed, reversed(fits))  # the largest k takes longest, so it starts first
        self.work.clock.read()
        own = [span for one in done.values() for span in one.spans if span.key not in shared]
        squeeze(own, elapsed.seconds)
        return [done[fit] for fit in fits]

    def _embed(self, fits: Sequence[Fit]) -> list[_Fitted]:
        batch = [_Fitted(Record.blank(self._plan, fit, **self._place)) for fit in fits]
        works, clock = [self.work.branch() for _ in fits], self.work.clock
        together.run_together(
            clock,
            [
                together.Fit(self._steps(fitted, work), work.charge, partial(self._fail, fitted))
                for fitted, work in zip(batch, works, strict=True)
            ],
        )
        for fitted, work in zip(batch, works, strict=True):
            fitted.spans = work.take_spans()
        if embedded := [fitted for fitted in batch if fitted.embedding]:
            with self._attempt(embedded), clock.shares("transfer", len(embedded)) as shares:
                arrays = self._backend.fetch(*(fitted.embedding.coordinates for fitted in embedded))
                for fitted, array, share in zip(embedded, arrays, shares, strict=True):
                    fitted.record.embedding = in_user_units(array, fitted.embedding.exponent)
                    fitted.spans.append(share)
        return batch

    def _steps(self, fitted: _Fitted, work: Workspace) -> together.Steps[None]:
        record = fitted.record
        if record.fit.method == RAW:
            with work.stage("transfer"):
                fitted.coordinates = raw_coordinates(work)
            return
        given = self._plan.parameters(record.fit)
        embedding = yield from get_method(record.fit.method).steps(work, given)
        fitted.coordinates = embedding.coordinates.astype(work.dtype, copy=False)
        fitted.embedding = replace(embedding, extension=None)  # which holds the fit's matrix
        available = len(fitted.coordinates)
        for cell, _ in record.timed:
            for column, value in embedding.details.items():
                setattr(cell, column, value)
            if cell.d and cell.d > available:
                counted = "eigenvalue is" if available == 1 else "eigenvalues are"
                cell.status, cell.note = "skipped", f"only {available} {counted} positive"

    def _cluster_and_score(self, batch: Sequence[_Fitted]) -> None:
        if not batch:
            return
        plan, clock = self._plan, self.work.clock
        members = [(index, *timed) for index, one in enumerate(batch) for timed in one.living()]
        problems = [
            Problem(index, cell.d or self.work.p, cell_seed(plan.settings.seed, cell))
            for index, cell, _ in members
        ]
        with clock.span("kmeans") as span:
            embeddings = [fitted.coordinates for fitted in batch]
            solved = cluster(
                self._backend, embeddings, problems, plan.clusters, plan.settings.n_init
            )

        judge, sources, shared_spans = self._scoring
        with clock.shares("score", len(members)) as scorings:
            for (index, cell, _), clustering in zip(members, solved, strict=True):
                labels = batch[index].record.clusters[cell.d] = clustering.labels[sources]
                cell.graph_score = judge(labels)
                self._score_against_classes(cell, labels)
                found = np.count_nonzero(np.bincount(labels))
                if found < plan.clusters:
                    cell.note = f"found {found} clusters of the {plan.clusters} asked for"
        clock.read()
        shares = span.divided([one.work for one in solved])
        for (_, _, spans), *own in zip(members, shares, scorings, strict=True):
            spans += [*own, *shared_spans]

    def _score_against_classes(self, cell: Cell, labels: np.ndarray) -> None:
        if self._dataset.labels is not None:
            table = agreement.contingency(self._dataset.labels, labels)
            cell.accuracy = agreement.accuracy(table)
            cell.nmi, cell.ari = agreement.nmi(table), agreement.ari(table)

    @cached_property
    def _scoring(self) -> tuple[graph_score.GraphScore, np.ndarray, list[Span]]:
        """Return the label-free judge, the row whose cluster each row takes, and their cost."""
        self.work.neighbors(self._score_k)
        # A search at the grid's largest k is charged to the methods that need it.
        searched = [span for span in self.work.take_spans()[1:] if not self._plan.k]
        with self.work.clock.span("score") as span:
            judge = graph_score.GraphScore.of(self.work, self._plan.clusters)
            sources = cluster_sources(first_copies(self._dataset.X), self._plan.clusters)
        self.work.take_spans()  # the judge's own stages are inside its span
        return judge, sources, [*searched, span]

    @contextmanager
    def _attempt(self, batch: Sequence[_Fitted]) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._backend.raise_if_lost(error)
            for fitted in batch:
                self._fail(fitted, error)

    def _fail(self, fitted: _Fitted, error: Exception) -> None:
        self._backend.raise_if_lost(error)
        fitted.record.settled = False
        for cell, _ in fitted.living():
            cell.status, cell.note = "failed", describe_error(error)
