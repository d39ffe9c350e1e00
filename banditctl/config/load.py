"""A config, expanded into its cells."""

import itertools
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from banditctl.config.algorithms import built_in
from banditctl.config.document import Document, Place, read_document
from banditctl.config.schema import Grid, SweepConfig, Test, TrialConfig, validate
from banditctl.config.values import MAX_CELLS, shown, spelling, suggestion
from banditctl.errors import InputError
from banditctl.model.delays import Delay
from banditctl.model.problem import UNIFORM, Prior, Problem
from banditctl.policies.catalogue import Algorithm
from banditctl.policies.cell import Cell
from banditctl.simulation import exact

Source = str | os.PathLike[str] | Mapping[str, Any]

_DEFAULT_RUNS = 100_000
_DEFAULT_RUNS_FOR_PRECISION = 100_000_000
_MAX_ARMS_IN_ALL = 2_000_000  # summed over the cells
_MAX_CURVE_ROWS = 20_000_000
_TRIAL_KEYS = {"test", "accrual", "follow_up", "power"}


@dataclass(frozen=True)
class Request:
    cell: Cell
    runs: int  # 0 asks for exact evaluation


@dataclass(frozen=True)
class Sweep:
    requests: tuple[Request, ...]
    seed: int
    precision: float | None
    baseline: str | None
    quantiles: tuple[float, ...]
    curves: bool
    figure: dict[str, Any]
    config: Mapping[str, Any]  # as it was given


@dataclass(frozen=True)
class Trial:
    title: str
    cells: tuple[Cell, ...]
    runs: int
    seed: int
    test: Test
    power: float | None
    config: Mapping[str, Any]
    text: str  # of the file, if there was one


def _document(source: Source, overrides: Mapping[str, Any]) -> Document:
    """Overrides that are not None replace the config's values, in every grid."""
    document = Document.of("config", source) if isinstance(source, Mapping) else read_document(Path(source))
    given = {key: value for key, value in overrides.items() if value is not None}
    if not given or not isinstance(data := document.data, dict):
        return document
    if isinstance(grids := data.get("grids"), list | dict):
        data["grids"] = [
            {key: value for key, value in grid.items() if key not in given}
            if isinstance(grid, dict)
            else grid
            for grid in (grids if isinstance(grids, list) else [grids])
        ]
    lines = {place: line for place, line in document.lines.items() if not given.keys() & set(place[:1])}
    return replace(document, data=data | given, lines=lines)


def _problems(grid: Grid) -> Iterator[Problem]:
    if grid.rates and grid.arms and {len(rates) for rates in grid.rates} != set(grid.arms):
        raise InputError("rates replaces arms, and here they disagree")
    for size in grid.rates or grid.arms or [None]:
        rates = size if isinstance(size, tuple) else None
        arms = len(rates) if rates else size
        for prior in grid.priors or [UNIFORM]:
            if not isinstance(prior, Prior) and arms not in (None, len(prior)):
                raise InputError(f"priors has a list for {len(prior)} arms, but the game has {arms}")
            if isinstance(prior, Prior) and arms is None:
                raise InputError("arms is required, unless rates are given")
            yield Problem((prior,) * int(arms or 0) if isinstance(prior, Prior) else prior, rates)


def _algorithms(document: Document, grid: Grid, place: Place) -> list[Algorithm]:
    found: list[Algorithm] = []
    for number, model in enumerate(grid.algorithms or []):
        try:
            found += model.algorithms(document.folder)
        except InputError as error:
            own = "algorithms" in grid.model_fields_set
            raise document.error((*(place if own else ()), "algorithms", number), str(error)) from None
        if len(found) > MAX_CELLS:
            break
    return found


def _cells(document: Document, grid: Grid, place: Place, room: int) -> list[Cell]:
    if not grid.algorithms or not grid.horizons:
        raise document.error(
            (*place, "horizons" if grid.algorithms else "algorithms"), "this key is required"
        )
    algorithms, delays = _algorithms(document, grid, place), grid.delays or [Delay.fixed(0)]
    sizes = [len(rates) for rates in grid.rates] if grid.rates else grid.arms or [2]
    others = len(algorithms) * len(grid.priors or [UNIFORM]) * len(delays) * len(grid.horizons)
    if others * len(sizes) > room or others * sum(sizes) > _MAX_ARMS_IN_ALL:
        limits = f"{MAX_CELLS:,} cells and {_MAX_ARMS_IN_ALL:,} arms in all"
        raise document.error(
            place, f"the grid has {others * len(sizes):,} cells, past the limits of {limits}. Split it"
        )
    try:
        axes = itertools.product(algorithms, _problems(grid), delays, grid.horizons)
        cells = [Cell(*values, grid.conventions == "paper") for values in axes]
        for cell in cells:
            cell.check()
            if grid.method == "exact":
                exact.check(cell)
    except InputError as error:
        raise document.error(place, str(error)) from None
    return cells


