"""A study's results, in memory and in their folder."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from gpubench.analysis.study.latex import to_latex
from gpubench.analysis.study.wording import extent
from gpubench.experiment.folder import Folder
from gpubench.grid.cells import Cell, rows_to_csv, to_csv

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, eq=False, repr=False)
class StudyResult:
    """Each table is a pandas DataFrame with the columns of the CSV file of its name."""

    run: dict[str, Any]  # run.json
    _cells: Sequence[tuple[str, int, Cell]]  # each after its set and its seed
    _choices: Sequence[dict[str, Any]]

    @property
    def ranking(self) -> "DataFrame":
        """A row for each method and way of choosing its setting, the best first."""
        return _frame(self._ranking_rows())

    @property
    def pairs(self) -> "DataFrame":
        """The test of each pair of methods. With too few sets, it is empty."""
        return _frame(self._pair_rows())

    @property
    def choices(self) -> "DataFrame":
        """The two settings of each method on each set and seed, and their scores."""
        return _frame(self._choices)

    @property
    def cells(self) -> "DataFrame":
        return _frame([{"dataset": name, "seed": s} | cell.row() for name, s, cell in self._cells])

    @property
    def latex(self) -> str:
        return to_latex(self.run)

    @property
    def complete(self) -> bool:
        """Whether every set took part, and no cell or score failed."""
        failures = (one["failed_cells"] or one["score_errors"] for one in self.run["sets"])
        return not (self.run["left_out"] or any(failures))

    def __repr__(self) -> str:
        leaders = (
            f"by {by}: {r['methods'][0]['method']}" for by, r in self.run["rankings"].items()
        )
        return f"<StudyResult of {extent(self.run)}; first {', '.join(leaders)}>"

    def save(self, folder: Folder) -> None:
        names, seeds, cells = zip(*self._cells, strict=True)
        files: dict[str, bytes | str] = {
            "cells.csv": to_csv(cells, dataset=names, seed=seeds),
            "choices.csv": rows_to_csv(self._choices),
            "ranking.csv": rows_to_csv(self._ranking_rows()),
            "table.tex": self.latex,
        }
        if pairs := self._pair_rows():
            files["pairs.csv"] = rows_to_csv(pairs)
        folder.publish(files, self.run)

    def _ranking_rows(self) -> list[dict[str, Any]]:
        return [row for ranking in self.run["rankings"].values() for row in ranking["methods"]]

    def _pair_rows(self) -> list[dict[str, Any]]:
        rankings = self.run["rankings"].items()
        return [{"chosen_by": by} | pair for by, ranking in rankings for pair in ranking["pairs"]]


def _frame(rows: Sequence[dict[str, Any]]) -> "DataFrame":
    import pandas

    return pandas.DataFrame(rows)
