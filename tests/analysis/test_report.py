"""Whole reports: their files, their figures and their page in a browser."""

import numpy as np
import pandas as pd
import pytest
import quick
from PIL import Image
from reports import browser, page_text
from studies import command, table

from hazardlab import analysis, experiment
from hazardlab.analysis.report import participants, simulated
from hazardlab.protocols.errors import UserError

AWKWARD = ["=1+1", "<img src=x onerror=alert(1)>", "../../up", "$\\frac$"]
TWO_BLOCKS = {"count": 2, "trials_per_block": 200, "hazard_rates": [0.1, 0.9]}


@pytest.fixture(scope="module")
def grouped(tmp_path_factory):
    folder = tmp_path_factory.mktemp("grouped")
    values = [{"adaptivity": value, "choice_noise": 0.6} for value in (0, 0.2, 0.8, 1.2)]
    trials = table(values=values, sessions=2, protocol=quick.triangles(blocks=TWO_BLOCKS))
    trials["participant"] = trials["participant"].map(
        dict(zip(["p1", "p2", "p3", "p4"], AWKWARD, strict=True))
    )
    trials.to_csv(folder / "t.csv", index=False)
    groups = {"participant_id": AWKWARD, "group": ["$a^", "$a^", "@b$", "@b$"], "age": [20, 30, 40, 50]}
    pd.DataFrame(groups).to_csv(folder / "participants.tsv", sep="\t", index=False)
    models, out = ["descriptive", "memoryless"], folder / "deep" / "out"
    return analysis.analyze(folder / "t.csv", models, cross_validate=True, out=out, jobs=1)


def test_the_tables_find_what_was_put_in(grouped):
    assert grouped.results.failures == []
    assert {"Sampling against a noisy model that does not learn", "Stability across sessions"} <= set(
        grouped.skipped
    )
    tests = grouped.tables["group_differences"].set_index(["parameter", "column"])
    assert tests.loc[("adaptivity", "age"), "statistic"] == pytest.approx(1)
    held_out = grouped.tables["cross_validation"].groupby("model")["log_likelihood"].sum()
    within = grouped.results.fits.groupby("model")["log_likelihood"].sum()
    assert held_out["memoryless"] < held_out["descriptive"] < within["descriptive"]


def test_the_page_keeps_names_as_text_and_its_contents_lead_somewhere(grouped):
    with browser() as visit:
        page = visit(grouped.path)
        summaries = page.locator("summary").all_inner_texts()
        assert sorted(text.rpartition(": ")[0] for text in summaries) == sorted(AWKWARD)
        assert page.locator("#simulated").count() == 0
        targets = page.evaluate("[...document.querySelectorAll('nav a')].map(link => link.hash.slice(1))")
        assert len(targets) > 10 and all(page.locator(f'[id="{name}"]').count() == 1 for name in targets)
    for path in grouped.path.parent.rglob("*.csv"):
        assert not pd.read_csv(path, dtype=str).stack().str.match("[=@]").any(), path


def test_the_methods_describe_what_was_run_and_list_only_what_they_cite(grouped):
    text = page_text(grouped.path)
    for words in (
        "0.1 or 0.9, in blocks of 200 trials",
        "2 sessions each",
        "one session at a time",
        "NeuroImage",
        "In the descriptive model, the probability of choosing right before lapses was p = logistic",
        "In the memoryless model, the probability of choosing right before lapses was p = Φ",
        "0.01 to 20",
    ):
        assert words in text
    assert not [
        words
        for words in ("Lewandowski", "Mathys", "Prior s", "Gaussian noise", "True mean")
        if words in text
    ]


def test_figures_are_fit_to_print(grouped):
    figures = grouped.path.parent / "figures"
    assert {"switch_curves", "group_differences"} < {path.stem for path in figures.glob("*.pdf")}
    assert len(list((figures / "participants").glob("*.png"))) == 4
    for path in figures.rglob("*.png"):
        with Image.open(path) as image:
            assert image.info["dpi"] == pytest.approx((300, 300), abs=0.1)
    for path in figures.glob("*.pdf"):
        assert b"/Type3" not in path.read_bytes() and b"/FontFile2" in path.read_bytes()


@pytest.mark.parametrize(
    "name", ["switch_curves", "subjective_hazard", "parameter_estimates", "group_differences"]
)
def test_python_users_get_figures_with_words_and_no_empty_panel(grouped, name):
    figure = analysis.plot(grouped.results, name, grouped.tables[name])
    assert figure.axes and all(ax.has_data() for ax in figure.axes)
    assert not [ax for ax in figure.axes if "_" in ax.get_xlabel() + ax.get_ylabel() + ax.get_title()]


