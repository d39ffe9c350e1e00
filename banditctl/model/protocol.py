"""How a trial's data are examined: its test, its looks and its stopping rules."""

from dataclasses import dataclass
from typing import NamedTuple

from banditctl.model.problem import Drift


class Equivalence(NamedTuple):
    within: float
    probability: float


class Futility(NamedTuple):
    probability: float  # of success, under which an arm is dropped
    counts_future: bool  # the prediction covers the patients still to come, and not only those pending


@dataclass(frozen=True)
class Protocol:
    """An arm is shown better by a posterior chance if there is `superiority`, and otherwise by a z test."""

    has_control: bool = True  # the first arm. Without one, each arm is compared with the best of the others
    alpha: float = 0.05
    sides: int = 2
    critical: float | None = None  # a fixed threshold, for the unpooled Wald statistic
    drift: Drift | None = None  # under which the size must hold too
    looks: tuple[int, ...] = ()  # numbers of settled outcomes
    spending: str | None = None
    superiority: float | None = None
    inferiority: float | None = None
    tuned: tuple[str, ...] = ()  # which of those two are calibrated to `alpha`, from these values on
    equivalence: Equivalence | None = None
    futility: Futility | None = None

    @property
    def is_two_sided(self) -> bool:
        return self.sides == 2 and self.has_control and self.superiority is None

    @property
    def controls_size(self) -> bool:
        return bool(self.tuned) or (self.critical is None and self.superiority is None)

    @property
    def drops_arms(self) -> bool:
        shows_worse = self.spending and self.is_two_sided
        return bool(shows_worse or self.futility or self.inferiority or self.equivalence)

    def looks_before(self, patients: int) -> tuple[int, ...]:
        """The interim looks of a trial of this size. Its final analysis comes after them."""
        return tuple(look for look in self.looks if look < patients)
