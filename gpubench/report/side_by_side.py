"""What pages of several runs share: the runs' names, and how they differ."""

import json
from collections.abc import Sequence
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from gpubench.errors import InputError
from gpubench.report.facts import Run, data_name, data_shape, device_name, facts, spelled


def letters(folders: Sequence[Path]) -> str:
    if len(folders) > len(ascii_uppercase):
        raise InputError(
            f"{len(folders)} folders are too many for one page; give at most "
            f"{len(ascii_uppercase)}."
        )
    return ascii_uppercase[: len(folders)]


def context(folders: Sequence[Path], runs: Sequence[Run]) -> dict[str, Any]:
    """The variables of templates/side_by_side.html."""
    described = [facts(run) for run in runs]
    topics = dict.fromkeys(topic for lines in described for topic in lines)
    return {
        "letters": letters(folders),
        "folders": [folder.resolve().name for folder in folders],
        "devices": [device_name(run) for run in runs],
        "same_data": len({run["data"]["fingerprint"] for run in runs}) == 1,
        "differences": _differences(runs),
        "same_code": len({run["versions"].get("code") for run in runs}) == 1,
        "facts": {topic: [lines.get(topic, "") for lines in described] for topic in topics},
    }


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
