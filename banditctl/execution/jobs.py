"""A job is a family of games. This says what they cost, and how many of them advance together."""

import functools
from dataclasses import dataclass, field

from banditctl.policies.entry import Cost
from banditctl.policies.plugin import Plugin
from banditctl.simulation.ages import longest_wait
from banditctl.simulation.calendar import most_in_transit
from banditctl.simulation.cell import Cell
from banditctl.simulation.loop import Watch
from banditctl.simulation.regrets import Regrets
from banditctl.simulation.tally import STEP_BYTES

_GENERATOR_GAMES, _GENERATOR_ARMS = 4096, 1 << 16  # the most that share one NumPy generator
_CACHED_ARMS = 60_000  # summed over the games, whose state then stays in a core's own cache
_LEAST_GAMES = 250  # below this, Python's share of a step outweighs the misses
_WORLD_BYTES = 1 << 27
_ADVANCE_SECONDS = 0.5  # the longest that a world goes without a chance to report
_GAME_BYTES, _ARM_BYTES, _EVENT_BYTES, _AGE_BYTES = 48, 32, 4, 15
_PULL_BYTES, _LAW_BYTES = 30, 70  # for each pull: in any world, and for each of a calendar's laws
_ROUND_GAMES = 10**5, 10**6, 10**7
_SAMPLE_GAMES = 4096
_PULL_NANOSECONDS, _CALENDAR_NANOSECONDS = 2, 4


@dataclass(frozen=True)
class Job:
    """A family of games, numbered from 0. Each game's result depends on these fields and its number alone."""

    cell: Cell
    seed: object
    watch: Watch = field(default_factory=Regrets)

    @functools.cached_property
    def _cost(self) -> Cost:
        return self.watch.cost(self.cell)

    @functools.cached_property
    def bytes_per_game(self) -> int:
        """While it is played."""
        cell = self.cell
        events = most_in_transit(cell.delay, cell.algorithm.block, cell.horizon)
        events *= min(1, 3 * cell.problem.arms * self.advances / cell.horizon)  # cohorts travel as counts
        ages = longest_wait(cell) if cell.algorithm.entry.reads_ages(cell.setting) else 0
        world = _GAME_BYTES + _ARM_BYTES * cell.problem.arms + _EVENT_BYTES * events + _AGE_BYTES * ages
        return int(world) + self._cost.bytes_per_game

    @functools.cached_property
    def sums_bytes(self) -> int:
        return STEP_BYTES * self.watch.steps(self.cell)

    @functools.cached_property
    def shared_bytes(self) -> int:
        """While any number of its games are played."""
        cell = self.cell
        has_calendar = cell.delay.constant is None or cell.algorithm.block > 1
        laws = len({law for pair in cell.delay.laws for law in pair}) if has_calendar else 0
        by_pull = self.advances * (_PULL_BYTES + _LAW_BYTES * laws)
        return self._cost.shared_bytes + by_pull + 4 * self.sums_bytes

    @property
    def kept_bytes_per_game(self) -> int:
        return self.watch.bytes_per_game(self.cell)

    @property
    def reading(self) -> str:
        """For a plug-in, the name of the one command that may take its stored games on trust."""
        base = self.cell.algorithm.base
        return base.reading if isinstance(base, Plugin) else ""

    @property
    def alignment(self) -> int:
        """A generator serves a whole world, so its worlds must always start at the same games."""
        if self.cell.algorithm.entry.shares_generator:
            return min(_GENERATOR_GAMES, _GENERATOR_ARMS // self.cell.problem.arms)
        return 1

    @property
    def cuts(self) -> list[int]:
        """Where checkpoints always end: after a plug-in's sample to replay, and for sweeps of fewer games."""
        sample = [_SAMPLE_GAMES // self.alignment * self.alignment] if self.reading else []
        return [*sample, *(_ROUND_GAMES if self.alignment == 1 else ())]

    @functools.cached_property
    def games_at_once(self) -> int:
        """In one world: few enough for the CPU's caches, enough to pay for a table."""
        if self.alignment > 1:
            return self.alignment
        games = max(self._cost.games_at_once or _CACHED_ARMS // self.cell.problem.arms, _LEAST_GAMES)
        brisk = int(_ADVANCE_SECONDS * self.advances / self.seconds_per_game)
        return max(min(games, brisk, _WORLD_BYTES // self.bytes_per_game), 16)

    @functools.cached_property
    def advances(self) -> int:
        return self.watch.advances(self.cell)

    @property
    def seconds_per_game(self) -> float:
        """A rough cost on one core."""
        world = _PULL_NANOSECONDS + _CALENDAR_NANOSECONDS * (self.cell.delay.constant is None)
        return 1e-9 * self.advances * (world + self._cost.nanoseconds)
