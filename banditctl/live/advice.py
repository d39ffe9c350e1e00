"""From an experiment's counts to its next arms, their weights and a verdict."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from banditctl.config.arguments import LiveConfig
from banditctl.errors import InputError
from banditctl.live import posterior, verdict
from banditctl.live.allocation import Allocation, allocate
from banditctl.live.effort import check_quick
from banditctl.live.experiment import Experiment, Standing
from banditctl.live.priors import default_priors
from banditctl.live.traffic import Splitter, deal
from banditctl.model.best import chance_of_best
from banditctl.model.delays import Delay
from banditctl.model.problem import UNIFORM, Prior, Problem
from banditctl.model.state import FAILURES, LOST, PULLS, SUCCESSES
from banditctl.simulation.cell import Cell

_REHEARSED = 4096  # worlds, times the arms
_STARVED = 0.05  # of an even share


@dataclass(frozen=True)
class ArmAdvice:
    name: str
    successes: int  # plain counts, whatever the posterior makes of their dates
    failures: int
    pending: int
    lost: int
    prior: Prior
    predicted: float | None  # the successes that the pulls younger than the window should end with
    rate: float  # the posterior mean
    low: float  # with `high`, the central 95% of the posterior
    high: float
    lift: float  # over the baseline, as a share of its rate
    lift_low: float
    lift_high: float
    expected_loss: float  # in the rate, if every later pull went to this arm and not to the best
    score: float  # the policy's; a draw, if the policy is random
    p_best: float
    weight: float  # its share of the traffic
    allocated: int  # in the batch


@dataclass(frozen=True)
class Recommendation:
    arm: str
    batch: tuple[str, ...]  # starts with `arm`
    arms: tuple[ArmAdvice, ...]
    algorithm: str
    seed: int
    notes: tuple[str, ...]
    winner: str | None  # once it is safe to stop
    leader: str  # the arm to keep on stopping now
    cost_of_stopping: float  # the leader's expected loss
    baseline: str  # of the lifts: the control, or else the first arm by name
    traffic: int  # the pulls that the weights are to split. With 1, they are the chances of the next pull
    good: str | None  # what a log counted as a success


def advise(config: LiveConfig, experiment: Experiment) -> Recommendation:
    names, in_play = experiment.names, experiment.in_play
    standing = experiment.standing()
    s, f, _ = standing.counts
    cell = _cell(config, experiment, config.priors() if config.prior else default_priors(s, f))
    seed = secrets.randbelow(10**9) if config.seed is None else config.seed
    traffic = config.traffic or experiment.traffic(config.batch)
    if traffic == 1 < experiment.traffic(config.batch):
        check_quick(cell, standing.counts, config.batch, cell.horizon - experiment.made)
    if config.horizon:
        traffic = min(traffic, config.horizon - experiment.made)
    allocation = _allocate(config, cell, experiment, standing, traffic, seed)

    priors, baseline = cell.problem.priors, experiment.baseline
    a, b = np.transpose(priors) + np.array([s, f])
    rates, stakes = a / (a + b), posterior.stakes(a, b, baseline, in_play)
    leader = np.where(in_play, rates, -1).argmax(axis=0, keepdims=True)
    safe = verdict.winners(standing.evidence, leader, in_play)[0] != verdict.NONE
    p_best = chance_of_best(a[:, None], b[:, None], in_play[:, None])[:, 0]
    allocated = np.bincount(allocation.arms, minlength=len(names))
    figures = (
        rates,
        *posterior.intervals(a, b),
        *stakes,
        allocation.scores,
        p_best,
        allocation.weights,
        allocated,
    )
    columns = *experiment.counts.tolist(), priors, standing.predicted, *(row.tolist() for row in figures)
    notes = [*standing.notes, *(() if config.prior else _prior_notes(names, priors))]
    if traffic > 1 and not safe and allocation.weights[in_play].min() < _STARVED / len(names):
        notes.append(
            "A winner must beat every arm, and some get almost no traffic. --floor would hasten one."
        )
    return Recommendation(
        arm=names[allocation.arms[0]],
        batch=tuple(names[arm] for arm in allocation.arms),
        arms=tuple(map(ArmAdvice, names, *columns, strict=True)),
        algorithm=cell.algorithm.label,
        seed=seed,
        notes=tuple(notes),
        winner=names[leader[0]] if safe else None,
        leader=names[leader[0]],
        cost_of_stopping=float(stakes.loss[leader[0]]),
        baseline=names[baseline],
        traffic=traffic,
        good=experiment.log and experiment.log.good,
    )


def _cell(config: LiveConfig, experiment: Experiment, priors: tuple[Prior, ...]) -> Cell:
    algorithm, horizon, made = config.chosen(), config.horizon, experiment.made
    if algorithm.entry.knows_horizon and not horizon and not algorithm.entry.needs_history:
        raise InputError(f"{algorithm.label} needs --horizon, the number of pulls in the whole experiment")
    if horizon and made + config.batch > horizon:
        raise InputError(
            f"--horizon {horizon:,} leaves no room for {config.batch:,} more after {made:,} pulls"
        )
    if algorithm.control and experiment.control is None:
        raise InputError(f"{algorithm.label} protects a control. Say which arm that is, with --control")
    algorithm = replace(algorithm, floor=max(config.floor, algorithm.floor))
    return Cell(algorithm, Problem(priors), Delay.fixed(0), horizon or made + config.batch)


def _allocate(
    config: LiveConfig, cell: Cell, experiment: Experiment, standing: Standing, traffic: int, seed: int
) -> Allocation:
    """Policies take the first arm for the control, so it is moved there and back."""
    control = (cell.algorithm.control and experiment.control) or 0
    order = np.argsort(np.arange(len(experiment.names)) != control, kind="stable")
    cell = replace(cell, problem=Problem(tuple(cell.problem.priors[arm] for arm in order)))
    in_play, pulls = experiment.in_play[order], experiment.counts.sum(axis=0)[order]
    playing, counts = None if in_play.all() else in_play, standing.counts[:, order]
    if traffic == 1:
        seen = experiment.seen_at_update(cell.algorithm.block)
        seen = None if seen is None else seen[:, order]
        allocation = allocate(cell, _planes(counts, pulls), config.batch, seed, seen, playing)
    else:
        scores = allocate(cell, _planes(counts * [[1], [1], [0]], pulls), 0, seed, in_play=playing).scores
        priors, rng = cell.problem.priors if config.prior else None, np.random.default_rng(seed)
        splitter = Splitter(cell.algorithm, priors, in_play, max(_REHEARSED // len(order), 8))
        left = max(cell.horizon - experiment.made, traffic)
        weights = splitter.weights(counts[..., None], experiment.made, traffic, left, rng)[:, 0]
        allocation = Allocation(weights, scores, deal(weights, config.batch, rng))
    back = np.argsort(order)
    return Allocation(allocation.weights[back], allocation.scores[back], order[allocation.arms].tolist())


def _planes(counts: np.ndarray, pulls: np.ndarray) -> np.ndarray:
    """A state's counts. Pulls that say less than their number are, to a policy, partly lost."""
    planes = np.zeros((4, len(pulls)), np.int64)
    known = counts[:2].sum(axis=0)
    planes[[SUCCESSES, FAILURES]] = counts[:2] * np.where(known > pulls, pulls / np.maximum(known, 1), 1)
    planes[LOST], planes[PULLS] = (pulls - planes.sum(axis=0) - counts[2]).clip(0), pulls
    return planes


def _prior_notes(names: Sequence[str], priors: Sequence[Prior]) -> tuple[str, ...]:
    return tuple(
        f"{name} has few outcomes, so its prior is {prior}, from the base rate; --prior sets another."
        for name, prior in zip(names, priors, strict=True)
        if prior != UNIFORM
    )
