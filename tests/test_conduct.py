"""A real trial: allocation by the design, its record, and the analysis."""

import json
import math
import random
from pathlib import Path

import pytest
from helpers import ROOT, cli, write
from scipy import stats

from banditctl import InputError, analyse, enrol, recommend, replay

DESIGN = {
    "algorithms": "ts(burn_in=8, floor=0.1)",
    "names": ["placebo", "drug"],
    "rates": [0.3, 0.5],
    "horizons": 40,
}
LOOKS = {
    "algorithms": "brar(at_looks=true)",
    "names": ["a", "b", "c"],
    "rates": [0.3, 0.3, 0.5],
    "horizons": 90,
    "looks": [30, 60],
    "stop": {"superiority": 0.99, "inferiority": 0.02},
}


def log(*patients, header="id,arm,outcome"):
    return write("log.csv", "\n".join([header, *(f"P{n},{line}" for n, line in enumerate(patients, 1))]))


def table(**arms):
    """Patients from each arm's (successes, failures)."""
    return [f"{arm},{won}" for arm, (s, f) in arms.items() for won in [1] * s + [0] * f]


def weights(assignment):
    return [arm.weight for arm in assignment.arms]


def test_a_burn_in_follows_the_order_of_the_log(cache):
    assert weights(enrol(log(), DESIGN)) == pytest.approx([0.5, 0.5])
    alike = (0 + 1 / 3 + 2 / 5) / 3  # in a block of 2, 4 or 6
    assert weights(enrol(log("drug,"), DESIGN)) == pytest.approx([1 - alike, alike])
    assert weights(enrol(log("drug,1", "drug,1", "drug,1"), DESIGN)) == pytest.approx([1, 0])
    assert sorted(enrol(log(), DESIGN, batch=8).batch) == ["drug"] * 4 + ["placebo"] * 4


def test_later_weights_are_the_policys_own(cache):
    found = enrol(log(*table(drug=(5, 1), placebo=(2, 4))), DESIGN)
    assert weights(found) == pytest.approx(weights(recommend("ts", [2, 5], [4, 1], floor=0.1)))
    assert enrol(log(*table(drug=(15, 5), placebo=(9, 11))), DESIGN).stop == "all 40 patients are enrolled"


def test_a_trial_is_run_recorded_and_replayed(cache):
    rng, patients = random.Random(1), []

    def ask(name):
        return enrol(log(*patients), DESIGN, patient=name, record="r.jsonl")

    for number in range(1, 13):
        patients.append(f"{ask(f'P{number}').arm},{rng.choice('01')}")
    unlogged = [ask(name) for name in ("P13", "P14")]
    assert sum(arm.pending for arm in unlogged[1].arms) == 1
    before = Path("r.jsonl").read_text()
    assert [ask(f"P{number}").arm for number in range(1, 13)] == [line.split(",")[0] for line in patients]
    assert Path("r.jsonl").read_text() == before
    assert {"patient", "time", "probabilities", "seed", "version", "log_checksum"} <= json.loads(
        before.splitlines()[0]
    ).keys()
    assert replay("log.csv", DESIGN, record="r.jsonl") == 14

    other = {"drug": "placebo", "placebo": "drug"}
    last, lines = unlogged[1].arm, before.splitlines()
    for text, message in [
        (
            "\n".join([*lines[:-1], lines[-1].replace(f'"arm":"{last}"', f'"arm":"{other[last]}"')]),
            "seed does not give",
        ),
        ("\n".join(lines[:3] + lines[4:]), "line 4: the line before it has been changed"),
        (before[:-30], "line 14: this is not an allocation"),
    ]:
        with pytest.raises(InputError, match=message):
            replay("log.csv", DESIGN, record=write("edited.jsonl", text))
    with pytest.raises(InputError, match="another design"):
        replay("log.csv", DESIGN | {"algorithms": "ts(burn_in=8)"}, record="r.jsonl")
    patients[2] = f"{other[patients[2].split(',')[0]]},1"
    with pytest.raises(InputError, match="P3 was given"):
        ask("P15")


