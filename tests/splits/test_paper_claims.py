"""scripts/paper_claims.py, on data for which the outcomes are known."""

import numpy as np
from sklearn.datasets import make_circles

from scripts.paper_claims import CLAIMS, main


def test_on_rings_the_doubts_do_not_hold_and_no_folder_is_named(tmp_path):
    X, y = make_circles(240, noise=0.02, factor=0.3, random_state=0)
    file, page = tmp_path / "rings.npz", tmp_path / "page.md"
    np.savez(file, X=X, y=y)
    options = ["--k", "8", "--d", "1,2", "--backend", "cpu", "--credit", f"{file}=A | B"]
    assert main([str(file), *options, "--out", str(page)]) == 0
    text = page.read_text("utf-8")
    for claim in CLAIMS[1], CLAIMS[2], CLAIMS[12], CLAIMS[13]:
        assert f"| {claim.title} | did not hold |" in text
    assert f"| {CLAIMS[6].title} | cannot tell |" in text
    assert r"A \| B" in text
    assert "paper_claims.py rings.npz --k 8 --d 1,2" in text
    assert str(tmp_path) not in text
    assert "nan" not in text.split()


def test_unlabelled_data_is_refused(tmp_path, capsys):
    np.save(tmp_path / "bare.npy", np.eye(20))
    assert main([str(tmp_path / "bare.npy"), "--out", str(tmp_path / "page.md")]) == 2
    assert "--labels" in capsys.readouterr().err
