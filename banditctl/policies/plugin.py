"""Users' own score functions. The source travels with the job, so workers need no shared files."""

import functools
import inspect
import sys
import types
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from banditctl.errors import InputError
from banditctl.model.problem import Prior
from banditctl.policies.formula import Formula, Score

OFFERED = ("s", "f", "pending", "t", "horizon", "alpha", "beta", "rng")
_ARRAYS = ("s", "f", "pending")


@dataclass(frozen=True)
class Plugin:
    source: bytes
    function: str
    file: str = field(repr=False, compare=False)

    def __str__(self) -> str:
        return f"plug-in {self.file.rpartition('/')[2]}:{self.function}"

    def load(self) -> Score:
        return _load(self)


@functools.cache
def _load(plugin: Plugin) -> Score:
    module = types.ModuleType(f"banditctl_plugin_{abs(hash(plugin))}")
    module.__file__ = plugin.file
    sys.modules[module.__name__] = module  # dataclasses and pickle look their module up
    try:
        exec(compile(plugin.source, plugin.file, "exec"), module.__dict__)
    except (Exception, SystemExit) as error:
        raise InputError(f"{plugin} cannot be loaded: {type(error).__name__}: {error}") from None
    score = getattr(module, plugin.function, None)
    if not callable(score):
        raise InputError(f"{plugin}: the file has no function called {plugin.function}")
    return score


def check_arguments(plugin: Plugin, parameters: Mapping[str, float]) -> None:
    declared = inspect.signature(plugin.load()).parameters
    for name, argument in declared.items():
        if name not in (*OFFERED, *parameters) and (argument.default is argument.empty or name == "keys"):
            raise InputError(
                f"{plugin} asks for {argument}, but can only receive {', '.join(OFFERED)} and its parameters"
            )
    for name in parameters:
        if name not in declared or name in OFFERED:
            raise InputError(f"{plugin} has no parameter called {name}")


class PluginFormula(Formula):
    """A formula that is not trusted: each fault becomes a message that names the state."""

    def __init__(self, plugin: Plugin, prior: Prior, horizon: int, parameters: Mapping[str, Any]) -> None:
        super().__init__(plugin.load(), prior, horizon, parameters)
        self.plugin = plugin
        if not self.is_random:
            self._check_entrywise(min(horizon - 1, 6))

    def _check_entrywise(self, t: int) -> None:
        n, s = np.tril_indices(t + 1)
        arrays = {"s": s, "f": n - s, "pending": t - n}
        together = self(t=t, **arrays)
        apart = [self(t=t, **_part(arrays, slice(i, i + 1)))[0] for i in range(s.size)]
        if not np.allclose(together, apart, rtol=1e-9, atol=0, equal_nan=True):
            raise InputError(
                f"{self.plugin} scores one state in two ways. An entry of s and f is one arm of some game, "
                "so a score cannot use the other entries. For random numbers, declare `rng`"
            )

    def __call__(self, **state: Any) -> np.ndarray:
        size = state["s"].size
        copies = {name: state[name].astype(np.int64) for name in _ARRAYS if name in self.declared}
        try:
            with np.errstate(all="ignore"):
                scores = np.asarray(super().__call__(**state | copies))
            if scores.shape != (size,) or scores.dtype.kind not in "biuf":
                fault = f"returned {scores.dtype} of shape {scores.shape} for s of shape {(size,)}"
            else:
                return np.require(scores, np.float64, ["C", "W", "O"])
        except (Exception, SystemExit) as error:
            fault = f"raised {type(error).__name__}: {error}"
            if size > 1:  # narrow it down to one state, if one is to blame
                self(**_part(state, slice(size // 2)))
                self(**_part(state, slice(size // 2, size)))
        where = f"s={state['s'][0]}, f={state['f'][0]}, t={state['t']}"
        raise InputError(
            f"{self.plugin} {fault}, at {where}" + (f" and {size - 1} more states" if size > 1 else "")
        )


def _part(state: Mapping[str, Any], part: slice) -> dict[str, Any]:
    return {name: value[part] if isinstance(value, np.ndarray) else value for name, value in state.items()}
