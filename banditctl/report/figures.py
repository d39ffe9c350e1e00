"""Figures of a sweep's results."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from banditctl.errors import InputError
from banditctl.report.csvs import Record
from banditctl.report.saved import DIMENSIONS, Saved, common, describe, distinct, grouped, varying
from banditctl.report.style import family, finish, series_styles, wrapped
from banditctl.report.tables import TextTable

_PANEL = 3.1, 2.5  # inches
_PANELS_A_PAGE = 16
_BAND = 1.96  # standard errors


def _styled(records: list[Record], variants: list[str]) -> dict[str, dict[str, Any]]:
    """Name each record's series, and return the style of each name."""
    series = grouped(records, "algorithm", *variants)
    styles = series_styles([(key[0], key[1:]) for key in series])
    legend = {}
    for key, group in series.items():
        name = describe(group[0], ["algorithm", *variants])
        legend[name] = styles[key[0], key[1:]]
        for record in group:
            record["series"] = name
    return legend


def _column(records: list[Record], name: str) -> np.ndarray:
    return np.array([record[name] for record in records], float)


def _line(
    axes: Axes, x: np.ndarray, y: np.ndarray, error: np.ndarray, style: dict[str, Any], number: int
) -> None:
    every = max(1, round(x.size / 7))  # markers are staggered, so that curves which coincide all show
    axes.plot(x, y, markevery=(number * max(1, every // 3) % every, every), **style)
    axes.fill_between(x, y - _BAND * error, y + _BAND * error, color=style["color"], alpha=0.18, linewidth=0)


def _quantity(saved: Saved) -> tuple[list[Record], str]:
    """The records with `y` and `error` added, and the axis's label."""
    records, quantity = saved.records, saved.layout.get("y", "regret")
    if quantity == "regret":
        return [
            record | {"y": record["regret"], "error": record["regret_se"]} for record in records
        ], "Regret"
    if quantity == "difference":
        others = [record for record in records if record["algorithm"] != saved.baseline] or records
        return [
            r | {"y": r["difference"], "error": r["difference_se"]} for r in others
        ], f"Regret less that of {saved.baseline}"
    excess = [
        record
        | {
            "y": record["regret"] - prompt["regret"],
            "error": math.hypot(record["regret_se"], prompt["regret_se"]),
        }
        for group in grouped(records, *(name for name in DIMENSIONS if name != "delay")).values()
        for prompt, record in itertools.product(group, group)
        if prompt["delay"] == 0 and record["delay"] != 0
    ]
    if not excess:
        raise InputError("figure.y: excess needs delay 0 and another delay")
    return excess, "Excess regret due to delay"


def _is_numeric(records: list[Record], name: str) -> bool:
    return all(isinstance(record[name], int) for record in records)


def _x_axis(records: list[Record], layout: dict[str, Any]) -> str:
    """The numeric dimension with the most values. Failing that, the algorithms themselves."""
    free = [name for name in varying(records) if name not in (layout.get("rows"), layout.get("columns"))]
    sizes = {
        name: len(distinct(records, name))
        for name in ("horizon", "delay", "arms")
        if name in free and _is_numeric(records, name)
    }
    return layout.get("x") or max(
        (name for name in sizes if sizes[name] > 2), key=sizes.__getitem__, default="algorithm"
    )


def _draw_lines(axes: Axes, records: list[Record], x: str, legend: dict[str, dict[str, Any]]) -> None:
    for number, ((name,), group) in enumerate(grouped(records, "series").items()):
        group.sort(key=lambda record: record[x])
        _line(axes, _column(group, x), _column(group, "y"), _column(group, "error"), legend[name], number)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 4, 5, 10]))


def _draw_dots(
    axes: Axes, records: list[Record], x: str, categories: list[Any], legend: dict[str, dict[str, Any]]
) -> None:
    for (category,), group in grouped(records, x).items():
        offsets = np.linspace(-0.4, 0.4, len(group) + 2)[1:-1]
        for record, offset in zip(group, offsets, strict=True):
            style = legend[record["series"]] | {"linestyle": "none", "markersize": 6}
            axes.errorbar(
                record["y"], categories.index(category) + offset, xerr=_BAND * record["error"], **style
            )
    axes.set_yticks(range(len(categories)), [wrapped(str(category), 2.2) for category in categories])
    axes.set_ylim(len(categories) - 0.5, -0.5)
    axes.set_yticks(np.arange(len(categories) - 1) + 0.5, minor=True)
    axes.tick_params(axis="y", which="both", length=0)
    axes.grid(False, axis="y")
    axes.grid(True, which="minor", axis="y")


def _scale(axes: Axes, along: str, records: list[Record], log: bool) -> None:
    axis = getattr(axes, f"{along}axis")
    if log and any(record["y"] > 0 for record in records):
        axes.set(**{f"{along}scale": "log"})
        values = [record["y"] for record in records if record["y"] > 0]
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if max(values) < 300 * min(values) else (1,)))
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axis.set_minor_formatter(NullFormatter())
    elif along == "y" and all(record["y"] >= 0 for record in records):
        axes.set_ylim(bottom=0)


