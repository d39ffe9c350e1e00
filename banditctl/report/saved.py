"""A results folder, read back. Figures and tables are drawn from this alone."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from banditctl.errors import InputError
from banditctl.report import csvs
from banditctl.report.csvs import Record
from banditctl.report.identity import Identity

FORMAT = 2  # of a whole results folder. Format 1 had no `algorithms` in its provenance
PROVENANCE = "provenance.json"
DIMENSIONS = (
    "algorithm",
    "arms",
    "prior",
    "true_prior",
    "rates",
    "delay",
    "horizon",
    "conventions",
    "method",
)


def varying(records: list[Record]) -> list[str]:
    """The dimensions that tell these records apart. Fixed rates imply the number of arms."""
    found = [name for name in DIMENSIONS if len(distinct(records, name)) > 1]
    return [name for name in found if name != "arms" or not all(record["rates"] for record in records)]


def distinct(records: list[Record], *names: str) -> list[tuple[Any, ...]]:
    return list(grouped(records, *names))


def grouped(records: list[Record], *names: str) -> dict[tuple[Any, ...], list[Record]]:
    groups: dict[tuple[Any, ...], list[Record]] = {}
    for record in records:
        groups.setdefault(tuple(record.get(name) for name in names), []).append(record)
    return groups


def describe(record: Record, names: list[str]) -> str:
    """Such as "2 arms, Beta(1,1), delay 24"."""
    wording = {
        "arms": "{} arms",
        "true_prior": "true prior {}",
        "rates": "rates {}",
        "delay": "delay {}",
        "horizon": "horizon {}",
        "conventions": "{} conventions",
    }
    return ", ".join(
        wording.get(name, "{}").format(record[name]) for name in names if record.get(name) not in ("", None)
    )


def common(records: list[Record]) -> str:
    """What all the records share, as a caption."""
    unstated = {"algorithm", "method", *varying(records)}
    if any(record["rates"] for record in records):
        unstated.add("arms")
    shared = describe(records[0], [name for name in DIMENSIONS if name not in unstated])
    return ", ".join(filter(None, [shared, _effort(records)]))


def _effort(records: list[Record]) -> str:
    runs = {record["runs"] for record in records if record.get("runs")}
    if len(runs) > 1:
        return f"{min(runs):,} to {max(runs):,} games a cell"
    return f"{max(runs):,} games a cell" if runs else "exact"


def with_method(records: list[Record]) -> list[Record]:
    return [record | {"method": "simulated" if record["runs"] else "exact"} for record in records]


def _from_label(label: str) -> Identity:
    """All that format 1 says of an algorithm is a label such as "ucbt_pardi(c=2)"."""
    match = re.fullmatch(r"(.*?)(?:_(pardi|qpmd))?(\(.*\))?", label, re.DOTALL)
    assert match is not None
    return Identity(*match.groups(""))


def _completed(records: list[Record], identities: dict[str, Identity]) -> list[Record]:
    identities = {label: _from_label(label) for (label,) in distinct(records, "algorithm")} | identities
    return [
        {"true_prior": ""}
        | record
        | {"identity": identities[record["algorithm"]], "family": identities[record["algorithm"]].base}
        for record in with_method(records)
    ]


@dataclass(frozen=True)
class Saved:
    folder: Path
    records: list[Record]
    layout: dict[str, Any]
    baseline: str | None
    identities: dict[str, Identity]  # by label
    one_game: Collection[str] = ()  # the labels whose horizons all came from one long game

    def curves(self) -> list[Record]:
        path = self.folder / "curves.csv"
        return _completed(csvs.read(path, ["pull", "runs"]), self.identities) if path.exists() else []


def read_provenance(folder: Path) -> dict[str, Any]:
    path = folder / PROVENANCE
    try:
        details = dict(json.loads(path.read_bytes())) if path.exists() else {"format": FORMAT}
    except ValueError, TypeError:
        raise InputError(f"{path} is damaged. Run its command again") from None
    if details.get("format") not in range(1, FORMAT + 1):
        raise InputError(
            f"{path} is in format {details.get('format')}, and this banditctl reads formats up to {FORMAT}"
        )
    return details


def read_sweep(folder: Path) -> Saved:
    details = read_provenance(folder)
    stated = [name for name in DIMENSIONS if name not in ("true_prior", "method")]
    records = csvs.read(folder / "regret.csv", [*stated, "runs", "regret", "regret_se"])
    identities = {label: Identity(**parts) for label, parts in details.get("algorithms", {}).items()}
    layout, baseline = details.get("figure", {}), details.get("baseline")
    return Saved(
        folder, _completed(records, identities), layout, baseline, identities, details.get("one_game", ())
    )
