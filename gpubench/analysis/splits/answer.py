"""The paper's question, answered from the halves' choices."""

from collections.abc import Sequence
from typing import Any

from gpubench.analysis.pick import BY_LABELS, BY_PICK
from gpubench.analysis.splits.choices import PLACES
from gpubench.analysis.splits.stability import known_mean
from gpubench.data.phrases import counted
from gpubench.grid.cells import RAW

YES, PARTLY, NO = "yes", "partly", "no"
# A lucky k-means run carries over to unseen rows though its setting may not, so both are asked.
_TESTS = ("full", "unseen")
CHOOSER_NAMES = {BY_LABELS: "by labels", BY_PICK: "without labels"}
_SUBJECTS = {BY_LABELS: "A choice made by labels", BY_PICK: "The pick made without labels"}
_FINDINGS = {YES: "carries over", PARTLY: "carries over only in part", NO: "does not carry over"}


def outcomes(choices: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return an entry of run.json for each way of choosing, over all the halves."""
    groups = {by: [choice for choice in choices if choice["by"] == by] for by in CHOOSER_NAMES}
    return [{"by": by} | _outcome(group) for by, group in groups.items() if group]


def _outcome(choices: list[dict[str, Any]]) -> dict[str, Any]:
    tallies = {place: _tally([c[place] for c in choices if c[place]]) for place in PLACES}
    tests, word = [tallies[place] for place in _TESTS], None
    if all(test["tested"] for test in tests):
        always = all(test["wins"] == test["tested"] for test in tests)
        sometimes = any(2 * test["wins"] >= test["tested"] and test["gain"] > 0 for test in tests)
        word = YES if always else PARTLY if sometimes else NO
    always_raw = all(choice["method"] == RAW for choice in choices)
    return {"carries_over": word, "always_raw": always_raw, **tallies}


def _tally(results: list[dict[str, Any]]) -> dict[str, Any]:
    return {
        "gain": known_mean(result["gain"] for result in results),
        "wins": sum(result["wins"] for result in results),
        "tested": len(results),
    }


def sentence(outcomes: Sequence[dict[str, Any]], score: str) -> str:
    """Each kind of choice has its own sentence, since one may carry over and the other not."""
    answered = [_finding(outcome, score) for outcome in outcomes if outcome["carries_over"]]
    return " ".join(answered) or (
        "No answer: no half has a choice with a score on the full data and on unseen rows."
    )


def _finding(outcome: dict[str, Any], score: str) -> str:
    subject, full = _SUBJECTS[outcome["by"]], outcome["full"]
    if outcome["always_raw"]:
        return f"{subject} is always the raw data, so it has no gain to carry over."
    return (
        f"{subject} {_FINDINGS[outcome['carries_over']]}: it beats raw k-means on the full data in "
        f"{full['wins']} of {counted(full['tested'], 'split')} (mean {_points(full)} points of "
        f"{score.replace('_', ' ')}) and on unseen rows in {_record(outcome['unseen'])}."
    )


def _record(tally: dict[str, Any]) -> str:
    return f"{tally['wins']} of {tally['tested']} ({_points(tally)})"


def _points(tally: dict[str, Any]) -> str:
    return f"{100 * tally['gain']:+z.1f}"
