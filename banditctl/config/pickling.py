"""A user's function as bytes: its code and the globals that it uses, and not just its name."""

import inspect
import io
from collections.abc import Callable
from types import FunctionType
from typing import Any

import cloudpickle


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        try:
            return super().reducer_override(value)
        except NameError:  # cloudpickle reads annotations, which may name types that only a checker imports
            return super().reducer_override(_unannotated(value))


def _unannotated(function: FunctionType) -> FunctionType:
    copy = FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    copy.__defaults__, copy.__kwdefaults__ = function.__defaults__, function.__kwdefaults__
    vars(copy).update(vars(function))
    return copy


def by_value(function: Callable[..., Any]) -> bytes:
    if module := inspect.getmodule(function):
        cloudpickle.register_pickle_by_value(module)
    try:
        _Pickler(file := io.BytesIO()).dump(function)
        return file.getvalue()
    finally:
        if module:
            cloudpickle.unregister_pickle_by_value(module)