def test_every_figure_has_a_table_of_what_it_shows(grouped):
    figures = grouped.path.parent / "figures"
    tables = {path.stem: pd.read_csv(path.with_suffix(".csv")) for path in figures.glob("*.png")}
    assert len(tables) > 10 and all(len(own) for own in tables.values())
    fits = grouped.results.fits.pivot(index="participant", columns="model", values="bic")
    dots = tables["model_comparison"].query("panel == 1 and y_name == 'memoryless' and colour != '#000000'")
    assert sorted(dots["x"]) == pytest.approx(sorted(fits["memoryless"] - fits["descriptive"]))
    curves = grouped.tables["switch_curves"].query("hazard_bin == 'low'")
    curves = curves[curves["participant"].isin(AWKWARD[:2])]
    shares = (curves["p_switch"] * curves["n"]).groupby(curves["llr_bin"]).sum() / curves.groupby("llr_bin")[
        "n"
    ].sum()
    first = tables["switch_curves"].query("panel == 1 and series == 'Group: $a^ (n = 2)'")
    assert first.query("mark == 'point'")["y"].tolist() == pytest.approx(shares.tolist())
    assert (first.query("mark == 'interval'")["y_end"].to_numpy() >= shares - 1e-9).all()


def test_plotted_values_of_individuals_have_participant_ids(grouped):
    pooled = {"switch_curves", "predictive_checks", "after_change", "predicted_accuracy"}
    for path in (grouped.path.parent / "figures").glob("*.csv"):
        plotted = pd.read_csv(path).reindex(columns=["participant"])
        labels = set(plotted["participant"].dropna().astype(str).str.removeprefix("'"))
        assert labels == (set() if path.stem in pooled else set(AWKWARD)), path.stem
    blocks = grouped.tables["subjective_hazard"].groupby("participant")["blockwise"].sum()
    dots = pd.read_csv(grouped.path.parent / "figures" / "subjective_hazard.csv").query("mark == 'point'")
    plotted = dots["y"].groupby(dots["participant"].str.removeprefix("'")).sum()
    assert plotted.to_dict() == pytest.approx(blocks.to_dict())


def test_the_summary_defines_a_term_once_where_it_first_uses_it(grouped):
    summary = grouped.path.read_text(encoding="utf-8").partition('id="summary-list"')[2].partition("</ul>")[0]
    items = summary.split("<li>")
    assert summary.count("<dfn>Adaptivity</dfn>") == 1 and "<dfn>Learning rate" not in summary
    assert "<dfn>Adaptivity</dfn>" in next(item for item in items if "adaptivity" in item.lower())


def test_the_methods_say_what_made_simulated_data(tmp_path):
    for seed, rate in enumerate((0.01, 0.03)):
        player = analysis.make_player("delta", {"learning_rate": rate, "lapse": 0.002})
        experiment.simulate(
            quick.triangles(), player, data=tmp_path, seed=seed, description=player.description
        )
    results = analysis.fit(tmp_path, "memoryless", jobs=1)
    text = simulated.simulation_methods(results)
    assert "generated by the delta model" in text and "lapse rate 0.002" in text and "rate 0.01" not in text
    assert "The delta model moves" in text and "The learning rate is the step size" in text
    assert "The lapse rate is" not in text  # the fitted model has it too
    (row,) = simulated.true_values_table(results).to_dict("records")
    assert (row["Parameter"], row["Minimum"], row["Maximum"]) == ("Learning rate", 0.01, 0.03)
    assert simulated.simulation_methods(analysis.fit(table(trials=20), "memoryless", jobs=1)) == ""


def test_plot_names_the_figures_that_there_are(grouped):
    with pytest.raises(UserError, match="switch_curves"):
        analysis.plot(grouped.results, "switch_curve")
    with pytest.raises(UserError, match="Choose one participant"):
        analysis.plot(grouped.results, "participant")


def test_a_large_study_shows_only_flagged_participants_in_detail(grouped, tmp_path, monkeypatch):
    monkeypatch.setattr(participants, "MOST_IN_DETAIL", 3)
    quality = grouped.tables["data_quality"].assign(concerns=["", "many misses", "", ""])
    part = participants.participants_part(grouped.results, quality, tmp_path, full=False)
    assert [section.title.rpartition(": ")[0] for section in part.sections] == [quality["participant"][1]]
    assert len(part.overview.tables[0]) == 4


