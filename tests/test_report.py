import json
import re
from dataclasses import replace
from pathlib import Path

import pytest
from helpers import cli, read_csv, write
from matplotlib.image import imread
from matplotlib.text import Text

import banditctl
from banditctl import InputError
from banditctl.cli.terminal import show
from banditctl.report.identity import Identity
from banditctl.report.latex import latex
from banditctl.report.panels import panels
from banditctl.report.ranking import ranking
from banditctl.report.saved import read_sweep
from banditctl.report.steps import steps
from banditctl.report.style import house_style, series_styles
from banditctl.report.text_tables import TextTable, with_error

SMALL = {"algorithms": ["ts", "ts_pardi"], "arms": 2, "delays": [0, 5], "horizons": 20, "runs": 500}


def test_the_files_of_a_sweep(cache):
    result = banditctl.run(SMALL, "out")
    regrets, curves = read_csv("out/regret.csv"), read_csv("out/curves.csv")
    assert [
        (r["algorithm"], r["arms"], r["prior"], r["delay"], r["horizon"], r["runs"]) for r in regrets
    ] == [(name, "2", "Beta(1,1)", delay, "20", "500") for name in ("ts", "ts_pardi") for delay in ("0", "5")]
    assert [float(r["regret"]) for r in regrets] == pytest.approx(
        [row.regret for row in result.rows], rel=1e-11
    )
    assert [float(r["regret"]) for r in curves[19::20]] == pytest.approx([row.regret for row in result.rows])
    assert json.loads(Path("out/provenance.json").read_text())["config"] == SMALL


def test_a_table_that_is_too_wide_for_a_page_has_a_row_for_each_algorithm(cache):
    names = ["uniform", "greedy", "ucb1", "ts"]
    config = {"algorithms": names, "arms": 2, "delays": [0, 3], "horizons": 9, "runs": 50, "baseline": "ts"}
    banditctl.run(config | {"figure": {"kind": "table"}}, "out", workers=1)
    banditctl.plot("out")
    header, _, *lines = Path("out/table.md").read_text().splitlines()
    assert header == "| delay | algorithm | regret | less ts |"
    assert [line.split(" | ")[:2] for line in lines[:8]] == [
        [f"| {d}", name] for d in (0, 3) for name in names
    ]


def test_the_reduction_table(cache):
    prompt, delayed, _, helped = (
        r.regret for r in banditctl.run(SMALL | {"figure": {"kind": "reduction"}}, "results/a").rows
    )
    printed = cli("plot").stdout
    (line,) = read_csv("results/a/table.csv")
    assert line["reduction"] == f"{(delayed - helped) / (delayed - prompt):.0%}"
    assert line["decrease"] == f"{delayed / helped:.2f}x"
    assert line["decrease"] in printed
    assert line["reduction"].replace("%", r"\%") in Path("results/a/table.tex").read_text()


def test_latex_gives_a_column_one_number_of_decimals_and_keeps_names_as_text():
    numbers = [(12.3456, 0.21), (-0.51234, 0.0034), (2, 0)]
    names = ["a_b 5%", r"\input{x}", "[c]"]
    rows = [[name, with_error(*pair, 12)] for name, pair in zip(names, numbers, strict=True)]
    assert latex(TextTable(["name", "x − y"], rows, 1)).splitlines()[1:-2] == [
        r"\begin{tabular}{lr}",
        r"\toprule",
        r"name & x $-$ y \\",
        r"\midrule",
        r"a\_b 5\% & $12.3456 \pm 0.2100$ \\",
        r"\textbackslash{}input\{x\} & $-0.5123 \pm 0.0034$ \\",
        r"{[}c] & $2.0000\phantom{{}\pm 0.0001}$ \\",
    ]


def test_a_figure_takes_a_size_and_a_font_size(cache):
    banditctl.run(SMALL | {"curves": False, "figure": {"size": [4, 3], "font_size": 7}}, "out")
    assert imread(banditctl.plot("out")[0]).shape[:2] == (450, 600)
    cli("plot", "out", "--size", "5x2.5", "--font-size", "6")
    assert imread("out/figure.png").shape[:2] == (375, 750)
    with pytest.raises(InputError, match="no room for its text"):
        banditctl.plot("out", size=(1, 1), font_size=30)
    with pytest.raises(InputError, match="size"):
        banditctl.plot("out", size=(400, 300))


