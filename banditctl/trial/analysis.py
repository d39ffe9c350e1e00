"""The final analysis of each simulated trial. The first arm is the control."""

import math
from typing import NamedTuple

import numpy as np

from banditctl.model.problem import Problem
from banditctl.model.state import FAILURES, SUCCESSES

_MARGIN = 1.645  # standard errors by which a calibrated test aims below its level


class Estimate(NamedTuple):
    value: float
    se: float


NOT_DEFINED = Estimate(math.nan, math.nan)


def mean_of(values: np.ndarray) -> Estimate:
    if values.size < 2:
        return NOT_DEFINED
    return Estimate(float(values.mean()), float(values.std(ddof=1) / math.sqrt(values.size)))


def _observed(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[arm, trial]: the observed rate, which is NaN with no outcomes, and the number of outcomes."""
    outcomes = counts[SUCCESSES] + counts[FAILURES]
    with np.errstate(invalid="ignore"):
        return counts[SUCCESSES] / outcomes, outcomes


def wald(counts: np.ndarray) -> np.ndarray:
    """[arm − 1, trial]: |z| of the unpooled Wald test against the control. 0 where it is undefined."""
    rates, outcomes = _observed(counts)
    with np.errstate(invalid="ignore", divide="ignore"):
        variances = rates * (1 - rates) / outcomes
        z = np.abs(rates[1:] - rates[0]) / np.sqrt(variances[1:] + variances[0])
    return np.where(np.isfinite(z), z, 0)


def largest(z: np.ndarray, arms: np.ndarray) -> np.ndarray:
    return z[arms].max(axis=0, initial=0)


def critical_value(statistics: np.ndarray, alpha: float) -> float:
    """The least threshold, to four decimals, that safely under alpha of these null statistics pass."""
    trials = statistics.size
    allowed = max(int(alpha * trials - _MARGIN * math.sqrt(trials * alpha * (1 - alpha))), 0)
    return math.ceil(np.sort(statistics)[-1 - allowed] * 1e4 + 1e-6) / 1e4


def null_arms(problem: Problem) -> np.ndarray:
    """Which of the other arms are no different from the control."""
    rates = np.array(problem.rates)
    return rates[1:] == rates[0]


def characteristics(
    problem: Problem, counts: np.ndarray, successes: np.ndarray, critical: float
) -> dict[str, Estimate]:
    rates, nulls, z = np.array(problem.rates), null_arms(problem), wald(counts)
    best, patients = rates == rates.max(), counts.sum(axis=0)

    observed, outcomes = _observed(counts)
    alphas, betas = np.array(problem.priors).T[..., None]
    posterior_means = (alphas + counts[SUCCESSES]) / (alphas + betas + outcomes)
    named = posterior_means == posterior_means.max(axis=0)

    treatment = 1 + int(rates[1:].argmax())
    errors = observed[treatment] - observed[0] - (rates[treatment] - rates[0])
    defined = np.isfinite(errors)
    square, square_se = mean_of(errors[defined] ** 2)
    return {
        "successes": mean_of(successes),
        "best_arm_share": mean_of(patients[best].sum(axis=0) / patients.sum(axis=0)),
        "names_best": mean_of(named[best].sum(axis=0) / named.sum(axis=0)),
        "reject_rate": mean_of(z.max(axis=0) > critical),
        "power": NOT_DEFINED if nulls.all() else mean_of(largest(z, ~nulls) > critical),
        "bias": mean_of(errors[defined]),
        "rmse": Estimate(math.sqrt(square), square_se / (2 * math.sqrt(square)) if square else 0.0),
        "no_estimate": mean_of(~defined),
    }
