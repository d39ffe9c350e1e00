"""A trial: its designs in each scenario, beside equal randomisation, and its protocol."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from banditctl.algorithms.algorithm import Algorithm
from banditctl.algorithms.catalogue import EQUAL_RANDOMISATION
from banditctl.config.document import Document
from banditctl.config.grid import check_labels, expand
from banditctl.config.plugins import plugin_reader
from banditctl.config.schema import Grid, validate
from banditctl.config.trial_schema import CALIBRATE, SHARE, TrialConfig
from banditctl.config.values import shown
from banditctl.model.delays import ACCRUAL, Delay, Law
from banditctl.model.problem import Prior, Problem
from banditctl.model.protocol import Equivalence, Futility, Protocol
from banditctl.model.quadrature import LEAST_SHAPE
from banditctl.simulation.cell import Cell

_MAX_CELLS, _MAX_LOOKS, _MAX_ARMS = 500, 200, 100
_BURN_IN_ROUNDS = 3
_NO_CONTROL = "none"


@dataclass(frozen=True)
class Trial:
    """Its cells hold the rates of the good outcome, whichever way the config states them."""

    title: str
    cells: tuple[Cell, ...]
    listed: tuple[str, ...]  # the labels of the config's own designs
    protocol: Protocol
    names: tuple[str, ...] | None
    lower_is_better: bool
    accrual: float | None
    follow_up: float | None
    null_rates: tuple[float, ...] | None
    runs: int
    seed: int
    power: float | None
    config: Mapping[str, Any]  # as it was given
    text: str  # of the file, if there was one

    def stated(self, rate: float) -> float:
        """From the rate of the good outcome to the config's terms, or back."""
        return _turned(rate) if self.lower_is_better else rate

    def as_stated(self, problem: Problem) -> Problem:
        return _turned_problem(problem) if self.lower_is_better else problem

    def arm_names(self, arms: int) -> tuple[str, ...]:
        if self.names:
            return self.names
        if self.protocol.has_control:
            return "control", *(["treatment"] if arms == 2 else [f"arm {n}" for n in range(2, arms + 1)])
        return tuple(f"arm {n}" for n in range(1, arms + 1))

    @property
    def direction(self) -> str:
        if self.lower_is_better:
            return "Rates are those of a bad event, so lower is better. A success is a patient who avoids it."
        return "Rates are those of a success, so higher is better."


def _turned(rate: float) -> float:
    return round(1 - rate, 12)


def _turned_problem(problem: Problem) -> Problem:
    priors = tuple(Prior(beta, alpha) for alpha, beta in problem.priors)
    return replace(problem, priors=priors, rates=problem.rates and tuple(map(_turned, problem.rates)))


def _delays(document: Document, config: TrialConfig) -> list[Delay]:
    delays = config.delays or [Delay.fixed(0)]
    if config.accrual is not None or config.follow_up is not None or config.arrivals == "random":
        if config.delays or config.accrual is None or config.follow_up is None:
            raise document.error(("accrual",), "give accrual and follow_up together, in place of delays")
        lag = config.accrual * config.follow_up
        delays = [Delay.of(Law(ACCRUAL, (lag,))) if config.arrivals == "random" else Delay.fixed(round(lag))]

    if any(law.window is not None for delay in delays for pair in delay.laws for law in pair) and (
        config.dropout or config.better == "lower"
    ):
        raise document.error(
            ("delays",), "a window reports only successes, so it takes neither dropout nor better: lower"
        )

    def with_dropout(law: Law) -> Law:
        return replace(law, lost=law.lost + config.dropout - law.lost * config.dropout)

    # The config's `success` is the event whose rate it states.
    laws = ([pair[:: -1 if config.better == "lower" else 1] for pair in delay.laws] for delay in delays)
    return [Delay(tuple((with_dropout(bad), with_dropout(good)) for bad, good in pairs)) for pairs in laws]


def _check_arms(document: Document, config: TrialConfig) -> None:
    names, sizes = config.names or [], {len(rates) for rates in config.rates}
    if max(sizes) > _MAX_ARMS:
        raise document.error(("rates",), f"a trial is limited to {_MAX_ARMS} arms")
    if names and sizes != {len(names)}:
        raise document.error(("names",), f"each set of rates must have one for each of the {len(names)} arms")
    if len({name.casefold() for name in names}) < len(names):
        raise document.error(("names",), "two arms have the same name")
    if config.control and config.control.lower() != _NO_CONTROL and [config.control] != names[:1]:
        fault = f"the control is the first arm. List {shown(config.control)} first in names and in rates"
        if config.control not in names and re.fullmatch(SHARE, config.control):
            fault = "this names an arm. The control's share belongs inside algorithms"
        raise document.error(("control",), fault)
    if config.power and all(len(set(rates)) == 1 for rates in config.rates):
        raise document.error(("power",), "a search for power needs rates that differ")


