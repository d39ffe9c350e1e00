"""What a policy can see of many games at one time step. Games lie along the last axis."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from banditctl.model.lateness import Lateness, Young

# The planes of `State.counts`. The first three are the ways in which a pull can be settled.
FAILURES, SUCCESSES, LOST, PULLS = range(4)
SETTLED = -1  # in place of an arm, in `State.pending_by_age`


@dataclass
class State:
    t: int
    counts: np.ndarray  # [plane, arm, game], as small integers
    keys: np.ndarray  # each game's random key
    # The arms of the n oldest pending pulls as the bits of one number, oldest highest. Two arms only.
    oldest_pending: Callable[[int], np.ndarray] | None = None
    most_pending: int | None = None  # a bound on any arm's pending pulls, where one is known
    # [age, game]: the arm of the pull made at t − 1 − age, or SETTLED. Only for policies that ask for ages.
    pending_by_age: Callable[[], np.ndarray] | None = None
    in_play: np.ndarray | None = None  # [arm, game], once any arm has been dropped
    order: np.ndarray | None = None  # the arm of each pull so far, where one real experiment gives it
    lateness: Lateness | None = None  # for PARDI, where an outcome's delay or loss depends on it
    pulls_by_age: Callable[[], np.ndarray] | None = None  # as `pending_by_age`, but with the settled ones too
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

    def at(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The successes, failures and pending pulls at these places. A place is arm · games + game."""
        f, s, lost, pulls = self.counts.reshape(4, -1).take(places, axis=1)
        return s, f, pulls - lost - s - f

    def posteriors(self, priors: Any) -> tuple[np.ndarray, np.ndarray]:
        """[arm, game]: the two shapes of each Beta posterior, from one prior for each arm."""
        alphas, betas = np.array(priors, float).T[..., None]
        return alphas + self.counts[SUCCESSES], betas + self.counts[FAILURES]

    def as_reported(self) -> State:
        """The counts that go with `lateness`: a lost or missed outcome is pending while it is evidence."""
        if self.lateness is None or not self.lateness.written_off.size:
            return self
        counts = self.counts.copy()
        counts[FAILURES, self.lateness.misses] = 0
        counts[LOST] = self.lateness.written_off.take(self.lateness.rows, axis=1)
        return replace(self, counts=counts)

    def young(self, places: np.ndarray | None = None) -> Young | None:
        """What `lateness` says of these places, or of all."""
        if self.lateness is None:
            return None
        places = np.arange(self.arms * self.games, dtype=np.int32) if places is None else places
        return self.lateness.young(places)

    def select(self, games: np.ndarray) -> State:
        """A copy of these games, which may repeat. It remembers nothing."""
        oldest, by_age, pulls = self.oldest_pending, self.pending_by_age, self.pulls_by_age
        return State(
            self.t,
            self.counts.take(games, axis=2),
            self.keys.take(games),
            None if oldest is None else lambda length: oldest(length).take(games),
            self.most_pending,
            None if by_age is None else lambda: by_age().take(games, axis=1),
            None if self.in_play is None else self.in_play.take(games, axis=1),
            lateness=self.lateness and self.lateness._replace(rows=self.lateness.rows.take(games)),
            pulls_by_age=None if pulls is None else lambda: pulls().take(games, axis=1),
        )

    def describe(self, arm: int, game: int) -> str:
        s, f = self.counts[SUCCESSES, arm, game], self.counts[FAILURES, arm, game]
        return f"s={s}, f={f}, pending={self.pending[arm, game]}, t={self.t}"
