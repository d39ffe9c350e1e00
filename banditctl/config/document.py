"""YAML to plain lists, dicts and strings, with the line of each.

Every scalar stays a string, and the schema decides what it means. So none of YAML's own guesses apply:
`020` is not octal and `no` is not false.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from banditctl.errors import InputError

MAX_BYTES = 256_000
MAX_DEPTH = 12
MAX_VALUES = 10_000  # with aliases expanded

Place = tuple[str | int, ...]


def _plain(value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items() if item is not None}
    if isinstance(value, range) and len(value) > MAX_VALUES:
        return {"from": min(value[0], value[-1]), "to": max(value[0], value[-1]), "step": abs(value.step)}
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    return str(value) if isinstance(value, Path) else value


@dataclass(frozen=True)
class Document:
    source: str  # how messages name it
    data: Any
    lines: dict[Place, int]
    folder: Path = Path()  # what plug-in paths are relative to
    text: str = ""

    @classmethod
    def of(cls, source: str, data: Mapping[str, Any]) -> Document:
        """From Python values, which may hold tuples, ranges, arrays and paths."""
        return cls(source, _plain(data), {})

    def error(self, place: Place, problem: str) -> InputError:
        line = next(
            (self.lines[place[:n]] for n in range(len(place), 0, -1) if place[:n] in self.lines), None
        )
        key = ".".join(part for part in place if isinstance(part, str))
        return InputError(
            ": ".join(filter(None, [self.source + (f", line {line}" if line else ""), key[:80], problem]))
        )


def _is_unclosed(value: object) -> bool:
    """Inside brackets or braces, YAML splits Beta(3,7) at its comma."""
    return isinstance(value, str) and value.count("(") > value.count(")")


class _Builder:
    def __init__(self, events: Iterator[yaml.Event]) -> None:
        self.events = events
        self.lines: dict[Place, int] = {}
        self.anchors: dict[str, tuple[Any, int, int]] = {}  # the value, its size and its depth
        self.values = self.deepest = 0

    def refuse(self, event: Any, problem: str) -> yaml.MarkedYAMLError:
        return yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)

    def count(self, event: Any, values: int, depth: int) -> None:
        self.values, self.deepest = self.values + values, max(self.deepest, depth)
        if depth > MAX_DEPTH:
            raise self.refuse(event, f"nesting is deeper than the limit of {MAX_DEPTH} levels")
        if self.values > MAX_VALUES:
            raise self.refuse(event, f"more than the limit of {MAX_VALUES:,} values, with aliases expanded")

    def value(self, event: Any, place: Place) -> Any:
        self.lines.setdefault(place, event.start_mark.line + 1)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise self.refuse(event, f"the alias *{event.anchor} is not defined before this point")
            value, size, depth = self.anchors[str(event.anchor)]
            self.count(event, size, len(place) + depth)
            return value
        if event.tag:
            raise self.refuse(event, "YAML tags (a leading !) have no use here")
        before, deepest_before, self.deepest = self.values, self.deepest, 0
        self.count(event, 1, len(place))
        if isinstance(event, yaml.ScalarEvent):
            value = event.value
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self.sequence(place)
        else:
            value = self.mapping(place)
        if event.anchor:
            self.anchors[event.anchor] = value, self.values - before, self.deepest - len(place)
        self.deepest = max(self.deepest, deepest_before)
        return value

    def sequence(self, place: Place) -> list[Any]:
        items: list[Any] = []
        touching: list[tuple[Any, str]] = []  # pairs with only a comma between them
        previous: Any = None
        while not isinstance(event := next(self.events), yaml.SequenceEndEvent):
            item = self.value(event, (*place, len(items)))
            if isinstance(item, str) and items and isinstance(items[-1], str):
                if previous.end_mark.index + 1 == event.start_mark.index:  # type: ignore[union-attr]
                    touching.append((event, f"{items[-1]},{item}"))
                if _is_unclosed(items[-1]):
                    item = f"{items.pop()},{item}"
            items.append(item)
            previous = event
        is_spaced = len(touching) < len(items) - 1  # as in [500, 1,500]
        for event, pair in touching:
            if re.fullmatch(r"\d+,0\d\d", pair) or (is_spaced and re.fullmatch(r"[1-9],\d{3}", pair)):
                raise self.refuse(
                    event, f"{pair} is ambiguous: leave out the thousands separator, or add a space"
                )
        return items

    def mapping(self, place: Place) -> dict[str, Any]:
        items: dict[str, Any] = {}
        while not isinstance(event := next(self.events), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                raise self.refuse(event, "a key must be plain text")
            key = event.value
            if key in items:
                raise self.refuse(
                    event, f"the key {key!r} is repeated; it is also on line {self.lines[*place, key]}"
                )
            previous = next(reversed(items), "")
            if _is_unclosed(items.get(previous)) and key.endswith(")"):
                items[previous] += f",{key}{self.value(next(self.events), place)}"
                continue
            self.lines[*place, key] = event.start_mark.line + 1  # type: ignore[union-attr]
            items[key] = self.value(next(self.events), (*place, key))
        return items.pop("<<") | items if isinstance(items.get("<<"), dict) else items


def _syntax_fault(error: yaml.MarkedYAMLError) -> str:
    """With the invisible causes spelt out."""
    marks = [mark for mark in (error.problem_mark, error.context_mark) if mark]
    for mark in marks:
        # After the first key, one is not noticed until the next line.
        for line, text in enumerate((mark.buffer or "").split("\n")[: mark.line + 1]):
            if ("\u00a0" if line == mark.line else ":\u00a0") in text:
                return f"line {line + 1}: YAML does not allow a no-break space here; type an ordinary space"
    problem = "YAML does not allow a tab here; use spaces" if "\\t" in str(error.problem) else error.problem
    return f"line {marks[0].line + 1}: {problem}"


def read_small_file(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(content) > MAX_BYTES:
        raise InputError(f"{path}: the file is larger than the limit of {MAX_BYTES // 1000} KB")
    return content


def read_document(path: Path) -> Document:
    content = read_small_file(path)
    builder = _Builder(yaml.parse(content, yaml.BaseLoader))
    try:
        documents = [
            builder.value(next(builder.events), ())
            for event in builder.events
            if isinstance(event, yaml.DocumentStartEvent)
        ]
    except yaml.MarkedYAMLError as error:
        raise InputError(f"{path}, {_syntax_fault(error)}") from None
    except yaml.YAMLError, ValueError, OverflowError:
        raise InputError(
            f"{path}: this is not UTF-8 text, nor UTF-16 with a byte-order mark. Save it as UTF-8"
        ) from None
    documents = [document for document in documents if document != ""]
    if not documents:
        raise InputError(f"{path}: the file is empty")
    if len(documents) > 1:
        raise InputError(f"{path}: a config is one YAML document; remove the ---")
    text = content.decode(yaml.reader.Reader(content).encoding or "utf-8").lstrip("\ufeff")
    return Document(str(path), documents[0], builder.lines, path.parent, text)
