"""The manual's links lead somewhere, and its examples run."""

import re
import sys
from pathlib import Path
from types import ModuleType

import pytest
from sklearn.decomposition import PCA

from gpubench.backends.cpu.backend import CpuBackend
from tests.references import assert_close_up_to_sign, embed, normal

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(name):
    text = (ROOT / "docs" / name).read_text("utf-8")
    return re.findall(r"```python\n(.*?)```", text, re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_sweep_and_estimator_examples_run():
    names = {}
    exec(examples("sweep.md")[0], names)
    assert names["result"].pick.accuracy > names["result"].raw.accuracy
    exec(examples("methods.md")[0], names)
    assert names["model"].score(names["X"][1000:], names["y"][1000:]) > 0.85


def test_the_example_method_works(monkeypatch):
    module, X = ModuleType("gpubench.methods.mds"), normal(60, 5)
    exec(examples("methods.md")[1], vars(module))
    monkeypatch.setitem(sys.modules, module.__name__, module)
    found = embed(CpuBackend(), "mds", X, d=3)[0]
    assert_close_up_to_sign(found, PCA(3).fit_transform(X), 1e-9)
