"""What --dry-run prints."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from banditctl.cli.terminal import duration, printable

if TYPE_CHECKING:
    from banditctl.execution.plan import Plan, Resources


def needs(plan: Plan, resources: Resources) -> dict[str, str]:
    from banditctl.system.limits import size_text

    return {
        "tables": f"{len(plan.tables)} stored, {len(plan.streamed)} computed on the way",
        "memory": f"{size_text(plan.memory)} of a budget of {size_text(resources.memory)}",
        "disk": f"{size_text(plan.disk)} more in the cache",
        "time": f"about {duration(plan.seconds)} on {resources.workers} cores",
    }


def show_lines(lines: Mapping[str, str]) -> None:
    print(printable("\n".join(f"{name:<12} {text}" for name, text in lines.items() if text)))
