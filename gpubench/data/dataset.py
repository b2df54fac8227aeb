"""The checked data that everything else works on."""

import hashlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gpubench.data.distances import refuse_distances, square_up
from gpubench.data.draft import Draft
from gpubench.data.frames import from_frame
from gpubench.data.gaps import refuse_gaps, settle_gaps
from gpubench.data.labels import encode_groups, encode_labels, label_vector
from gpubench.data.matrix import as_matrix
from gpubench.data.phrases import counted
from gpubench.data.roles import draft_table
from gpubench.data.selection import Selection
from gpubench.errors import InputError


@dataclass(frozen=True, eq=False)
class Dataset:
    """Finite features, with what is known about their rows and columns."""

    X: np.ndarray  # (n, p) C-contiguous float64, never the caller's memory
    labels: np.ndarray | None  # (n,) positions in class_names, or -1 for a blank label
    class_names: tuple[str, ...]
    rows: np.ndarray  # (n,) each row's 0-based position among the input's data rows
    ids: tuple[str, ...] | None
    feature_names: tuple[str, ...] | None
    source: str
    notes: tuple[str, ...]  # What was left out, guessed or filled, one sentence each.
    is_table: bool = False  # A table may hide an id or a label among its numbers.
    groups: np.ndarray | None = None  # (n,) codes, equal for rows that are not independent

    def class_sizes(self) -> dict[str, int]:
        if self.labels is None:
            return {}
        sizes = np.bincount(self.labels[self.labels >= 0])
        return dict(zip(self.class_names, sizes.tolist(), strict=True))

    def sample(self, rows: np.ndarray) -> "Dataset":
        """Return these rows, without their names."""
        labels = None if self.labels is None else self.labels[rows]
        groups = None if self.groups is None else self.groups[rows]
        return replace(
            self, X=self.X[rows], labels=labels, groups=groups, rows=self.rows[rows], ids=None
        )

    def fingerprint(self) -> str:
        """Return a SHA-256 of the shape, the values and the labels, whatever file held them."""
        digest = hashlib.sha256(repr((self.X.shape, self.labels is None)).encode())
        digest.update(np.ascontiguousarray(self.X, "<f8").data)
        if self.labels is not None:
            digest.update(np.ascontiguousarray(self.labels, "<i8").data)
        return digest.hexdigest()


def from_arrays(X: Any, y: Any = None, *, groups: Any = None, precomputed: bool = False) -> Dataset:
    """Check and copy (n, p) features and (n,) labels from NumPy, pandas, SciPy, CuPy or lists.

    A DataFrame is a table like any file's: its text, index and label columns are no features.
    """
    if hasattr(X, "columns") and hasattr(X, "iloc"):
        frame = X.to_pandas() if hasattr(X, "to_pandas") else X  # cuDF
        column = (groups,) if isinstance(groups, str) and groups != "none" else ()
        selection = Selection(guess_labels=y is None, ignore=column)
        draft = draft_table(from_frame(frame, "X"), "X", selection)
        groups = frame[groups] if column else groups
    else:
        draft = Draft(as_matrix(X, "X"))
    if y is not None:
        draft.set_labels(label_vector(y, "y"), "y")
    if groups is not None:
        alone = isinstance(groups, str) and groups == "none"
        draft.groups = np.arange(len(draft.X)) if alone else label_vector(groups, "groups")
    refuse_gaps(draft, "X", "Drop such rows or fill the values in first.")
    return from_draft(draft, "array", None, precomputed)


def from_draft(
    draft: Draft, source: str, missing: str | None = None, precomputed: bool = False
) -> Dataset:
    """Settle the gaps as `missing` says, number the classes and refuse data with nothing in it."""
    if precomputed:
        square_up(draft, source, missing)
    X, rows, gap_notes = settle_gaps(draft, source, missing)
    if len(X) < 2:
        raise InputError(f"The data has {counted(len(X), 'row')}; at least 2 are needed.")
    if X.shape[1] == 0:
        raise InputError("The data has no feature column; at least 1 column of numbers is needed.")
    if np.array_equal(X.min(axis=0), X.max(axis=0)):
        raise InputError(
            f"All {len(X):,} rows are equal, so there is nothing to embed or cluster. "
            "Give data in which at least one feature varies."
        )
    if not precomputed:
        refuse_distances(X, source)
    labels, class_names, label_notes = (
        (None, (), []) if draft.labels is None else encode_labels(draft.labels[rows])
    )
    return Dataset(
        X=X,
        labels=labels,
        class_names=class_names,
        rows=rows,
        ids=None if draft.ids is None else tuple(draft.ids[row] for row in rows),
        feature_names=draft.feature_names,
        source=source,
        notes=(*draft.notes, *gap_notes, *label_notes),
        is_table=draft.is_table and not precomputed,
        groups=None if draft.groups is None else encode_groups(draft.groups[rows]),
    )
