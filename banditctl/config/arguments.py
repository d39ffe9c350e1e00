"""The arguments of the Python API and of `recommend`, which go through the same checks as a config."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, model_validator

from banditctl.algorithms.algorithm import Algorithm
from banditctl.config.algorithms import Algorithms
from banditctl.config.document import Document
from banditctl.config.plugins import plugin_reader
from banditctl.config.schema import Figure, Priors, Rate, Seed, validate
from banditctl.config.values import MAX_ARMS, MAX_HORIZON, Count, Section, Text, listed, real, whole
from banditctl.errors import InputError
from banditctl.model.problem import UNIFORM, Prior

Counts: Any = listed(Count, max_length=MAX_ARMS)


def figure_changes(size: object, font_size: object, kind: object) -> dict[str, Any]:
    given = Document.of("", {"size": size, "font_size": font_size, "kind": kind})
    return validate(given, Figure).model_dump(exclude_defaults=True)


class _Arms(Section):
    successes: Counts
    failures: Counts
    pending: Counts | None = None
    names: listed(str) | None = None
    prior: Priors | None = None

    @model_validator(mode="after")
    def _one_for_each_arm(self) -> Self:
        columns = self.successes, self.failures, self.pending, self.names
        if len({len(column) for column in columns if column is not None}) > 1:
            raise ValueError("the counts and names must have one entry for each arm")
        if sum(self.successes) + sum(self.failures) + sum(self.pending or []) > 10**9:
            raise ValueError("the counts are past the limit of 1,000,000,000 pulls")
        return self

    def priors(self) -> tuple[Prior, ...]:
        given: list[Prior] = []
        for entry in self.prior or [UNIFORM]:
            given += [entry] if isinstance(entry, Prior) else entry
        if len(given) not in (1, len(self.successes)):
            raise InputError(f"give one prior, or one for each of the {len(self.successes)} arms")
        return tuple(given * (len(self.successes) // len(given)))


class StateConfig(_Arms):
    pulls_left: whole(1, MAX_HORIZON)
    gamma: real(gt=0, le=1)

    def posteriors(self) -> tuple[Prior, ...]:
        return tuple(map(Prior.after, self.priors(), self.successes, self.failures, strict=True))


class LiveConfig(_Arms):
    algorithm: Algorithms
    horizon: whole(1, 10**9) | None = None
    batch: whole(1, 100_000) = 1
    traffic: whole(1, 10**9) | None = None
    floor: Rate = 0.0
    seed: Seed | None = None

    def chosen(self) -> Algorithm:
        read_plugin = plugin_reader(Path())
        algorithms = [algorithm for model in self.algorithm for algorithm in model.algorithms(read_plugin)]
        if len(algorithms) > 1:
            raise InputError("give one algorithm, with one value for each parameter")
        if algorithms[0].at_looks:
            raise InputError(f"{algorithms[0].label} changes at a trial's looks, so it needs --design")
        return algorithms[0]


_Patient = Annotated[Text, BeforeValidator(lambda patient: str(patient).strip())]


def _patients(given: object) -> list[object]:
    return list(given) if isinstance(given, list | tuple) else [*str(given).split(",")]


class DesignArguments(Section):
    """Of the functions that follow a trial's design."""

    algorithm: Text | None = None
    horizon: whole(1, MAX_HORIZON) | None = None
    batch: whole(1, 100_000) = 1
    seed: Seed | None = None
    patient: _Patient | None = None
    corrected: Annotated[list[_Patient], BeforeValidator(_patients)] = []
    record: str | None = None
    final: bool = False
