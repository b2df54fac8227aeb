"""Check and time everything that needs a real GPU, in one run of under 8 minutes.

    python scripts/gpu_check.py [--out gpu-check.json] [--only STEP ...]

It works from a bare checkout. Each step is a process of its own with a time limit, since one
illegal address poisons a CUDA context and a wrong kernel may hang. So one run shows every fault.
Exits with 1 after a fault, and 2 with no GPU. A missed speed target is shown, and is no fault.
"""

import argparse
import json
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from rich.console import Console
from rich.table import Table

ROOT = Path(__file__).resolve().parents[1]
TOTAL_SECONDS = 460
Row = dict[str, Any]  # name, status, and any of: seconds, against, against_seconds, note


class Step(NamedTuple):
    name: str
    arguments: Sequence[str]  # of Python
    seconds: float
    read: Callable[[str], list[Row]]


def read_measurements(output: str) -> list[Row]:
    return [json.loads(line) for line in output.splitlines() if re.fullmatch(r"\{.*\}", line)]


def read_tests(output: str) -> list[Row]:
    """Read pytest's running lines, which are there even if it was stopped."""
    lines = re.findall(r"\] (PASSED|FAILED|ERROR|SKIPPED) (tests/.+?) *$", output, re.MULTILINE)
    outcomes = [(name, word) for word, name in lines]
    counts = {word: sum(seen == word for _, seen in outcomes) for word in ("PASSED", "SKIPPED")}
    failures = [name for name, word in outcomes if word not in counts]
    note = f"{counts['PASSED']} passed, {len(failures)} failed, {counts['SKIPPED']} skipped"
    status = "ok" if counts["PASSED"] and not failures else "failed"
    return [{"name": "pytest", "status": status, "note": note, "failures": failures}]


def _measuring(name: str, seconds: float) -> Step:
    return Step(name, ["-m", "scripts.gpu_measurements", name], seconds, read_measurements)


# The tests mostly compile and wait on small launches, so several processes share the card.
_TESTS = [
    *("-m", "pytest", "-m", "gpu", "-n", "auto", "--maxprocesses=12", "-v", "-rf", "--tb=short"),
    *("--color=no", "-p", "no:cacheprovider", "tests", "--ignore=tests/data"),
]
STEPS = (
    _measuring("card", 30),
    _measuring("self-check", 120),
    Step("tests", _TESTS, 150, read_tests),
    _measuring("sweep", 90),
    _measuring("large", 180),
    _measuring("neighbors", 30),
    _measuring("geodesics", 40),
    _measuring("layout", 20),
    _measuring("sparse", 20),
    _measuring("kmeans", 30),
)


def run_step(step: Step, seconds: float) -> tuple[list[Row], str]:
    """Return what the step reported, however it ended, and its output."""
    command = [sys.executable, "-u", *step.arguments]
    try:
        done = subprocess.run(
            command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=seconds
        )
        output = done.stdout.decode(errors="replace")
        last_line = output.strip().rpartition("\n")[2]
        fault = done.returncode and f"exit status {done.returncode}: {last_line}"
    except subprocess.TimeoutExpired as expired:
        output = (expired.stdout or b"").decode(errors="replace")
        fault = f"stopped after {seconds:.0f} s"
    rows = step.read(output)
    if fault or not rows:
        rows.append({"name": "process", "status": "failed", "note": fault or "reported nothing"})
    return rows, output


def run_steps(
    steps: Sequence[Step], total_seconds: float, now: Callable[[], float] = time.monotonic
) -> Iterator[dict[str, Any]]:
    deadline = now() + total_seconds
    for step in steps:
        start = now()
        if deadline - start < 1:
            note = f"no time left; run it with --only {step.name}"
            rows, output = [{"name": "process", "status": "not run", "note": note}], ""
        else:
            rows, output = run_step(step, min(step.seconds, deadline - start))
        yield {
            "step": step.name,
            "seconds": now() - start,
            "rows": rows,
            "output": output[-20_000:],
        }


def table_of(results: Sequence[dict[str, Any]]) -> Table:
    table = Table("step", "check", "status", "ours, ms", "other, ms", "ratio", "note", box=None)
    for result in results:
        for row in result["rows"]:
            ours, other = row.get("seconds"), row.get("against_seconds")
            times = [f"{1000 * seconds:,.2f}" if seconds else "" for seconds in (ours, other)]
            ratio = f"{other / ours:.1f}x" if ours and other and row["status"] != "failed" else ""
            note = "; ".join([*filter(None, [row.get("note")]), *row.get("failures", [])[:3]])
            table.add_row(result["step"], row["name"], row["status"], *times, ratio, note)
    return table


def main(argv: Sequence[str] | None = None, steps: Sequence[Step] = STEPS) -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--out", type=Path, default=Path("gpu-check.json"))
    parser.add_argument("--only", nargs="+", choices=[step.name for step in steps], metavar="STEP")
    args = parser.parse_args(argv)
    chosen = [steps[0], *(step for step in steps[1:] if not args.only or step.name in args.only)]

    console, date = Console(markup=False, highlight=False, width=140), datetime.now(UTC).isoformat()
    results: list[dict[str, Any]] = []
    for result in run_steps(chosen, TOTAL_SECONDS):
        if not results and result["rows"][0]["status"] != "ok":
            console.print(result["rows"][0]["note"])
            return 2
        results.append(result)
        args.out.write_text(json.dumps({"format": 1, "date": date, "steps": results}, indent=1))
        console.print(f"{result['step']}: {result['seconds']:.0f} s")
    console.print(table_of(results), f"Saved in {args.out}, with each step's output.")
    statuses = {row["status"] for result in results for row in result["rows"]}
    return int(bool(statuses & {"failed", "not run"}))


if __name__ == "__main__":
    sys.exit(main())
