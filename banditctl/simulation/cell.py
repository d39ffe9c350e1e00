"""A cell: an algorithm set to one game."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

from banditctl.algorithms.algorithm import Algorithm
from banditctl.errors import InputError
from banditctl.model.delays import Delay
from banditctl.model.problem import Problem
from banditctl.model.state import State
from banditctl.policies.entry import Setting, Supplies
from banditctl.policies.policy import Policy
from banditctl.tables.table import Table


@dataclass(frozen=True)
class Cell:
    """One row of a sweep. `paper` selects the conventions behind the published numbers."""

    algorithm: Algorithm
    problem: Problem
    delay: Delay
    horizon: int
    paper: bool = False

    def __str__(self) -> str:
        return f"{self.algorithm.label} ({self.problem.arms} arms, delay {self.delay}, H = {self.horizon})"

    @property
    def design(self) -> Cell:
        """Without the true rates, which neither a policy nor a test's threshold can depend on."""
        return replace(self, problem=Problem(self.problem.priors))

    @property
    def series(self) -> Cell:
        """The same for cells that one long game serves."""
        return self if self.algorithm.entry.knows_horizon or self.problem.drift else replace(self, horizon=0)

    @functools.cached_property
    def setting(self) -> Setting:
        algorithm = self.algorithm
        game = self.problem.priors, self.delay, self.horizon
        lateness = algorithm.ages and algorithm.averages_pending and self.delay.depends_on_outcome
        form, parameters = algorithm.form, dict(algorithm.parameters)
        return Setting(*game, form, parameters, algorithm.block, self.paper, lateness, algorithm.floor)

    @property
    def tables(self) -> Sequence[Table]:
        return self.algorithm.entry.tables(self.setting)

    def check(self) -> None:
        """Refuse a combination that has no meaning."""
        self._check_arms()
        try:
            self.algorithm.entry.check(self.setting)
        except InputError as error:
            raise InputError(f"{self}: {error}") from None

    def _check_arms(self) -> None:
        arms = self.problem.arms
        if len(self.delay.laws) not in (1, arms):
            raise InputError(f"{self}: the delay has {len(self.delay.laws)} models, so it needs as many arms")
        if sum(self.algorithm.floors(arms)) > 1 + 1e-9:
            raise InputError(f"{self}: the arms' floors add up to more than 1")

    def policy(self, supplies: Supplies | None = None) -> Policy:
        bare = self.algorithm.entry.build(self.setting, supplies or Supplies())
        return self.algorithm.guard(bare, self.problem.arms)

    def live_policy(self, state: State, pulls: int) -> Policy:
        """The same policy, for so many more pulls of one real game."""
        algorithm = self.algorithm
        if algorithm.entry.needs_history or algorithm.form == "qpmd":
            raise InputError(f"{algorithm.label} needs more than counts. Use ts")
        if self.setting.lateness:
            raise InputError(
                f"{algorithm.label} reads pulls' ages under this delay, which only a simulation can do. "
                "Give it `ages: false`, both to design the trial and to run it"
            )
        self._check_arms()
        return algorithm.guard(algorithm.entry.build_live(self.setting, state, pulls), self.problem.arms)