def _check_labels(document: Document, cells: list[Cell]) -> list[str]:
    algorithms: dict[str, Algorithm] = {}
    for cell in cells:
        if algorithms.setdefault(cell.algorithm.label, cell.algorithm) != cell.algorithm:
            raise document.error(
                ("algorithms",),
                f"two different algorithms are called {cell.algorithm.label}. Give one a label",
            )
    return list(algorithms)


def _sweep(document: Document) -> Sweep:
    config: SweepConfig = validate(document, SweepConfig)
    requests: dict[object, Request] = {}
    room = MAX_CELLS
    for number, own in enumerate(config.grids or [Grid()]):
        grid = own.model_copy()
        for key in Grid.model_fields:
            if getattr(own, key) is None and not (key in ("arms", "rates") and (own.arms or own.rates)):
                grid.__dict__[key] = getattr(config, key)
        default_runs = _DEFAULT_RUNS_FOR_PRECISION if config.precision else _DEFAULT_RUNS
        runs = 0 if grid.method == "exact" else grid.runs or default_runs
        cells = _cells(document, grid, ("grids", number) if config.grids else (), room)
        room -= len(cells)
        for cell in cells:  # a cell that grids share appears once, with the most runs
            same = cell, cell.algorithm.label, runs == 0
            requests[same] = Request(cell, max(runs, requests[same].runs if same in requests else 0))

    labels, baseline = (
        _check_labels(document, [request.cell for request in requests.values()]),
        config.baseline,
    )
    if baseline and baseline not in labels and (baseline := spelling(baseline)) not in labels:
        raise document.error(
            ("baseline",), f"{shown(config.baseline)} is not in this sweep. {suggestion(baseline, labels)}"
        )
    if config.curves and sum(request.cell.horizon for request in requests.values()) > _MAX_CURVE_ROWS:
        raise document.error(
            ("curves",), f"they would pass the limit of {_MAX_CURVE_ROWS:,} rows. Set curves: false"
        )
    if config.figure.y == "difference" and not baseline:
        raise document.error(("figure", "y"), "a difference needs a baseline")
    if config.figure.kind == "steps" and not config.curves:
        raise document.error(("figure", "kind"), "steps needs curves: true")
    quantiles, figure = (
        tuple(dict.fromkeys(config.quantiles)),
        config.figure.model_dump(exclude_defaults=True),
    )
    return Sweep(
        tuple(requests.values()),
        config.seed,
        config.precision,
        baseline,
        quantiles,
        config.curves,
        figure,
        document.data,
    )


def _trial(document: Document) -> Trial:
    config: TrialConfig = validate(document, TrialConfig)
    delays = config.delays
    if config.accrual is not None or config.follow_up is not None:
        if delays or config.accrual is None or config.follow_up is None:
            raise document.error(("accrual",), "give accrual and follow_up together, in place of delays")
        delays = [Delay.fixed(round(config.accrual * config.follow_up))]
    shared = {
        key: getattr(config, key) for key in ("algorithms", "rates", "priors", "horizons", "conventions")
    }
    cells = _cells(document, Grid.model_construct(**shared, delays=delays), (), MAX_CELLS // 40)
    equal = [replace(cell, algorithm=built_in("uniform")) for cell in cells]
    cells = list({(cell, cell.algorithm.label): cell for cell in [*equal, *cells]}.values())
    _check_labels(document, cells)
    if config.power and all(len(set(rates)) == 1 for rates in config.rates):
        raise document.error(("power",), "a search for power needs rates that differ")
    title = config.title or Path(document.source).stem
    return Trial(
        title, tuple(cells), config.runs, config.seed, config.test, config.power, document.data, document.text
    )


def _is_trial(document: Document) -> bool:
    return isinstance(document.data, dict) and not _TRIAL_KEYS.isdisjoint(document.data)


def load_sweep(source: Source, **overrides: Any) -> Sweep:
    document = _document(source, overrides)
    if _is_trial(document):
        key = min(_TRIAL_KEYS & document.data.keys())
        raise document.error((key,), "this key belongs to a trial. Run it with `banditctl trial`")
    return _sweep(document)


def load_trial(source: Source, **overrides: Any) -> Trial:
    return _trial(_document(source, overrides))


def load_requests(source: Source) -> tuple[Request, ...]:
    """The cells of either kind of config."""
    document = _document(source, {})
    if not _is_trial(document):
        return _sweep(document).requests
    trial = _trial(document)
    return tuple(Request(cell, trial.runs) for cell in trial.cells)
