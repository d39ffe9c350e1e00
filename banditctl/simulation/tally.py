"""Statistics that merge exactly.

Rates are whole multiples of 2⁻³¹, so regrets and their squares are summed as integers. Nothing is
rounded, and the result is the same however the games were split among workers.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from banditctl.compiler.jit import inline, kernel
from banditctl.simulation.truth import UNIT

_TILE = 1024  # this many products of two halves fit in 63 bits
_HALF = 26  # a game's regret is split into two halves of this many bits

# The columns of `Tally.steps`. Each is a sum over games, kept as (its low 32 bits, the rest).
_BEST_ARM, _RATE, _REGRET, _LOW_LOW, _LOW_HIGH, _HIGH_HIGH = range(6)


STEP_BYTES = 96


def empty_steps(count: int) -> np.ndarray:
    return np.zeros((count, 6, 2), np.int64)


def carry_rates(skipped: np.ndarray, step: np.ndarray) -> None:
    """Move the rates of pulls that have no step of their own into the next step."""
    step[:_REGRET] += skipped[:_REGRET]
    skipped[:] = 0


@inline
def _add_tile(regrets: np.ndarray, rates: np.ndarray, best_rates: np.ndarray, step: np.ndarray) -> None:
    best_arm = rate_sum = regret_sum = low_low = low_high = high_high = 0
    for game in range(regrets.size):
        gap = np.int64(best_rates[game]) - np.int64(rates[game])
        regret = regrets[game] = regrets[game] + gap
        low, high = regret & ((1 << _HALF) - 1), (regret >> _HALF) & ((1 << _HALF) - 1)
        best_arm += gap == 0
        rate_sum += rates[game]
        regret_sum += regret
        low_low, low_high, high_high = low_low + low * low, low_high + low * high, high_high + high * high
    for column, value in enumerate((best_arm, rate_sum, regret_sum, low_low, low_high, high_high)):
        step[column, 0] += value & 0xFFFFFFFF
        step[column, 1] += value >> 32


@inline
def sum_pull(regrets: np.ndarray, rates: np.ndarray, best_rates: np.ndarray, step: np.ndarray) -> None:
    """Add one pull to each game's regret, and the games to the step's sums."""
    for start in range(0, regrets.size, _TILE):
        _add_tile(regrets[start : start + _TILE], rates[start:], best_rates[start:], step)


@kernel
def add_pull(*arguments: np.ndarray) -> None:
    sum_pull(*arguments)


@dataclass(frozen=True)
class Curves:
    """Means after each `pull`. Where pulls are skipped, a rate is the mean since the one before."""

    regret: np.ndarray
    regret_se: np.ndarray
    success_rate: np.ndarray
    best_arm_rate: np.ndarray
    pull: np.ndarray = field(default_factory=lambda: np.empty(0, int))  # by default 1, 2, 3, …

    def __post_init__(self) -> None:
        if not self.pull.size:
            object.__setattr__(self, "pull", np.arange(1, self.regret.size + 1))

    def __getitem__(self, steps: slice) -> Curves:
        return Curves(*(values[steps] for values in vars(self).values()))


@dataclass(eq=False)
class Tally:
    games: int
    steps: np.ndarray
    per_game: dict[str, np.ndarray] = field(default_factory=dict)  # only if asked for; games on the last axis

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tally) and self._contents() == other._contents()

    def _contents(self) -> object:
        """How a sum is split in two depends on the tiles that it was added in."""
        low, rest = self.steps[..., 0], self.steps[..., 1]
        sums = np.stack([low & 0xFFFFFFFF, rest + (low >> 32)])
        return self.games, sums.tobytes(), {name: kept.tobytes() for name, kept in self.per_game.items()}

    @staticmethod
    def joined(parts: Sequence[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
        return {name: np.concatenate([part[name] for part in parts], axis=-1) for name in parts[0]}

    @classmethod
    def merged(cls, tallies: Sequence[Tally]) -> Tally:
        """The tallies must be in the order of their games."""
        steps = np.asarray(sum(tally.steps for tally in tallies))
        per_game = cls.joined([tally.per_game for tally in tallies])
        return cls(sum(tally.games for tally in tallies), steps, per_game)

    def curves(self, steps: slice = slice(None), pulls: np.ndarray | None = None) -> Curves:
        """`pulls` has the pull of every step, if any were skipped."""
        pulls = np.arange(1, len(self.steps) + 1) if pulls is None else pulls
        spans = np.diff(pulls, prepend=0)[steps]
        parts = self.steps[steps].astype(object)  # Python's integers do not overflow
        sums, n = (parts[..., 0] + (parts[..., 1] << 32)).T, self.games
        squares = sums[_LOW_LOW] + (sums[_LOW_HIGH] << _HALF + 1) + (sums[_HIGH_HIGH] << 2 * _HALF)
        variance = (n * squares - sums[_REGRET] ** 2) / (n * n * max(n - 1, 1) * UNIT**2)
        return Curves(
            regret=(sums[_REGRET] / (n * UNIT)).astype(float),
            regret_se=np.sqrt(variance.astype(float)) if n > 1 else np.full(len(parts), np.nan),
            success_rate=(sums[_RATE] / (n * UNIT)).astype(float) / spans,
            best_arm_rate=(sums[_BEST_ARM] / n).astype(float) / spans,
            pull=pulls[steps],
        )
