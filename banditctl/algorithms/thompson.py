"""Thompson sampling (Thompson, 1933): one draw from each arm's posterior."""

import numpy as np

from banditctl.model.best import chance_of_best
from banditctl.model.beta import beta_draws, from_log_odds
from banditctl.model.choice import Scores
from banditctl.model.problem import UNIFORM, Prior
from banditctl.model.state import State
from banditctl.policies.best_draw import BestDraw
from banditctl.policies.entry import Cost, Setting, Supplies
from banditctl.policies.formula import Formula
from banditctl.policies.index import IndexPolicy
from banditctl.policies.index_entry import IndexEntry
from banditctl.policies.policy import Policy
from banditctl.policies.race import MOST_PENDING

_LEAST_SHAPE = 0.5  # below this, too many draws round to 0 or 1
_TILED_ARMS = 300_000  # in a world, over all its games. They draw a tile at a time, so it can be large
_MOST_ODDS = 100_000  # of a success, past which single precision has too few numbers below 1


def score(
    s: np.ndarray, f: np.ndarray, alpha: float, beta: float, keys: np.ndarray, log_odds: bool = False
) -> np.ndarray:
    return beta_draws(s, f, alpha, beta, keys, log_odds)


def _log_odds_from(setting: Setting) -> float:
    """The first time at which some arm's draws may be too near 0 or 1 to be compared as they are."""
    priors = [UNIFORM] if setting.paper else setting.priors
    if min(map(min, priors)) < _LEAST_SHAPE:
        return 0
    return min(_MOST_ODDS * min(beta, 1) ** 2 - alpha / beta for alpha, beta in priors)


class _ShownAsRates(Policy):
    def __init__(self, inner: Policy, log_odds_from: float) -> None:
        self.inner, self.log_odds_from = inner, log_odds_from

    def probabilities(self, state: State) -> np.ndarray:
        return self.inner.probabilities(state)

    def choose(self, state: State) -> np.ndarray:
        return self.inner.choose(state)

    def scores(self, state: State) -> Scores:
        scores = self.inner.scores(state)
        return (
            scores if state.t < self.log_odds_from else scores._replace(values=from_log_odds(scores.values))
        )


class _Thompson(IndexEntry):
    def formula(self, setting: Setting, prior: Prior, stored: bool) -> Formula:
        formula = super().formula(setting, prior, stored)
        formula.draws_posterior, formula.log_odds_from = True, _log_odds_from(setting)
        return formula

    def build(self, setting: Setting, supplies: Supplies) -> Policy:
        policy = super().build(setting, supplies)
        if type(policy) is not IndexPolicy or len(policy.groups) > 1:
            return policy
        formulas = [policy.groups[0][0]] * setting.arms
        return BestDraw(formulas, setting.random_ties, supplies.expected_games, policy.law)

    def cost(self, setting: Setting) -> Cost:
        cost = super().cost(setting)
        if setting.form == "qpmd" or setting.lateness:
            return cost
        if setting.form == "pardi" and setting.typical_pending <= MOST_PENDING:  # most terms are never drawn
            cost = cost._replace(nanoseconds=2 * setting.arms * self.nanoseconds + setting.typical_pending)
        return cost._replace(games_at_once=min(60_000, _TILED_ARMS // setting.arms))

    def build_live(self, setting: Setting, state: State, pulls: int) -> Policy:
        return _ShownAsRates(super().build_live(setting, state, pulls), _log_odds_from(setting))


ENTRY = _Thompson(
    score=score,
    law=chance_of_best,
    rule="the arm with the highest draw from its posterior (Thompson sampling)",
    look=("#009E73", "^"),
    paper_prior=UNIFORM,
    nanoseconds=3,
)