@pytest.mark.parametrize(("change", "ends"), [({}, [20, 10, 20]), ({"drift": [1, 2]}, [10, 20, 10, 20])])
def test_horizons_that_share_a_game_are_one_curve(cache, change, ends):
    banditctl.run(SMALL | {"algorithms": ["ts", "wi"], "delays": 2, "horizons": [10, 20]} | change, "out")
    saved = read_sweep(Path("out"))
    assert [line.get_xdata()[-1] for line in steps(saved, saved.curves()).axes[0].lines] == ends


def test_a_ranking_puts_the_best_first_and_each_algorithms_forms_together(cache):
    algorithms = ["uniform", "ts_pardi", "ts", "wi_pardi"]
    banditctl.run(SMALL | {"algorithms": algorithms, "delays": 3, "figure": {"kind": "ranking"}}, "out")
    ((axes,),) = (figure.axes for figure in ranking(read_sweep(Path("out"))))
    assert [label.get_text() for label in axes.get_yticklabels()] == ["wi_pardi", "ts", "uniform"]


def test_a_ranking_is_a_table_too_and_fits_its_size_or_says_so(cache):
    algorithms = ["uniform", {"name": "ts", "label": "Thompson sampling, 100%"}]
    banditctl.run(SMALL | {"algorithms": algorithms}, "out")
    assert "table.tex" in cli("plot", "out", "--kind", "ranking").stderr
    assert [(row["delay"], row["algorithm"][0]) for row in read_csv("out/table.csv")] == [
        (delay, initial) for delay in "05" for initial in "Tu"
    ]
    assert r"Thompson sampling, 100\% & $" in Path("out/table.tex").read_text()
    saved = read_sweep(Path("out"))
    with house_style():
        (figure,) = ranking(replace(saved, layout={"size": (3.5, 3)}))
        figure.draw_without_rendering()
    assert min(3.5 * axes.get_position().width for axes in figure.axes) > 1
    with pytest.raises(InputError, match="the ranking needs about"):
        banditctl.plot("out", kind="ranking", size=(3.5, 1.5))


def test_a_plans_folder_points_to_its_figure(cache):
    Path("plan").mkdir()
    Path("plan/plan.csv").touch()
    with pytest.raises(InputError, match=r"plan\.png"):
        banditctl.plot("plan")


def test_a_data_frames_types_do_not_depend_on_the_sweep(cache):
    plain = banditctl.run(SMALL)
    named = {"algorithms": {"name": "ts", "label": "<b>"}, "baseline": "<b>", "delays": {"poisson": 2}}
    other = banditctl.run(SMALL | named | {"rates": [0.1, 0.2]})
    assert plain.to_polars().schema == other.to_polars().schema
    assert plain.to_pandas().dtypes.equals(other.to_pandas().dtypes)
    assert plain.to_polars().select("delay", "constant_delay", "regret", "difference").row(1) == (
        "5",
        5,
        plain.rows[1].regret,
        None,
    )
    assert f"{plain.rows[1].regret:.4f}" in repr(plain)
    assert "&lt;b&gt;" in other._repr_html_()


@pytest.mark.parametrize(
    ("change", "pages"),
    [
        ({"algorithms": "ts", "delays": 0, "runs": 1}, 1),
        ({"horizons": [5, 10, 20], "arms": [2, 3], "figure": {"log": True, "y": "excess"}}, 1),
        ({"delays": [3, {"batch": 4}, {"poisson": 2}], "figure": {"x": "delay"}}, 1),
        (
            {
                "arms": None,
                "rates": [[0.1, 0.2], [0.1, 0.2, 0.3]],
                "baseline": "ts",
                "figure": {"y": "difference"},
            },
            1,
        ),
        ({"algorithms": ["bayes", "opt"], "method": "exact"}, 1),
        ({"horizons": [5, 10, 15, 20], "arms": [2, 3, 4], "priors": [[1, 1], [1, 2], [2, 1]]}, 2),
    ],
)
def test_any_sweep_gets_a_figure(cache, change, pages):
    banditctl.run(SMALL | change, "out")
    files = banditctl.plot("out")
    assert sum(path.name.startswith("figure") for path in files) == 2 * pages
    assert {path.read_bytes()[:4] for path in files} == {b"\x89PNG", b"%PDF"}


def test_an_algorithm_keeps_its_style_and_strangers_differ():
    styles = lambda *names: series_styles([(Identity(name, "", ""), ()) for name in names])
    alone, together = styles("ts"), styles("a", "wi", "b", "ts")
    assert alone[0] == together[-1]
    assert len({style["color"] for style in together}) == 4


