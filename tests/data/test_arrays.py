"""The Python API's input."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from gpubench.data import matrix
from gpubench.data.dataset import from_arrays
from gpubench.errors import InputError
from tests.data.files import LABELS, NAMES, X, assert_is_the_table, label_names, notes

PIXELS = np.array([[0, 255, 3], [200, 0, 100], [7, 9, 0]])


class DeviceArray:
    __cuda_array_interface__ = None

    def __init__(self, values):
        self.get = lambda: np.array(values)

    def __array__(self, *args, **kwargs):
        raise TypeError("Implicit conversion to a NumPy array is not allowed.")


@pytest.mark.parametrize(
    "convert",
    [
        *(lambda a, dtype=dtype: a.astype(dtype) for dtype in ("u1", ">i4", "f2", "f8", "g", "O")),
        np.asfortranarray,
        lambda a: np.repeat(a, 2, axis=1)[:, ::2],
        np.ndarray.tolist,
        pd.DataFrame,
        lambda a: pd.DataFrame(a).astype("Int64"),
        sparse.csc_matrix,
        sparse.coo_array,
        DeviceArray,
    ],
)
def test_every_container_gives_the_clean_float_copy(convert):
    dataset = from_arrays(convert(PIXELS))
    assert dataset.X.dtype == np.float64
    assert dataset.X.flags.c_contiguous
    assert dataset.X.tolist() == PIXELS.tolist()
    assert dataset.fingerprint() == from_arrays(PIXELS.astype(float)).fingerprint()


@pytest.mark.parametrize("convert", [np.asarray, lambda a: pd.DataFrame(a, copy=False)])
def test_the_callers_memory_is_not_shared(convert):
    mine = X.copy()
    assert not np.shares_memory(from_arrays(convert(mine)).X, mine)


@pytest.mark.parametrize(
    ("features", "labels", "message"),
    [
        ([[1, 2], [3, np.nan]], None, r"row 2, column 2 .*\[1, 1\]\) is NaN"),
        ([[1, 2], [-np.inf, 4]], None, r"row 2, column 1 .* is -inf"),
        (np.ma.masked_equal(PIXELS, 9), None, "row 3, column 2"),
        (pd.DataFrame({"a": [1, 2], "b": [3, None]}), None, "row 2, column 'b'"),
        (X + 1j, None, "complex"),
        (pd.DataFrame(X + 1j), None, "complex"),
        (np.arange(5), None, r"shape \(5,\)"),
        (np.ones((4, 2, 2)), None, r"shape \(4, 2, 2\)"),
        ([[1, 2], [3]], None, "same length"),
        (np.array([[1, "x"], [2, 3]], dtype=object), None, r"X\[0, 1\] is 'x'"),
        ([["1", "2"], ["3", "4"]], None, "real numbers"),
        (np.empty((0, 3)), None, "no rows"),
        (np.empty((3, 0)), None, "no feature"),
        (X[:1], None, "1 row"),
        (np.tile([1, 2], (4, 1)), None, "All 4 rows are equal"),
        (X, [0, 1], "6 rows, but there are 2 labels"),
        (X, X, r"shape \(6, 3\)"),
        (X, X[:, 1], "measurements"),
    ],
)
def test_refusals_name_the_cause(features, labels, message):
    with pytest.raises(InputError, match=message):
        from_arrays(features, labels)


def test_a_sparse_matrix_too_large_to_densify_is_refused_with_figures(monkeypatch):
    monkeypatch.setattr(matrix, "free_host_bytes", lambda: 2 * 10**9)
    with pytest.raises(InputError, match=r"needs 80\.0 GB, but 2\.0 GB"):
        from_arrays(sparse.eye(100_000, format="csr"))


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ([10, 2, -1, 2, 10, 10], ["10", "2", "-1", "2", "10", "10"]),
        (np.array([1, 2, np.nan, 1, 2, 1]), ["1", "2", None, "1", "2", "1"]),
        (["1", " 1", 1.0, "01", None, "None"], ["1", "1", "1", "01", None, "None"]),
        (pd.Series([*"abab", None, "b"], dtype="category"), [*"abab", None, "b"]),
        (pd.Series([1, 2, 1, 2, None, 2], dtype="Int64"), [*"1212", None, "2"]),
        (np.eye(3)[[0, 2, 1, 1, 0, 2]], [*"021102"]),
        (np.array([[b"a"], [b"b"]] * 3), [*"ababab"]),
        (["é", "e\u0301"] * 3, ["é"] * 6),
        (DeviceArray([0, 1] * 3), [*"010101"]),
    ],
)
def test_labels(labels, expected):
    assert label_names(from_arrays(X, labels)) == expected


def test_numeric_classes_sort_as_numbers_and_blanks_are_no_class():
    dataset = from_arrays(X, [10, 2, None, 2, -1, 2])
    assert list(dataset.class_sizes().items()) == [("-1", 1), ("2", 3), ("10", 1)]
    assert "1 row has a blank label" in notes(dataset)
    assert from_arrays(X, [None] * 6).labels is None


def test_labels_that_look_alike_are_pointed_out():
    assert "'Cat' and 'cat'" in notes(from_arrays(X, ["cat", "Cat"] * 3))


def test_a_frame_is_a_table():
    frame = pd.DataFrame(X, columns=NAMES, index=list("uvwxyz")).assign(Class=LABELS, note="x")
    dataset = from_arrays(frame)
    assert_is_the_table(dataset)
    assert (dataset.ids, dataset.feature_names, dataset.is_table) == (tuple("uvwxyz"), NAMES, True)
    assert_is_the_table(from_arrays(frame.assign(Class=[0, 1] * 3), LABELS))


def test_columns_may_be_named_by_a_numpy_integer_or_by_none():
    np.testing.assert_array_equal(from_arrays(X, ignore=np.int64(1), keep=None).X, X[:, 1:])


def test_the_fingerprint_follows_values_shape_and_labels():
    nudged = X.copy()
    nudged[3, 1] = np.nextafter(nudged[3, 1], 0)
    inputs = [(X,), (nudged,), (X.reshape(3, 6),), (X, LABELS), (X, LABELS[::-1])]
    assert len({from_arrays(*arguments).fingerprint() for arguments in inputs}) == len(inputs)