def _protocol(document: Document, config: TrialConfig) -> Protocol:
    test, stop, looks = config.test, config.stop, tuple(sorted(config.looks or ()))
    has_control, alpha = (config.control or "").lower() != _NO_CONTROL, test.alpha or 0.05
    tuned = tuple(name for name in ("superiority", "inferiority") if getattr(stop, name) == CALIBRATE)
    faults = {
        ("looks", f"at most {_MAX_LOOKS} are allowed"): len(looks) > _MAX_LOOKS,
        ("looks", "one is past the largest number of patients"): looks and looks[-1] > max(config.horizons),
        ("stop", "these rules need looks"): not looks
        and (stop.spending or stop.inferiority or stop.futility),
        ("stop", "futility needs a control. Use inferiority"): stop.futility and not has_control,
        ("test", "critical is a fixed threshold, so it cannot go with spending or superiority"): test.critical
        and (stop.spending or stop.superiority),
        (
            "test",
            "a fixed superiority sets its own error. Write superiority: calibrate to meet alpha",
        ): test.alpha and stop.superiority not in (None, CALIBRATE),
    }
    for (key, message), found in faults.items():
        if found:
            raise document.error((key,), message)
    first_guess = alpha / (2 + len(looks) ** 0.5)
    return Protocol(
        has_control=has_control,
        alpha=alpha,
        sides=test.sides,
        critical=test.critical,
        drift=config.drift and replace(config.drift, of_failure=config.better == "lower"),
        looks=looks,
        spending=stop.spending,
        superiority=1 - first_guess if "superiority" in tuned else stop.superiority,
        inferiority=first_guess if "inferiority" in tuned else stop.inferiority,
        tuned=tuned,
        equivalence=Equivalence(**dict(stop.equivalence)) if stop.equivalence else None,
        futility=Futility(stop.futility.probability, stop.futility.after == "all") if stop.futility else None,
    )


def _design(document: Document, cell: Cell, protocol: Protocol, lower_is_better: bool) -> Cell:
    algorithm, problem = cell.algorithm, cell.problem
    faults = {
        "at_looks needs looks": algorithm.at_looks and not protocol.looks,
        "at_looks needs probabilities with a formula, as those of ts and brar have": algorithm.at_looks
        and not algorithm.entry.has_formula(algorithm.form),
        "it protects a control, and there is none": algorithm.control and not protocol.has_control,
        "its queues cannot follow arms that are dropped": algorithm.form == "qpmd" and protocol.looks,
        f"equivalence needs priors of at least {LEAST_SHAPE}": protocol.equivalence
        and min(map(min, problem.priors)) < LEAST_SHAPE,
    }
    for message, found in faults.items():
        if found:
            raise document.error(("algorithms",), f"{algorithm.label}: {message}")
    if algorithm.burn_in and not algorithm.burn_in_rounds:
        algorithm = replace(algorithm, burn_in_rounds=_BURN_IN_ROUNDS)
    return replace(
        cell, algorithm=algorithm, problem=_turned_problem(problem) if lower_is_better else problem
    )


def build_trial(document: Document) -> Trial:
    config: TrialConfig = validate(document, TrialConfig)
    _check_arms(document, config)
    protocol, lower = _protocol(document, config), config.better == "lower"
    axes = {key: getattr(config, key) for key in ("algorithms", "rates", "priors", "horizons", "conventions")}
    grid = Grid.model_construct(**axes, delays=_delays(document, config))
    stated = expand(document, grid, (), _MAX_CELLS, plugin_reader(document.folder), protocol.drift)
    designs = [_design(document, cell, protocol, lower) for cell in stated]
    equal = [replace(cell, algorithm=Algorithm.named(EQUAL_RANDOMISATION)) for cell in designs]
    cells = tuple({(cell, cell.algorithm.label): cell for cell in [*equal, *designs]}.values())
    check_labels(document, cells)
    null_rates = config.test.null_rates
    return Trial(
        title=config.title or Path(document.source).stem,
        cells=cells,
        listed=tuple(dict.fromkeys(cell.algorithm.label for cell in designs)),
        protocol=protocol,
        names=config.names and tuple(config.names),
        lower_is_better=lower,
        accrual=config.accrual,
        follow_up=config.follow_up,
        null_rates=null_rates and tuple(map(_turned, null_rates) if lower else null_rates),
        runs=config.runs,
        seed=config.seed,
        power=config.power,
        config=document.data,
        text=document.text,
    )
