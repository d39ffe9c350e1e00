"""The true rates of some games, in units of 2⁻³¹, and how they drift."""

import numpy as np

from banditctl.compiler import memory
from banditctl.compiler.jit import kernel
from banditctl.model.beta import beta_draws, from_log_odds
from banditctl.model.precision import precision_for
from banditctl.model.problem import Prior, Problem, with_odds
from banditctl.model.streams import Purpose, arm_keys, game_keys

UNIT = 1 << 31  # a rate of 1


@kernel
def _fill_drifted(rates: np.ndarray, factor: float, out: np.ndarray) -> None:
    for i in range(out.size):
        out[i] = with_odds(rates[i] / UNIT, factor) * UNIT + 0.5


def _drawn_rates(prior: Prior, keys: np.ndarray) -> np.ndarray:
    none = np.zeros(keys.size, np.int16)
    if precision_for([prior]) == np.float32:
        return beta_draws(none, none, *prior, keys)
    return from_log_odds(beta_draws(none, none, *prior, keys, as_log_odds=True))


class Truth:
    def __init__(self, problem: Problem, horizon: int, seed: object, numbers: range) -> None:
        # Priors that are only beliefs do not change the games.
        shapes = tuple((prior.alpha, prior.beta) for prior in problem.drawn_from)
        self.keys = game_keys((seed, problem.rates or problem.rate_sets or shapes), numbers)
        if sets := [problem.rates] if problem.rates else problem.rate_sets:
            rates = np.transpose(sets).take(np.arange(numbers.start, numbers.stop) % len(sets), axis=1)
        else:
            keys = arm_keys(self.keys, Purpose.RATE, 0, range(problem.arms))
            rates = np.array(list(map(_drawn_rates, problem.drawn_from, keys, strict=True)))
        self._rates = memory.aligned(np.rint(rates * UNIT).astype(np.uint32))
        self._best_rates = memory.aligned(self._rates.max(axis=0))
        self._factors = problem.drift.odds_factors(horizon) if problem.drift else None

    @property
    def drifts(self) -> bool:
        return self._factors is not None

    def rates_at(self, t: int) -> np.ndarray:
        """[arm, game]"""
        return self._drifted(self._rates, t)

    def best_rates_at(self, t: int) -> np.ndarray:
        return self._drifted(self._best_rates, t)

    def _drifted(self, rates: np.ndarray, t: int) -> np.ndarray:
        if self._factors is None:
            return rates
        out = np.empty_like(rates)
        _fill_drifted(rates.ravel(), self._factors[t], out.ravel())
        return out
