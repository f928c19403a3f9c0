"""The Methods follow the protocols, the study file, the options and the exclusions that ran."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import quick
import study_files
from pydantic import BaseModel, ValidationError
from studies import table

from hazardlab import analysis, experiment
from hazardlab.analysis.exclusion import apply_rules, rules_in_words
from hazardlab.analysis.fitting import job
from hazardlab.analysis.population.chance import find_chance_sessions
from hazardlab.analysis.report import declared
from hazardlab.analysis.report.protocol_methods import describe_protocols, tabulate_settings
from hazardlab.analysis.report.session_protocols import read_session_protocols, read_studies
from hazardlab.analysis.report.study_methods import describe_analysis_plan, describe_design
from hazardlab.analysis.report.writing import compose_methods
from hazardlab.protocols import TokensProtocol, TrianglesProtocol
from hazardlab.protocols.study import Study
from hazardlab.protocols.study_analysis import Exclusion

QUESTION = {"text": "Which one?", "options": ["this one", "that one"], "correct": 1}
ALL_OPTIONS = {"confidence": {"deadline_s": 3}, "quiz": {"questions": [QUESTION]}, "practice_criterion": {}}
PROTOCOLS = {
    "triangles": TrianglesProtocol(
        task="triangles",
        blocks={"count": 2, "hazard_rates": [0.1, 0.9]},
        timing={"deadline_s": 2, "star_s": 0.4, "fixation_s": 0.5},
        difficulties=[{"d_prime": 3, "correct_gain_cents": 2}],
        **ALL_OPTIONS,
    ),
    "tokens": TokensProtocol(
        task="tokens",
        timing={"fixation_s": 0.1, "inter_trial_s": 2},
        sequences={"listed": ["L" * 15]},
        **ALL_OPTIONS,
    ),
}
# Every other setting, a new one included, must change the prose. These change only the table of settings.
TABLE_ONLY = (
    *("name", "texts.", "quiz.keys", "quiz.questions."),
    *("keys.proceed", "keys.pause", "keys.quit", "keys.confirm_quit"),
)
NOT_VARIED = ("format_version", "task", "seed")  # the seed has a test of its own
OTHER_VALUES = {
    "blocks.count": 1,
    "feedback.mixed_on_off_on": [0.3, 0.3, 0.4],
    "texts.key_names": {"space": "bar"},
    "language": "de",
    "feedback.mode": "none",
    "payment.unfinished": "full",
}
FIXED = {"sensory_noise": 0.2, "lapse": 0.01}


def list_settings(model, prefix=()):
    """The path and value of each field in the schema, with the fields of a list's first item."""
    for name in type(model).model_fields:
        value, path = getattr(model, name), (*prefix, name)
        if isinstance(value, BaseModel):
            yield from list_settings(value, path)
        elif isinstance(value, list) and value and isinstance(value[0], BaseModel):
            yield from list_settings(value[0], (*path, 0))
        else:
            yield path, value


def list_other_values(name, value):
    if name in OTHER_VALUES:
        return [OTHER_VALUES[name]]
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int | float):
        return [value + 7, value + 1] if isinstance(value, int) else [round(value * 0.9 + 0.013, 3)]
    if isinstance(value, list):
        return [[*value, value[0]], value[:-1]]
    return ["#123456", "z"]


def change_setting(protocol, path, value):
    """The protocol with a valid other value at `path`, and that value."""
    name = ".".join(map(str, path))
    for other in list_other_values(name, value):
        section = settings = protocol.model_dump()
        for key in path[:-1]:
            section = section[key]
        section[path[-1]] = other
        try:
            return type(protocol).model_validate(settings), other
        except ValidationError:
            continue
    pytest.fail(f"Add another value of {name} to OTHER_VALUES, or turn its option on in PROTOCOLS.")


def simulate_and_fit(protocol, data_directory, seeds=(1,)):
    model = "memoryless" if protocol.task == "triangles" else "constant"
    player = analysis.make_player(model)
    for seed in seeds:
        experiment.simulate(protocol, player, data=data_directory, seed=seed)
    return analysis.fit(data_directory, model, fix=player.values, jobs=1)


def get_methods(results):
    return " ".join(compose_methods(results)[0].values())


@pytest.mark.parametrize("task", PROTOCOLS)
def test_every_protocol_setting_changes_the_methods(task, tmp_path):
    results = simulate_and_fit(getattr(quick, task)(), tmp_path)
    saved, base = read_session_protocols(results), PROTOCOLS[task]

    def describe(protocol):
        protocols = saved._replace(variants=[protocol])
        prose = " ".join(describe_protocols(results, protocols).values())
        return prose, tabulate_settings(results, protocols).to_csv()

    base_prose, base_table = describe(
        type(base).model_validate(base.model_dump())
    )  # as `change_setting` does
    settings = [(path, value) for path, value in list_settings(base) if path[0] not in NOT_VARIED]
    assert len(settings) > 70
    for path, value in settings:
        name = ".".join(map(str, path))
        if path[0] == "texts" and path[1] in base.idle_texts:
            assert f"{name}," not in base_table  # no participant saw it
            continue
        changed, other = change_setting(base, path, value)
        prose, settings_table = describe(changed)
        assert settings_table != base_table, name
        assert prose != base_prose or name.startswith(TABLE_ONLY), f"The Methods do not describe {name}."
        if name.endswith(("_s", "_cm")) and "jitter" not in name:
            assert f"{other:g}" in prose, name


