"""The true rates under which a design's test is calibrated, and those at which its error is then measured."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from banditctl.config.trial import Trial
from banditctl.model.problem import Drift, Rates, with_odds
from banditctl.model.protocol import Protocol
from banditctl.simulation.cell import Cell

COMMON_RATES = np.sin((np.arange(512) + 0.5) * math.pi / 1024) ** 2  # a family's games take these in turn
MODERATE_DRIFTS = Drift((0.7, 1.3)), Drift((1.3, 0.7))

_CHECKED_RATES = 0.02, 0.05, *(tenths / 10 for tenths in range(1, 10)), 0.95, 0.98
_FAR = 20  # an odds ratio that any design notices


class Family(NamedTuple):
    """Nulls at every common rate."""

    cell: Cell
    arms: tuple[int, ...]  # those that it would be wrong to call better
    share: float  # of the usual number of trials


def at(design: Cell, rates: Sequence[float], drift: Drift | None = None) -> Cell:
    return replace(design, problem=replace(design.problem, rates=tuple(rates), drift=drift))


def null_arms(rates: Sequence[float], protocol: Protocol) -> np.ndarray:
    """The arms about which any claim of the test's would be an error."""
    true = np.array(rates)
    if not protocol.has_control:
        return (true < true.max()) | ((true == true.max()).sum() > 1)
    return (true == true[0] if protocol.is_two_sided else true <= true[0]) & (np.arange(true.size) > 0)


def families(design: Cell, protocol: Protocol, dropping: bool) -> list[Family]:
    """All arms equal; and with more than two, just two equal or all but one, and the rest worse or better."""
    arms = design.problem.arms
    near = math.exp(8 * math.sqrt(arms / design.horizon))  # an odds ratio that a design only half believes
    others = [1 / _FAR, near, _FAR] if protocol.has_control else [1 / _FAR, 1 / near]
    others += [0] * dropping  # arms that go at the first look leave the most patients to the rest
    patterns = [(arms, 1.0), *((equal, odds) for equal in {2, arms - 1} - {1, arms} for odds in others)]
    found = []
    for drift in dict.fromkeys([None, protocol.drift]):
        for equal, odds in patterns:
            rates = with_odds(COMMON_RATES[:, None], np.array([1.0] * equal + [odds] * (arms - equal)))
            problem = replace(design.problem, rate_sets=tuple(map(tuple, rates.tolist())), drift=drift)
            wrong = range(1, equal) if protocol.has_control else range(arms)
            is_hardest = (
                equal == arms if protocol.has_control else (equal == 2 and odds <= 1 / _FAR) or arms == 2
            )
            found.append(Family(replace(design, problem=problem), tuple(wrong), 1 if is_hardest else 1 / 4))
    return found


def _scenarios(trial: Trial, design: Cell) -> list[Rates]:
    cells = (cell for cell in trial.cells if cell.problem.arms == design.problem.arms)
    return list(dict.fromkeys(cell.problem.rates for cell in cells if cell.problem.rates))


def first_arms_rates(trial: Trial, design: Cell) -> list[float]:
    return sorted({rates[0] for rates in _scenarios(trial, design)})


def checked_nulls(trial: Trial, design: Cell) -> list[Cell]:
    """All arms at each common rate, and rates at which only some claims would be errors."""
    arms, scenarios = design.problem.arms, _scenarios(trial, design)
    common = sorted({*(trial.null_rates or _CHECKED_RATES), *first_arms_rates(trial, design)})
    partial = [rates for rates in scenarios if rates[0] in rates[1:]]
    for rates in scenarios if arms > 2 else ():
        partial += [(*[rates[0]] * (arms - 1), extreme) for extreme in (min(rates), max(rates))]
    nulls = dict.fromkeys([*((rate,) * arms for rate in common), *partial])
    return [
        at(design, rates, drift) for drift in dict.fromkeys([None, trial.protocol.drift]) for rates in nulls
    ]


def drifting_nulls(trial: Trial, design: Cell) -> list[Cell]:
    """What the test does not promise to withstand, but a reader should see."""
    if not design.algorithm.entry.adapts:
        return []
    drifts = [replace(drift, of_failure=trial.lower_is_better) for drift in MODERATE_DRIFTS]
    rates = first_arms_rates(trial, design)
    return [at(design, [rate] * design.problem.arms, drift) for rate in rates for drift in drifts]
