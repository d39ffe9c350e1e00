"""Against the peers. Their costs are stated baselines, in draws, and are not rerun here."""

import statistics

import numpy as np

import banditctl
from banditctl.model.problem import UNIFORM
from banditctl.tables.indices import WhittleTable
from banditctl.tables.optimal import OptimalTable
from banditctl.tables.store import open_table
from benchmarks.measure import command, config_file, heading, line, per_step, seconds_of, sweep, timed
from tests.oracle import whittle as bisected_index

# The authors' C++ simulator at delay 24: algorithm, arms, horizon, its draws a step, and our games.
SIMULATOR = [
    ("ucbt", 2, 400, 2.8, 3_000_000),
    ("ucbt", 15, 400, 10.3, 1_000_000),
    ("ucbt_pardi", 2, 400, 29.5, 1_000_000),
    ("ucbt_pardi", 15, 400, 33.6, 400_000),
    ("ts", 2, 400, 10.7, 1_000_000),
    ("ts", 15, 400, 66.5, 150_000),
    ("ts_pardi", 2, 400, 128, 60_000),
    ("ts_pardi", 15, 400, 198, 30_000),
    ("opt", 2, 200, 145, 500_000),
    ("opt", 3, 60, 1431, 1_000_000),
]


def _ratio(algorithm: str, arms: int, horizon: int, peer: float, runs: int) -> float:
    step = per_step(runs, algorithms=algorithm, arms=arms, horizons=horizon)
    ratio = peer / step.draws
    measured = f"{step.seconds * 1e9:6.1f} ns a step, draw {step.draw * 1e9:.0f} ns {ratio:7.0f}x"
    line(f"{algorithm}, {arms} arms, H = {horizon}", measured, "at least 20x", ratio >= 20)
    return ratio


def simulation() -> None:
    heading("Simulation through the CLI on one core, against the authors' C++")
    mean = statistics.geometric_mean([_ratio(*row) for row in SIMULATOR])
    line("geometric mean", f"{mean:36.0f}x", "at least 50x", mean >= 50)
    for algorithm, *rest in SIMULATOR[:4]:  # held to the peer's ucbt rows
        _ratio(algorithm.replace("ucbt", "wi"), *rest)


def _recursion(arms: int, horizon: int) -> float:
    return seconds_of(
        lambda: sum(1 for _ in OptimalTable(horizon, (UNIFORM,) * arms).backwards(0, 1, np.dtype("f4")))
    )


def _precompute(**config: object) -> tuple[float, int]:
    command("cache", "clear")
    return command("precompute", config_file(**config), "--workers", 2)


def _worst_index_error(horizon: int, samples: int = 100) -> float:
    table, rng, errors = WhittleTable(horizon, UNIFORM), np.random.default_rng(1), []
    for left in np.geomspace(1, horizon, samples).astype(int).tolist():
        n = np.int16(rng.integers(horizon - left + 1))
        s = rng.integers(n + 1, size=1).astype(np.int16)
        ours = table.indices(open_table(table), s, n - s, left)[0]
        errors.append(abs(ours - bisected_index(1 + s[0], 1 + n - s[0], left)))
    return max(errors)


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

    seconds = timed(lambda: _precompute(algorithms="opt")[0]).nominal_seconds
    line("precompute of V_H, 2 arms, H = 400", f"{seconds:.1f} s", "at most 4 s", seconds <= 4)

    peaks = []
    seconds = timed(
        lambda: peaks.append(_precompute(algorithms="wi")) or peaks[-1][0], repeats=1
    ).nominal_seconds
    peak, error = peaks[0][1] / 1e9, _worst_index_error(400)
    measured = f"{seconds:.1f} s, {peak:.2f} GB, worst error {error:.1e}"
    line(
        "Whittle table, H = 400, two cores",
        measured,
        "10 s, 1 GB, 1e-5",
        seconds <= 10 and peak <= 1 and error <= 1e-5,
    )
    seconds = timed(lambda: _precompute(algorithms="wi", horizons=1000)[0], repeats=1).nominal_seconds
    line("Whittle table, H = 1,000 (15.6x the entries)", f"{seconds:.1f} s")
    seconds = timed(lambda: seconds_of(lambda: banditctl.whittle_index(3, 5, 1000))).nominal_seconds
    line("whittle_index(), 1,000 pulls left", f"{seconds * 1e3:.1f} ms")


def workers() -> None:
    heading("Two workers against one, start-up included")
    config = {"algorithms": ["ts", "ts_pardi"], "runs": 1_000_000}
    ratio = statistics.median(sweep(1, **config)[0] / sweep(2, **config)[0] for _ in range(3))
    line("ts and ts_pardi, a million games", f"{ratio:.2f}x", "at least 1.8x", ratio >= 1.8)