def recorded(outcomes, design=DESIGN):
    """Patients 001, 002, …, each allocated with the outcomes of all before. `outcomes` may go by the arm."""
    rows = []
    for number, outcome in enumerate(outcomes, 1):
        arm = ask(rows, f"{number:03}", design).arm
        rows.append([f"{number:03}", arm, outcome[arm] if isinstance(outcome, dict) else outcome])
    return rows


def ask(rows, patient, design=DESIGN, **options):
    path = write("log.csv", "\n".join(map(",".join, [["id", "arm", "outcome"], *rows])))
    return enrol(path, design, patient=patient, record="r.jsonl", seed=len(rows), **options)


def test_an_outcome_that_the_record_has_used_changes_only_when_it_is_named(cache):
    rows = recorded("11011")
    before = Path("r.jsonl").read_text()
    with pytest.raises(InputError, match=r"changes 4 outcomes .* 001, from success to failure"):
        ask(rows, "006", success="0")
    with pytest.raises(InputError, match="003, from failure to pending"):
        ask(rows[:2], "006")  # an old copy
    rows[0][2] = "0"
    with pytest.raises(InputError, match="changes 1 outcome "):
        ask(rows, "006", corrected="002")
    for check in (replay, analyse):
        with pytest.raises(InputError, match="--corrected"):
            check("log.csv", DESIGN, record="r.jsonl")
    assert Path("r.jsonl").read_text() == before
    design = write("my.yaml", json.dumps(DESIGN))
    printed = cli(
        "recommend", "log.csv", "--design", design, "--record", "r.jsonl", "--replay", "--corrected", 1
    )
    assert "All 5" in printed.stdout
    assert "Corrected: 001, from success to failure." in printed.stderr
    assert sum(arm.failures for arm in ask(rows, "006", corrected=[1]).arms) == 2
    assert replay("log.csv", DESIGN, record="r.jsonl") == 6


def test_leading_zeros_make_no_second_patient(cache):
    rows = recorded("101")
    with pytest.raises(InputError, match=f"The record has 002, who was given {rows[1][1]}"):
        ask(rows, "2")
    assert ask(rows, " 002 ").arm == rows[1][1]
    found = ask([[str(int(name)), *rest] for name, *rest in reversed(rows)], "004")
    assert (sum(arm.successes for arm in found.arms), sum(arm.pending for arm in found.arms)) == (2, 0)


def test_patients_whom_only_the_log_or_the_record_has_are_named(cache):
    rows = recorded("101")
    assert ask(rows[:2], "004").notes == ("In the record, but not yet in the log: '003'.",)
    rows += [["004", ask(rows, "004").arm, ""], ["X9", "drug", ""]]
    assert ask(rows, "005").notes == ("In the log, but not allocated by the record: 'X9'.",)


def test_a_stop_stands_once_it_is_recorded(cache):
    design = DESIGN | {"looks": [8], "stop": {"superiority": 0.99}}
    rows = recorded([{"drug": "1", "placebo": "0"}] * 8, design)
    assert ask(rows, "009", design).winner == "drug"
    rows[0][2] = str(1 - int(rows[0][2]))
    assert ask(rows, "009", design, corrected="001").winner == "drug"
    assert enrol("log.csv", design).arm is not None  # the corrected log alone would go on
    assert len(Path("r.jsonl").read_text().splitlines()) == 9
    assert replay("log.csv", design, record="r.jsonl", corrected="001") == 8


def test_a_misspelt_arm_is_told_the_designs_names(cache):
    with pytest.raises(InputError, match="Correct the rows to one of 'placebo', 'drug'"):
        enrol(log("durg,1"), DESIGN)


