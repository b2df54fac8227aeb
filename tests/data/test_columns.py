"""Features, labels, row names and gaps."""

import numpy as np
import pandas as pd
import pytest

from gpubench.data.load import load
from gpubench.errors import InputError
from tests.data.files import (
    LABELS,
    NAMES,
    X,
    assert_is_the_table,
    label_names,
    lines,
    load_text,
    notes,
    write,
)

FRAME = pd.DataFrame(X, columns=NAMES)
CODES = [0, 1, 0, 2, 1, 0]


def csv_of(**columns) -> str:
    return FRAME.assign(**columns).to_csv(index=False)


@pytest.mark.parametrize("name", ["label", "Class", "TARGET", "y"])
def test_a_likely_label_column_is_used_and_is_never_a_feature(tmp_path, name):
    text = csv_of(**{name: CODES}, kind=LABELS)
    guessed = load_text(tmp_path, text)
    assert guessed.labels.tolist() == CODES
    assert f"The labels are column '{name}'" in notes(guessed)
    assert_is_the_table(load_text(tmp_path, text, labels="kind"))
    unlabelled = load_text(tmp_path, text, labels="none")
    assert (guessed.feature_names, unlabelled.feature_names) == (NAMES, NAMES)
    assert unlabelled.labels is None


def test_y_beside_x_is_a_coordinate(tmp_path):
    dataset = load_text(tmp_path, csv_of(x=X[:, 0], y=X[:, 1] + 0.1))
    assert (dataset.labels, dataset.X.shape) == (None, (6, 5))


def test_a_regression_target_needs_a_decision(tmp_path):
    text = csv_of(target=X[:, 1] + 0.1)
    with pytest.raises(InputError, match="--ignore target"):
        load_text(tmp_path, text)
    assert load_text(tmp_path, text, ignore=["target"]).feature_names == NAMES
    assert load_text(tmp_path, text, labels="none").feature_names == (*NAMES, "target")


