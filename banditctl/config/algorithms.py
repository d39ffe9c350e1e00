"""The `algorithms` key."""

import itertools
import math
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, create_model, model_validator
from pydantic.json_schema import SkipJsonSchema

from banditctl.algorithms.algorithm import Algorithm
from banditctl.algorithms.catalogue import CATALOGUE, NAMES, SYNONYMS
from banditctl.config.plugins import PluginReader
from banditctl.config.values import (
    MAX_CELLS,
    MAX_HORIZON,
    Section,
    Text,
    either,
    one_or_more,
    real,
    shown,
    spelling,
    suggestion,
    whole,
)
from banditctl.errors import InputError
from banditctl.model.problem import number_text
from banditctl.policies.plugin import Plugin, check_arguments

_SAFEGUARDS = ("burn_in", "burn_in_rounds", "floor", "control", "block")
_PARAMETERS = list(dict.fromkeys(name for entry in CATALOGUE.values() for name in entry.parameters))
Share = real(ge=0, le=1)


def built_in(name: str) -> Algorithm:
    canonical = SYNONYMS.get(spelling(name), spelling(name))
    if canonical not in NAMES:
        plain = [name for name in NAMES if NAMES[name][1] != "qpmd"]
        hint = "Put a list in [ ]" if "," in name else suggestion(name, NAMES if "qpm" in name else plain)
        raise InputError(f"unknown algorithm {shown(name)}. {hint}")
    return Algorithm.named(canonical)


def _setting_text(value: float) -> str:
    return str(value).lower() if isinstance(value, bool) else number_text(value)


class AlgorithmKeys(Section):
    """Those that are not a built-in algorithm's own parameters."""

    name: Annotated[Text, Field(examples=list(NAMES))] | None = None
    """A built-in algorithm, or what to call a plug-in."""
    plugin: either(callable, SkipJsonSchema[Callable], Text) | None = None
    """FILE:FUNCTION, with the file relative to the config."""
    label: Text | None = None
    """What to call it in the results."""
    pardi: bool = False
    ages: one_or_more(bool) | None = None
    """With false, PARDI takes lateness to say nothing of an outcome, as the paper does."""
    joint: bool = False
    """The plug-in scores all of a game's arms at once."""
    parameters: dict[Text, one_or_more(real())] = {}
    """Further arguments of a plug-in."""
    burn_in: one_or_more(whole(0, MAX_HORIZON)) | None = None
    """The number of pulls that are shared evenly at the start."""
    floor: one_or_more(Share) | None = None
    """The least probability of each arm."""
    control: one_or_more(Share) | None = None
    """The least probability of the first arm."""
    block: one_or_more(whole(1, MAX_HORIZON)) | None = None
    """The policy sees new outcomes only after every so many pulls."""
    at_looks: bool = False
    """In a trial with looks, change the probabilities only at those, from equal ones."""
    burn_in_rounds: one_or_more(whole(1, 20)) | None = None
    """The most pulls of each arm in a permuted block of the burn-in: 3 in a trial, and otherwise 1."""

    @model_validator(mode="after")
    def _named(self) -> AlgorithmKeys:
        if not self.name and not self.plugin:
            raise ValueError("give a name, or a plugin")
        return self

    def _plain(self, read_plugin: PluginReader) -> Algorithm:
        if self.plugin:
            plugin = replace(read_plugin(self.plugin), joint=self.joint)
            stem = Path(plugin.file).stem or plugin.function
            if self.pardi:
                return Algorithm(self.name or f"{stem}_pardi", plugin, "pardi")
            return Algorithm(self.name or stem, plugin)
        if self.joint:
            raise InputError("joint is for plug-ins")
        algorithm = built_in(self.name or "")
        if self.pardi and algorithm.form != "pardi":
            if algorithm.form or "pardi" not in algorithm.entry.forms:
                raise InputError(f"{algorithm.label} has no PARDI form")
            return built_in(f"{algorithm.label}_pardi")
        return algorithm

    def _given(self, *keys: str) -> dict[str, list[Any]]:
        return {key: getattr(self, key) for key in keys if getattr(self, key)}

    def _parameters(self, plain: Algorithm) -> dict[str, list[float]]:
        given = self.parameters | self._given(*_PARAMETERS)
        if isinstance(plain.base, Plugin):
            check_arguments(plain.base, given)
        elif self.parameters:
            raise InputError("parameters is for plug-ins. Write a built-in's beside its name")
        elif unknown := given.keys() - plain.entry.parameters.keys():
            raise InputError(f"{plain.label} has no parameter {min(unknown)}")
        for name, parameter in plain.entry.parameters.items():
            for value in given.get(name, []):
                if not 0 <= value <= parameter.most or (parameter.positive and not value):
                    least = "above 0 and at most" if parameter.positive else "from 0 to"
                    raise InputError(
                        f"{name} of {plain.label} must be {least} {parameter.most:,.12g}, not {value:g}"
                    )
        return given

    def algorithms(self, read_plugin: PluginReader) -> list[Algorithm]:
        """One for each combination of the settings."""
        plain, safeguards = self._plain(read_plugin), self._given(*_SAFEGUARDS, "ages")
        if self.ages and not plain.averages_pending:
            raise InputError(f"ages is for opt and PARDI forms, and {plain.label} is neither")
        if self.at_looks and self.joint and plain.entry.needs_history:
            raise InputError(
                "at_looks shows a plug-in the counts alone. Leave out `memory` and `pending_by_age`"
            )
        axes = self._parameters(plain) | safeguards
        if math.prod(map(len, axes.values())) > MAX_CELLS:
            raise InputError(f"more combinations than the grid's limit of {MAX_CELLS:,} cells")
        own_label = self.label or (self.name if self.plugin else None)
        stated = [name for name in axes if len(axes[name]) > 1 or not own_label]

        def variant(values: tuple[Any, ...]) -> Algorithm:
            settings = dict(zip(axes, values, strict=True))
            details = ", ".join(f"{name}={_setting_text(settings[name])}" for name in stated)
            details = ", ".join(filter(None, [details, "at_looks=true" * (self.at_looks and not own_label)]))
            label = (own_label or plain.label) + (f"({details})" if details else "")
            limits = {name: settings.pop(name) for name in safeguards}
            parameters = sorted((dict(plain.parameters) | settings).items())
            return replace(plain, label=label, parameters=tuple(parameters), at_looks=self.at_looks, **limits)

        return [variant(values) for values in itertools.product(*axes.values())]


