import json
import resource
import subprocess
import sys

import jsonschema
import pytest
import yaml
from helpers import COMMAND, ROOT, cli
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from banditctl import InputError
from banditctl.config.load import load_requests, load_sweep, load_trial
from banditctl.config.plan import PlanConfig
from banditctl.config.schema import SweepConfig
from banditctl.config.trial_schema import TrialConfig

CLEAN = """\
algorithms: [wi_pardi]
arms: [2]
priors: [[3, 7]]
delays: [10]
horizons: [20]
runs: 1000000
"""
CONFIGS = sorted((ROOT / "configs").glob("*.yaml"))


def changed(line):
    key = line.partition(":")[0]
    return (
        "".join(kept for kept in CLEAN.splitlines(keepends=True) if not kept.startswith(key + ":"))
        + line
        + "\n"
    )


@pytest.fixture
def load(tmp_path):
    def load(content, loader=load_sweep):
        (tmp_path / "my.yaml").write_bytes(content.encode() if isinstance(content, str) else content)
        return loader(tmp_path / "my.yaml")

    return load


@pytest.mark.parametrize(
    "content",
    [
        *map(
            changed,
            [
                "runs: 1e6",
                "runs: 1_000_000",
                "runs: 1.0E+06",
                "runs: '1000000'",
                "horizons: 020",
                "horizons: [020]",
            ],
        ),
        *map(
            changed,
            [
                "delays: 010",
                "delays: {constant: 10}",
                "delays: [10, 10]",
                "arms: 2",
                "horizons: {from: 20, to: 20}",
            ],
        ),
        *map(
            changed, ["algorithms: WI_PARDI", "algorithms: [wi-pardi]", "algorithms: {name: wi, pardi: yes}"]
        ),
        *map(
            changed, ["priors: Beta(3,7)", "priors: [Beta(3,7)]", "priors: [beta(3, 7)]", "priors: [3, 7.0]"]
        ),
        *map(
            changed,
            [
                "priors: [[Beta(3,7), [3, 7]]]",
                "conventions: Default",
                "grids: [{priors: Beta(3,7), arms: 2}]",
            ],
        ),
        CLEAN.replace("\n", "\r\n"),
        "---\n" + CLEAN + "...\n",
        CLEAN.replace("[10]", "&late [10]") + "grids: [{<<: {delays: *late}}]",
        *(("\ufeff" + CLEAN).encode(encoding) for encoding in ("utf-8", "utf-16-le", "utf-16-be")),
    ],
)
def test_as_people_type_it(load, content):
    typed, clean = load(content).requests, load(CLEAN).requests
    assert repr(typed) == repr(clean)
    assert typed[0].cell.algorithm.label == "wi_pardi"


def test_shares_may_be_percentages(load):
    trial = "algorithms: ts(floor={})\nrates: [{}, {}]\nhorizons: 50\ndropout: {}\ntest: {{alpha: {}}}"
    typed = load(text := trial.format("10%", "2.9%", "57 %", "7%", "2.5%"), load_trial)
    clean = load(trial.format(0.1, 0.029, 0.57, 0.07, 0.025), load_trial)
    assert (typed.cells, typed.protocol) == (clean.cells, clean.protocol)
    jsonschema.validate(yaml.safe_load(text), TrialConfig.model_json_schema())


@pytest.mark.parametrize("horizons", ["[5,100,200]", "[5, 100,200]", "[5, 100, 200]"])
def test_a_list_needs_no_spaces(load, horizons):
    assert [r.cell.horizon for r in load(changed(f"horizons: {horizons}")).requests] == [5, 100, 200]


def test_ranges_include_both_ends_and_grids_inherit(load):
    sweep = load(
        changed("horizons: [{from: 20, to: 50, step: 20}, 7]")
        + "grids: [{}, {rates: [0.1, 0.2, 0.3], horizons: 9}]"
    )
    assert [(r.cell.problem.arms, r.cell.horizon) for r in sweep.requests] == [
        (2, 20),
        (2, 40),
        (2, 50),
        (2, 7),
        (3, 9),
    ]


def test_parameters_are_swept(load):
    sweep = load(changed("algorithms: [{name: ucbt, c: [0.5, 2]}, {name: wi, gamma: 0.9, label: patient}]"))
    assert [(r.cell.algorithm.label, r.cell.algorithm.parameters) for r in sweep.requests] == [
        ("ucbt(c=0.5)", (("c", 0.5),)),
        ("ucbt(c=2)", (("c", 2),)),
        ("patient", (("gamma", 0.9),)),
    ]


