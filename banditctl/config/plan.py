"""A plan for a live test, in its own units. `banditctl trial` knows it by the key `visitors`."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from banditctl.algorithms.algorithm import Algorithm
from banditctl.algorithms.catalogue import EQUAL_RANDOMISATION
from banditctl.config.algorithms import Algorithms, built_in
from banditctl.config.document import Document
from banditctl.config.plugins import plugin_reader
from banditctl.config.schema import OnePrior, Rate, Rates, Seed, validate
from banditctl.config.values import Section, Text, listed, one_or_more, real, shown, whole
from banditctl.errors import InputError

HOURS = 24
_MOST_TICKS, _MOST_ARMS, _MOST_VISITORS, _MOST_ROWS = 2048, 100, 10**9, 500
_UNITS = {"minute": 1 / 1440, "hour": 1 / HOURS, "day": 1, "week": 7}


def _in_days(value: Any) -> Any:
    if not (match := re.fullmatch(r"([0-9._]+)\s*([a-z]+)", str(value).strip().lower())):
        return value
    for unit, days in _UNITS.items():
        if unit.startswith(match[2].removesuffix("s")) and match[2] not in ("m", "s", "ms"):
            return float(match[1]) * days
    raise ValueError(f"expected days, or a time such as 30min, 6h, 7d or 2w, not {shown(value)}")


_Days = real(gt=0, le=100_000)
Duration = Annotated[_Days, BeforeValidator(_in_days, json_schema_input_type=_Days | str)]


class TimeToConvert(Section):
    """A gamma law, or a table. Either is cut off at the window."""

    mean: Duration | None = None
    shape: real(ge=0.01, le=1000) = 1.0
    """1 is exponential. Below that is a rush and a long tail, and above it a hump."""
    by_day: Annotated[listed(real(ge=0), min_length=1), AfterValidator(tuple)] | None = None
    """The conversions in the first 24 hours after a visit, the second, and so on, in any unit."""

    @model_validator(mode="after")
    def _one_kind(self) -> TimeToConvert:
        if bool(self.mean) == any(self.by_day or ()):
            raise ValueError("give either mean, or by_day with some conversions")
        return self


_Time = Annotated[
    TimeToConvert,
    BeforeValidator(
        lambda value: value if isinstance(value, dict) else {"mean": value},
        json_schema_input_type=TimeToConvert | Duration,
    ),
]


class PlanConfig(Section):
    """A banditctl plan for a live test."""

    title: Text | None = None
    algorithms: Algorithms = Field(default="ts", validate_default=True)
    floor: Rate = 0.0
    """The least weight of each arm."""
    prior: OnePrior | None = None
    rates: Rates
    """Sets of true chances to convert within the window. The first arm is the control."""
    visitors: whole(1, _MOST_VISITORS)
    """A day."""
    days: whole(1, _MOST_TICKS)
    update_every: Duration = 1.0
    """How often the weights change and a verdict is sought."""
    window: Duration | None = None
    """The time that a visitor has to convert. Without it, outcomes are known at once."""
    time_to_convert: one_or_more(_Time) | None = None
    """For all arms, or one for each."""
    drift: one_or_more(real(ge=1e-3, le=1e3)) = [1.0]
    """Every arm's odds are multiplied by a factor that moves linearly through these values."""
    also_waiting: bool = False
    """Also play each algorithm on pooled counts that wait out the window."""
    runs: whole(2, 10**7) = 2000
    seed: Seed = 0

    @property
    def ticks_a_day(self) -> int:
        return max(round(1 / self.update_every), 1)


@dataclass(frozen=True)
class Design:
    algorithm: Algorithm
    waiting: bool = False

    @property
    def label(self) -> str:
        return self.algorithm.label + (", waiting" if self.waiting else "")


@dataclass(frozen=True)
class Plan:
    title: str
    test: PlanConfig
    designs: tuple[Design, ...]  # the even split is first
    config: Mapping[str, Any]  # as it was given


def build_plan(document: Document) -> Plan:
    test: PlanConfig = validate(document, PlanConfig)
    read_plugin = plugin_reader(document.folder)
    try:
        algorithms = [
            replace(algorithm, floor=max(algorithm.floor, test.floor))
            for model in test.algorithms
            for algorithm in model.algorithms(read_plugin)
        ]
    except InputError as error:
        raise document.error(("algorithms",), str(error)) from None
    for key, fault in _faults(test, algorithms):
        raise document.error((key,), fault)
    designs = [Design(built_in(EQUAL_RANDOMISATION))]
    for algorithm in filter(lambda algorithm: algorithm.entry.adapts, algorithms):
        designs += [Design(algorithm), Design(algorithm, waiting=True)][: 1 + test.also_waiting]
    unique = {(design, design.label): design for design in designs}.values()
    return Plan(test.title or Path(document.source).stem, test, tuple(unique), document.data)


def _faults(test: PlanConfig, algorithms: list[Algorithm]) -> Iterator[tuple[str, str]]:
    arms, every = {len(rates) for rates in test.rates}, test.update_every
    if max(arms) > _MOST_ARMS or len(test.rates) * len(algorithms) > _MOST_ROWS:
        yield (
            "rates",
            f"a plan is limited to {_MOST_ARMS} arms, and {_MOST_ROWS} sets of rates and algorithms",
        )
    if test.visitors * test.days > _MOST_VISITORS:
        yield "visitors", f"a plan is limited to {_MOST_VISITORS:,} visitors in all"
    if abs((ticks := every * test.ticks_a_day) - round(ticks)) > 1e-6:
        yield "update_every", "must be whole days, or fit a whole number of times into a day"
    if test.days * test.ticks_a_day > _MOST_TICKS:
        yield "update_every", f"a plan is limited to {_MOST_TICKS:,} updates"
    if (test.window is None) != (test.time_to_convert is None):
        yield "window" if test.window else "time_to_convert", "give window and time_to_convert together"
    times = test.time_to_convert or []
    if len(times) > 1 and arms != {len(times)}:
        yield "time_to_convert", "give one time, or one for each arm"
    if any(time.by_day and not any(time.by_day[: math.ceil(test.window or 0)]) for time in times):
        yield "time_to_convert", "by_day has no conversions within the window"
    for algorithm in algorithms:
        entry = algorithm.entry
        if (
            entry.needs_history
            or entry.knows_horizon
            or getattr(entry, "table", None)
            or algorithm.form == "qpmd"
        ):
            yield "algorithms", f"{algorithm.label} is made for small trials, and cannot be planned. Use ts"
        if algorithm.at_looks:
            yield "algorithms", "a plan has no looks. Its weights change as update_every says"
        if sum(algorithm.floors(max(arms))) > 1 + 1e-9:
            yield "floor" if test.floor else "algorithms", "the arms' floors add up to more than 1"
