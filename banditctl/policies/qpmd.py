"""QPM-D (Joulani, György and Szepesvári, 2013): run a no-delay policy on queued outcomes.

Outcomes that arrive wait in a queue for their arm. The base policy takes one from the queue of the arm
that it wants, and chooses again, until that queue is empty. That arm is then pulled. Here the outcome is
taken at random from the queue. That has the law of taking the oldest, unless delays depend on outcomes.
"""

import numpy as np

from banditctl.model.choice import Scores, choose
from banditctl.model.state import FAILURES, SUCCESSES, State
from banditctl.model.streams import GOLDEN, Purpose, arm_keys, uniforms
from banditctl.policies.index import IndexPolicy
from banditctl.policies.policy import Policy


class Queued(Policy):
    def __init__(self, base: IndexPolicy) -> None:
        self.base = base

    def _base_choice(self, fed: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The base policy's next arm, and a key for that moment. Each game has its own clock."""
        t = fed.sum(axis=(0, 1))
        keys = keys + t.astype(np.uint64) * GOLDEN
        values = np.empty(fed.shape[1:], np.float32)
        for formula, arms in self.base.groups:
            draws = arm_keys(keys, Purpose.SCORE, 0, range(arms.start, arms.stop))
            s, f = fed[SUCCESSES, arms].ravel(), fed[FAILURES, arms].ravel()
            values[arms].ravel()[:] = formula(s=s, f=f, t=np.tile(t, len(draws)), keys=draws.ravel())
        wanted = choose(Scores(values, self.base.random_ties), keys, 0)
        assert wanted is not None, "only built-in formulas are queued"
        return wanted, keys

    def scores(self, state: State) -> Scores:
        if "queued" not in state.memory:
            fed = np.zeros((2, state.arms, state.games), state.counts.dtype)
            state.memory["queued"] = fed, *self._base_choice(fed, state.keys)
        fed, wanted, keys = state.memory["queued"]
        arrived, flat_fed = state.counts[:2].reshape(2, -1), fed.reshape(2, -1)
        games = np.arange(state.games)
        while True:
            slots = wanted[games] * state.games + games
            queued = arrived.take(slots, axis=1) - flat_fed.take(slots, axis=1)
            ready = np.flatnonzero(queued[FAILURES] | queued[SUCCESSES])
            if not ready.size:
                return Scores(
                    (np.arange(state.arms)[:, None] == wanted).astype(np.float32), random_ties=False
                )
            games, queued = games[ready], queued.take(ready, axis=1)
            success = uniforms(keys[games], Purpose.QUEUE, 0)[0] * queued.sum(axis=0) < queued[SUCCESSES]
            fed.ravel()[success * flat_fed.shape[1] + slots[ready]] += 1
            wanted[games], keys[games] = self._base_choice(fed.take(games, axis=2), state.keys[games])
