"""When outcomes arrive. With delay d, the pull at t is first known to the decision at t + d + 1."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from banditctl.system.cache import digest

ACCRUAL = "accrual"  # a trial's own kind of law: the random arrivals, so many on average, during a follow-up
_COMPARED_LAGS = 1000, 1_000_000  # a quick look, and then the longest game
_LISTED = 8  # the most observed delays that a label spells out


def _geometric(lags: np.ndarray, mean: float) -> np.ndarray:
    return 1 - (mean / (1 + mean)) ** (lags + 1)


def _poisson(lags: np.ndarray, mean: float) -> np.ndarray:
    with np.errstate(divide="ignore"):
        log_ratios = np.log(mean / lags[1:])
    return np.cumsum(np.exp(np.concatenate([[0], np.cumsum(log_ratios)]) - mean))


def _uniform(lags: np.ndarray, low: float, high: float) -> np.ndarray:
    return np.clip((lags - low + 1) / (high - low + 1), 0, 1)


def _pareto(lags: np.ndarray, scale: float, shape: float) -> np.ndarray:
    """The whole part of a Pareto variable whose least value is `scale`."""
    return 1 - np.minimum(scale / (lags + 1), 1) ** shape


def _empirical(lags: np.ndarray, *observed: float) -> np.ndarray:
    return np.searchsorted(np.sort(observed), lags, side="right") / len(observed)


# P(delay ≤ lag) for each law. A batch adds no lag of its own: its outcomes wait for the batch to end.
DISTRIBUTIONS: dict[str, Callable[..., np.ndarray]] = {
    "constant": _empirical,
    "geometric": _geometric,
    "poisson": _poisson,
    "uniform": _uniform,
    "pareto": _pareto,
    "empirical": _empirical,
    "batch": lambda lags, size: np.ones(lags.size),
}


@dataclass(frozen=True)
class Law:
    """The delay of one kind of outcome. A share `lost` never arrives, and is written off when due.

    A success with a `window` is missed if it is lost or later than that. It then passes for a failure, when
    the window closes.
    """

    kind: str
    parameters: tuple[float, ...]
    lost: float = 0.0
    window: int | None = None

    @property
    def batch(self) -> int:
        return int(self.parameters[0]) if self.kind == "batch" else 1

    @functools.cached_property
    def _in_time(self) -> float:
        return 1.0 if self.window is None else min(replace(self, window=None).cdf(self.window + 1)[-1], 1.0)

    @property
    def never(self) -> float:
        """The share that is lost or missed."""
        return self.lost + (1 - self.lost) * (1 - self._in_time)

    def cdf(self, horizon: int) -> np.ndarray:
        """Of those that are not missed."""
        cdf = DISTRIBUTIONS["poisson" if self.kind == ACCRUAL else self.kind](
            np.arange(horizon), *self.parameters
        )
        if self.window is None:
            return cdf
        return np.divide(cdf, self._in_time, out=np.ones(horizon), where=cdf < self._in_time)

    @functools.lru_cache(maxsize=256)  # noqa: B019
    def mean_wait(self, horizon: int) -> float:
        """In pulls, counting none beyond the horizon."""
        return float((1 - self.cdf(horizon)).sum()) + self.batch // 2

    def __str__(self) -> str:
        """Distinct laws have distinct labels, with every digit that a user can type."""
        values = self.parameters
        text = ",".join(f"{value:.15g}" for value in values[:_LISTED])
        if len(values) > _LISTED:
            text = f"{len(values)} values, mean {np.mean(values):.6g}, id {digest(sorted(values))[:8]}"
        if self.kind != "constant":
            text = f"{self.kind}({text})"
        if self.window is not None:
            text += f" window {self.window}"
        return f"{text} lost {self.lost:.15g}" if self.lost else text


@dataclass(frozen=True)
class Delay:
    """The laws of (failures, successes): one pair for all arms, or one for each arm."""

    laws: tuple[tuple[Law, Law], ...]

    @classmethod
    def of(cls, law: Law) -> Delay:
        return cls(((law, law),))

    @classmethod
    def fixed(cls, pulls: int) -> Delay:
        return cls.of(Law("constant", (float(pulls),)))

    @property
    def constant(self) -> int | None:
        """The number of pulls, if every outcome takes exactly as long."""
        law, *others = {law for pair in self.laws for law in pair}
        return int(law.parameters[0]) if law.kind == "constant" and not law.lost and not others else None

    @functools.cached_property
    def depends_on_outcome(self) -> bool:
        """Whatever the horizon, so that a short game is the start of a long one."""
        return any(
            (failure.never, failure.batch) != (success.never, success.batch)
            or any((failure.cdf(lags) != success.cdf(lags)).any() for lags in _COMPARED_LAGS)
            for failure, success in self.laws
            if failure != success
        )

    def law(self, arm: int, success: int) -> Law:
        return self.laws[arm % len(self.laws)][success]

    def __str__(self) -> str:
        return " | ".join(
            str(success)
            if success == failure or success.window is not None
            else f"success {success}, failure {failure}"
            for failure, success in self.laws
        )