def test_accrual_and_follow_up_give_the_delay_and_uniform_stands_alongside(load):
    trial = load("algorithms: ts\nrates: [0.2, 0.4]\naccrual: 2\nfollow_up: 12\nhorizons: 50", load_trial)
    assert [(cell.algorithm.label, cell.delay.constant) for cell in trial.cells] == [
        ("uniform", 24),
        ("ts", 24),
    ]


BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9)
)
PAST_LIMITS = {
    "larger than the limit": CLEAN + "#" * 300_000,
    "nesting": "arms: " + "[" * 100_000,
    "aliases expanded": BOMB,
    "limit of 20,000 cells": changed("horizons: {from: 1, to: 1e9}"),
    "past the limits": changed("horizons: {from: 1, to: 20000}").replace("[10]", "{from: 0, to: 19999}"),
}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "runs: 5", "line 7: the key 'runs' is repeated; it is also on line 6"),
        ("", "the file is empty"),
        ("# nothing\n", "the file is empty"),
        (CLEAN + "figure:\n\ttitle: x", "line 8: YAML does not allow a tab"),
        (CLEAN.replace("arms: ", "arms:\u00a0"), "line 2: YAML does not allow a no-break space"),
        ("seed:\u00a01\narms: 2", "line 1: YAML does not allow a no-break space"),
        (changed("horizons: [1,000]"), "1,000 is ambiguous"),
        (changed("horizons: [500, 1,500]"), "1,500 is ambiguous"),
        (changed("delays: [1,200, 2,400]"), "1,200 is ambiguous"),
        (changed("priors: [50%, 1]"), "priors: expected a finite number"),
        (changed("rates: [50%, 120%]"), "rates: must be less than or equal to 1"),
        (changed("rates:\n- 2,5%\n- 3%"), "decimals with a point"),
        (changed("runs: 1,000"), "runs: expected a finite number, not '1,000'.*no commas"),
        (changed("runs: true"), "line 6: runs: expected a finite number, not 'true'"),
        (changed("runs: 2.5"), "whole number"),
        (changed("runs:"), "runs: no value is given"),
        (changed("runs: 0"), "runs: must be greater than or equal to 1"),
        (changed("priors: [[.nan, 1]]"), "priors: expected a finite number"),
        (changed("priors: [[0, 1]]"), "priors: must be greater"),
        (changed("rates: [0.5, NaN]"), "rates: expected a finite number"),
        (changed("rates: [50, 60]"), "rates: must be less than or equal to 1"),
        (changed("rates: [0.1, 0.2, 0.3]"), "rates replaces arms"),
        (changed("delays: -1"), "delays: must be greater than or equal to 0"),
        (changed("delays: {geometrc: 5}"), "delays.geometrc: unknown key. Did you mean geometric"),
        (changed("delays: geometric"), "a model such as"),
        (changed("delays: {uniform: [9, 2]}"), "LOW, HIGH"),
        (changed("delays: {success: 3}"), "both success and failure"),
        (changed("delays: {per_arm: [1, 2, 3]}"), "needs as many arms"),
        (changed("delays: {batch: 0}"), "delays.batch: must be greater"),
        (changed("horizons: {from: 0, to: 9}"), "the range includes 0"),
        (changed("horizons: {from: 9, to: 2}"), "above to"),
        (changed("horizons: {from: 1, to: 9000}"), "Set curves: false"),
        (changed("horizons: []"), "at least 1 item"),
        (changed("arms: 1"), "arms: must be greater than or equal to 2"),
        (changed("title: Mine"), "title: unknown key. It belongs inside figure"),
        (changed("floor: 0.1"), "floor: unknown key. It belongs inside algorithms"),
        (changed("arm: 2"), "arm: unknown key. Did you mean arms"),
        (changed("window: 20"), "window: unknown key. It belongs inside delays"),
        (changed("horizon: 5"), "line 7: horizon: unknown key. Did you mean horizons"),
        (
            changed("algorithms: [ts, ucbtt]"),
            "line 6: algorithms: unknown algorithm 'ucbtt'. Did you mean ucbt",
        ),
        (changed("algorithms: {name: ts, c: 2}"), "ts has no parameter c"),
        (changed("algorithms: [{name: ts, label: x}, {name: wi, label: x}]"), "two different algorithms"),
        (changed("algorithms: {name: ts, floor: 0.6}"), "floors add up to more than 1"),
        (changed("conventions: papers"), "Did you mean paper"),
        (changed("baseline: wi"), "not in this sweep"),
        (changed("test: {alpha: 0.05}"), "banditctl trial"),
        (changed("seed: !!python/object/apply:os.getcwd []"), "tags"),
        (CLEAN.replace("horizons: [20]\n", ""), "horizons: this key is required"),
        (CLEAN + "---\n" + CLEAN, "one YAML document"),
        ("arms: &loop [*loop]", "not defined"),
        ("just words", "expected lines such as"),
        (b"title: caf\xe9", "not UTF-8"),
        *((content, message) for message, content in PAST_LIMITS.items()),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_fault_names_the_file_and_the_cause(load, content, message):
    with pytest.raises(InputError, match=rf"my\.yaml.*{message}") as caught:
        load(content)
    assert len(str(caught.value).partition("my.yaml")[2]) < 200


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
@pytest.mark.parametrize("message", PAST_LIMITS)
def test_input_past_a_limit_is_refused_under_a_memory_cap(cache, message):
    (cache.parent / "big.yaml").write_text(PAST_LIMITS[message])
    cap = lambda: resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
    done = subprocess.run([*COMMAND, "sweep", "big.yaml"], capture_output=True, text=True, preexec_fn=cap)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr


