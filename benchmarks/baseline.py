"""Against the peers. Their costs are stated baselines, in draws, and are not rerun here."""

import math
import statistics
from unittest import mock

import numpy as np

import banditctl
from banditctl.model.problem import UNIFORM
from banditctl.tables.optimal import OptimalTable
from banditctl.tables.sparse_whittle import whittle_table
from banditctl.tables.store import open_table
from benchmarks.measure import (
    command,
    config_file,
    heading,
    line,
    per_step,
    per_step_of_command,
    seconds_of,
    sweep,
    timed,
)
from tests.oracle import whittle as bisected_index

# The authors' C++ simulator at delay 24: algorithm, arms, horizon, its draws a step, and our games.
SIMULATOR = [
    ("ucbt", 2, 400, 2.4, 4_000_000),
    ("ucbt", 15, 400, 8.4, 1_200_000),
    ("ucbt_pardi", 2, 400, 29.1, 1_000_000),
    ("ucbt_pardi", 15, 400, 31.4, 300_000),
    ("ts", 2, 400, 11.3, 700_000),
    ("ts", 15, 400, 70.3, 120_000),
    ("ts_pardi", 2, 400, 136, 100_000),
    ("ts_pardi", 15, 400, 194, 30_000),
    ("opt", 2, 200, 129, 500_000),
    ("opt", 3, 60, 1190, 750_000),
]


def _ratio(algorithm: str, arms: int, horizon: int, peer: float, runs: int, repeats: int) -> float:
    step = per_step_of_command(runs, repeats, algorithms=algorithm, arms=arms, horizons=horizon)
    ratio = peer / step.draws
    measured = f"{step.seconds * 1e9:6.1f} ns a step, draw {step.draw * 1e9:.0f} ns {ratio:7.0f}x"
    line(f"{algorithm}, {arms} arms, H = {horizon}", measured, "at least 40x", ratio >= 40)
    return ratio


def simulation(repeats: int = 3) -> None:
    heading("Simulation through the CLI on one core, against the authors' C++")
    mean = statistics.geometric_mean([_ratio(*row, repeats) for row in SIMULATOR])
    line("geometric mean", f"{mean:36.0f}x", "at least 100x", mean >= 100)
    for algorithm, *rest in SIMULATOR[:4]:  # held to the peer's ucbt rows
        _ratio(algorithm.replace("ucbt", "wi"), *rest, repeats)


def quick() -> None:
    """The baseline's rows, each timed once."""
    simulation(repeats=1)


def _recursion(arms: int, horizon: int) -> float:
    return seconds_of(
        lambda: sum(1 for _ in OptimalTable(horizon, (UNIFORM,) * arms).backwards(0, 1, np.dtype("f4")))
    )


def _precompute(**config: object) -> tuple[float, int]:
    command("cache", "clear")
    return command("precompute", config_file(**config), "--workers", 2)


def _index_errors(horizon: int, samples: int) -> np.ndarray:
    """[error or standard deviation, sample], against bisection. Half the states have few successes."""
    table, rng, errors = whittle_table(horizon, UNIFORM, 1.0), np.random.default_rng(1), []
    for number, left in enumerate(np.geomspace(1, horizon, samples).astype(int).tolist()):
        n = rng.integers(horizon - left + 1)
        s = rng.integers((n if number % 2 else min(n, 50)) + 1, size=1)
        ours, a, b = table.indices(open_table(table), s, n - s, left)[0], 1 + s[0], 1 + n - s[0]
        errors.append((abs(ours - bisected_index(a, b, left)), math.sqrt(a * b / (a + b + 1)) / (a + b)))
    return np.transpose(errors)


def _whittle_table(horizon: int) -> tuple[float, float]:
    """Nominal seconds, and gigabytes."""
    peaks = []

    def build() -> float:
        seconds, peak = _precompute(algorithms="wi", horizons=horizon)
        peaks.append(peak / 1e9)
        return seconds

    return timed(build, repeats=1).nominal_seconds, peaks[0]


def tables() -> None:
    heading("Tables (seconds are scaled to a 47 ns draw)")
    _recursion(2, 10)
    for arms, horizon, peer, draws, least in [
        (2, 400, "BinaryBandit", 87e6, 10),
        (3, 80, "the authors' C++", 40e6, 20),
    ]:
        timing = timed(lambda arms=arms, horizon=horizon: _recursion(arms, horizon), repeats=7)
        ratio = draws / timing.draws
        line(
            f"V_H, {arms} arms, H = {horizon}, one core",
            f"{timing.nominal_seconds:.3f} s, {ratio:.1f}x {peer}",
            f"at least {least}x",
            ratio >= least,
        )

    seconds = timed(lambda: _precompute(algorithms="opt")[0], repeats=1).nominal_seconds
    line("precompute of V_H, 2 arms, H = 400", f"{seconds:.1f} s", "at most 4 s", seconds <= 4)

    (seconds, peak), error = _whittle_table(400), _index_errors(400, 100)[0].max()
    measured = f"{seconds:.1f} s, {peak:.2f} GB, worst error {error:.1e}"
    met = seconds <= 10 and peak <= 1 and error <= 1e-5
    line("Whittle table, H = 400, two cores", measured, "10 s, 1 GB, 1e-5", met)
    (seconds, peak), error = _whittle_table(10_000), np.divide(*_index_errors(10_000, 20)).max()
    measured = f"{seconds:.0f} s, {peak:.2f} GB, worst error {error:.2%} of an SD"
    met = seconds <= 180 and peak <= 2 and error <= 0.01
    line("Whittle table, H = 10,000, two cores", measured, "180 s, 2 GB, 1%", met)
    for name in ("wi", "wi_pardi"):
        step = per_step(8000, algorithms=name, horizons=10_000)
        line(f"{name}, H = 10,000", f"{step.seconds * 1e9:.1f} ns a step")
    seconds = timed(lambda: seconds_of(lambda: banditctl.whittle_index(3, 5, 1000))).nominal_seconds
    line("whittle_index(), 1,000 pulls left", f"{seconds * 1e3:.1f} ms")


def sparse_regret() -> None:
    """Its full table takes minutes and 5.3 GB of disk, so this part runs only when it is named."""
    heading("Regret at H = 2,000 with the sparse Whittle table, against the full one, in the same games")
    config = {"algorithms": ["wi", "wi_pardi"], "arms": 2, "delays": 24, "horizons": 2000, "runs": 200_000}
    full = banditctl.run(config, workers=1).rows
    command("cache", "clear")
    with mock.patch("banditctl.tables.sparse_whittle._MOST_FULL_BYTES", 0):
        sparse = banditctl.run(config, workers=1).rows
    for name, ours, theirs in zip(config["algorithms"], sparse, full, strict=True):
        change = ours.regret / theirs.regret - 1
        line(name, f"{change:+.3%}", "within 0.5%", abs(change) <= 0.005)


def _two_workers(runs: int, repeats: int) -> float:
    config = {"algorithms": ["ts", "ts_pardi"], "runs": runs}
    return statistics.median(sweep(1, **config)[0] / sweep(2, **config)[0] for _ in range(repeats))


def workers() -> None:
    """The target is for about 40 seconds of work. The shorter sweep shows what start-up costs."""
    heading("Two workers against one, start-up included")
    line("ts and ts_pardi, a million games", f"{_two_workers(1_000_000, repeats=1):.2f}x")
    ratio = _two_workers(3_000_000, repeats=3)
    line("ts and ts_pardi, three million games", f"{ratio:.2f}x", "at least 1.8x", ratio >= 1.8)
