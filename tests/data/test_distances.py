"""A matrix of distances is read whole with --metric precomputed, and stops the run without."""

import numpy as np
import pandas as pd
import pytest

from gpubench.data.dataset import from_arrays
from gpubench.errors import InputError
from tests.data.files import load_text, write

N = 12
D = np.abs(np.subtract.outer(np.arange(N), np.arange(N)))  # Its first row and column count up.
NAMES = ["id", "y", "label", "date", *"abcdefg", "total"]
NAMED, NUMBERS = pd.DataFrame(D, NAMES, NAMES), np.arange(101, 101 + N)
SAVED = {
    "bare": pd.DataFrame(D).to_csv(index=False, header=False),
    "counted header": pd.DataFrame(D).to_csv(index=False),
    "counted both": pd.DataFrame(D).to_csv(),
    "numbers as names": pd.DataFrame(D, NUMBERS, NUMBERS).to_csv(index_label="sample"),
    "row names alone": pd.DataFrame(D, list("abcdefghijkl")).to_csv(header=False),
    "names": NAMED.to_csv(),
    "as R saves it": NAMED.to_csv(sep=" ", index_label=False),
    "columns in another order": NAMED.iloc[:, ::-1].to_csv(),
    "with labels": NAMED.assign(target=np.arange(N) % 2).to_csv(),
}


@pytest.mark.parametrize("form", SAVED)
def test_no_guess_touches_the_distances(tmp_path, form):
    dataset = load_text(tmp_path, SAVED[form], precomputed=True)
    np.testing.assert_array_equal(dataset.X, D)
    assert (dataset.labels is not None) == (form == "with labels")


@pytest.mark.parametrize("form", list(SAVED)[:5])
def test_without_the_option_a_file_stops(tmp_path, form):
    with pytest.raises(InputError, match="--metric precomputed"):
        load_text(tmp_path, SAVED[form])


def test_arrays_too_but_not_a_graph():
    with pytest.raises(InputError, match="--metric precomputed"):
        from_arrays(D)
    assert from_arrays(D == 1).X.shape == from_arrays(D, precomputed=True).X.shape == (N, N)


def test_labels_are_joined_by_the_row_names(tmp_path):
    labels = write(tmp_path / "kinds.csv", [f"{n},{'uv'[n % 2]}" for n in NUMBERS[::-1]])
    dataset = load_text(tmp_path, SAVED["numbers as names"], precomputed=True, labels=labels)
    assert dataset.labels.tolist() == (NUMBERS % 2).tolist()


@pytest.mark.parametrize(
    ("X", "message"),
    [(D[:, 1:], "12 rows and 11"), (np.where(D == 11, np.nan, D), "every distance")],
)
def test_a_matrix_with_parts_missing(X, message):
    with pytest.raises(InputError, match=message):
        from_arrays(X, precomputed=True, missing="drop")
