"""What the engine asks of an algorithm."""

from abc import ABC, abstractmethod

import numpy as np

from banditctl.errors import InputError
from banditctl.model.choice import Scores, choose
from banditctl.model.state import State


class Policy(ABC):
    name = "the policy"

    @abstractmethod
    def scores(self, state: State) -> Scores:
        """A score for each arm of each game. The highest is pulled."""

    def choose(self, state: State) -> np.ndarray:
        scores = self.scores(state)
        if (arms := choose(scores, state.keys, state.t)) is None:
            raise self.invalid(scores, state)
        return arms

    def invalid(self, scores: Scores, state: State) -> InputError:
        arm, game = np.argwhere(np.isnan(scores.values))[0]
        return InputError(f"{self.name} returned NaN at {state.describe(arm, game)}")


class Chooser(Policy):
    """A policy that names its arms outright. The arm scores 1, and the others 0."""

    @abstractmethod
    def choose(self, state: State) -> np.ndarray: ...

    def scores(self, state: State) -> Scores:
        chosen = np.arange(state.arms)[:, None] == self.choose(state)
        return Scores(chosen.astype(np.float32), random_ties=False)
