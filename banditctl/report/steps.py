"""The figure of what happens within a game, pull by pull."""

import numpy as np
from matplotlib.figure import Figure

from banditctl.report.csvs import Record
from banditctl.report.saved import Saved, grouped, varying
from banditctl.report.series import column_of, draw_line, full_title, name_series
from banditctl.report.style import finish


def steps(saved: Saved, curves: list[Record]) -> Figure:
    """Fig. 2's four measures, and regret."""
    legend = name_series(curves, [name for name in varying(curves) if name != "algorithm"])
    figure = Figure(figsize=(10.5, 5.4))
    grid = figure.subplot_mosaic(
        [["success_rate", "best_arm_rate", "regret"], ["success_rate mean", "best_arm_rate mean", "regret"]]
    )
    for number, ((name,), group) in enumerate(grouped(curves, "series").items()):
        pulls = column_of(group, "pull")
        regret, regret_se = column_of(group, "regret"), column_of(group, "regret_se")
        draw_line(grid["regret"], pulls, regret, regret_se, legend[name], number)
        for measure in ("success_rate", "best_arm_rate"):
            rate = column_of(group, measure)
            draw_line(grid[measure], pulls, rate, 0 * rate, legend[name], number)
            draw_line(grid[f"{measure} mean"], pulls, np.cumsum(rate) / pulls, 0 * rate, legend[name], number)
    for measure, label in {"success_rate": "Success rate", "best_arm_rate": "Best-arm rate"}.items():
        grid[measure].set_title(f"{label} at each pull")
        grid[f"{measure} mean"].set(title=f"Cumulative {label.lower()}", xlabel="Pull")
    grid["regret"].set(title="Cumulative regret", xlabel="Pull")
    return finish(figure, full_title(saved.layout.get("title", ""), curves), legend)
