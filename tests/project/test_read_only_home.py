import os
from pathlib import Path

import pytest

from gpubench.backends.cuda.kernel_cache import ensure_writable


@pytest.mark.parametrize("usable", [True, False])
def test_cupy_is_given_a_cache_folder_only_if_it_cannot_make_its_own(tmp_path, monkeypatch, usable):
    home = tmp_path / "home"
    home.mkdir() if usable else home.touch()  # not even root can make a folder in a file
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("CUPY_CACHE_DIR", "")
    ensure_writable()
    given = os.environ["CUPY_CACHE_DIR"]
    assert bool(given) != usable
    assert usable or Path(given).is_dir()