def test_the_methods_give_the_values_of_the_saved_protocol(tmp_path):
    protocol = quick.triangles(
        20,
        timing={"deadline_s": 1.75, "star_s": 0.25, "jitter": {"star_s": 0.1}},
        practice={"count": 1, "trials_per_block": 4},
        payment={"currency": "£", "base_cents": 650, "error_cost_cents": 0},
        star_size_cm=0.8,
    )
    text = get_methods(simulate_and_fit(protocol, tmp_path))
    for expected in (
        "deadline was 1.75 s",
        "shown for 0.25 to 0.35 s",
        "The star measured 0.8 cm",
        "Practice comprised 1 block of 4 trials",
        "except trials 9 to 16 of each block",
        "base payment was £6.50",
        "Errors were not penalised",
        "No participant or session was excluded",
    ):
        assert expected in text
    assert not [word for word in ("fixation", "confidence on", "quiz", "missing", "primary") if word in text]


def test_the_protocols_of_released_logs_are_described_without_later_settings():
    data_directory = Path(__file__).parents[1] / "experiment" / "format-1"
    results = analysis.fit(data_directory, "memoryless", task="triangles", fix=FIXED, jobs=1)
    text = get_methods(results)
    assert "The base payment was" in text and "Unfinished sessions" not in text


def test_the_methods_state_whether_sessions_shared_their_stimuli(tmp_path):
    assert "its own random seed" in get_methods(simulate_and_fit(quick.triangles(), tmp_path / "a", (1, 2)))
    protocol = quick.triangles(40, seed=77)
    experiment.simulate(protocol, quick.guesser, data=tmp_path / "b")
    fixed = simulate_and_fit(protocol, tmp_path / "b", [None])
    assert "from the random seed 77." in get_methods(fixed)


def test_sessions_without_a_readable_protocol_are_counted(tmp_path):
    results = simulate_and_fit(quick.triangles(), tmp_path, (1, 2, 3))
    first, second, _ = sorted(tmp_path.rglob("*_protocol.yaml"))
    first.unlink()
    second.write_text("task: [")
    text = get_methods(results)
    assert "missing or unreadable for 2 of the 3 sessions" in text and "no response deadline" in text
    shutil.rmtree(tmp_path / "sourcedata")
    text = get_methods(results)
    assert "No saved protocol" in text and "deadline" not in text


@pytest.fixture(scope="module")
def study_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("study")
    study = study_files.study(
        directory,
        protocol=study_files.informative(40),
        participants=3,
        settings={
            "drug": {"verum": {"timing": {"deadline_s": 1.5}}},
            "group": {"patient": {"font": "Futura"}},
        },
        analysis=study_files.DECLARED | {"exclude": {"min_sessions": 2}},
    )
    experiment.simulate_study(study, analysis.expected_people(study), data=directory / "data", seed=1)
    return directory / "data"


def fit_study(study_directory, **options):
    return analysis.fit(study_directory, "memoryless", fix=FIXED, jobs=1, **options)


def test_a_setting_that_a_level_changes_is_stated_for_each_level(study_directory):
    paragraphs, tables = compose_methods(fit_study(study_directory))
    assert "In the 6 sessions with drug = verum, the response deadline was 1.5 s" in paragraphs["Procedure"]
    assert "In the 6 sessions with drug = none, there was no response deadline" in paragraphs["Procedure"]
    assert "with group = patient, text was presented in English, in the Futura font" in paragraphs["Stimuli"]
    assert ". The star remained visible" in paragraphs["Procedure"]
    deadlines = tables["Protocol settings"].query("Setting == 'timing.deadline_s'")
    assert set(zip(deadlines["Value"], deadlines["Sessions"], strict=True)) == {
        ("1.5", "6 sessions with drug = verum"),
        ("null", "6 sessions with drug = none"),
    }


def test_the_protocol_of_excluded_sessions_is_not_described(study_directory):
    groups = fit_study(study_directory).dataset.participants["group"]
    text = get_methods(fit_study(study_directory, exclude=list(groups.index[groups == "patient"])))
    assert "Futura" not in text and "Text was presented in English, in the Arial font" in text


