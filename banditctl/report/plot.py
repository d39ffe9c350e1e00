"""Draws a results folder."""

from dataclasses import dataclass
from pathlib import Path

from matplotlib.figure import Figure

from banditctl.errors import InputError
from banditctl.report import csvs, figures, tables
from banditctl.report.folder import OutputFolder
from banditctl.report.saved import Saved, read_sweep
from banditctl.report.style import house_style, render
from banditctl.report.tables import TextTable

_MOST_CURVES = 12  # more than this cannot be told apart in one panel
_ILLUSTRATION_FILES = ("densities.csv", "lattice.csv", "entries.csv")


@dataclass(frozen=True)
class Plotted:
    files: list[Path]
    table: TextTable | None


def has_results(folder: Path) -> bool:
    return any((folder / name).is_file() for name in ("regret.csv", *_ILLUSTRATION_FILES))


def _draw_sweep(saved: Saved) -> tuple[dict[str, Figure], TextTable | None]:
    kind = saved.layout.get("kind")
    if kind in ("table", "reduction"):
        table = (
            tables.comparison(saved.records, saved.baseline)
            if kind == "table"
            else tables.reduction(saved.records)
        )
        return {"figure": figures.table_figure(table, saved.layout.get("title", ""))}, table
    curves = saved.curves() if kind == "steps" or len(saved.records) <= _MOST_CURVES else []
    if kind == "steps":
        if not curves:
            raise InputError(f"{saved.folder} has no curves.csv. Run the sweep again")
        return {"figure": figures.steps(saved, curves)}, None
    pages = {
        "figure" + f"-{number}" * (number > 1): page for number, page in enumerate(figures.panels(saved), 1)
    }
    return pages | ({"curves": figures.steps(saved, curves)} if curves else {}), None


def _draw_illustration(folder: Path) -> Figure:
    from banditctl.report.illustrations import ILLUSTRATIONS  # it imports numba, which is slow

    return next(
        draw(csvs.read(folder / name, []))
        for name, _, draw in ILLUSTRATIONS.values()
        if (folder / name).exists()
    )


def plot_folder(path: Path) -> Plotted:
    if not has_results(path):
        hint = (
            "A trial's figure is in its report.html"
            if (path / "trial.csv").exists()
            else "Run `banditctl sweep` first"
        )
        raise InputError(f"{path} has no regret.csv. {hint}")
    folder = OutputFolder(path)
    with folder.locked(), house_style():
        drawn, table = (
            _draw_sweep(read_sweep(path))
            if (path / "regret.csv").exists()
            else ({"figure": _draw_illustration(path)}, None)
        )
        files = {
            f"{name}.{suffix}": [render(figure, suffix)]
            for name, figure in drawn.items()
            for suffix in ("png", "pdf")
        }
        if table:
            files |= {
                "table.md": [table.markdown().encode()],
                "table.csv": [csvs.lines([table.header, *table.rows])],
            }
        folder.write(files, replaces=r"(figure|curves|table)(-\d+)?\.(png|pdf|md)|table\.csv")
    return Plotted([path / name for name in files], table)
