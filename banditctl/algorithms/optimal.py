"""The paper's optimal policy: Equation (2), on the values of the game with no delay.

With a `weight`, those values include a reward for a trial's power. `trial.solving` turns a `power` into one.
"""

import functools
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from banditctl.algorithms import whittle
from banditctl.errors import InputError
from banditctl.model.choice import Scores
from banditctl.model.lateness import ring_bytes
from banditctl.model.precision import check_resolved
from banditctl.model.problem import Prior
from banditctl.model.state import FAILURES, PULLS, SUCCESSES, State
from banditctl.policies.distinct import Distinct
from banditctl.policies.entry import DISCOUNT, Cost, Entry, Parameter, Setting, Supplies
from banditctl.policies.equation2 import Equation2
from banditctl.policies.policy import Policy, Scorer
from banditctl.system.limits import memory_budget, size_text
from banditctl.tables.optimal import MAX_ARMS, MAX_HORIZON, OptimalTable
from banditctl.tables.powered import PoweredTable
from banditctl.tables.store import open_table
from banditctl.tables.stream import Stream, least_memory

_LIVE_MEMORY = 1 << 28  # few layers are needed

_REWARD = {
    "weight": Parameter("The weight of a reward for power", None),
    "difference": Parameter("The planned difference in rates", None, most=0.95, positive=True),
    "evidence": Parameter("The Bayes factor at which the reward for power starts", None, positive=True),
}
_POWER = Parameter("In a trial, the power to be had in the first scenario", None, most=0.999, positive=True)


def _check_reward(setting: Setting) -> None:
    given = setting.parameters.keys() & {"power", *_REWARD}
    if given not in (set(), {"power"}, set(_REWARD)):
        raise InputError("give either power, or all of weight, difference and evidence")
    if given and setting.arms != 2:
        raise InputError("a design for power is limited to two arms")
    if given and setting.parameters["gamma"] != 1:
        raise InputError("a design for power takes no discount")


def _table(setting: Setting, priors: tuple[Prior, ...], horizon: int) -> OptimalTable:
    """For the last `horizon` pulls of the game, which start from these priors."""
    if "power" in setting.parameters:
        raise InputError(
            "opt with power needs a trial's test and rates. Run banditctl trial, and use the name that it "
            "gives the solved design"
        )
    if "weight" not in setting.parameters:
        return OptimalTable(horizon, priors, setting.parameters["gamma"])
    reward = {name: float(setting.parameters[name]) for name in _REWARD}
    return PoweredTable(horizon, priors, floor=float(setting.floor), first_priors=setting.priors, **reward)


def _scorer(setting: Setting, table: OptimalTable, layers: Callable[[int], np.ndarray]) -> Scorer:
    policy = Equation2(table, layers, setting.random_ties)
    return policy if setting.lateness else Distinct(policy, table.priors)


class _FromPresent(Scorer):
    """The outcomes known now have become the prior of a shorter game, so they leave the counts."""

    def __init__(self, inner: Scorer, present: State) -> None:
        self.inner, self.absorbed = inner, np.zeros_like(present.counts)
        self.absorbed[[SUCCESSES, FAILURES]] = present.counts[[SUCCESSES, FAILURES]]
        self.absorbed[PULLS] = present.known

    def scores(self, state: State) -> Scores:
        t = state.t - int(self.absorbed[PULLS].sum())
        return self.inner.scores(replace(state, t=t, counts=state.counts - self.absorbed))


class _Optimal(Entry):
    def check(self, setting: Setting) -> None:
        check_resolved(setting.priors)
        _check_reward(setting)
        self._check_size(setting)

    def _check_size(self, setting: Setting) -> None:
        if setting.arms > MAX_ARMS or setting.horizon > MAX_HORIZON:
            raise InputError(f"opt is limited to {MAX_ARMS} arms and H = {MAX_HORIZON}. Try wi_pardi")

    def tables(self, setting: Setting) -> list[OptimalTable]:
        return [_table(setting, setting.priors, setting.horizon)]

    def build(self, setting: Setting, supplies: Supplies) -> Scorer:
        (table,) = self.tables(setting)
        layers = supplies.layers or functools.partial(table.layer, open_table(table))
        return _scorer(setting, table, layers)

    def build_live(self, setting: Setting, state: State, pulls: int) -> Policy:
        _check_reward(setting)
        known = state.counts[[SUCCESSES, FAILURES], :, 0].tolist()
        posteriors, left = (
            tuple(map(Prior.after, setting.priors, *known, strict=True)),
            setting.horizon - int(state.known.sum()),
        )
        other = "wi_pardi" if whittle.is_quick(left, pulls, setting.arms) else "ts"
        if setting.arms > MAX_ARMS or left > MAX_HORIZON:
            raise InputError(f"opt is limited to {MAX_ARMS} arms and {MAX_HORIZON:,} pulls left. Use {other}")
        table, memory = _table(setting, posteriors, left), memory_budget()
        if least_memory(table) > memory:
            needed = size_text(least_memory(table))
            raise InputError(f"opt needs {needed} of memory for the pulls that are left. Use {other}")
        layers = Stream(table, min(memory, _LIVE_MEMORY))
        return _FromPresent(_scorer(setting, table, layers), state)

    def cost(self, setting: Setting) -> Cost:
        arms = setting.arms
        locating, summing = 4 * arms**3, 0.2 * arms * (1 + setting.typical_pending / 6) ** arms
        if setting.lateness:  # no two games share a state, but few of the terms count
            return Cost(
                locating + summing / arms + 100,
                bytes_per_game=ring_bytes(setting.delay, setting.block, setting.horizon),
            )
        distinct_share = 0.15 + setting.horizon / 600  # longer games share fewer states, and miss the cache
        return Cost((locating + summing) * distinct_share, games_at_once=1_000_000)


ENTRY = _Optimal(
    rule="the arm that is best for the whole trial's successes, averaged over the pending outcomes",
    parameters={"gamma": DISCOUNT, "power": _POWER, **_REWARD},
    look=("#000000", "x"),
    is_yardstick=True,
    knows_horizon=True,
    allows_for_delay=True,
    averages_pending=True,
)