def test_every_design_setting_changes_the_methods(tmp_path):
    changes = {
        "between": {"site": ["north", "south"]},
        "assign": {"training": ["sham", "real"]},
        "within": {"dose": ["low", "high"]},
        "repeats": 3,
        "participants": 11,
        "counterbalance_blocks": True,
        "yoke": True,
        "dropout_after_hours": 48,
    }
    described_elsewhere = {"protocol", "settings", "analysis"}
    not_methods = {"format_version", "study", "simulate_with", "expect", "online"}
    assert set(Study.model_fields) == {*changes, *described_elsewhere, *not_methods}
    base = describe_design([study_files.study(tmp_path)])
    for name, value in changes.items():
        assert describe_design([study_files.study(tmp_path, **{name: value})]) != base, name


def test_manual_exclusions_and_row_filters_are_stated_without_a_study():
    trials = table(values=[{}] * 3, sessions=2, trials=50).assign(site=["a"] * 250 + ["b"] * 50)
    options = {"exclude": ["p1", "p2/2"], "where": {"site": "a"}}
    results = analysis.fit(trials, "memoryless", fix=FIXED, jobs=1, **options)
    text = compose_methods(results)[0]["Exclusions"]
    assert (
        "excluded 1 participant and 1 session of 1 participant (manual exclusion: p1 and p2 session 2)"
        in text
    )
    assert "50 rows whose site is not a" in text
    assert declared.exclusions(results)["reason"].str.extract(r"(\d+) trials")[0].tolist() == ["100", "50"]


def test_every_exclusion_rule_changes_the_methods(study_directory):
    results = fit_study(study_directory)
    base = Exclusion(max_fast=0.5)
    changes = {
        "per": "session",
        "min_accuracy": 0.55,
        "max_missed": 0.2,
        "max_one_sided": 0.9,
        "max_fast": 0.3,
        "fast_s": 0.15,
        "unfinished_sessions": True,
        "min_sessions": 3,
        "dropouts": True,
    }
    assert set(changes) == set(Exclusion.model_fields) and set(changes) - {"per", "fast_s"} <= set(
        declared.RULE_LABELS
    )

    def describe(rules):
        _, exclusions = apply_rules(results.dataset, rules, results.participants[:1])
        declaration = replace(results.declaration, rules=rules_in_words(rules), exclusions=exclusions)
        return declared.describe_exclusions(replace(results, declaration=declaration))

    texts = {name: describe(base.model_copy(update={name: value})) for name, value in changes.items()}
    assert len({describe(base), *texts.values()}) == len(changes) + 1
    assert "No participant or session met" in describe(base)
    assert f"excluded 1 participant (dropout: {results.participants[0]})" in texts["dropouts"]
    assert "excluded 6 participants (too few sessions" in texts["min_sessions"]


def test_manual_exclusions_count_with_the_studys_and_are_a_deviation(study_directory):
    first, second, *_ = fit_study(study_directory).participants
    paragraphs, _ = compose_methods(fit_study(study_directory, exclude=[first, f"{second}/2"]))
    assert (
        f"excluded 2 participants (manual exclusion: {first} and {second} session 2; too few sessions: "
        f"{second})" in paragraphs["Exclusions"]
    )
    assert first in paragraphs["Analysis plan"].partition("Deviations")[2]


def test_the_methods_name_the_primary_test_and_say_when_it_was_not_run(study_directory):
    results = fit_study(study_directory, declared=False)
    text = describe_analysis_plan(results, read_studies(results))
    assert (
        "primary test was that of the term group[T.patient] for adaptivity in the descriptive model" in text
    )
    assert "no result for it" in text and "criteria were not applied" in text


def test_sessions_at_chance_are_stated_as_excluded_from_hierarchical_models_only():
    trials = table(values=[{}] * 2, sessions=2, trials=120)
    results = analysis.fit(trials, "memoryless", fix=FIXED, jobs=1)
    trials.loc[360:, "choice"] = trials["source"].map({"left": "right", "right": "left"})
    results = replace(results, chance_sessions=find_chance_sessions(results.task, trials))
    assert compose_methods(results)[0]["Exclusions"] == (
        "We excluded 1 session of 1 participant from the hierarchical models only, for performance at or "
        "below chance (p2 session 2)."
    )


@pytest.mark.parametrize(("trial_count", "effort"), [(50, 1), (50, 2.5), (2000, 1)])
def test_the_methods_give_the_number_of_starts_that_the_search_used(trial_count, effort, monkeypatch):
    start_counts, maximise = [], job.maximise

    def record_starts(log_likelihood, space, rng, starts, *arguments):
        start_counts.append(starts)
        return maximise(log_likelihood, space, rng, starts, *arguments)

    monkeypatch.setattr(job, "maximise", record_starts)
    results = analysis.fit(table(trials=trial_count), "memoryless", effort=effort, jobs=1)
    (start_count,) = start_counts
    assert f"from {start_count} starting points per fit" in compose_methods(results)[0]["Fitting"]
