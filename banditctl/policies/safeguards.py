"""Limits that any policy can be put under, as trials often require."""

import numpy as np

from banditctl.model.choice import Scores
from banditctl.model.state import PULLS, State
from banditctl.model.streams import Purpose, uniforms
from banditctl.policies.policy import Policy


class BurnIn(Policy):
    """Balanced randomisation, in permuted blocks of one pull an arm, for the first `pulls` pulls."""

    def __init__(self, inner: Policy, pulls: int) -> None:
        self.inner, self.pulls = inner, pulls

    def scores(self, state: State) -> Scores:
        if state.t < self.pulls:
            return Scores(-state.counts[PULLS].astype(np.float32), random_ties=True)
        return self.inner.scores(state)


class Floor(Policy):
    """Pull arm i with probability `floors[i]`, and leave the rest of the time to the inner policy."""

    def __init__(self, inner: Policy, floors: np.ndarray) -> None:
        self.inner, self.bounds = inner, np.cumsum(floors)

    def scores(self, state: State) -> Scores:
        scores = self.inner.scores(state)
        draws = uniforms(state.keys, Purpose.EXPLORE, state.t)[0]
        games = np.flatnonzero(draws < self.bounds[-1])
        scores.values[:, games] = 0
        scores.values[np.searchsorted(self.bounds, draws[games]), games] = 1
        return scores


def with_floors(weights: np.ndarray, floors: np.ndarray) -> np.ndarray:
    """Each arm's probability under `Floor`, from its probability under the inner policy."""
    return floors + (1 - floors.sum()) * weights
