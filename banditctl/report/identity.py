"""What an algorithm is, apart from its label. Figures and tables pair and style algorithms by this."""

from dataclasses import MISSING, fields
from typing import NamedTuple

from banditctl.algorithms.algorithm import Algorithm
from banditctl.policies.plugin import Plugin


class Identity(NamedTuple):
    base: str
    form: str
    settings: str  # the same for an algorithm and its other forms

    @classmethod
    def of(cls, algorithm: Algorithm) -> Identity:
        base, keys = algorithm.base, vars(algorithm)
        stated = [key.name for key in fields(algorithm) if key.default not in (MISSING, keys[key.name])]
        guards = [(name, keys[name]) for name in stated if name not in ("form", "parameters")]
        settings = ", ".join(f"{name}={value}" for name, value in [*algorithm.parameters, *guards])
        return cls(base.name if isinstance(base, Plugin) else base, algorithm.form, settings)
