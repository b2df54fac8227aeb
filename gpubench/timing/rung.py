"""One n of the ladder: judging each line's output there, and rating its times."""

from gpubench.errors import SolverError
from gpubench.timing.engines.base import Answer, Engine
from gpubench.timing.judge import Judge, Verdict
from gpubench.timing.ladder import Case
from gpubench.timing.results import SWEEP, Timing
from gpubench.timing.throughput import work_of


class Rung:
    def __init__(self, case: Case) -> None:
        self.case, self._judge = case, Judge(case)
        self._suspect: set[str] = set()  # engines with an output that differed
        self._first_sweep: tuple[list[Timing], Answer] | None = None

    def complete(self, rows: list[Timing], answer: Answer, engine: Engine) -> None:
        for row in rows:
            amount, unit = work_of(row, self.case, lambda: self._judge.graph.nnz)
            if row.median_seconds:
                row.throughput, row.throughput_unit = amount / row.median_seconds, unit
        try:
            if rows[0].method == SWEEP:
                self._judge_sweep(rows, answer)
            else:
                _mark(rows, self._judge.verdict(rows[0].method, answer, engine.backend))
        except (MemoryError, SolverError) as error:
            _mark(rows, Verdict(None, note=f"not checked: the reference failed ({error})"))
        if rows[0].agrees is False:
            self._suspect.add(rows[0].engine)

    def _judge_sweep(self, rows: list[Timing], answer: Answer) -> None:
        """A reference would double the longest line, so sweeps vouch for each other."""
        if rows[0].engine in self._suspect:
            _mark(rows, Verdict(None, note="not comparable: one of its parts differs at this n"))
            return
        if self._first_sweep is None:
            self._first_sweep = rows, answer
            _mark(rows, Verdict(None, note="not checked: no other engine's sweep confirms it"))
            return
        first_rows, first = self._first_sweep
        verdict = self._judge.sweep_verdict(answer.value, first.value)
        _mark(rows + first_rows if verdict.agrees else rows, verdict)


def _mark(rows: list[Timing], verdict: Verdict) -> None:
    for row in rows:
        row.agrees, row.error, row.note = verdict
