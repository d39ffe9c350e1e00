"""What a policy can see of many games at one time step. Games lie along the last axis."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

# The planes of `State.counts`. The first three are the ways in which a pull can be settled.
FAILURES, SUCCESSES, LOST, PULLS = range(4)


@dataclass
class State:
    t: int
    counts: np.ndarray  # [plane, arm, game], as small integers
    keys: np.ndarray  # each game's random key
    # The arms of the n oldest pending pulls as the bits of one number, oldest highest. Two arms only.
    oldest_pending: Callable[[int], np.ndarray] | None = None
    most_pending: int | None = None  # a bound on any arm's pending pulls, where one is known
    memory: dict[str, Any] = field(default_factory=dict)  # what a policy keeps about these games

    @property
    def arms(self) -> int:
        return self.counts.shape[1]

    @property
    def games(self) -> int:
        return self.counts.shape[2]

    @property
    def known(self) -> np.ndarray:
        return self.counts[SUCCESSES] + self.counts[FAILURES]

    @property
    def pending(self) -> np.ndarray:
        return self.counts[PULLS] - self.counts[LOST] - self.known

    def describe(self, arm: int, game: int) -> str:
        s, f = self.counts[SUCCESSES, arm, game], self.counts[FAILURES, arm, game]
        return f"s={s}, f={f}, pending={self.pending[arm, game]}, t={self.t}"
