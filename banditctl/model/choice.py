"""From scores to arms."""

from typing import NamedTuple

import numpy as np

from banditctl.model.jit import kernel
from banditctl.model.streams import Purpose, counter, draw

_TILE = 1024
_TIE = int(Purpose.TIE)


class Scores(NamedTuple):
    values: np.ndarray  # [arm, game]
    random_ties: np.ndarray | bool  # for all games or for each; otherwise the first arm wins a tie


@kernel
def _fill_choices(
    values: np.ndarray,
    random_ties: np.ndarray,
    keys: np.ndarray,
    t: int,
    arms: np.ndarray,
    best: np.ndarray,
    ties: np.ndarray,
) -> bool:
    valid = True
    for start in range(0, arms.size, _TILE):
        chosen = arms[start : start + _TILE]
        for game in range(chosen.size):
            best[game], ties[game], chosen[game] = -np.inf, 0, 0
        for arm in range(values.shape[0]):
            row = values[arm, start:]
            for game in range(chosen.size):
                score, lead = row[game], best[game]
                valid &= score == score
                ties[game] = np.int32(1) if score > lead else np.int32(ties[game] + (score == lead))
                chosen[game] = np.int32(arm) if score > lead else chosen[game]
                best[game] = score if score > lead else lead

        tile_keys, random, any_tie = keys[start:], random_ties[start:], False
        for game in range(chosen.size):
            any_tie |= (ties[game] > 1) & random[game]
        if any_tie:
            for game in range(chosen.size):  # from here on, the number of tied arms still to pass over
                bits = draw(tile_keys[game], counter(_TIE, 0, t)) >> np.uint64(32)
                ties[game] = (bits * np.uint64(ties[game]) >> np.uint64(32)) * np.uint64(random[game])
            for arm in range(values.shape[0]):
                row = values[arm, start:]
                for game in range(chosen.size):
                    tied = row[game] == best[game]
                    chosen[game] = np.int32(arm) if tied & (ties[game] == 0) else chosen[game]
                    ties[game] -= tied
    return valid


def choose(scores: Scores, keys: np.ndarray, t: int) -> np.ndarray:
    """Each game's best arm. Raises FloatingPointError if a score is NaN."""
    arms = np.empty(keys.size, np.int32)
    random_ties = np.full(keys.size, scores.random_ties)
    scratch = np.empty(_TILE, np.float32), np.empty(_TILE, np.int32)
    if not _fill_choices(scores.values, random_ties, keys, t, arms, *scratch):
        raise FloatingPointError
    return arms


def chances(scores: Scores) -> np.ndarray:
    """[arm, game]: the probability that `choose` picks the arm."""
    tied = scores.values == scores.values.max(axis=0)
    tied &= scores.random_ties | (np.cumsum(tied, axis=0, dtype=np.int16) == 1)
    return tied / tied.sum(axis=0)