def panels(saved: Saved) -> Iterator[Figure]:
    """Regret against one dimension. The others become panels, or variants of a line if panels are given."""
    (records, y_label), layout = _quantity(saved), saved.layout
    records = [record | {"family": family(record["algorithm"])[0]} for record in records]
    x = _x_axis(records, layout)
    others = [name for name in varying(records) if name not in (x, "algorithm")]
    if (
        len(distinct(records, "algorithm", "method")) == len(distinct(records, "algorithm"))
        and "method" in others
    ):
        others.remove("method")  # the algorithm implies it
    facets = [layout[side] for side in ("rows", "columns") if side in layout] or others
    legend = _styled(records, [name for name in others if name not in facets])
    order = {name: distinct(records, name) for name in facets}
    groups = sorted(
        grouped(records, *facets).values(),
        key=lambda group: [order[name].index((group[0][name],)) for name in facets],
    )
    columns = (
        len(order[facets[-1]])
        if facets and ("columns" in layout or len(facets) > 1)
        else 1
        if "rows" in layout
        else 0
    )
    if not 0 < columns <= 5 or len(groups) % columns:
        columns = len(groups) if len(groups) < 4 else 2 if len(groups) == 4 else 3 if len(groups) < 10 else 4
    numeric, categories = _is_numeric(records, x), [category for (category,) in distinct(records, x)]
    width, height = _PANEL if columns > 2 else (4.2, 3.1) if columns == 2 else (6, 3.8)
    if not numeric:
        height = 0.9 + len(categories) * max(0.3, 0.075 * len(legend) * (x != "algorithm"))

    a_page = _PANELS_A_PAGE // columns * columns
    for start in range(0, len(groups), a_page):
        page = groups[start : start + a_page]
        rows = -(-len(page) // columns)
        figure = Figure(figsize=(width * columns + 1.3 * (not numeric), height * rows))
        for number, group in enumerate(page):
            axes = figure.add_subplot(rows, columns, number + 1)
            axes.set_title(wrapped(describe(group[0], facets), width * 0.85))
            first_in_row, label = number % columns == 0, wrapped(y_label, min(width, height))
            if numeric:
                _draw_lines(axes, group, x, legend)
                axes.set(xlabel=x.capitalize() * (number + columns >= len(page)), ylabel=label * first_in_row)
            else:
                _draw_dots(axes, group, x, categories, legend)
                axes.set_xlabel(y_label * (number + columns >= len(page)))
                axes.tick_params(labelleft=first_in_row)
            _scale(axes, "y" if numeric else "x", group, layout.get("log", False))
        is_labelled = x == "algorithm" and len(legend) == len(categories)
        yield finish(figure, _title(saved, records), {} if is_labelled else legend)


def _title(saved: Saved, records: list[Record]) -> str:
    intervals = "; 95% intervals" if any(record["runs"] for record in records) else ""
    return "\n".join(filter(None, [saved.layout.get("title"), common(records) + intervals]))


def steps(saved: Saved, curves: list[Record]) -> Figure:
    """What happens within a game: Fig. 2's four measures, and regret."""
    legend = _styled(curves, [name for name in varying(curves) if name != "algorithm"])
    figure = Figure(figsize=(10.5, 5.4))
    grid = figure.subplot_mosaic(
        [["success_rate", "best_arm_rate", "regret"], ["success_rate mean", "best_arm_rate mean", "regret"]]
    )
    for number, ((name,), group) in enumerate(grouped(curves, "series").items()):
        pulls = _column(group, "pull")
        _line(
            grid["regret"], pulls, _column(group, "regret"), _column(group, "regret_se"), legend[name], number
        )
        for measure in ("success_rate", "best_arm_rate"):
            rate = _column(group, measure)
            _line(grid[measure], pulls, rate, 0 * rate, legend[name], number)
            _line(grid[f"{measure} mean"], pulls, np.cumsum(rate) / pulls, 0 * rate, legend[name], number)
    for measure, label in {"success_rate": "Success rate", "best_arm_rate": "Best-arm rate"}.items():
        grid[measure].set_title(f"{label} at each pull")
        grid[f"{measure} mean"].set(title=f"Cumulative {label.lower()}", xlabel="Pull")
    grid["regret"].set(title="Cumulative regret", xlabel="Pull")
    return finish(figure, _title(saved, curves), legend)


def table_figure(table: TextTable, title: str) -> Figure:
    lines = [table.header, *table.rows]
    edges = np.cumsum([0, *(0.3 + 0.078 * max(map(len, column)) for column in zip(*lines, strict=True))])
    width = max(edges[-1], 4.5)
    caption = wrapped(table.caption, width)
    bottom = len(lines) + 0.7 * caption.count("\n") + 1
    figure = Figure(figsize=(width + 0.2, 0.25 * bottom + 0.2))
    axes = figure.add_subplot(xlim=(0, edges[-1]), ylim=(bottom, -0.6))
    axes.set_axis_off()
    for row, cells in enumerate(lines):
        for column, cell in enumerate(cells):
            x, side = (
                (edges[column] + 0.05, "left")
                if column < table.labels
                else (edges[column + 1] - 0.05, "right")
            )
            axes.text(x, row, cell, ha=side, va="center", weight="normal" if row else "bold")
        if row < 2 or (table.labels > 1 and cells[0] != lines[row - 1][0]):
            axes.axhline(row - 0.5, color="black", linewidth=0.8 if row < 2 else 0.3)
    axes.axhline(len(lines) - 0.5, color="black", linewidth=0.8)
    axes.text(0.05, len(lines) - 0.2, caption, va="top", fontsize=8)
    return finish(figure, title, {})
