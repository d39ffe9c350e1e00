"""The observers of simulated trials: one applies the rules, and one records each look's statistics."""

import math
from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from banditctl.model.protocol import Protocol
from banditctl.model.state import PULLS, State
from banditctl.policies.entry import Cost
from banditctl.simulation.by_cohort import ByCohort, cohort_ends
from banditctl.simulation.by_pull import ByPull
from banditctl.simulation.cell import Cell
from banditctl.simulation.loop import Observer, Watch
from banditctl.simulation.tally import Tally, empty_steps
from banditctl.simulation.world import World
from banditctl.trial.comparison import compare
from banditctl.trial.rules import Fate, Rules

_NO_MORE = np.iinfo(np.int32).max
_PATIENCE = 4  # times the trial's size: a look that takes longer gives way to the final analysis
_COHORT_NANOSECONDS, _POSTERIOR_NANOSECONDS = 150, 600  # for each arm


@dataclass(frozen=True)
class _TrialWatch(Watch):
    rules: Rules

    def world(self, cell: Cell, seed: object, numbers: range) -> World:
        looks, last = self.rules.looks, self.rules.patients
        if ends := cohort_ends(cell, looks, last):
            return ByCohort(cell, seed, numbers, last, ends)
        laws = {law for pair in cell.delay.laws for law in pair} if looks else ()
        waits = (
            int((law.cdf(_PATIENCE * last) < 1 - 1e-9).sum()) + law.batch + cell.algorithm.block
            for law in laws
        )
        return ByPull(cell, seed, numbers, last, last + max(waits, default=0))

    def advances(self, cell: Cell) -> int:
        return len(cohort_ends(cell, self.rules.looks, self.rules.patients) or range(self.rules.patients))

    def cost(self, cell: Cell) -> Cost:
        cost, advances, arms = super().cost(cell), self.advances(cell), cell.problem.arms
        looking = _POSTERIOR_NANOSECONDS * arms * len(self.rules.looks) / advances
        if advances < self.rules.patients:
            return Cost(
                _COHORT_NANOSECONDS * arms + looking + (0 if cell.algorithm.at_looks else cost.nanoseconds)
            )
        return cost._replace(
            nanoseconds=looking + (2 * arms if cell.algorithm.at_looks else cost.nanoseconds)
        )


class _Looker(Observer):
    """Counts every outcome, however late, and finds the games that have reached a look."""

    def __init__(self, rules: Rules, world: World) -> None:
        self.rules, games = rules, world.state.games
        self.counts, self.successes = np.zeros_like(world.state.counts[:PULLS]), np.zeros(games, np.int32)
        self._needs = np.array([*rules.looks, _NO_MORE], np.int32)
        self.next_need = np.full(games, self._needs[0])
        self._soonest = int(self._needs[0])
        self.fates = np.zeros((world.state.arms, games), np.int8)

    def record(self, world: World) -> None:
        world.add_last_outcomes(self.counts, self.successes)

    def examine(self, world: World) -> np.ndarray | None:
        if world.state.t < self._soonest:
            return None
        settled = world.state.counts[:PULLS].sum(axis=(0, 1), dtype=world.state.counts.dtype)
        if not (games := np.flatnonzero((settled >= self.next_need) & (settled < self.rules.patients))).size:
            return None
        looks = self._needs.searchsorted(settled[games], "right") - 1  # the latest, if several come at once
        self.next_need[games] = self._needs[looks + 1]
        going_on = self.look(world, games, looks)
        self._soonest = int(self.next_need.min())
        return going_on if going_on.size else None

    def _drop_arms(self, state: State, games: np.ndarray, fates: np.ndarray) -> None:
        """A game that is over plays on with all its arms."""
        playing = (fates == Fate.OPEN) | self.rules.are_over(fates)
        if state.in_play is None and not playing.all():
            state.in_play = np.ones(self.fates.shape, np.bool_)
        if state.in_play is not None:
            state.in_play[:, games] = playing

    @abstractmethod
    def look(self, world: World, games: np.ndarray, looks: np.ndarray) -> np.ndarray:
        """Returns the games that go on."""


@dataclass(frozen=True)
class Monitoring(_TrialWatch):
    """Keeps each trial's `counts` and `successes`, those who overran a stop included; its `last_look` and
    the time `elapsed`; and each arm's `fates` and highest and lowest `evidence`."""

    def observer(self, cell: Cell, world: World) -> Observer:
        return _Monitor(self.rules, world)

    def bytes_per_game(self, cell: Cell) -> int:
        return 9 + (15 if cell.horizon < 1 << 15 else 21) * cell.problem.arms


