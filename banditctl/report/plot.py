"""Draws a results folder."""

from dataclasses import dataclass
from pathlib import Path

from matplotlib.figure import Figure

from banditctl.errors import InputError
from banditctl.report import csvs, text_tables
from banditctl.report.folder import OutputFolder
from banditctl.report.illustrations import ILLUSTRATIONS
from banditctl.report.panels import panels
from banditctl.report.saved import Saved, read_sweep
from banditctl.report.steps import steps
from banditctl.report.style import house_style, render
from banditctl.report.table_figure import table_figure
from banditctl.report.text_tables import TextTable

_MOST_CURVES = 12  # more than this cannot be told apart in one panel
_ILLUSTRATION_FILES = {file: draw for file, _, draw in ILLUSTRATIONS.values()}


@dataclass(frozen=True)
class Plotted:
    files: list[Path]
    table: TextTable | None


def has_results(folder: Path) -> bool:
    return any((folder / name).is_file() for name in ("regret.csv", *_ILLUSTRATION_FILES))


def _draw_sweep(saved: Saved) -> tuple[dict[str, Figure], TextTable | None]:
    match saved.layout.get("kind"):
        case "table":
            table = text_tables.comparison(saved.records, saved.baseline)
        case "reduction":
            table = text_tables.reduction(saved.records)
        case "steps":
            if not (curves := saved.curves()):
                raise InputError(f"{saved.folder} has no curves.csv. Run the sweep again")
            return {"figure": steps(saved, curves)}, None
        case _:
            return _draw_panels(saved), None
    return {"figure": table_figure(table, saved.layout.get("title", ""))}, table


def _draw_panels(saved: Saved) -> dict[str, Figure]:
    first, *later = panels(saved)
    pages = {"figure": first} | {f"figure-{number}": page for number, page in enumerate(later, 2)}
    if len(saved.records) <= _MOST_CURVES and (curves := saved.curves()):
        pages["curves"] = steps(saved, curves)
    return pages


def _draw_illustration(folder: Path) -> Figure:
    file = next(file for file in _ILLUSTRATION_FILES if (folder / file).exists())
    return _ILLUSTRATION_FILES[file](csvs.read(folder / file, []))


def plot_folder(path: Path) -> Plotted:
    if not has_results(path):
        is_trial = (path / "trial.csv").exists()
        hint = "A trial's figure is in its report.html" if is_trial else "Run `banditctl sweep` first"
        raise InputError(f"{path} has no regret.csv. {hint}")
    folder = OutputFolder(path)
    with folder.locked(), house_style():
        if (path / "regret.csv").exists():
            drawn, table = _draw_sweep(read_sweep(path))
        else:
            drawn, table = {"figure": _draw_illustration(path)}, None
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
