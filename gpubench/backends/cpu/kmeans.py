"""k-means with a point in each vector lane and a run on each core: the twin of kmeans.cu."""

from typing import Any

import numpy as np

from gpubench.backends.base import KMEANS_MAX_ITERATIONS, KMeansRuns
from gpubench.backends.cpu.lanes import (
    as_panels,
    differ,
    load,
    minimum,
    multiply_add,
    splat,
    store,
    where_less,
)
from gpubench.backends.cpu.threads import kernel, run_tasks

GROUP = 4  # centres measured at once
# Two candidates that serve only each other tie exactly; the order of a sum must not decide it.
_CLEARLY_LESS = 1 - 1e-12


def kmeans(
    table: np.ndarray, first_rows: np.ndarray, dimensions: np.ndarray, draws: np.ndarray
) -> KMeansRuns:
    runs, n = len(draws), table.shape[1]
    result = KMeansRuns(np.empty((runs, n), np.int32), np.empty(runs), np.empty(runs, np.int32))
    # The cells of one embedding read the leading features of the same panels.
    panels = {
        first: as_panels(table[first : first + dimensions[first_rows == first].max()])
        for first in set(first_rows)
    }

    def run(index: int) -> None:
        points = panels[first_rows[index]]
        centres = _seed(points, n, int(dimensions[index]), draws[index])
        outcome = _lloyd(points, centres, KMEANS_MAX_ITERATIONS, result.labels[index])
        result.inertias[index], result.iterations[index] = outcome

    run_tasks(run, range(runs))
    return result


@kernel
def _measure(panels: np.ndarray, panel: int, centres: np.ndarray, first: int) -> Any:
    """Squared distances from a panel's points to GROUP centres; the last repeats at the end."""
    _, depth, lanes = panels.shape
    last, d = len(centres) - 1, centres.shape[1]
    second, third, fourth = min(first + 1, last), min(first + 2, last), min(first + 3, last)
    to_first = to_second = to_third = to_fourth = splat(panels, 0)
    for feature in range(d):
        values = load(panels, (panel * depth + feature) * lanes)
        gap = values - splat(panels, centres[np.uint64(first), feature])
        to_first = multiply_add(gap, gap, to_first)
        gap = values - splat(panels, centres[np.uint64(second), feature])
        to_second = multiply_add(gap, gap, to_second)
        gap = values - splat(panels, centres[np.uint64(third), feature])
        to_third = multiply_add(gap, gap, to_third)
        gap = values - splat(panels, centres[np.uint64(fourth), feature])
        to_fourth = multiply_add(gap, gap, to_fourth)
    return to_first, to_second, to_third, to_fourth


@kernel
def _total(values: np.ndarray, count: int) -> float:
    """Sum in float64, in four chains that do not wait for each other."""
    a = b = c = d = 0.0
    for index in range(0, count - 3, 4):
        a, b = a + values[index], b + values[index + 1]
        c, d = c + values[index + 2], d + values[index + 3]
    for index in range(count - count % 4, count):
        a += values[index]
    return (a + b) + (c + d)


@kernel
def _seed(panels: np.ndarray, n: int, d: int, draws: np.ndarray) -> np.ndarray:
    """Greedy k-means++: each centre is the best of a few points drawn by squared distance."""
    (clusters, trials), (count, _, lanes) = draws.shape, panels.shape
    centres, candidates = np.empty((clusters, d), panels.dtype), np.empty((trials, d), panels.dtype)
    closest = np.empty((trials + GROUP, count * lanes), panels.dtype)
    closest[0] = np.inf
    cumulative = np.empty(n)
    best = 0
    for cluster in range(clusters):
        total = 0.0
        for point in range(n):
            total += closest[best, point]
            cumulative[point] = total
        for trial in range(trials):
            point = int(draws[0, 0] * n)
            if cluster:
                point = _first_above(cumulative, draws[cluster, trial] * total)
            for feature in range(d):
                candidates[trial, feature] = panels[point // lanes, feature, point % lanes]

        for panel in range(count):
            before = load(closest, (best * count + panel) * lanes)
            for first in range(0, trials, GROUP):
                for slot, distance in enumerate(_measure(panels, panel, candidates, first)):
                    at = ((first + slot) * count + panel) * lanes
                    store(closest, at, minimum(distance, before))

        best, lowest = 0, np.inf
        for trial in range(trials):
            potential = _total(closest[trial], n)
            if potential < lowest * _CLEARLY_LESS:
                best, lowest = trial, potential
        for feature in range(d):
            centres[cluster, feature] = candidates[best, feature]
    return centres


@kernel
def _first_above(ascending: np.ndarray, target: float) -> int:
    """Like `searchsorted`, but never past the end, and seconds quicker to compile."""
    low, high = 0, len(ascending) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if ascending[middle] > target else (middle + 1, high)
    return low


@kernel
def _assign(
    panels: np.ndarray, centres: np.ndarray, nearest: np.ndarray, distances: np.ndarray
) -> None:
    count, _, lanes = panels.shape
    for panel in range(count):
        lowest, label = splat(panels, np.inf), splat(panels, 0)
        for first in range(0, len(centres), GROUP):
            a, b, c, d = _measure(panels, panel, centres, first)
            # A knock-out in pairs; a tie goes to the lower index at each step.
            of_ab = where_less(b, a, splat(a, first + 1), splat(a, first))
            of_cd = where_less(d, c, splat(a, first + 3), splat(a, first + 2))
            ab, cd = minimum(b, a), minimum(d, c)
            winner, distance = where_less(cd, ab, of_cd, of_ab), minimum(cd, ab)
            label, lowest = where_less(distance, lowest, winner, label), minimum(distance, lowest)
        store(nearest, panel * lanes, label)
        store(distances, panel * lanes, lowest)


@kernel
def _lloyd(
    panels: np.ndarray, centres: np.ndarray, max_iterations: int, labels: np.ndarray
) -> tuple[float, int]:
    """Iterate until no point moves, updating the sums only for the points that did."""
    (count, _, lanes), (clusters, d), n = panels.shape, centres.shape, len(labels)
    # Labels are held as floats, so that they share the distances' lanes.
    nearest, before = np.empty(count * lanes, panels.dtype), np.empty(count * lanes, panels.dtype)
    distances = np.empty(count * lanes, panels.dtype)
    before[:] = clusters  # points start in a spare cluster
    sums, sizes = np.zeros((clusters + 1, d)), np.zeros(clusters + 1)

    iterations, moved = 0, True
    while moved and iterations < max_iterations:
        iterations, moved = iterations + 1, False
        _assign(panels, centres, nearest, distances)
        for panel in range(count):
            if not differ(load(nearest, panel * lanes), load(before, panel * lanes)):
                continue
            for lane in range(min(lanes, n - panel * lanes)):
                new, old = int(nearest[panel * lanes + lane]), int(before[panel * lanes + lane])
                if new != old:
                    moved = True
                    sizes[new] += 1
                    sizes[old] -= 1
                    gaining, losing = sums[new], sums[old]
                    for feature in range(d):
                        value = panels[panel, feature, lane]
                        gaining[feature] += value
                        losing[feature] -= value
        nearest, before = before, nearest
        for cluster in range(clusters):
            if sizes[cluster]:
                for feature in range(d):
                    centres[cluster, feature] = sums[cluster, feature] / sizes[cluster]

    for point in range(n):
        labels[point] = before[point]
    return _total(distances, n), iterations
