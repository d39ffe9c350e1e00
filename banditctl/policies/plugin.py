"""Users' own score functions. Their code travels with the job, so workers need no shared files."""

import ast
import builtins
import functools
import pickle
import sys
import types
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from banditctl.errors import InputError
from banditctl.policies.formula import Score, arguments_of

_OFFERED = ("s", "f", "pending", "t", "horizon", "alpha", "beta", "rng")
_JOINT_ONLY = ("memory", "pending_by_age", "in_play")


@dataclass(frozen=True)
class Plugin:
    """Its data, or a package, may change between commands. So two are equal only within one `reading`."""

    source: bytes  # of a file, or else the function itself, pickled
    function: str
    file: str = field(default="", repr=False, compare=False)
    neighbours: tuple[tuple[str, bytes], ...] = ()  # the name and source of the files that it imports
    joint: bool = False  # it scores all of a game's arms at once
    reading: str = field(default="", repr=False)  # a random name for one reading of a config

    @property
    def name(self) -> str:
        file = self.file.rpartition("/")[2]
        return f"{file}:{self.function}" if file else self.function

    def __str__(self) -> str:
        return f"plug-in {self.name}"

    def load(self) -> Score:
        return _load(self)


def imported_names(source: bytes) -> list[str]:
    """The modules that a file imports. A syntax error is left for `load` to report."""
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except SyntaxError, ValueError, RecursionError:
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


@functools.lru_cache(maxsize=256)
def _load(plugin: Plugin) -> Score:
    try:
        if plugin.file:
            score = getattr(_run_files(plugin), plugin.function, None)
        else:
            score = pickle.loads(plugin.source)
    except (Exception, SystemExit) as error:
        raise InputError(f"{plugin} cannot be loaded: {type(error).__name__}: {error}") from None
    if not callable(score):
        raise InputError(f"{plugin}: the file has no function called {plugin.function}")
    try:
        arguments_of(score)
    except ValueError:
        raise InputError(f"{plugin} does not name its arguments. Wrap it in a function of s and f") from None
    return score


def check_arguments(plugin: Plugin, parameters: Collection[str]) -> None:
    declared = arguments_of(plugin.load())
    offered = _OFFERED + _JOINT_ONLY * plugin.joint
    for name, argument in declared.items():
        if name not in (*offered, *parameters) and (argument.default is argument.empty or name == "keys"):
            if name in _JOINT_ONLY:
                raise InputError(f"{plugin} asks for {name}, but that needs joint: true")
            bare = argument.replace(annotation=argument.empty)
            raise InputError(
                f"{plugin} asks for {bare}, but can only receive {', '.join(offered)} and its parameters"
            )
    for name in parameters:
        if name not in declared or name in offered:
            raise InputError(f"{plugin} has no parameter called {name}")
