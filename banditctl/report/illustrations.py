"""Fig. 1, Fig. 4 and Table I of the paper, which come from the model and need no games."""

import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np
from matplotlib.figure import Figure

from banditctl.model.problem import UNIFORM, Prior
from banditctl.report.csvs import Record
from banditctl.report.saved import grouped
from banditctl.report.style import COLOURS, finish
from banditctl.report.table_figure import table_figure
from banditctl.report.text_tables import TextTable
from banditctl.system.limits import size_text


def _densities() -> list[Record]:
    return [
        {
            "prior": str(Prior(a, b)),
            "rate": x,
            "density": x ** (a - 1) * (1 - x) ** (b - 1) * math.gamma(a + b) / math.gamma(a) / math.gamma(b),
        }
        for a, b in [(1, 1), (3, 3), (3, 7), (7, 7)]
        for x in np.linspace(0, 1, 101).tolist()
    ]


def _draw_densities(records: list[Record]) -> Figure:
    figure, legend = Figure(figsize=(5.5, 3.2)), {}
    axes = figure.add_subplot(xlabel="Success rate", ylabel="Density", xlim=(0, 1))
    for number, ((prior,), group) in enumerate(grouped(records, "prior").items()):
        legend[prior] = {"color": COLOURS[number], "linestyle": ["-", ":", "--", "-."][number % 4]}
        axes.plot(
            [record["rate"] for record in group], [record["density"] for record in group], **legend[prior]
        )
    axes.set_ylim(bottom=0)
    return finish(figure, "Fig. 1. Beta priors", legend)


def _lattice(s: int = 2, f: int = 1, pending: int = 3) -> list[Record]:
    from banditctl.model.pending import pending_law  # it imports numba, which drawing does not need

    a, b = UNIFORM.after(s, f)
    return [
        {
            "pending": u,
            "s": s + won,
            "f": f + u - won,
            "probability": chance,
            "next_success": (a + won) / (a + b + u),
        }
        for u in range(pending + 1)
        for won, chance in enumerate(pending_law(a, b, u).tolist())
    ]


def _fraction(value: float) -> str:
    return str(Fraction(value).limit_denominator(1000))


def _draw_lattice(records: list[Record]) -> Figure:
    root, depth = records[0], records[-1]["pending"]
    figure = Figure(figsize=(7.5, 4.4))
    axes = figure.add_subplot(xlim=(-0.35, depth + 0.35), ylim=(-depth - 0.7, depth + 0.7))
    axes.set_axis_off()
    legend = {
        "success": {"color": COLOURS[0], "linestyle": "-"},
        "failure": {"color": COLOURS[1], "linestyle": "--"},
    }
    for node in records:
        x, y = node["pending"], node["s"] - root["s"] - (node["f"] - root["f"])
        text = f"s = {node['s']}, f = {node['f']}\nP = {_fraction(node['probability'])}"
        axes.text(
            x, y, text, ha="center", va="center", bbox={"boxstyle": "round,pad=0.4", "facecolor": "white"}
        )
        edges = [(1, node["next_success"], "success"), (-1, 1 - node["next_success"], "failure")]
        for rise, chance, outcome in edges if x < depth else []:
            axes.plot([x, x + 1], [y, y + rise], **legend[outcome])
            axes.text(
                x + 0.5, y + rise * 0.5, _fraction(chance), ha="center", va="center", backgroundcolor="white"
            )
    title = f"Fig. 4. The outcomes of {depth} pending pulls, under {UNIFORM}"
    return finish(figure, title, legend)


def _entries() -> list[Record]:
    from banditctl.model.layout import layer_sizes  # it imports numba, which drawing does not need

    return [
        {"arms": arms, "horizon": horizon, "entries": round(layer_sizes([UNIFORM] * arms, horizon).sum())}
        for arms in (2, 3)
        for horizon in (100, 200, 300, 400, 1000)
    ]


def _draw_entries(records: list[Record]) -> Figure:
    rows = [
        [str(r["arms"]), str(r["horizon"]), f"{r['entries']:,}", size_text(4 * r["entries"])] for r in records
    ]
    table = TextTable(
        ["arms", "horizon", "entries", "size"], rows, 2, "Arms with one prior, in single precision."
    )
    return table_figure(table, "Table I. Entries of the optimal-value table")


# By name: the data's file, what computes it, and what draws it.
ILLUSTRATIONS: dict[str, tuple[str, Callable[[], list[Record]], Callable[[list[Record]], Figure]]] = {
    "fig1": ("densities.csv", _densities, _draw_densities),
    "fig4": ("lattice.csv", _lattice, _draw_lattice),
    "table1": ("entries.csv", _entries, _draw_entries),
}
