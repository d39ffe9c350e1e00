"""Thompson sampling's keys, draws and choice in one pass, over a tile of games that stays in the cache."""

import numpy as np

from banditctl.compiler import memory
from banditctl.compiler.jit import kernel
from banditctl.compiler.simd import LANES
from banditctl.model.beta import draw_scratch, fill_draws
from banditctl.model.choice import choose_tile, tie_scratch
from banditctl.model.state import FAILURES, SUCCESSES, State
from banditctl.model.streams import Purpose, counter, subkey
from banditctl.policies.index import IndexPolicy

_SCORE = int(Purpose.SCORE)
_TILE = 4096
_LEAST_GAMES = 2048  # with fewer, it is better to draw for all the arms together


@kernel
def _fill_choices(
    counts: np.ndarray,
    keys: np.ndarray,
    t: int,
    alpha: float,
    beta: float,
    random: np.ndarray,
    out: np.ndarray,
    draws: np.ndarray,
    arm_keys: np.ndarray,
    scratch: tuple[np.ndarray, np.ndarray],
    ties: np.ndarray,
) -> None:
    for start in range(0, out.size, _TILE):
        chosen, game_keys = out[start : start + _TILE], keys[start:]
        for arm in range(len(draws)):
            for game in range(chosen.size):
                arm_keys[game] = subkey(game_keys[game], counter(_SCORE, arm, t))
            s, f = counts[SUCCESSES, arm, start:], counts[FAILURES, arm, start:]
            fill_draws(s, f, alpha, beta, arm_keys, False, draws[arm, : chosen.size], *scratch)
        choose_tile(draws, random, game_keys, t, chosen, ties)


class BestDraw(IndexPolicy):
    """For arms that share one formula, which draws from the posterior."""

    def _choose_untabled(self, state: State) -> np.ndarray | None:
        ((formula, _),) = self.groups
        if state.games < _LEAST_GAMES or state.in_play is not None or state.t >= formula.log_odds_from:
            return None
        out = memory.empty((state.games,), np.int32)
        _fill_choices(
            state.counts,
            state.keys,
            state.t,
            float(formula.constants["alpha"]),
            float(formula.constants["beta"]),
            np.full(_TILE, self.random_ties, np.uint8),
            out,
            memory.scratch("draws", (state.arms, _TILE + LANES), np.float32),
            memory.scratch("arm keys", (_TILE,), np.uint64),
            draw_scratch(),
            tie_scratch(state.arms),
        )
        return out
