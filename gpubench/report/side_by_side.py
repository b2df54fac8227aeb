"""Several runs of one command on a page: what each found, and its charts drawn over them all."""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from markupsafe import Markup

from gpubench.report.document import Page, to_html
from gpubench.report.facts import Run, data_name, data_shape, device_name, facts, spelled
from gpubench.report.formats import shortened

_LONGEST_VALUE = 40


def page(
    folders: Sequence[Path], pages: Sequence[Page], across: Callable[[Mapping[str, Any]], Page]
) -> Page:
    """`across` lays out the runs' results by name, with a `lead` sentence and a `table`."""
    runs = [one.context["run"] for one in pages]
    names = run_names(runs, folders)
    own = across({name: one.context["result"] for name, one in zip(names, pages, strict=True)})
    described = [facts(run) for run in runs]
    topics = dict.fromkeys(topic for lines in described for topic in lines)
    context = own.context | {
        "names": names,
        "outcomes": [Markup(to_html(one, only_outcome=True)) for one in pages],
        "differences": _differences(runs),
        "same_code": len({run["versions"].get("code") for run in runs}) == 1,
        "facts": {topic: [lines.get(topic, "") for lines in described] for topic in topics},
    }
    return Page(own.template, own.title, own.charts, context)


def run_names(runs: Sequence[Run], folders: Sequence[Path]) -> list[str]:
    """Name each run by the first differences that tell them all apart."""
    settings = {name: values for name, values in _differences(runs).items() if name != "data"}
    other_data = "data" in _differences(runs)  # which changes the default settings too
    candidates = [
        *([[*map(data_name, runs)], [*map(data_shape, runs)]] * other_data),
        *([f"{name} {value}" for value in values] for name, values in settings.items()),
        [*map(device_name, runs)],
        [folder.resolve().name for folder in folders],
        [f"run {number}" for number in range(1, len(runs) + 1)],
    ]
    names: list[tuple[str, ...]] = [()] * len(runs)
    for words in candidates:
        longer = [(*n, shortened(w, _LONGEST_VALUE)) for n, w in zip(names, words, strict=True)]
        if len(set(longer)) > len(set(names)):
            names = longer
    return [", ".join(name) for name in names]


def rounded(value: Any) -> str:
    """For comparing: two machines work out a default gamma to slightly different last digits."""
    return json.dumps(json.loads(json.dumps(value), parse_float=lambda x: f"{float(x):.6g}"))


def _differences(runs: Sequence[Run]) -> dict[str, list[str]]:
    found = {}
    if len({run["data"]["fingerprint"] for run in runs}) > 1:
        found["data"] = [
            f"{data_name(run)}: {data_shape(run)}; fingerprint {run['data']['fingerprint'][:8]}"
            for run in runs
        ]
    settings = [
        run["settings"]
        | {f"{name} of single fits": value for name, value in run.get("fit", {}).items()}
        for run in runs
    ]
    for name in dict.fromkeys(name for one in settings for name in one):
        if len({rounded(one.get(name)) for one in settings}) > 1:
            found[name] = [spelled(one.get(name)) or "none" for one in settings]
    return found
