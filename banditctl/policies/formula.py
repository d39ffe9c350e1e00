"""An index policy's score of one arm, as a function of arrays of counts."""

import inspect
import math
from annotationlib import Format
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from banditctl.model.problem import Prior

Score = Callable[..., np.ndarray]
ROUGHNESS = 2.0**-20


def arguments_of(score: Score) -> Mapping[str, inspect.Parameter]:
    """A plug-in's annotations may name types that it imports only for a checker."""
    return inspect.signature(score, annotation_format=Format.FORWARDREF).parameters


class Formula:
    """A score function bound to a prior and a horizon. It receives by name whatever it declares.

    `s`, `f`, `pending` and `keys` (a random key for each entry) are flat arrays, and `t` is the time. For a
    joint score they are [game, arm], and the prior's two shapes are arrays over the arms.

    A rising score that is never negative may declare `rough`. It is then asked for bounds in a cheaper way,
    which must be right to within ROUGHNESS of the score.
    """

    precision: np.dtype = np.dtype(np.float32)  # in which scores are compared
    rises = False  # it is known never to fall when a failure is swapped for a success
    is_concave = False  # it is positive, concave in such swaps, and takes counts that are not whole
    draws_posterior = False  # it is `beta_draws` at the prior that PARDI predicts with
    log_odds_from = math.inf  # the time from which it is asked for the log-odds of its scores

    def __init__(self, score: Score, prior: Prior, horizon: int, parameters: Mapping[str, Any]) -> None:
        self.score = score
        self.declared = frozenset(arguments_of(score))
        self.constants = self._select(
            {"alpha": prior.alpha, "beta": prior.beta, "horizon": horizon, **parameters}
        )

    def _select(self, offered: Mapping[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in offered.items() if name in self.declared}

    @property
    def is_random(self) -> bool:
        return not self.declared.isdisjoint({"keys", "rng"})

    def __call__(self, **state: Any) -> np.ndarray:
        return self.score(**self.constants, **self._select(state))
