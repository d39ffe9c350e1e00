"""Find a log's header, its separator, and the columns that matter."""

import csv
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from banditctl.errors import InputError

SEPARATORS = ",;\t|"
SEARCHED_LINES = 100


@dataclass(frozen=True)
class Header:
    line: int
    separator: str
    names: list[str]

    def positions(self, name: str) -> list[int]:
        return [i for i, cell in enumerate(self.names) if _key(cell) == _key(name)]


def find_header(path: Path, lines: Iterable[str], required: Mapping[str, str]) -> Header:
    """Consume lines up to the first that holds every required column, given as {role: name}."""
    candidates = []
    for number, line in enumerate(islice(lines, SEARCHED_LINES), start=1):
        if "\0" in line:
            raise UnicodeError
        for separator in SEPARATORS:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            header = Header(number, separator, [cell.strip() for cell in cells])
            if all(header.positions(name) for name in required.values()):
                return header
            if any(header.names):
                candidates.append(header)
    if not candidates:
        raise InputError(f"{path} is empty. A log starts with a header such as 'arm,outcome'.")

    def missing(header: Header) -> list[str]:
        return [role for role, name in required.items() if not header.positions(name)]

    best = min(candidates, key=lambda header: (len(missing(header)), -sum(map(bool, header.names))))
    raise InputError(
        f"{path}: no column called {' or '.join(repr(required[role]) for role in missing(best))}. "
        f"Line {best.line} has: {', '.join(best.names)[:200]}.\n"
        f"Choose with {' and '.join(f'--{role}-column' for role in missing(best))}."
    )


def locate_columns(path: Path, header: Header, wanted: Mapping[str, str | None]) -> dict[str, int]:
    """The position of each role's column. A role with no name takes a free column called after it."""
    taken = {_key(name) for name in wanted.values() if name is not None}
    found: dict[str, int] = {}
    for role, name in wanted.items():
        if name is None and role in taken:
            continue
        for position in header.positions(name or role):
            where = f"{header.names[position]!r} on line {header.line}"
            if role in found:
                raise InputError(f"{path}: more than one column is called {where}.\nRename all but one.")
            if position in found.values():
                raise InputError(f"{path}: column {where} is given two roles.\nChange --{role}-column.")
            found[role] = position
    return found


def _key(name: str) -> str:
    return re.sub(r"[\s_]+", " ", name).strip().casefold()