def test_bad_options_exit_with_2(cache):
    (cache.parent / "my.yaml").write_text(CLEAN)
    assert "runs: must be greater" in cli("sweep", "my.yaml", "--runs", "0", status=2).stderr
    assert "No such file" in cli("sweep", "missing.yaml", status=2).stderr
    assert "cannot use" in cli("sweep", "my.yaml", "--out", "my.yaml", status=2).stderr


KEYS = [
    *SweepConfig.model_fields,
    *TrialConfig.model_fields,
    "from",
    "to",
    "step",
    "name",
    "per_arm",
    "lost",
    "success",
]
KEYS += [
    "failure",
    "uniform",
    "pareto",
    "empirical",
    "c",
    "plugin",
    "parameters",
    "pardi",
    "kind",
    "alpha",
    "<<",
]
SCALARS = [
    "0",
    "1",
    "2",
    "-1",
    "0.5",
    "1e999",
    "1e-400",
    "nan",
    "",
    "ts",
    "opt",
    "bayes",
    "exact",
    "Beta(1,",
    "2)",
    "\0",
    "²",
]
values = st.recursive(
    st.sampled_from(SCALARS) | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=3),
    max_leaves=8,
)


def assert_loads_or_says_why(load, content):
    try:
        assert load(content, load_requests)
    except InputError as error:
        assert "my.yaml" in str(error)


@settings(max_examples=600, suppress_health_check=list(HealthCheck))
@given(st.dictionaries(st.sampled_from(list(SweepConfig.model_fields) + KEYS[:25]), values, max_size=2))
def test_no_values_give_a_traceback(load, changes):
    assert_loads_or_says_why(load, yaml.safe_dump(yaml.safe_load(CLEAN) | changes, default_flow_style=True))


@settings(max_examples=600, suppress_health_check=list(HealthCheck))
@given(
    st.integers(0, len(CLEAN)),
    st.integers(0, 4),
    st.binary(max_size=3) | st.text("[]{}:,&*!|>'\"\\U%#-?( \n\t").map(str.encode),
)
def test_no_edit_gives_a_traceback(load, place, cut, inserted):
    assert_loads_or_says_why(load, CLEAN.encode()[:place] + inserted + CLEAN.encode()[place + cut :])


@pytest.mark.parametrize(
    ("name", "model"), [("sweep", SweepConfig), ("trial", TrialConfig), ("plan", PlanConfig)]
)
def test_the_shipped_schema_accepts_and_refuses_as_the_validator_does(name, model):
    shipped = json.loads((ROOT / "configs" / f"{name}.schema.json").read_text())
    assert shipped["properties"].keys() == model.model_json_schema()["properties"].keys(), "run: make schemas"
    for schema in (shipped, model.model_json_schema()):
        validator = jsonschema.Draft202012Validator(schema)
        for path in (path for path in CONFIGS if f"{name}.schema" in path.read_text()):
            config = yaml.safe_load(path.read_text())
            validator.validate(config)
            for fault in ({"horizon": 5}, {"runs": 0}, {"runs": True}, {"delays": {"geometrc": 2}}):
                assert not validator.is_valid(config | fault)


@pytest.mark.parametrize("path", CONFIGS, ids=lambda path: path.stem)
def test_shipped_configs_load(path):
    assert load_requests(path) or "visitors" in path.read_text()  # a plan needs no tables
