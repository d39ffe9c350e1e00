"""Users' own score functions. Their code travels with the job, so workers need no shared files."""

import ast
import builtins
import hashlib
import inspect
import pickle
import sys
import types
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from banditctl.errors import InputError
from banditctl.model.problem import UNIFORM
from banditctl.policies.formula import Formula, Score

OFFERED = ("s", "f", "pending", "t", "horizon", "alpha", "beta", "rng")
_PROBED_HORIZON, _PROBED_TIMES, _PROBED_STATES = 1000, (1, 4, 15, 60, 250, 999), 200


@dataclass(frozen=True)
class Plugin:
    """Two that are equal share checkpoints, so the fields cover all that the scores depend on."""

    source: bytes  # of a file, or else the function itself, pickled
    function: str
    file: str = field(default="", repr=False, compare=False)
    neighbours: tuple[tuple[str, bytes], ...] = ()  # the name and source of the files that it imports
    behaviour: str = ""  # a digest, which follows the data and packages that it uses

    def __str__(self) -> str:
        return (
            f"plug-in {self.file.rpartition('/')[2]}:{self.function}"
            if self.file
            else f"plug-in {self.function}"
        )

    def load(self) -> Score:
        if self not in _loaded:
            _loaded[self] = _execute(self)
        return _loaded[self]

    def probed(self) -> "Plugin":
        """Run its code afresh, and record how it behaves now."""
        score = _execute(self)
        plugin = replace(self, behaviour=_behaviour(score))
        _loaded[plugin] = score
        return plugin


_loaded: dict[Plugin, Score] = {}


def imported_names(source: bytes) -> list[str]:
    """The modules that a file imports. A syntax error is left for `load` to report."""
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError, RecursionError):
        return []
    plain = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    return plain + [node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module]


def _run_files(plugin: Plugin) -> types.ModuleType:
    """Its neighbours are private to it, so that an edited one is never served from `sys.modules`."""
    neighbours, folder = dict(plugin.neighbours), plugin.file.rpartition("/")[0]
    modules: dict[str, types.ModuleType] = {}

    def run(name: str, source: bytes, file: str) -> types.ModuleType:
        module = modules[name] = types.ModuleType(f"banditctl_plugin_{abs(hash(plugin))}{name}")
        vars(module).update(__file__=file, __builtins__=vars(builtins) | {"__import__": import_module})
        sys.modules[module.__name__] = module  # dataclasses and pickle look their module up
        exec(compile(source, file, "exec"), vars(module))
        return module

    def import_module(name: str, *arguments: Any, **keywords: Any) -> types.ModuleType:
        if name not in neighbours:
            return __import__(name, *arguments, **keywords)
        return modules.get(name) or run(name, neighbours[name], f"{folder}/{name}.py")

    return run("", plugin.source, plugin.file)


def _execute(plugin: Plugin) -> Score:
    try:
        score = (
            getattr(_run_files(plugin), plugin.function, None) if plugin.file else pickle.loads(plugin.source)
        )
    except (Exception, SystemExit) as error:
        raise InputError(f"{plugin} cannot be loaded: {type(error).__name__}: {error}") from None
    if not callable(score):
        raise InputError(f"{plugin}: the file has no function called {plugin.function}")
    try:
        inspect.signature(score)
    except ValueError:
        raise InputError(f"{plugin} does not name its arguments. Wrap it in a function of s and f") from None
    return score


def _behaviour(score: Score) -> str:
    """A digest of the numbers that its module holds, and of its scores on a fixed sample of states."""
    digest, rng = hashlib.sha256(), np.random.default_rng(0)
    for value in getattr(score, "__globals__", {}).values():
        if isinstance(value, np.ndarray | int | float) and np.asarray(value).dtype != object:
            digest.update(np.asarray(value).tobytes())
    required = [name for name, own in inspect.signature(score).parameters.items() if own.default is own.empty]
    formula = Formula(
        score, UNIFORM, _PROBED_HORIZON, {name: 1.0 for name in required if name not in OFFERED}
    )
    for t in _PROBED_TIMES:
        s, f, pending = np.diff(
            np.sort(rng.integers(t + 1, size=(3, _PROBED_STATES)), axis=0), axis=0, prepend=0
        )
        try:
            with np.errstate(all="ignore"):
                digest.update(np.asarray(formula(s=s, f=f, pending=pending, t=t, rng=rng), float).tobytes())
        except (Exception, SystemExit):  # no fault, unless a game meets it
            digest.update(b"raised")
    return digest.hexdigest()


def check_arguments(plugin: Plugin, parameters: Collection[str]) -> None:
    declared = inspect.signature(plugin.load()).parameters
    for name, argument in declared.items():
        if name not in (*OFFERED, *parameters) and (argument.default is argument.empty or name == "keys"):
            raise InputError(
                f"{plugin} asks for {argument}, but can only receive {', '.join(OFFERED)} and its parameters"
            )
    for name in parameters:
        if name not in declared or name in OFFERED:
            raise InputError(f"{plugin} has no parameter called {name}")
