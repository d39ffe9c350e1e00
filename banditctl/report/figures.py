"""Figures of a sweep's results."""

import itertools
import math
import string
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

_PANEL_INCHES = {1: (6.8, 4.2), 2: (4.8, 3.7), 3: (3.1, 2.5)}  # by the number of columns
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
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 4, 5, 10]))


def _draw_dots(
    axes: Axes, records: list[Record], x: str, categories: list[Any], legend: dict[str, dict[str, Any]]
) -> None:
    for (category,), group in grouped(records, x).items():
        offsets = np.linspace(-0.4, 0.4, len(group) + 2)[1:-1]
        for record, offset in zip(group, offsets, strict=True):
            style = legend[record["series"]]
            axes.errorbar(
                record["y"], categories.index(category) + offset, xerr=_BAND * record["error"], **style
            )
    axes.set_yticks(range(len(categories)), [wrapped(str(category), 2.2) for category in categories])
    axes.set_ylim(len(categories) - 0.5, -0.5)
    axes.set_yticks(np.arange(len(categories) - 1) + 0.5, minor=True)
    axes.tick_params(axis="y", which="both", length=0)
    axes.grid(False, axis="y")
    axes.grid(True, which="minor", axis="y")


def _use_log_scale(axes: Axes, along: str, records: list[Record]) -> None:
    if values := [record["y"] for record in records if record["y"] > 0]:
        axes.set(**{f"{along}scale": "log"})
        axis = getattr(axes, f"{along}axis")
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if max(values) < 300 * min(values) else (1,)))
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axis.set_minor_formatter(NullFormatter())


def _grid(records: list[Record], facets: list[str], layout: dict[str, Any]) -> tuple[list[list[Record]], int]:
    """Each panel's records, row by row, and the number of columns."""
    order = {name: distinct(records, name) for name in facets}
    groups = list(grouped(records, *facets).values())
    groups.sort(key=lambda group: [order[name].index((group[0][name],)) for name in facets])
    if "rows" in layout and "columns" not in layout:
        return groups, 1
    if len(facets) > 1 and (columns := len(order[facets[-1]])) <= 5 and len(groups) % columns == 0:
        return groups, columns
    return groups, {1: 1, 2: 2, 4: 2}.get(len(groups), 3 if len(groups) < 10 else 4)


def _pages(records: list[Record], layout: dict[str, Any], y_label: str, title: str) -> Iterator[Figure]:
    x = _x_axis(records, layout)
    others = [name for name in varying(records) if name not in (x, "algorithm")]
    if len(distinct(records, "algorithm", "method")) == len(distinct(records, "algorithm")):
        others = [name for name in others if name != "method"]  # the algorithm implies it
    facets = [layout[side] for side in ("rows", "columns") if side in layout] or others
    legend = _styled(records, [name for name in others if name not in facets])
    groups, columns = _grid(records, facets, layout)
    numeric, categories = _is_numeric(records, x), [category for (category,) in distinct(records, x)]
    width, height = _PANEL_INCHES[min(columns, 3)]
    if not numeric:
        legend = {name: style | {"linestyle": "none", "markersize": 6} for name, style in legend.items()}
        height = 0.9 + len(categories) * max(0.3, 0.085 * len(legend) * (x != "algorithm"))

    a_page = _PANELS_A_PAGE // columns * columns
    for page in (groups[start : start + a_page] for start in range(0, len(groups), a_page)):
        rows = -(-len(page) // columns)
        figure = Figure(figsize=(width * columns + 1.3 * (not numeric), height * rows))
        for number, group in enumerate(page):
            axes = figure.add_subplot(rows, columns, number + 1)
            axes.set_title(wrapped(describe(group[0], facets), width * 0.85))
            is_leftmost, is_lowest = number % columns == 0, number + columns >= len(page)
            if numeric:
                _draw_lines(axes, group, x, legend)
                axes.set(xlabel=x.capitalize() * is_lowest, ylabel=wrapped(y_label, height) * is_leftmost)
            else:
                _draw_dots(axes, group, x, categories, legend)
                axes.set_xlabel(y_label * is_lowest)
                axes.tick_params(labelleft=is_leftmost)
            if layout.get("log"):
                _use_log_scale(axes, "y" if numeric else "x", group)
        is_labelled = x == "algorithm" and len(legend) == len(categories)
        yield finish(figure, _title(title, records), {} if is_labelled else legend)


def panels(saved: Saved) -> Iterator[Figure]:
    """Regret against one dimension. The others become panels, or variants of a line if panels are given."""
    (records, y_label), layout = _quantity(saved), saved.layout
    records = [record | {"family": family(record["algorithm"])[0]} for record in records]
    split = [layout["pages"]] if "pages" in layout else []
    for letter, group in zip(itertools.cycle(string.ascii_lowercase), grouped(records, *split).values()):
        part = f" ({letter}) {describe(group[0], split)}" if split else ""
        yield from _pages(group, layout, y_label, layout.get("title", "") + part)


def _title(title: str, records: list[Record]) -> str:
    intervals = "; 95% intervals" if any(record["runs"] for record in records) else ""
    return f"{title}\n{common(records)}{intervals}".strip()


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
    return finish(figure, _title(saved.layout.get("title", ""), curves), legend)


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