class _Monitor(_Looker):
    def __init__(self, rules: Rules, world: World) -> None:
        super().__init__(rules, world)
        arms, games = world.state.arms, world.state.games
        self.is_running = np.ones(games, np.bool_)
        self.kept = {
            "counts": np.empty_like(self.counts),
            "successes": np.empty_like(self.successes),
            "last_look": np.empty(games, np.uint8),
            "elapsed": np.empty(games, np.float32),
            "fates": self.fates,
            "evidence": np.full((2, arms, games), np.nan, np.float32),
        }

    def _judge(self, state: State, games: np.ndarray, looks: np.ndarray) -> np.ndarray:
        fates, (highest, lowest) = self.fates.take(games, axis=1), self.kept["evidence"]
        evidence = self.rules.judge(state, looks, fates)
        self.fates[:, games] = fates
        highest[:, games] = np.fmax(highest.take(games, axis=1), evidence)
        lowest[:, games] = np.fmin(lowest.take(games, axis=1), evidence)
        return fates

    def _stop(self, world: World, games: np.ndarray, looks: np.ndarray) -> None:
        """The world plays on, but nothing more of these games is kept."""
        ended = {"counts": self.counts, "successes": self.successes, "elapsed": world.elapsed()}
        for name, values in ended.items():
            self.kept[name][..., games] = values[..., games]
        self.kept["last_look"][games], self.next_need[games], self.is_running[games] = looks, _NO_MORE, False
        self.finished = not self.is_running.any()

    def look(self, world: World, games: np.ndarray, looks: np.ndarray) -> np.ndarray:
        fates = self._judge(world.state.select(games), games, looks)
        over = self.rules.are_over(fates)
        self._stop(world, games[over], looks[over])
        self._drop_arms(world.state, games, fates)
        return games[~over]

    def tally(self, world: World) -> Tally:
        if (games := np.flatnonzero(self.is_running)).size:
            counts, looks = self.counts.take(games, axis=2), np.full(games.size, len(self.rules.looks))
            self._judge(State(world.last, with_pulls(counts), world.state.keys[games]), games, looks)
            self._stop(world, games, looks)
        return Tally(world.state.games, empty_steps(0), self.kept)


def with_pulls(settled: np.ndarray) -> np.ndarray:
    """The counts of a trial in which nothing is pending."""
    return np.concatenate([settled, settled.sum(axis=0, keepdims=True, dtype=settled.dtype)])


def tested_looks(protocol: Protocol, patients: int) -> range:
    final = len(protocol.looks_before(patients))
    return range(0 if protocol.spending else final, final + 1)


@dataclass(frozen=True)
class Statistics(_TrialWatch):
    """Keeps `z` and `bands`, [tested look, arm, game], for some arms of trials that no claim stops.

    If the rules have a boundary they drop arms, whose z is 0 from then on.
    """

    arms: tuple[int, ...]

    def observer(self, cell: Cell, world: World) -> Observer:
        return _Recorder(self.rules, world, list(self.arms))

    def bytes_per_game(self, cell: Cell) -> int:
        return 5 * len(self.arms) * len(tested_looks(self.rules.protocol, self.rules.patients))


class _Recorder(_Looker):
    def __init__(self, rules: Rules, world: World, arms: list[int]) -> None:
        super().__init__(rules, world)
        shape = len(tested_looks(rules.protocol, rules.patients)), len(arms), world.state.games
        self.arms, self.z, self.bands = arms, np.full(shape, math.nan, np.float32), np.zeros(shape, np.uint8)

    def _compare(self, counts: np.ndarray, fates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        z, bands = compare(counts, self.rules.protocol)
        if self.rules.boundary:
            z *= (fates == Fate.OPEN) & ~self.rules.are_over(fates)
        return z[self.arms], bands[self.arms]

    def look(self, world: World, games: np.ndarray, looks: np.ndarray) -> np.ndarray:
        fates = self.fates.take(games, axis=1)
        if self.rules.protocol.spending:
            z, bands = self._compare(world.state.counts.take(games, axis=2), fates)
            self.z[looks, :, games], self.bands[looks, :, games] = z.T, bands.T
        if self.rules.boundary:
            self.rules.judge(world.state.select(games), looks, fates)
            claims = fates == Fate.BETTER
            claims[self.arms] |= fates[self.arms] == Fate.WORSE
            fates[claims] = Fate.OPEN  # as they would be under a higher threshold
            self.fates[:, games] = fates
            self._drop_arms(world.state, games, fates)
        return games

    def tally(self, world: World) -> Tally:
        self.z[-1], self.bands[-1] = self._compare(self.counts, self.fates)
        return Tally(world.state.games, empty_steps(0), {"z": self.z, "bands": self.bands})
