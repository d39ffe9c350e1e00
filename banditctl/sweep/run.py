"""From a sweep to its rows."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from banditctl.config.sweep import Request, Sweep
from banditctl.errors import InputError
from banditctl.execution.budget import LEAST_BYTES
from banditctl.execution.jobs import Job
from banditctl.execution.plan import Plan
from banditctl.execution.runner import Runner
from banditctl.simulation.cell import Cell
from banditctl.simulation.regrets import Regrets, is_round
from banditctl.simulation.tally import Curves, Tally
from banditctl.sweep.results import Row, SweepResult
from banditctl.system.limits import size_text

_FIRST_ROUND = 10_000  # games, under `precision`
_GAPS_AT_ONCE = 1 << 17
_CURVE_BYTES = 40  # for each pull


@dataclass(frozen=True)
class _Answer:
    """What one request came to."""

    runs: int
    regret: float
    regret_se: float
    curves: Curves | None
    regrets: np.ndarray | None = None  # of each game


def _series(sweep: Sweep, exact: bool) -> dict[Cell, list[Request]]:
    """Requests that differ only in a horizon which the policy cannot see are served by the longest."""
    series: dict[Cell, list[Request]] = defaultdict(list)
    for request in sweep.requests:
        if request.exact == exact:
            series[request.cell.series].append(request)
    return {
        replace(cell, horizon=max(request.cell.horizon for request in requests)): requests
        for cell, requests in series.items()
    }


def _jobs(sweep: Sweep) -> dict[Job, list[Request]]:
    jobs = {}
    for cell, requests in _series(sweep, exact=False).items():
        horizons = tuple(sorted({request.cell.horizon for request in requests}))
        kept_at = horizons if sweep.baseline or sweep.quantiles else ()
        summed_at = tuple(horizon for horizon in horizons[:-1] if not is_round(horizon))
        jobs[Job(cell, sweep.seed, Regrets(kept_at, summed_at))] = requests
    return jobs


def _first_round(sweep: Sweep, request: Request) -> int:
    return min(request.runs, _FIRST_ROUND) if sweep.precision else request.runs


def _held_bytes(sweep: Sweep, games: Mapping[Job, range], budget: int) -> int:
    """The memory of the results, until the sweep ends."""
    kept = sum(job.kept_bytes_per_game * len(numbers) for job, numbers in games.items())
    kept += 2 * min(2 * kept, 8 * _GAPS_AT_ONCE)
    if kept and kept > (room := max(budget - LEAST_BYTES, 0)):
        raise InputError(
            f"A baseline or quantiles need every game's regret, which takes {size_text(kept)} of memory. "
            f"About {room / kept:.0%} of these games would fit"
        )
    horizons = Counter(request.cell.horizon for request in sweep.requests if sweep.curves)
    return kept + _CURVE_BYTES * sum(Regrets().pulls(h).size * cells for h, cells in horizons.items())


def plan_sweep(sweep: Sweep, runner: Runner) -> Plan:
    """Under `precision`, this covers the first round only."""
    played = {
        job: range(max(_first_round(sweep, request) for request in requests))
        for job, requests in _jobs(sweep).items()
    }
    held = _held_bytes(sweep, played, runner.resources.memory)
    return runner.plan(played, list(_series(sweep, exact=True)), held)


def _answer(sweep: Sweep, horizon: int, source: Tally | Curves, pulls: np.ndarray) -> _Answer:
    last = int(pulls.searchsorted(horizon))
    steps = slice(0 if sweep.curves else last, last + 1)
    if isinstance(source, Tally):
        runs, curves = source.games, source.curves(steps, pulls)
        regrets = source.per_game.get(f"regret_{horizon}")
    else:
        runs, curves, regrets = 0, source[steps], None
    regret, regret_se = float(curves.regret[-1]), float(curves.regret_se[-1])
    return _Answer(runs, regret, regret_se, curves if sweep.curves else None, regrets)


def _more_runs(sweep: Sweep, request: Request, answer: _Answer) -> int:
    """The number of games that this request should have in all, given its result so far."""
    if not sweep.precision:
        return request.runs
    if answer.runs >= _FIRST_ROUND and answer.regret_se <= sweep.precision:
        return answer.runs
    wanted = 1.05 * answer.runs * min(answer.regret_se / sweep.precision, 1e6) ** 2 if answer.runs > 1 else 0
    return min(request.runs, max(_FIRST_ROUND, 1000 * math.ceil(wanted / 1000)))


def _answers(sweep: Sweep, runner: Runner) -> dict[Request, _Answer]:
    exact = _series(sweep, exact=True)
    answers = {
        request: _answer(sweep, request.cell.horizon, curves, curves.pull)
        for cell, curves in runner.evaluate(list(exact)).items()
        for request in exact[cell]
    }
    wanted = {  # the requests still open, with the games that each wants
        job: {request: _first_round(sweep, request) for request in requests}
        for job, requests in _jobs(sweep).items()
    }
    most: dict[Job, range] = {}
    while wanted:  # each round extends the games of the one before, which come from its checkpoints
        games = {job: range(min(runs.values())) for job, runs in wanted.items()}
        if sweep.precision:
            most |= games
            runner.plan({}, held=_held_bytes(sweep, most, runner.resources.memory))
        for job, tally in runner.play(games):
            assert isinstance(job.watch, Regrets)
            pulls = job.watch.pulls(job.cell.horizon)
            for request, runs in list(wanted[job].items()):
                if runs == tally.games:
                    answer = answers[request] = _answer(sweep, request.cell.horizon, tally, pulls)
                    wanted[job][request] = _more_runs(sweep, request, answer)
                    if wanted[job][request] <= runs:
                        del wanted[job][request]
                    else:
                        del answers[request], answer  # for its memory
        wanted = {job: runs for job, runs in wanted.items() if runs}
    return answers


def _difference(ours: _Answer, baseline: _Answer) -> tuple[float, float]:
    """Paired over the games that both played."""
    if ours.regrets is None or baseline.regrets is None:  # at least one is exact
        return ours.regret - baseline.regret, math.hypot(ours.regret_se, baseline.regret_se)
    games, pair = min(ours.runs, baseline.runs), (ours.regrets, baseline.regrets)

    def gaps() -> Iterator[np.ndarray]:
        for start in range(0, games, _GAPS_AT_ONCE):
            first, second = (regrets[:games][start : start + _GAPS_AT_ONCE] for regrets in pair)
            yield np.subtract(first, second, dtype=np.float64)

    mean = sum(float(part.sum()) for part in gaps()) / games
    squares = sum(float(np.square(part - mean, out=part).sum()) for part in gaps())
    error = math.sqrt(squares / (games - 1)) / math.sqrt(games) if games > 1 else math.nan
    return ours.regret - baseline.regret if ours.runs == baseline.runs else mean, error


def _game_of(cell: Cell) -> object:
    return cell.problem, cell.delay, cell.horizon, cell.paper


def run_sweep(sweep: Sweep, runner: Runner) -> SweepResult:
    plan_sweep(sweep, runner)  # refuses what cannot fit, before any of it starts
    answers = _answers(sweep, runner)
    baselines = {
        _game_of(request.cell): answers[request]
        for request in sweep.requests
        if request.cell.algorithm.label == sweep.baseline
    }
    rows = []
    for request in sweep.requests:
        answer, row = answers[request], Row.of(request.cell)
        row = replace(
            row, runs=answer.runs, regret=answer.regret, regret_se=answer.regret_se, curves=answer.curves
        )
        if baseline := baselines.get(_game_of(request.cell)):
            difference, difference_se = _difference(answer, baseline)
            row = replace(row, difference=difference, difference_se=difference_se)
        rows.append(row)
    for number, request in enumerate(sweep.requests):  # last, because this reorders the games
        if sweep.quantiles and (regrets := answers[request].regrets) is not None:
            quantiles = np.quantile(regrets, sweep.quantiles, overwrite_input=True).tolist()
            rows[number] = replace(rows[number], quantiles=dict(zip(sweep.quantiles, quantiles, strict=True)))
    return SweepResult(sweep, rows, runner.played)
