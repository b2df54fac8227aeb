"""A user's module, as tests write and edit it."""

import sys
from contextlib import contextmanager
from unittest import mock

COLUMNS = """
class Columns:
    def __init__(self, n_components=2):
        self.n_components = n_components

    def fit_transform(self, X):
        return X[:, FIRST : FIRST + self.n_components]
"""


@contextmanager
def importing_afresh(*names):
    """As in a new process. Compiled files would miss an edit within a second, so are off."""
    with (
        mock.patch.object(sys, "path", list(sys.path)),
        mock.patch("sys.dont_write_bytecode", True),
    ):
        try:
            yield
        finally:
            for name in names:
                sys.modules.pop(name, None)