def _parameter_field(name: str) -> Any:
    takers = {base: entry.parameters[name] for base, entry in CATALOGUE.items() if name in entry.parameters}
    meaning = f"{next(iter(takers.values())).meaning}, for {', '.join(takers)}."
    return one_or_more(real()) | None, Field(None, description=meaning)


AlgorithmModel: Any = create_model(
    "AlgorithmModel",
    __base__=AlgorithmKeys,
    __doc__="A list in place of a number sweeps it.",
    **{name: _parameter_field(name) for name in _PARAMETERS},
)


def _settings(text: str) -> dict[str, Any]:
    settings = {}
    for setting in text.split(","):
        key, equals, value = map(str.strip, setting.partition("="))
        if not equals or key in ("name", "plugin", "parameters"):
            raise ValueError(f"{shown(setting.strip())} is not a setting. Write them like (c=0.5, floor=0.1)")
        if key in settings:
            raise ValueError(f"{key} is set twice")
        settings[key] = value
    return settings


def _as_mapping(entry: Any) -> Any:
    """The short forms: a function, a plug-in's file, or a name, with any settings as in `ucbt(c=2)`."""
    if not isinstance(entry, str):
        return {"plugin": entry} if callable(entry) else entry
    match = re.fullmatch(r"([^=]*)\(([^()]*)\)\s*", entry)
    entry, settings = (match[1].strip(), _settings(match[2])) if match else (entry, {})
    if ".py" not in entry:
        return settings | {"name": entry}
    own = {key: settings.pop(key) for key in list(settings) if key not in AlgorithmKeys.model_fields}
    return settings | {"plugin": entry, "parameters": own}


_Written = AlgorithmModel | Annotated[str, Field(examples=list(NAMES))]
Algorithms = one_or_more(
    Annotated[AlgorithmModel, BeforeValidator(_as_mapping, json_schema_input_type=_Written)]
)