@pytest.mark.parametrize("labels", ["kind", "KIND", "6", "-1"])
@pytest.mark.parametrize("ignore", [["u,v"], ["u", " V"], ["4:5"], ["4,-2"]])
def test_columns_by_name_or_position(tmp_path, labels, ignore):
    text = csv_of(u=CODES, v=["oops", *CODES[1:]], kind=LABELS)
    dataset = load_text(tmp_path, text, labels=labels, ignore=ignore)
    assert_is_the_table(dataset)
    assert "Left out as asked: column 'u', 'v'" in notes(dataset)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": "lable"}, "'lable'.* Choose from 'label'"),
        ({"labels": "0"}, "count from 1 to 4"),
        ({"ignore": ["5"]}, "has 4 columns"),
        ({"labels": "1:2"}, "fits columns 1, 2"),
        ({"ignore": ["a,b,c"]}, "no column of numbers"),
        ({"matrix": "X"}, "single table"),
        ({"missing": "mean"}, "drop or median"),
    ],
)
def test_wrong_options(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        load_text(tmp_path, lines(), **options)


@pytest.mark.parametrize("name", ["Unnamed: 0", "index", "id", "Sample"])
def test_a_row_number_is_no_feature(tmp_path, name):
    frame = pd.concat([FRAME, FRAME])
    frame.insert(0, name, range(1, 13))
    dataset = load_text(tmp_path, frame.to_csv(index=False))
    assert dataset.feature_names == NAMES
    assert dataset.ids == tuple(map(str, range(1, 13)))
    assert f"as a row index: column '{name}'" in notes(dataset)


def test_text_and_empty_columns_are_reported(tmp_path):
    dataset = load_text(tmp_path, csv_of(kind=["u", "v"] * 3, spare=None, flag=[True, False] * 3))
    assert dataset.X[:, 3].tolist() == [1, 0] * 3
    for said in ("as text: column 'kind'", "as empty: column 'spare'", "--labels can name 'kind'"):
        assert said in notes(dataset)


GAPPY = "name,a,b,label\nu,1,10,p\nv,oops,20,q\nw,3,,only\nx,4,40,\ny,9,50,q\n"


def test_a_gap_is_refused_with_its_place_and_the_cost_of_dropping(tmp_path):
    expected = "row 2, column 'a' .*line 3.*'oops'.*--missing drop .loses 2 of 5 rows.*median"
    with pytest.raises(InputError, match=expected):
        load_text(tmp_path, GAPPY)


def test_dropped_rows_still_trace_to_the_input(tmp_path):
    dataset = load_text(tmp_path, GAPPY, missing="drop")
    assert dataset.X.tolist() == [[1, 10], [4, 40], [9, 50]]
    assert (dataset.rows.tolist(), dataset.ids) == ([0, 3, 4], ("u", "x", "y"))
    assert (dataset.labels.tolist(), dataset.class_names) == ([0, -1, 1], ("p", "q"))
    assert "Dropped 2 of 5 rows" in notes(dataset)


def test_gaps_filled_with_the_median(tmp_path):
    dataset = load_text(tmp_path, GAPPY, missing="median")
    assert dataset.X.tolist() == [[1, 10], [3.5, 20], [3, 30], [4, 40], [9, 50]]
    assert "Filled 2 missing values" in notes(dataset)


@pytest.mark.parametrize(
    ("text", "missing", "message"),
    [
        (csv_of(d=["n.d."] * 4 + [1.5, 2.5]), None, "column 'd' .* 'n.d.'"),
        (csv_of(d=[1, 2, 3, 4, 5, np.inf]), None, "row 6, column 'd' .* 'inf'"),
        ("a,b\n" + "1,2\n3,4\n" * 15_000 + "5,x\n", None, "row 30001, column 'b'"),
        ("oops,1.5\n2.5,3.5\n4.5,0.5\n", None, "row 1, column 1 .* 'oops'"),
        ("a,b\n1,\n,2\n3,4\n", "drop", "would lose 2 of 3 rows"),
    ],
    ids=["mostly words", "infinite", "late", "first cell", "nothing left"],
)
def test_a_spoilt_column_is_never_passed_over(tmp_path, text, missing, message):
    with pytest.raises(InputError, match=message):
        load_text(tmp_path, text, missing=missing)


@pytest.fixture
def features(tmp_path):
    return write(tmp_path / "features.csv", csv_of(name=list("uvwxyz")))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (LABELS, LABELS),
        (["species", *LABELS, ""], LABELS),
        (["A title", "", "label", *LABELS], LABELS),
        ([",".join(LABELS)], LABELS),
        (["owl", "", "owl", "cat", "cat", ""], ["owl", None, "owl", "cat", "cat", None]),
        (["y", "1", "2", "", "1", "2", "1"], ["1", "2", None, "1", "2", "1"]),
        (["type 1", "type 2"] * 3, ["type 1", "type 2"] * 3),
        (pd.Series(LABELS, name="kind").to_csv(), LABELS),
        (["name,kind", "z,b", "u,a", "w,a", "v,b", "y,a", "t,b"], [*"aba", None, *"ab"]),
    ],
)
def test_labels_from_a_text_file(tmp_path, features, text, expected):
    dataset = load(features, labels=str(write(tmp_path / "labels.csv", text)))
    assert label_names(dataset) == expected
    assert "labels.csv" in notes(dataset)


@pytest.mark.parametrize("text", [LABELS[:5], ["label", *LABELS[:5]], [*"0120121"]])
def test_a_label_file_of_another_length_is_refused(tmp_path, features, text):
    with pytest.raises(InputError, match=r"6 rows, but there are [57] labels"):
        load(features, labels=str(write(tmp_path / "labels.txt", text)))


def test_one_of_several_columns_or_arrays_of_a_label_file(tmp_path, features):
    pd.DataFrame({"code": CODES, "kind": LABELS}).to_csv(tmp_path / "two.csv", index=False)
    np.savez(tmp_path / "two.npz", code=CODES, kind=LABELS)
    for path in (tmp_path / "two.csv", tmp_path / "two.npz"):
        with pytest.raises(InputError, match="Name the one with the labels"):
            load(features, labels=str(path))
        assert_is_the_table(load(features, labels=f"{path}:kind"))
