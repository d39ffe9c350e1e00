"""What is played: the arms, their priors, and optionally their true rates."""

from dataclasses import dataclass
from typing import NamedTuple


def number_text(value: float) -> str:
    return f"{value:.12g}"


class Prior(NamedTuple):
    alpha: float
    beta: float

    @property
    def mean(self) -> float:
        return self.alpha / (self.alpha + self.beta)

    def after(self, successes: int, failures: int) -> "Prior":
        return Prior(self.alpha + successes, self.beta + failures)

    def __str__(self) -> str:
        return f"Beta({number_text(self.alpha)},{number_text(self.beta)})"


UNIFORM = Prior(1.0, 1.0)


@dataclass(frozen=True)
class Problem:
    """One prior for each arm. With `rates`, the priors are only what the algorithms believe."""

    priors: tuple[Prior, ...]
    rates: tuple[float, ...] | None = None

    @property
    def arms(self) -> int:
        return len(self.priors)

    @property
    def prior_label(self) -> str:
        return str(self.priors[0]) if len(set(self.priors)) == 1 else " ".join(map(str, self.priors))

    @property
    def rates_label(self) -> str:
        return " ".join(map(number_text, self.rates or ()))
