"""A trial's results as CSVs, and as the tables that the terminal and the report share."""

import math

from banditctl.report import csvs
from banditctl.report.csvs import Record
from banditctl.report.saved import PROVENANCE, describe, grouped, varying
from banditctl.report.text_tables import TextTable, estimate
from banditctl.trial.run import TrialResult, TrialRow

NAMES = ("trial.csv", "type1_error.csv", "sample_size.csv", "report.html", PROVENANCE)
HEADINGS = {
    "successes": "successes",
    "best_arm_share": "share on best arm",
    "names_best": "names best arm",
    "power": "power",
    "type1_error": "worst type I error",
    "bias": "bias",
    "rmse": "RMSE",
    "no_estimate": "no estimate",
}


def records(rows: list[TrialRow]) -> list[Record]:
    return [
        {name: value for name, value in vars(row).items() if name != "estimates"}
        | {
            name + suffix: part
            for name, pair in row.estimates.items()
            for suffix, part in zip(("", "_se"), pair, strict=True)
        }
        for row in rows
    ]


def csv_files(result: TrialResult) -> dict[str, list[bytes]]:
    checks = [
        {name: getattr(check.row, name) for name in ("algorithm", "rates", "prior", "delay", "horizon")}
        | {"type1_error": check.error.value, "type1_error_se": check.error.se}
        for check in result.null_checks
    ]
    searches = [
        record | {"reached": record["power"] >= result.trial.power} for record in records(result.searches)
    ]
    tables = {"trial.csv": records(result.rows), "type1_error.csv": checks, "sample_size.csv": searches}
    return {name: csvs.table(rows, digits=8) for name, rows in tables.items() if rows}


def scenarios(result: TrialResult) -> dict[str, list[Record]]:
    """The rows by scenario, under its description."""
    rows = records(result.rows)
    names = ["rates", "prior", "delay", "horizon"]
    if "prior" not in varying(rows):
        names.remove("prior")
    return {describe(group[0], names): group for group in grouped(rows, *names).values()}


def scenario_table(caption: str, rows: list[Record], columns: list[str]) -> TextTable:
    """Power gives way to the rejection rate where no arm differs."""
    headings = HEADINGS | {"reject_rate": "rejects"}
    columns = [
        "reject_rate" if name == "power" and math.isnan(rows[0]["power"]) else name for name in columns
    ]
    columns = [name for name in columns if name != "no_estimate" or any(row[name] for row in rows)]
    lines = [
        [
            row["algorithm"],
            f"{row['critical_value']:.3f}",
            *(estimate(row, name, most_digits=4) for name in columns),
        ]
        for row in rows
    ]
    return TextTable(["design", "critical |z|", *map(headings.__getitem__, columns)], lines, 1, caption)


def search_table(result: TrialResult) -> TextTable:
    rows = records(result.searches)
    names = list(
        dict.fromkeys(["algorithm", "rates", *(name for name in varying(rows) if name != "horizon")])
    )
    lines = [
        [
            *(str(row[name]) for name in names),
            f"over {row['horizon']}" if row["power"] < result.trial.power else str(row["horizon"]),
        ]
        + [estimate(row, name, most_digits=4) for name in ("power", "successes", "best_arm_share")]
        for row in rows
    ]
    header = ["design", *names[1:], "patients", "power", "successes", HEADINGS["best_arm_share"]]
    return TextTable(header, lines, len(names), f"The fewest patients for power {result.trial.power:g}")