def test_custom_labels_keep_their_pardi_pairing(cache):
    algorithms = [{"name": "ts", "label": "before"}, {"name": "ts_pardi", "label": "after"}]
    banditctl.run(SMALL | {"algorithms": algorithms, "figure": {"kind": "reduction"}}, "out")
    banditctl.plot("out")
    assert [line["algorithm"] for line in read_csv("out/table.csv")] == ["before"]
    with house_style():
        (figure,) = panels(read_sweep(Path("out")))
    plain, helped = figure.axes[0].containers
    assert plain.lines[0].get_color() == helped.lines[0].get_color() == "#009E73"


@pytest.mark.parametrize(
    "name",
    ["=1+1", "@SUM(A1)", r"$\frac$ 5%", "[bold]x[/]", "_under", "../../up", "'quote", "12", "a\u00a0b\u200d"],
)
def test_names_stay_text(cache, name):
    config = SMALL | {
        "algorithms": [{"name": "ts", "label": name}, "wi"],
        "horizons": [5, 10, 20],
        "figure": {"title": name},
    }
    assert name in cli("sweep", write("my.yaml", json.dumps(config))).stdout
    assert read_csv("results/my/regret.csv")[0]["algorithm"] == ("'" + name if name[0] in "=@'" else name)
    with house_style():
        (figure,) = panels(read_sweep(Path("results/my")))
        figure.draw_without_rendering()
    assert name in [text.get_text() for text in figure.legends[0].get_texts()]
    assert not any(text.get_parse_math() for text in figure.findobj(Text))


def test_a_configs_name_cannot_leave_the_results_folder(cache):
    cli("sweep", write("...yaml", json.dumps(SMALL)))
    assert Path("results/sweep/regret.csv").exists()


def test_a_file_of_the_users_is_never_overwritten(cache):
    Path("out").mkdir()
    write("out/regret.csv", "mine")
    with pytest.raises(InputError, match="was not written by banditctl"):
        banditctl.run(SMALL, "out")
    Path("out/regret.csv").rename("out/figure.png")
    banditctl.run(SMALL, "out")
    with pytest.raises(InputError, match="was not written by banditctl"):
        banditctl.plot("out")
    assert Path("out/figure.png").read_text() == "mine"


def test_an_edited_result_is_set_aside_and_a_stale_figure_goes(cache):
    banditctl.run(SMALL, "out")
    banditctl.plot("out")
    banditctl.run(SMALL, "out")
    assert Path("out/figure.png").exists()
    write("out/regret.csv", "with my notes")
    banditctl.run(SMALL | {"seed": 5, "curves": False}, "out")
    (kept,) = Path("out").glob("regret.edited-*.csv")
    assert kept.read_text() == "with my notes"
    assert {path.name for path in Path("out").glob("[!.]*")} == {"regret.csv", "provenance.json", kept.name}


@pytest.mark.parametrize(
    "damage", [lambda text: text[:-20], lambda text: "a,b\n1,2\n", lambda text: text.replace(",20,", ",x,")]
)
def test_plotting_a_damaged_result_is_a_message(cache, damage):
    banditctl.run(SMALL, "out")
    write("out/regret.csv", damage(Path("out/regret.csv").read_text()))
    with pytest.raises(InputError, match=r"regret\.csv, line"):
        banditctl.plot("out")


def test_the_lattice_of_fig_4(cache):
    cli("illustrate", "fig4")
    last = [
        float(node["probability"]) for node in read_csv("results/fig4/lattice.csv") if node["pending"] == "3"
    ]
    assert last == pytest.approx([4 / 35, 9 / 35, 12 / 35, 10 / 35])
    assert Path("results/fig4/figure.png").exists()


@pytest.mark.parametrize(("is_terminal", "parts"), [(True, 2), (False, 1)])
def test_a_wide_table_fits_a_terminal_whole(is_terminal, parts, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    monkeypatch.setattr("sys.stdout.isatty", lambda: is_terminal)
    numbers = [f"{number}.000 ± 0.001" for number in range(4)]
    show(TextTable(["design", *"abcd"], [["brar(exponent=0.5, floor=0.1, at_looks=true)", *numbers]], 1))
    shown = re.sub("\x1b.*?m", "", capsys.readouterr().out)
    assert shown.count("design") == shown.count("at_looks=true)") == parts
    assert all(shown.count(number) == 1 for number in numbers)
    assert (max(map(len, shown.splitlines())) <= 60) == is_terminal
