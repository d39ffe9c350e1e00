"""A cell is an algorithm set to one game. This turns it into a policy."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from banditctl.errors import InputError
from banditctl.model.delays import Delay
from banditctl.model.problem import UNIFORM, Prior, Problem
from banditctl.policies.bayes import Bayes
from banditctl.policies.catalogue import Algorithm
from banditctl.policies.distinct import Distinct
from banditctl.policies.formula import Formula
from banditctl.policies.index import IndexPolicy
from banditctl.policies.optimal import Optimal
from banditctl.policies.play_the_winner import PlayTheWinner
from banditctl.policies.plugin import Plugin, PluginFormula
from banditctl.policies.policy import Policy
from banditctl.policies.qpmd import Queued
from banditctl.policies.safeguards import BurnIn, Floor
from banditctl.policies.uniform import Uniform
from banditctl.policies.warm_start import WarmStart
from banditctl.tables.bayes import BayesTable
from banditctl.tables.optimal import MAX_ARMS, MAX_HORIZON, OptimalTable
from banditctl.tables.store import open_table
from banditctl.tables.table import Table

_COUNTS_ALONE = Prior(1e-30, 1e-30)  # α = β = 0, without the 0/0
_MAX_QUEUE = 62


@dataclass(frozen=True)
class Cell:
    """One row of a sweep. `paper` selects the conventions behind the published numbers."""

    algorithm: Algorithm
    problem: Problem
    delay: Delay
    horizon: int
    paper: bool = False

    def __str__(self) -> str:
        return f"{self.algorithm.label} ({self.problem.arms} arms, delay {self.delay}, H = {self.horizon})"

    def check(self) -> None:
        """Refuse a combination that has no meaning."""
        algorithm, arms = self.algorithm, self.problem.arms
        if len(self.delay.laws) not in (1, arms):
            raise InputError(f"{self}: the delay has {len(self.delay.laws)} models, so it needs as many arms")
        if sum(algorithm.floors(arms)) > 1 + 1e-9:
            raise InputError(f"{self}: the arms' floors add up to more than 1")
        if algorithm.base == "opt" and (arms > MAX_ARMS or self.horizon > MAX_HORIZON):
            raise InputError(f"{self}: opt is limited to {MAX_ARMS} arms and H = {MAX_HORIZON}. Try wi_pardi")
        if algorithm.base == "bayes":
            if arms != 2 or self.delay.constant is None or algorithm.block > 1:
                raise InputError(f"{self}: bayes needs two arms, a constant delay and no update blocks")
            if (
                self.horizon > MAX_HORIZON
                or min(self.delay.constant, self.horizon - self.delay.constant) > _MAX_QUEUE
            ):
                raise InputError(f"{self}: no machine can hold the table for bayes. wi_pardi is close to it")

    @property
    def tables(self) -> list[Table]:
        """One table for the whole game, or one for each distinct prior, or none."""
        base, priors = self.algorithm.base, self.problem.priors
        if base == "bayes":
            return [BayesTable(self.horizon, priors, min(self.delay.constant or 0, self.horizon))]
        parameters = dict(self.algorithm.parameters)
        if base == "opt":
            return [OptimalTable(self.horizon, priors, parameters["gamma"])]
        table = self.algorithm.entry.table
        return (
            [table(self.horizon, prior, parameters["gamma"]) for prior in dict.fromkeys(priors)]
            if table
            else []
        )


def build_policy(
    cell: Cell,
    expected_games: int = 0,
    layers: Callable[[int], np.ndarray] | None = None,
    stored_indices: bool = True,
) -> Policy:
    """`layers` replaces the stored table of `opt`. Indices that are not stored are computed as needed."""
    algorithm = cell.algorithm
    policy: Policy
    match algorithm.base, cell.tables:
        case "uniform", _:
            policy = Uniform()
        case "rpw", _:
            policy = PlayTheWinner()
        case _, [OptimalTable() as table]:
            layers = layers or functools.partial(table.layer, open_table(table))
            policy = Distinct(Optimal(table, layers, not cell.paper))
        case _, [BayesTable() as table]:
            policy = Bayes(table, open_table(table), not cell.paper)
        case _:
            policy = _index_policy(cell, expected_games, stored_indices)
    floors = np.array(algorithm.floors(cell.problem.arms))
    if floors.any():
        policy = Floor(policy, floors)
    if algorithm.burn_in:
        policy = BurnIn(policy, algorithm.burn_in)
    policy.name = str(algorithm.base) if isinstance(algorithm.base, Plugin) else algorithm.label
    return policy


def _index_policy(cell: Cell, expected_games: int, stored_indices: bool) -> Policy:
    algorithm, entry = cell.algorithm, cell.algorithm.entry
    priors = (UNIFORM,) * cell.problem.arms if cell.paper and algorithm.base == "ts" else cell.problem.priors

    @functools.cache
    def formula(prior: Prior) -> Formula:
        parameters: dict[str, Any] = dict(algorithm.parameters)
        if isinstance(algorithm.base, Plugin):
            return PluginFormula(algorithm.base, prior, cell.horizon, parameters)
        assert entry.score is not None
        if entry.table:
            table = entry.table(cell.horizon, prior, parameters["gamma"])
            parameters["indices"] = functools.partial(
                table.indices, open_table(table) if stored_indices else None
            )
        return Formula(entry.score, prior, cell.horizon, parameters)

    beliefs = (_COUNTS_ALONE,) * len(priors) if cell.paper and algorithm.base == "ucbt" else priors
    formulas = [formula(prior) for prior in priors]
    policy = IndexPolicy(
        formulas, beliefs if algorithm.form == "pardi" else None, not cell.paper, expected_games
    )
    if algorithm.form == "qpmd":
        return Queued(policy, cell.horizon)
    return WarmStart(policy) if entry.frequentist else policy
