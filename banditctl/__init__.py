"""Bernoulli bandits whose outcomes arrive late. The functions live in `api`, which loads on first use."""

from typing import TYPE_CHECKING, Any

from banditctl.errors import BanditctlError, InputError

if TYPE_CHECKING:
    from banditctl.api import (
        design_trial,
        optimal_value,
        plot,
        precompute,
        read_counts,
        recommend,
        run,
        whittle_index,
    )

__version__ = "0.1.0"
__all__ = [
    "BanditctlError",
    "InputError",
    "design_trial",
    "optimal_value",
    "plot",
    "precompute",
    "read_counts",
    "recommend",
    "run",
    "whittle_index",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'banditctl' has no attribute {name!r}")
    from banditctl import api

    return getattr(api, name)
