"""The `algorithms` key."""

import itertools
import math
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field, model_validator

from banditctl.config.document import read_small_file
from banditctl.config.values import (
    MAX_CELLS,
    MAX_HORIZON,
    Section,
    Text,
    one_or_more,
    real,
    shown,
    spelling,
    suggestion,
    whole,
)
from banditctl.errors import InputError
from banditctl.model.problem import number_text
from banditctl.policies.catalogue import NAMES, Algorithm
from banditctl.policies.plugin import Plugin, check_arguments

_SYNONYMS = {"qpmd": "ucb1_qpmd", "qpm_d": "ucb1_qpmd", "klucb": "kl_ucb", "eps_greedy": "epsilon_greedy"}
_SAFEGUARDS = ("burn_in", "floor", "control", "block")
_MAX_GITTINS_DISCOUNT = 0.999
Share = real(ge=0, le=1)


def built_in(name: str) -> Algorithm:
    canonical = _SYNONYMS.get(spelling(name), spelling(name))
    if canonical not in NAMES:
        plain = [name for name in NAMES if not name.endswith("_qpmd")]
        hint = "Put a list in [ ]" if "," in name else suggestion(name, NAMES if "qpm" in name else plain)
        raise InputError(f"unknown algorithm {shown(name)}. {hint}")
    return Algorithm.named(canonical)


def _read_plugin(reference: str, folder: Path) -> Plugin:
    file, colon, function = reference.rpartition(":")
    path = folder / Path(file if colon else reference).expanduser()
    return Plugin(read_small_file(path), function if colon else "score", path.absolute().as_posix())


class AlgorithmModel(Section):
    """A list in place of a number sweeps it."""

    name: Annotated[Text, Field(examples=list(NAMES))] | None = None
    """A built-in algorithm, or what to call a plug-in."""
    plugin: Text | None = None
    """FILE:FUNCTION, with the file relative to the config."""
    label: Text | None = None
    """What to call it in the results."""
    pardi: bool = False
    c: one_or_more(real(ge=0, le=1e6)) | None = None
    """The exploration constant of ucbt, ucb1 and kl_ucb."""
    gamma: one_or_more(real(gt=0, le=1)) | None = None
    """The discount factor of wi, opt and gittins."""
    epsilon: one_or_more(Share) | None = None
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

    @model_validator(mode="after")
    def _named(self) -> "AlgorithmModel":
        if not self.name and not self.plugin:
            raise ValueError("give a name, or a plugin")
        return self

    def _plain(self, folder: Path) -> Algorithm:
        if self.plugin:
            plugin = _read_plugin(self.plugin, folder)
            default_name = Path(plugin.file).stem + "_pardi" * self.pardi
            return Algorithm(self.name or default_name, plugin, "pardi" * self.pardi)
        algorithm = built_in(self.name or "")
        if self.pardi and algorithm.form != "pardi":
            if algorithm.form or not algorithm.entry.score:
                raise InputError(f"{algorithm.label} is not an index policy, so it has no PARDI form")
            return built_in(f"{algorithm.label}_pardi")
        return algorithm

    def algorithms(self, folder: Path) -> list[Algorithm]:
        plain = self._plain(folder)
        named = {name: getattr(self, name) for name in ("c", "gamma", "epsilon") if getattr(self, name)}
        parameters = dict(plain.parameters)
        if isinstance(plain.base, Plugin):
            check_arguments(plain.base, self.parameters | named)
        elif self.parameters:
            raise InputError("parameters is for plug-ins. Write c, gamma or epsilon beside the name")
        elif unknown := named.keys() - parameters.keys():
            raise InputError(f"{plain.label} has no parameter {min(unknown)}")
        if plain.base == "gittins" and max(self.gamma or [0]) > _MAX_GITTINS_DISCOUNT:
            raise InputError(f"the discount of gittins is limited to {_MAX_GITTINS_DISCOUNT}")
        axes = (
            self.parameters
            | named
            | {name: getattr(self, name) for name in _SAFEGUARDS if getattr(self, name)}
        )
        if math.prod(map(len, axes.values())) > MAX_CELLS:
            raise InputError(f"more combinations than the grid's limit of {MAX_CELLS:,} cells")

        found = []
        own_label = self.label or (self.name if self.plugin else None)
        for values in itertools.product(*axes.values()):
            settings = dict(zip(axes, values, strict=True))
            details = [
                f"{name}={number_text(value)}"
                for name, value in settings.items()
                if len(axes[name]) > 1 or not own_label
            ]
            label = (own_label or plain.label) + (f"({', '.join(details)})" if details else "")
            safeguards = {name: settings.pop(name) for name in _SAFEGUARDS if getattr(self, name)}
            found.append(
                replace(
                    plain,
                    label=label,
                    parameters=tuple(sorted((parameters | settings).items())),
                    **safeguards,
                )
            )
        return found


Algorithms = one_or_more(
    Annotated[
        AlgorithmModel,
        BeforeValidator(
            lambda value: {"name": value} if isinstance(value, str) else value,
            json_schema_input_type=AlgorithmModel | Annotated[str, Field(examples=list(NAMES))],
        ),
    ]
)
