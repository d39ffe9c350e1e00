"""The `plugin` key: from a reference, or a Python function, to a plug-in."""

import secrets
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from banditctl.config.document import read_small_file
from banditctl.errors import InputError
from banditctl.policies.formula import Score
from banditctl.policies.plugin import Plugin, imported_names

PluginReader = Callable[[str | Score], Plugin]


def plugin_reader(folder: Path) -> PluginReader:
    """Files are relative to `folder`."""
    reading = secrets.token_hex(8)

    def read(given: str | Score) -> Plugin:
        plugin = _from_file(given, folder) if isinstance(given, str) else _from_function(given)
        return replace(plugin, reading=reading)

    return read


def _from_file(reference: str, folder: Path) -> Plugin:
    file, function = reference.rsplit(":", 1) if ":" in reference else (reference, "score")
    path = folder / Path(file).expanduser()
    source = read_small_file(path)
    neighbours: dict[str, bytes] = {}
    names = imported_names(source)
    while names:
        name = names.pop()
        if name not in (*neighbours, path.stem) and (neighbour := path.with_name(f"{name}.py")).is_file():
            neighbours[name] = read_small_file(neighbour)
            names += imported_names(neighbours[name])
    return Plugin(source, function, path.absolute().as_posix(), tuple(neighbours.items()))


def _from_function(score: Score) -> Plugin:
    from banditctl.config.pickling import by_value  # slow to import

    name = getattr(score, "__name__", "score").strip("<>")
    try:
        return Plugin(by_value(score), name)
    except Exception as error:
        raise InputError(f"plug-in {name} cannot be sent to workers: {error}") from None