def test_one_participant_with_few_trials_and_columns_gets_a_report(tmp_path):
    trials = table(trials=30).drop(columns=["hazard", "source"]).assign(feedback=0)
    report = analysis.analyze(trials, ["delta", "memoryless"], out=tmp_path, jobs=1)
    assert report.results.failures == []
    assert "accuracy, because the data do not give the correct answers" in page_text(report.path)
    assert "column hazard" in report.skipped["Complexity"]


def test_a_report_with_a_formula_leads_with_its_answer(tmp_path):
    noises = [0.05] * 3 + [0.4] * 3
    trials = table("memoryless", [{"sensory_noise": noise} for noise in noises], trials=300)
    trials = trials.assign(group=trials["participant"].map(lambda label: "young" if label < "p4" else "old"))
    report = analysis.analyze(
        trials.drop(columns="hazard"), "memoryless", formulas="sensory_noise ~ group", out=tmp_path, jobs=1
    )
    answer = page_text(report.path).partition("References")[2].partition("Summary")[0]
    assert "Sensory noise was lower in the young group than in the old group: the ratio was 0." in answer
    assert "Group: old (intercept)" in answer and "An open dot" in answer
    assert "exploratory" not in answer and "group_differences" not in report.tables
    assert set(report.tables["other_effects"]["parameter"]) == {"lapse"}
    dots = pd.read_csv(tmp_path / "figures" / "effects_sensory_noise.csv").query("panel == 1")
    for label, separate in report.results.fits.set_index("participant")["sensory_noise"].items():
        assert np.isclose(dots.loc[dots["participant"] == label, "y"], separate).any()
    assert "Sensory noise : the SD of the error" in answer
    assert "group_differences" not in report.tables and "LKJ(2)" in page_text(report.path)
    assert (tmp_path / "figures" / "effects_sensory_noise.pdf").exists()


def test_quality_names_a_poor_participant_and_keeps_them():
    trials = table(values=[{}, {}], trials=400)
    trials.loc[400:, "choice"] = ["right"] * 360 + [None] * 40
    quality = analysis.data_quality(analysis.fit(trials, "memoryless"))
    assert quality["concerns"].tolist() == [
        "",
        "no better than chance, many misses, side bias, nearly always the same response",
    ]
    assert (
        quality["accuracy"][0]
        == (trials["choice"] == trials["source"])[:400].mean()
        < quality["ideal_accuracy"][0] + 0.01
    )


def test_quality_names_a_session_with_swapped_keys_or_idle_presses():
    trials = table(sessions=4, trials=400)
    trials.loc[400:799, "choice"] = trials["choice"].map({"left": "right", "right": "left"})
    trials.loc[800:1199, "choice"] = ["left", "right"] * 200
    (concerns,) = analysis.data_quality(analysis.fit(trials, "memoryless"))["concerns"]
    assert concerns == "session 2 below chance, session 3 near chance"


def test_recover_says_what_a_design_cannot_identify(tmp_path):
    protocol = quick.triangles(blocks={"count": 1, "trials_per_block": 300, "hazard_rates": [0.9]})
    analysis.recover(protocol, "descriptive", participants=3, sessions=1, out=tmp_path, jobs=1)
    text = page_text(tmp_path / "report.html")
    assert "cannot identify the descriptive model's default hazard rate (3 of 3 fits)" in text
    assert "well (" not in text and "chance alone" in text


def test_simulated_and_other_data_are_never_pooled(tmp_path):
    experiment.simulate("triangles-short", analysis.make_player("delta"), data=tmp_path / "data", seed=1)
    with pytest.raises(UserError, match="are mixed with others"):
        analysis.analyze([tmp_path / "data", table(trials=50)], out=tmp_path / "out")


def test_recover_finds_the_generating_parameters_and_model(tmp_path):
    models = ["--model", "descriptive", "--model", "memoryless"]
    done = command("recover", "triangles-5x400", *models, "--participants", 8, "--sessions", 1, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    summary = pd.read_csv(tmp_path / "recovery" / "summary.csv").set_index("parameter")
    assert summary.loc["adaptivity", "rho"] > 0.85
    assert summary["coverage"].mean() > 0.8
    confusion = pd.read_csv(tmp_path / "recovery" / "confusion.csv", index_col=0)
    assert confusion.to_numpy().trace() >= 14
    assert (tmp_path / "recovery" / "report.html").read_text(encoding="utf-8").count("<img") == 2
