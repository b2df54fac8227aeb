"""Ids, dates and copies of the labels are no features, and ordinary columns are."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_digits, load_wine

from gpubench.data.archive import Archive
from gpubench.data.dataset import from_arrays
from gpubench.data.load import load
from gpubench.errors import InputError
from tests.data.files import label_names, load_text, notes

N = 60
RNG = np.random.default_rng(0)
ROWS, CODES = np.arange(N), np.arange(N) // 20
NOISE = pd.DataFrame(RNG.normal(size=(N, 2)), columns=["a", "b"])
DAYS = pd.Timestamp("2023-12-01") + pd.to_timedelta(RNG.integers(0, 99, N), "D")


@pytest.mark.parametrize(
    "columns",
    [
        {"PassengerId": RNG.integers(0, 10**6, N)},
        {"subject": ROWS // 6},
        {"Sample code number": RNG.integers(0, 10**6, N)},
        {"patient_id": np.where(ROWS % 9, ROWS // 3, np.nan)},
        {"X": ROWS + 301},
        {"shuffled": RNG.permutation(N)},
        {"collected": DAYS.strftime("%Y%m%d").astype(int)},
        {"created_at": DAYS.astype("datetime64[ms]").astype(int)},
        {"day": 45_300 + ROWS // 2},
        {"timestamp": ROWS / 7},
        {"recoded": np.take([5, 1.5, 2], CODES)},
        {f"is_{code}": code == CODES for code in range(3)},
        {"one": CODES, "two": 10 * CODES},
    ],
    ids=lambda columns: next(iter(columns)),
)
def test_left_out_and_named(tmp_path, columns):
    frame = NOISE.assign(**columns)
    for dataset in from_arrays(frame, CODES), load_text(tmp_path, frame.assign(y=CODES).to_csv()):
        assert dataset.feature_names == ("a", "b")
        assert all(repr(name) in notes(dataset) for name in columns)


@pytest.mark.parametrize(
    "columns",
    [
        {"sorted": np.sort(RNG.normal(size=N))},
        {"weight": np.sort(RNG.integers(50, 120, N))},
        {"price": RNG.choice(10**6, N, replace=False)},
        {"pixel": RNG.integers(0, 256, N)},
        {"lipid": RNG.integers(0, 300, N)},
        {"uv_index": RNG.integers(0, 11, N)},
        {"refractive index": RNG.random(N)},
        {"copy_number": RNG.integers(0, 999, N)},
        {"ID2": RNG.poisson(5, N)},
        {"1007_s_at": RNG.poisson(500, N)},
        {"date": RNG.poisson(0.2, N)},
        {"time": RNG.integers(200, 900, N)},
        {"separates": CODES + RNG.normal(size=N) / 100},
        {"legs": 4 * CODES + RNG.integers(0, 2, N)},
        {"feathers": CODES == 1},
        {f"rank{at}": RNG.permutation(N) for at in range(5)},
    ],
    ids=lambda columns: next(iter(columns)),
)
def test_ordinary_columns_stay(columns):
    assert from_arrays(NOISE.assign(**columns), CODES).feature_names == ("a", "b", *columns)


@pytest.mark.parametrize("source", [load_digits, load_wine, load_breast_cancer])
def test_real_tables_get_no_note(source):
    frame, y = source(return_X_y=True, as_frame=True)
    dataset = from_arrays(frame, y)
    assert (dataset.X.shape, dataset.notes) == (frame.shape, ())


@pytest.mark.parametrize("n", [6, 12, 30])
def test_among_many_columns_of_counts_none_fits_by_chance(n):
    counts = np.random.default_rng(n).poisson(np.geomspace(0.1, 100, 3000), (n, 3000))
    assert from_arrays(pd.DataFrame(counts).add_prefix("g"), np.arange(n) % 2).X.shape[1] == 3000


@pytest.mark.parametrize("values", [ROWS * 5 // 3, 1_700_000_000 + RNG.integers(0, 10**7, N)])
def test_a_doubtful_column_is_asked_about(values):
    with pytest.raises(InputError, match=r"'u' .* --ignore u.*--keep u"):
        from_arrays(NOISE.assign(u=values))
    assert from_arrays(NOISE.assign(u=values), keep="u").X.shape == (N, 3)


def test_a_saved_matrix_loses_such_columns_but_one_in_memory_is_only_warned_of(tmp_path):
    X = np.column_stack([ROWS, NOISE, CODES])
    np.savez(tmp_path / "data.npz", X=X, y=CODES)
    np.testing.assert_array_equal(load(tmp_path / "data.npz").X, NOISE)
    given = from_arrays(X, CODES)
    np.testing.assert_array_equal(given.X, X)
    assert "1 looks like a row index" in notes(given)
    assert "4 looks like a copy of the labels" in notes(given)


def test_y_on_a_grid_beside_x_is_a_coordinate():
    assert from_arrays(NOISE.assign(x=ROWS % 6, y=ROWS // 10)).labels is None
    assert from_arrays(NOISE.assign(x=NOISE.a * 2, y=CODES)).labels.tolist() == CODES.tolist()


@pytest.mark.parametrize(
    ("labels", "options", "expected"),
    [
        ([-1, 1], {}, ["-1", "1"]),
        ([-1, 1, 2, 3], {}, [None, "1", "2", "3"]),
        (["\N{MINUS SIGN}1", "1", "2"], {}, [None, "1", "2"]),
        ([-2, -1, 0, 1], {}, ["-2", "-1", "0", "1"]),
        ([-1, "cat", "owl"], {}, [None, "cat", "owl"]),
        ([-1, 0, 1], {"unlabelled": -1}, [None, "0", "1"]),
        ([-1, 0, 1, "NA"], {"exact_labels": True}, ["-1", "0", "1", "NA"]),
        (["cat", "cat", "cat", "Cat", "owl"], {}, ["cat", "cat", "cat", "cat", "owl"]),
        (["Aa", "Aa", "Aa", "AA"], {}, ["Aa", "Aa", "Aa", "AA"]),
    ],
)
def test_which_labels_are_classes(labels, options, expected):
    times = N // len(labels)
    assert label_names(from_arrays(NOISE, labels * times, **options)) == expected * times


@pytest.mark.parametrize(
    ("labels", "message"), [(CODES - 1, "--unlabelled -1.*--exact-labels"), (ROWS, "measurements")]
)
def test_labels_in_doubt(labels, message):
    with pytest.raises(InputError, match=message):
        from_arrays(NOISE, labels)


@pytest.mark.parametrize("youngest", [0, 1, 18])
@pytest.mark.parametrize("growth", [0, 0.03, 1])
def test_ages_are_classes_only_on_request(youngest, growth):
    rng = np.random.default_rng(0)
    ages = youngest + rng.integers(0, 40, 600)
    table = pd.DataFrame(rng.normal(size=(600, 2)) + growth * ages[:, None], columns=["a", "b"])
    with pytest.raises(InputError, match=r"measurements.*--labels none"):
        from_arrays(table.assign(target=ages))
    assert len(from_arrays(table.assign(target=ages), "target").class_names) == 40


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_many_numbers_are_classes_if_the_features_or_their_sizes_say_so(form):
    rng = np.random.default_rng(0)
    codes, noise = rng.integers(0, 40, 600), rng.normal(size=(600, 4))
    blobs = noise + rng.normal(size=(40, 4))[codes]
    for X, y in (blobs, codes), (noise, 101 + np.arange(600) % 40):
        assert len(from_arrays(Archive({"X": form(X), "y": y}), for_pca=True).class_names) == 40


def test_a_column_called_label_that_names_the_rows_is_asked_about():
    nodes = NOISE.assign(Label=[f"node {row}" for row in ROWS])
    with pytest.raises(InputError, match=r"differ in every row.*--labels none"):
        from_arrays(nodes)
    assert from_arrays(nodes, "none", id="Label").ids == tuple(nodes.Label)


def test_row_numbers_are_left_out_even_if_they_outnumber_the_features():
    assert from_arrays(NOISE.assign(u=ROWS, v=ROWS + 1, w=ROWS + 99)).feature_names == ("a", "b")


def test_the_rising_row_numbers_of_a_filtered_table_are_asked_about():
    with pytest.raises(InputError, match="--ignore X"):
        from_arrays(pd.DataFrame({"X": ROWS**2}).join(NOISE))


@pytest.mark.parametrize("values", [ROWS / 10, ROWS // 6])
def test_a_column_that_rises_in_equal_steps_is_pointed_out(values):
    assert "'t' is kept as a feature" in notes(from_arrays(NOISE.assign(t=values)))


@pytest.mark.parametrize(
    ("first", "rest"),
    [
        (np.arange(1, 11), np.random.default_rng(0).integers(1, 11, (N, 10))),
        (np.linspace(0.9, 0.2, 4).round(3), np.random.default_rng(0).random((20, 4))),
        ([400, 500, 600], np.random.default_rng(0).integers(0, 3000, (20, 3))),
        ([450, 532, 635], np.random.default_rng(0).integers(300, 900, (20, 3))),
        ([405, 488, 561, 647], np.random.default_rng(0).integers(5000, 60000, (20, 4))),
        ([1991, 2003, 2017], np.random.default_rng(0).integers(0, 4096, (20, 3))),
        ([0, 6, 12, 24, 48], np.random.default_rng(0).integers(0, 256, (20, 5))),
        ([1, 2, 4, 8, 16, 32], np.random.default_rng(0).normal(0, 20, (20, 6))),
    ],
)
def test_a_first_row_that_may_be_a_scale_is_asked_about(tmp_path, first, rest):
    with pytest.raises(InputError, match="--header"):
        load_text(tmp_path, pd.DataFrame(rest, columns=first).to_csv(index=False))


@pytest.mark.parametrize("marks", [",.", ".,"])
def test_a_scale_with_thousands_separators_is_a_header(tmp_path, marks):
    rows = [np.linspace(4000.5, 400.5, 9), *np.random.default_rng(0).random((20, 9))]
    text = "\n".join(";".join(f"{value:,.2f}" for value in row) for row in rows)
    assert load_text(tmp_path, text.translate(str.maketrans(",.", marks))).X.shape == (20, 9)


def test_word2vec_names_may_be_numbers(tmp_path):
    rows = NOISE.set_axis(ROWS[::-1] ** 2).to_csv(sep=" ", header=False)
    dataset = load_text(tmp_path, f"{N} 2\n{rows}")
    assert (dataset.X.shape, dataset.ids[-3:]) == ((N, 2), ("4", "1", "0"))


def test_one_triangle_of_distances_is_no_table_of_features():
    with pytest.raises(InputError, match="--metric precomputed"):
        from_arrays(np.tril(np.abs(NOISE.a.to_numpy() - NOISE[["a"]].to_numpy())))
