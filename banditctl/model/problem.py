"""What is played: the arms, their priors, and optionally their true rates."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from banditctl.compiler.jit import anywhere

Rates = tuple[float, ...]


def number_text(value: float) -> str:
    return f"{value:.12g}"


class Prior(NamedTuple):
    alpha: float
    beta: float

    @property
    def mean(self) -> float:
        return self.alpha / (self.alpha + self.beta)

    def after(self, successes: int, failures: int) -> Prior:
        return Prior(self.alpha + successes, self.beta + failures)

    def __str__(self) -> str:
        return f"Beta({number_text(self.alpha)},{number_text(self.beta)})"


UNIFORM = Prior(1.0, 1.0)


def priors_label(priors: tuple[Prior, ...]) -> str:
    return str(priors[0]) if len(set(priors)) == 1 else " ".join(map(str, priors))


@anywhere
def with_odds(rate: Any, factor: Any) -> Any:
    """The rate whose odds are so many times those of this one."""
    return rate * factor / (1 - rate + rate * factor)


@dataclass(frozen=True)
class Drift:
    """Every arm's odds are multiplied by a factor that moves linearly through these values."""

    factors: tuple[float, ...]
    of_failure: bool = False  # they multiply the odds of a bad event

    def odds_factors(self, steps: int) -> np.ndarray:
        """Of a success, at each step from the first to the last."""
        factors = np.interp(np.linspace(0, 1, steps), np.linspace(0, 1, len(self.factors)), self.factors)
        return 1 / factors if self.of_failure else factors

    def __str__(self) -> str:
        return " to ".join(map(number_text, self.factors))


@dataclass(frozen=True)
class Problem:
    """One prior for each arm. With true rates or true priors, these are only what algorithms believe."""

    priors: tuple[Prior, ...]
    rates: Rates | None = None
    rate_sets: tuple[Rates, ...] = ()  # in place of `rates`: the games take these in turn
    drift: Drift | None = None
    true_priors: tuple[Prior, ...] = ()

    @property
    def drawn_from(self) -> tuple[Prior, ...]:
        """The law of the true rates, unless they are fixed."""
        return self.true_priors or self.priors

    @property
    def arms(self) -> int:
        return len(self.priors)

    @property
    def prior_label(self) -> str:
        return priors_label(self.priors)

    @property
    def rates_label(self) -> str:
        return " ".join(map(number_text, self.rates or ()))
