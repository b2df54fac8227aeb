"""What a study is asked: the TOML file, the sets' names and their samples."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest

from gpubench.analysis.study.request import make_request
from gpubench.errors import InputError

FILE = """
method = ["pca", "lle"]
seeds = 2
n-init = 3
d = "2:4"
params = ["lle.reg=1e-3,1e-2"]

[[sets]]
data = 'data\\plants.csv'
labels = "data/kinds.txt"
ignore = 1
d = [2]

[[sets]]
name = "größe"
data = "data/plants.csv"
labels = -1
"""


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_a_file_gives_each_set_its_options_and_paths_start_beside_it(encoding, newline):
    Path("there/data").mkdir(parents=True)
    Path("there/data/plants.csv").write_text("a,b,c\n1.5,2.5,7\n0.5,4.5,7\n2.5,1.5,8\n3.5,0.5,9\n")
    Path("there/data/kinds.txt").write_text("oak\nelm\noak\nelm\n")
    Path("there/study.toml").write_text(FILE, encoding, newline=newline)
    request = make_request("there/study.toml", {"d": [3], "seed": 5})
    first, second = request.sets
    assert (request.methods, request.seeds) == (["lle", "pca"], range(5, 7))
    assert (first.name, first.settings.d, first.settings.n_init) == ("plants", (2,), 3)
    assert (second.name, second.settings.d) == ("größe", (3,))
    assert second.settings.params == [{"lle": {"reg": [1e-3, 1e-2]}}]
    assert (first.load().feature_names, first.load().class_names) == (("b", "c"), ("elm", "oak"))
    assert second.load().class_names == ("7", "8", "9")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('methods = "pca"\nsets = ["a.csv"]', "no option 'methods'. Did you mean method?"),
        ('sets = [{data = "a.csv", scael = "unit"}]', "'a': There is no option 'scael'. Did you"),
        ('sets = [{data = "a.csv", scale = "big"}]', "For the set 'a': scale is 'big'"),
        ('[[sets]]\ndata = "a.csv"\nseeds = 2', "put it above the first [[sets]]"),
        ('[[sets]]\npath = "a.csv"', "It names no data"),
        ('[[set]]\ndata = "a.csv"', "Start each with [[sets]]"),
        ('sets = ["C:\\Users\\a.csv"]', "a backslash is special"),
        ('sets = ["data\\new.csv"]', "a backslash is special"),
        ("sets = [\u201ca.csv\u201d]", "straight quotes"),
        ('transpose = "no"\nsets = ["a.csv"]', "give true or false"),
        ('labels = [1, 2]\nsets = ["a.csv"]', "give one name"),
        ('k = "5-9"\nsets = ["a.csv"]', "not a whole number or a range"),
        ('seeds = 0\nsets = ["a.csv"]', "seeds is 0"),
        ('method = "pac"\nsets = ["a.csv"]', "method is 'pac'"),
        ('sets = [{data = "a", name = "x"}, {data = "b", name = "x"}]', "Two sets are called"),
        ("sets = []", "no data sets"),
    ],
)
def test_a_mistake_in_the_file_is_named_before_any_work(text, words):
    Path("study.toml").write_text(text, "utf-8")
    with pytest.raises(InputError, match=re.escape(words)):
        make_request("study.toml", {})


def test_each_set_gets_the_shortest_name_of_its_own():
    paths = ["x/iris.csv", "y/iris.csv", "iris.npz", "wine.v2.csv.gz", "a\nb.csv", "z.csv", "z.csv"]
    names = [one.name for one in make_request([*paths, (np.eye(3), [0, 1, 1])], {}).sets]
    assert names[:5] == ["x/iris.csv", "y/iris.csv", "iris.npz", "wine.v2", r"a\nb"]
    assert names[5:] == ["z (6)", "z (7)", "set 8"]


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_rows_takes_a_seeded_sample_and_drops_a_class_that_it_misses(metric):
    rows, line = np.sort(np.random.default_rng(0).permutation(30)[:10]), np.arange(30.0)
    X, y = abs(line - line[:, None]) + (metric == "euclidean"), np.zeros(30, int)
    y[rows] = 1 + np.arange(10) % 2
    sample = make_request([(X, y)], {"rows": 10, "metric": metric}).sets[0].load()
    assert np.array_equal(sample.X, X[rows][:, rows] if metric == "precomputed" else X[rows])
    assert (sample.class_names, sample.labels.tolist()) == (("1", "2"), [0, 1] * 5)
