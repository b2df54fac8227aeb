"""The neighbour graph, made connected."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from gpubench.backends.base import Array, Backend
from gpubench.memory import require_host_bytes
from gpubench.stages.neighbors import Neighbors
from gpubench.stages.points import row_blocks
from gpubench.stages.space import Space

_BYTES_PER_BRIDGE = 128  # at the peak, while the two directions are merged
_LARGEST, _NEAREST = 32, 16  # the components that each is joined to, in an approximate space
_STEPS = 5


def neighbor_matrix(indices: np.ndarray, values: np.ndarray, n: int) -> csr_array:
    """Return the (m, n) matrix with `values[i, j]` at row i and column `indices[i, j]`."""
    m, k = indices.shape
    starts = np.arange(0, m * k + 1, k, dtype=np.int32 if m * k < 2**31 else np.int64)
    return csr_array((values.flatten(), indices.flatten(), starts), shape=(m, n))


def find_components(neighbors: Neighbors) -> np.ndarray:
    return connected_components(_edges(neighbors), directed=False)[1]


def _edges(neighbors: Neighbors) -> csr_array:
    """Lists of unequal lengths end in infinite distances, which are no edges."""
    (indices, distances), n = neighbors, len(neighbors.indices)
    if np.isfinite(distances[:, -1]).all():
        return neighbor_matrix(indices, distances, n)
    rows, places = np.nonzero(np.isfinite(distances))
    ends = rows.astype(np.int32), indices[rows, places]
    return csr_array((distances[rows, places], ends), shape=(n, n))


def connected_edges(
    backend: Backend, space: Space, neighbors: Neighbors, component: np.ndarray, dtype: Any
) -> csr_array:
    """Return edge lengths, each in at least one direction.

    Each pair of components is joined by its closest pair of points, as scikit-learn does. That
    measures all pairs of rows, so an approximate space does with less.
    """
    n = len(neighbors.indices)
    edges = _edges(neighbors)
    if (count := int(component.max()) + 1) > 1:
        pairs = 4 * count * (_LARGEST + _NEAREST) if space.approximate else count**2
        joining = f"joining the graph's {count:,} components"
        require_host_bytes(_BYTES_PER_BRIDGE * pairs // 2, joining, "raise k")
        bridges = _short_bridges if space.approximate else _bridges
        own, (bridge_ends, lengths) = edges.tocoo(), bridges(backend, space, component)
        # Adding two matrices would drop the edges of length 0.
        ends = np.hstack([own.coords, bridge_ends])
        edges = csr_array((np.concatenate([own.data, lengths]), ends), shape=(n, n))
    edges.data = edges.data.astype(dtype, copy=False)
    return edges


def _bridges(
    backend: Backend, space: Space, component: np.ndarray
) -> tuple[tuple[np.ndarray, np.ndarray], np.ndarray]:
    """Return the two ends and the length of the shortest link between each pair of components."""
    order = np.argsort(component, kind="stable").astype(np.int32)
    sizes = np.bincount(component)
    starts = np.cumsum(sizes) - sizes
    between = space.keys_among(backend, order)
    links = []
    for group in range(len(sizes) - 1):
        start, stop = starts[group], starts[group + 1]
        partner, keys = _closest(backend, between, start, stop, len(order))
        # Sorting by component and then by distance puts each later component's best first.
        best = np.lexsort((keys, component[order[stop:]]))[starts[group + 1 :] - stop]
        links.append(
            (order[start + partner[best]], order[stop + best], space.from_keys(keys[best]))
        )
    sources, targets, lengths = map(np.concatenate, zip(*links, strict=True))
    return (sources, targets), lengths


def _short_bridges(
    backend: Backend, space: Space, component: np.ndarray
) -> tuple[tuple[np.ndarray, np.ndarray], np.ndarray]:
    """The same for some pairs, and nearly the shortest, at a cost that grows only as n.

    A link's two ends take turns to move to the row of their component that is nearest the other.
    Each pair has two such links, one started from each side.
    """
    n, sizes = len(component), np.bincount(component)
    members = np.split(np.argsort(component, kind="stable"), np.cumsum(sizes)[:-1])
    first = np.array([rows[0] for rows in members])
    own, other = _pairs(backend, space, first, sizes)
    asked = np.split(np.arange(len(own)), np.cumsum(np.bincount(own))[:-1])
    reverse = np.lexsort((own, other))
    ends, facing, lengths = first[own], np.full(len(own), -1), np.empty(len(own))

    def move(part: int) -> None:
        links, rows = asked[part], members[part]
        # A large component that very many face is thinned, or the cost would grow as n^2.
        rows = rows[:: -(-len(links) * len(rows) // (2 * _LARGEST * n))]
        for block in row_blocks(backend, len(links), 8 * len(rows), 16):
            apart = space.distances_from(backend, facing[links[block]], rows)
            nearest, lengths[links[block]] = backend.fetch(apart.argmin(axis=1), apart.min(axis=1))
            ends[links[block]] = rows[nearest]

    for _ in range(_STEPS):
        stale, facing = facing != ends[reverse], ends[reverse]
        backend.run_blocks(move, np.unique(own[stale]))
    return (ends.astype(np.int32), facing.astype(np.int32)), lengths


def _pairs(backend: Backend, space: Space, first: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return the (2, pairs) components to join, sorted, and each pair in both orders."""
    count = len(sizes)
    partners = np.tile(np.argsort(-sizes, kind="stable")[:_LARGEST], (count, 1))
    if count > _LARGEST + 1:
        rows = replace(space.rows, values=space.rows.values[backend.to_device(first)])
        nearest = type(space)(rows).neighbors_of(backend, None, _NEAREST).indices
        partners = np.hstack([partners, nearest])
    links = neighbor_matrix(partners, 1.0 * (partners != np.arange(count)[:, None]), count)
    links.sum_duplicates()  # a partner may be both large and near
    return np.array((links + links.T).sorted_indices().nonzero())


def _closest(
    backend: Backend, between: Callable[[slice, slice], Array], start: int, stop: int, n: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each row after a run of them, return the run's closest member and its distance's key."""
    partner, keys = np.zeros(n - stop, np.int64), np.full(n - stop, np.inf)
    for rows in row_blocks(backend, stop - start, 8 * (n - stop)):
        block = between(slice(start + rows.start, start + rows.stop), slice(stop, n))
        lowest, nearest = backend.fetch(block.min(axis=0), block.argmin(axis=0))
        closer = lowest < keys
        partner[closer] = rows.start + nearest[closer]
        keys[closer] = lowest[closer]
    return partner, keys