def test_probabilities_change_only_at_looks_and_arms_are_dropped(cache):
    first = table(a=(6, 4), b=(0, 10), c=(7, 3))
    assert weights(enrol(log(*first[:-1]), LOOKS)) == pytest.approx([1 / 3] * 3)
    at_look, later = enrol(log(*first), LOOKS), enrol(log(*first, *table(a=(9, 0))), LOOKS)
    assert [arm.status for arm in at_look.arms] == ["open", "dropped", "open"]
    a, c = weights(recommend("ts", [6, 7], [4, 3]))
    assert weights(at_look) == weights(later) == pytest.approx([a, 0, c], abs=1e-4)
    stopped = enrol(log(*first, *table(a=(3, 12), c=(14, 1))), LOOKS)
    assert (stopped.arm, stopped.winner, stopped.looks) == (None, "c", 2)
    result = analyse("log.csv", LOOKS)
    assert result.conclusion == "The trial stopped at look 2: c is shown better; b was dropped at look 1."
    assert result.arms[1].p_value < 0.01 < 0.5 < result.arms[0].p_value


def test_a_look_takes_outcomes_in_the_order_that_they_became_known(cache):
    design = LOOKS | {"looks": [2], "stop": {}, "algorithms": "greedy(at_looks=true)"}
    patients = "a,1,2026-01-01,2026-01-20", "b,1,2026-01-02,2026-01-05", "c,0,2026-01-03,2026-01-06"
    assert weights(enrol(log(*patients, header="id,arm,outcome,assigned,observed"), design)) == [0, 1, 0]


def test_a_large_equal_trial_has_the_textbooks_analysis(cache):
    design = {
        "algorithms": "uniform",
        "rates": [0.3, 0.4],
        "horizons": 1000,
        "names": ["usual", "new"],
        "better": "lower",
    }
    path = log(*table(new=(140, 360), usual=(170, 330)))
    with pytest.raises(InputError, match="--success 0"):
        analyse(path, design)
    printed = cli(
        "analyse", path, "--design", write("my.yaml", json.dumps(design)), "--success", 0, "--json"
    ).stdout
    (arm,), se = json.loads(printed)["arms"], math.sqrt((0.28 * 0.72 + 0.34 * 0.66) / 500)
    assert (arm["name"], arm["status"]) == ("new", "better")
    assert [arm[end] for end in ("low", "difference", "high")] == pytest.approx(
        [-0.06 + z * se for z in (-1.96, 0, 1.96)], abs=0.1 * se
    )
    assert arm["p_value"] == pytest.approx(2 * stats.norm.sf(0.06 / se), rel=0.15)


def test_an_unfinished_trial_concludes_nothing(cache):
    path = log(*table(drug=(14, 1), placebo=(1, 9)), "drug,")
    early, closed = analyse(path, DESIGN), analyse(path, DESIGN, final=True)
    assert (early.finished, early.arms[0].status) == (False, "open")
    assert closed.conclusion == "drug is shown better."
    spending = analyse(path, DESIGN | {"looks": 30, "stop": {"spending": "pocock"}})
    assert spending.arms[0].p_value == 1


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"algorithms": ["ts", "rpw"]}, {}, "--algorithm: ts; rpw"),
        ({"horizons": [30, 40]}, {}, "--horizon: 30, 40"),
        ({"delays": [1, 2]}, {}, "one delay"),
        ({"names": None}, {}, "--control"),
        ({"names": None, "rates": [0.1, 0.2, 0.3]}, {"control": "placebo"}, "has 3 arms, and the log 2"),
        ({"horizons": 3}, {}, "at most 3"),
        ({"visitors": 1000}, {}, "belongs to a plan"),
    ],
)
def test_refusals(cache, change, options, message):
    with pytest.raises(InputError, match=message):
        analyse(log(*table(drug=(1, 1), placebo=(1, 1))), DESIGN | change, **options)


@pytest.mark.parametrize(
    "folder", sorted((ROOT / "tests/formats").glob("*/trial")), ids=lambda path: path.parent.name
)
def test_every_released_record_replays(folder):
    assert replay(folder / "log.csv", folder / "design.yaml", record=folder / "record.jsonl") == 12
