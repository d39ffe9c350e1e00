"""The small types of the schema, which read values as people type them."""

import difflib
import math
import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from typing import Annotated, Any, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    model_validator,
)

MAX_CELLS = 20_000
MAX_HORIZON = 1_000_000
MAX_ARMS = 10_000
_NUMBER = r"^\s*[+-]?([0-9][0-9_]*\.?[0-9_]*|\.[0-9]+)([eE][+-]?[0-9]{1,3})?\s*$"
_PERCENTAGE = r"^\s*([0-9.,]+)\s*%\s*$"
_NumberText = Annotated[str, Field(pattern=_NUMBER)]
_PercentageText = Annotated[str, Field(pattern=_PERCENTAGE)]


def shown(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 50 else text[:49] + "…"


def suggestion(word: str, options: Iterable[str]) -> str:
    options = list(options)
    close = difflib.get_close_matches(spelling(word[:100]), options, n=1, cutoff=0.7)
    return f"Did you mean {close[0]}?" if close else f"Choose from {', '.join(options)}"


def spelling(name: Any) -> Any:
    return re.sub(r"[-\s]+", "_", name.strip().lower()) if isinstance(name, str) else name


def _decimal(value: Any) -> Decimal:
    text = str(value)
    if len(text) < 60 and re.fullmatch(_NUMBER, text):
        number = Decimal(text.replace("_", ""))
        if math.isfinite(number):
            return number
    fault = f"expected a finite number, not {shown(value)}"
    if isinstance(value, str) and "," in value:
        fault += ". Write decimals with a point, large numbers with no commas, and lists in [ ]"
    raise ValueError(fault)


def _whole(value: Any) -> int:
    if (number := _decimal(value)) != number.to_integral_value():
        raise ValueError(f"expected a whole number, not {shown(value)}")
    return int(number)


def whole(least: int, most: int) -> Any:
    bounded = Annotated[int, Field(ge=least, le=most)]
    return Annotated[bounded, BeforeValidator(_whole, json_schema_input_type=bounded | _NumberText)]


def real(**bounds: Any) -> Any:
    """One that cannot exceed 1 may be written as a percentage."""
    bounded, is_share = Annotated[float, Field(**bounds)], bounds.get("le", bounds.get("lt", math.inf)) <= 1

    def read(value: Any) -> float:
        if is_share and (percentage := re.fullmatch(_PERCENTAGE, str(value))):
            return float(_decimal(percentage[1]) / 100)
        return float(_decimal(value)) + 0.0

    written = bounded | _NumberText | _PercentageText if is_share else bounded | _NumberText
    return Annotated[bounded, BeforeValidator(read, json_schema_input_type=written)]


def word(*options: str) -> Any:
    def check(value: str) -> str:
        if value not in options:
            raise ValueError(f"unknown value {shown(value)}. {suggestion(value, options)}")
        return value

    return Annotated[str, Field(examples=list(options)), BeforeValidator(spelling), AfterValidator(check)]


def _printable(text: str) -> str:
    if any(unicodedata.category(char) in ("Cc", "Cs", "Zl", "Zp") for char in text):
        raise ValueError(f"{shown(text)} holds a control character")
    return text


Text = Annotated[str, Field(min_length=1, max_length=200), AfterValidator(_printable)]


def listed(item: Any, **limits: Any) -> Any:
    return Annotated[list[item], Field(**limits)]


def one_or_more(item: Any, is_one: Any = lambda value: False) -> Any:
    """A list, or a single item in its place. `is_one` recognises an item that is itself a list."""

    def wrap(value: Any) -> Any:
        return value if isinstance(value, list) and not is_one(value) else [value]

    many = Annotated[list[item], Field(min_length=1)]
    return Annotated[many, BeforeValidator(wrap, json_schema_input_type=many | item)]


def either(test: Any, if_so: Any, otherwise: Any) -> Any:
    """One of two types, so that an error speaks of the one that was meant."""
    choices = Annotated[if_so, Tag("<yes>")] | Annotated[otherwise, Tag("<no>")]
    return Annotated[choices, Discriminator(lambda value: "<yes>" if test(value) else "<no>")]


def is_number(value: Any) -> bool:
    return not isinstance(value, list | dict) and "(" not in str(value)


class Section(BaseModel):
    """A mapping with no unknown keys."""

    model_config = ConfigDict(
        extra="forbid", use_attribute_docstrings=True, str_strip_whitespace=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        keys = _keys(cls)
        for key in data if isinstance(data, dict) else ():
            if key not in keys:
                raise UnknownKey(str(key), f"unknown key. {_hint(str(key), keys)}")
        return data


def _keys(kind: Any) -> dict[str, Any]:
    """Those that a value of this type can have, each with its own type."""
    if isinstance(kind, type) and issubclass(kind, Section):
        return {field.alias or name: field.annotation for name, field in kind.model_fields.items()}
    return {key: inner for part in get_args(kind) for key, inner in _keys(part).items()}


def _hint(key: str, keys: dict[str, Any]) -> str:
    if ":" in key:
        return "Put a space after the colon"
    homes = [home for home, kind in keys.items() if key in _keys(kind)]
    if homes and f"{key}s" not in keys:
        return f"It belongs inside {' or '.join(homes)}"
    return suggestion(key, keys)


class UnknownKey(ValueError):
    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


Count: Any = whole(0, 10**9)


class Span(Section):
    """Whole numbers, with both ends included."""

    first: Count = Field(alias="from")
    to: Count
    step: whole(1, 10**9) = 1

    @model_validator(mode="after")
    def _sensible(self) -> Span:
        if self.first > self.to:
            raise ValueError(f"from ({self.first}) is above to ({self.to})")
        if (self.to - self.first) // self.step >= MAX_CELLS:
            raise ValueError(f"the range is larger than the grid's limit of {MAX_CELLS:,} cells")
        return self

    @property
    def numbers(self) -> list[int]:
        return [*range(self.first, self.to, self.step), self.to]


def _is_span(value: Any) -> bool:
    return isinstance(value, dict) and not {"from", "to", "step"}.isdisjoint(value)


def axis(item: Any, from_number: Any) -> Any:
    """Values, of which any may be a range. `from_number` checks and converts a range's members."""

    def expand(values: list[Any]) -> list[Any]:
        found: dict[Any, None] = {}
        size = 0
        for value in values:
            members = list(map(from_number, value.numbers)) if isinstance(value, Span) else [value]
            found |= dict.fromkeys(members)
            if (size := size + len(members)) > MAX_CELLS:
                raise ValueError(f"more values than the grid's limit of {MAX_CELLS:,} cells")
        return list(found)

    return Annotated[one_or_more(either(_is_span, Span, item)), AfterValidator(expand)]


def whole_axis(least: int, most: int) -> Any:
    def check(number: int) -> int:
        if not least <= number <= most:
            raise ValueError(f"must be from {least} to {most:,}, but the range includes {number:,}")
        return number

    return axis(whole(least, most), check)
