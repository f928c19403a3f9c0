"""Repeated rows, restarts, practice and response codes, and the designs that resemble them."""

import re

import numpy as np
import pandas as pd
import pytest
from exports import assert_trials, read, refusal, saved, stars

CLEAN = stars(block=30)
ROW_NUMBER = {"trial": "row_number"}
RESPONSE_TIMES = np.random.default_rng(0).uniform(0.3, 1, len(CLEAN)).round(3)


def interleave(*screens):
    """One table from several with the index of CLEAN, in which `trial` counts the rows."""
    rows = pd.concat(screens).sort_index(kind="stable").reset_index(drop=True)
    return rows.assign(trial=rows.groupby("participant").cumcount() + 1)


STAR, PAUSE = CLEAN.assign(screen="star"), CLEAN.assign(screen="pause", choice=None)
SCREENS = {
    "pause": (STAR, PAUSE),
    "fixation": (PAUSE, STAR),
    "three rows": (PAUSE.assign(screen="cross"), STAR, PAUSE),
    "copied response": (STAR, STAR.assign(screen="feedback")),
    "key to continue": (STAR, PAUSE.assign(choice="left")),
    "placeholder": (STAR, PAUSE.assign(x=0)),
    "rare feedback": (STAR, PAUSE[5::20]),
    "one participant": (STAR, PAUSE[PAUSE["participant"] == "p2"]),
}


@pytest.mark.parametrize("columns", [{}, ROW_NUMBER], ids=["trial", "row_number"])
@pytest.mark.parametrize("layout", SCREENS)
def test_several_rows_of_a_trial_are_refused_and_the_filter_gives_the_trials(layout, columns):
    rows = interleave(*SCREENS[layout])
    assert re.search(r"--where screen=(star|VALUE,OTHER)\.", refusal(rows, columns=columns))
    assert_trials(read(rows, columns=columns, where={"screen": "star"}), CLEAN)


@pytest.mark.parametrize("layout", ["pause", "fixation", "copied response", "placeholder"])
def test_several_rows_of_a_trial_are_refused_without_a_column_that_marks_them(layout):
    assert "--where COLUMN=VALUE" in refusal(interleave(*SCREENS[layout]).drop(columns="screen"))


@pytest.mark.parametrize("copied", [slice(None), slice(40, 41)])
def test_exact_copies_count_once_without_trial_numbers(copied):
    timed = CLEAN.assign(rt=RESPONSE_TIMES)
    assert_trials(read(interleave(timed, timed[copied]).drop(columns="trial"), columns=ROW_NUMBER), CLEAN)


@pytest.mark.parametrize("step", [0.1, 1, 4, 16])
def test_stimuli_that_recur_by_chance_are_read(step):
    trials = stars([f"p{index}" for index in range(40)], hazards=(0.02, 0.1), block=50)
    trials["x"] = (trials["x"] // step + 0.5) * step
    dataset = read(trials.assign(outcome=trials["choice"].isna().map({True: "miss", False: "response"})))
    assert_trials(dataset, trials)
    assert not any("stimulus" in note for note in dataset.notes)


def test_stars_that_ask_for_no_response_are_read():
    trials = STAR.assign(choice=STAR["choice"].where(STAR.index % 3 == 0))
    assert_trials(read(trials.assign(screen=np.where(STAR.index % 3, "observe", "probe"))), trials)


def test_a_stimulus_that_is_answered_twice_is_read_with_a_note():
    trials = interleave(CLEAN, CLEAN.assign(choice=CLEAN["source"]))
    dataset = read(trials)
    assert_trials(dataset, trials)
    assert "a response of their own" in dataset.notes[0]


def test_a_filter_that_drops_stars_is_never_told_to_number_the_rows():
    trials = CLEAN.assign(correct=CLEAN["choice"] == CLEAN["source"])
    assert "row_number" not in refusal(trials, where={"correct": True})
    assert "never shown" in " ".join(read(trials, where={"correct": True}, columns=ROW_NUMBER).notes)


def test_an_exclusion_counts_trials_and_not_rows():
    dataset = read(interleave(STAR, PAUSE), where={"screen": "star"}, exclude=["p2"])
    assert dataset.notes[0] == "Excluded p2 on request: 60 trials."


def restart(abandoned_count, seed=1):
    """The first participant's abandoned trials come first. `trial` counts from 1 in each run."""
    abandoned = stars(["p1"], block=30, seed=seed)[:abandoned_count]
    return pd.concat([abandoned, CLEAN], ignore_index=True).drop(columns="block")


@pytest.mark.parametrize("abandoned_count", [3, 20, 45, 60])
@pytest.mark.parametrize("counter", ["trial", "index", "zeit_ms", "time_elapsed"])
def test_a_restart_is_refused_at_its_row(abandoned_count, counter):
    rows = restart(abandoned_count).rename(columns={"trial": counter})
    rows[counter] *= 1 if counter in ("trial", "index") else 913
    assert f"row {abandoned_count + 1}: participant p1, session 1 starts again" in refusal(
        rows, columns=ROW_NUMBER
    )


def test_a_restart_of_a_fixed_sequence_needs_no_counter():
    rows = restart(20, seed=0).drop(columns="trial")
    assert "row 21: participant p1, session 1 starts again" in refusal(rows, columns=ROW_NUMBER)


def test_a_restart_is_named_from_its_instructions_and_its_remedy_works(tmp_path):
    instructions = pd.DataFrame({"participant": ["p1"], "session": "1", "trial": 0})
    rows = pd.concat([instructions, restart(20)[:20], instructions, restart(0)], ignore_index=True)
    message = refusal(saved(rows, tmp_path / "t.csv"), columns=ROW_NUMBER)
    assert "line 23:" in message and "from line 3 to 22" in message
    assert_trials(read(rows.drop(index=range(1, 21)), columns=ROW_NUMBER), CLEAN)


def test_restarted_trial_numbers_are_never_told_to_number_the_rows():
    message = refusal(restart(20))
    assert "start again at DataFrame 1, row 21" in message and "row_number" not in message


POSITION = CLEAN.index % 60
UNEQUAL = np.where(POSITION < 20, POSITION, POSITION - 20)
DESIGNS = {
    "counter of equal blocks": {"n": POSITION % 30},
    "clock of equal blocks": {"onset": POSITION % 30 * 1.5},
    "unequal blocks that are named": {"onset": UNEQUAL * 1.5, "block": np.where(POSITION < 20, "b", "a")},
    "unequal blocks of everyone": {"n": UNEQUAL},
    "score with penalties": {"score": np.cumsum(np.where(POSITION % 9 == 8, -1, 1))},
    "counter since a switch": {"since_switch": np.where(CLEAN.index < 13, CLEAN.index, CLEAN.index - 13)},
    "response times": {"response_time": RESPONSE_TIMES},
}


@pytest.mark.parametrize("design", DESIGNS)
def test_counters_that_fall_back_by_design_are_read(design):
    trials = CLEAN.drop(columns=["trial", "block"]).assign(**DESIGNS[design])
    assert_trials(read(trials, columns=ROW_NUMBER), CLEAN)


def test_a_session_whose_trial_numbers_go_on_was_resumed():
    dataset = read(CLEAN.assign(clock=np.where(CLEAN.index < 13, CLEAN.index, CLEAN.index - 13)))
    assert_trials(dataset, CLEAN)
    assert "starts again at DataFrame 1, row 14" in dataset.notes[0]


def test_a_restart_under_a_servers_row_numbers_is_refused():
    rows = restart(20)
    rows = rows.assign(index=rows["trial"], elapsed=900 * rows["trial"], trial=rows.index)
    assert "row 21: participant p1, session 1 starts again" in refusal(rows)
    assert_trials(read(rows[20:].sample(frac=1, random_state=0)), CLEAN)


def test_two_restarts_on_one_trial_are_no_design():
    trials = stars([f"p{index}" for index in range(6)], block=30)
    rows = pd.concat([stars(["p0", "p1"], block=10, seed=1), trials]).drop(columns="block")
    assert "starts again" in refusal(rows.assign(trial=(rows["trial"] - 1) % 30), columns=ROW_NUMBER)


def add_practice(name, practice_value, main_value, position=0):
    """Six trials without a hazard rate for each participant, before the main trial at `position`."""
    practice = stars(block=3, seed=2).assign(hazard=None, **{name: practice_value})
    practice.index = np.repeat([position, 60 + position], 6)
    return interleave(practice, CLEAN.assign(**{name: main_value}))


@pytest.mark.parametrize(
    ("name", "practice_value", "main_value"),
    [
        ("practice", "yes", "no"),
        ("isPractice", True, False),
        ("values.practice_trial", 1, None),
        ("training", 1, 0),
        ("practice_round", 2, 0),
        ("session", "stars_practice", "1"),
        ("blockcode", "practice2", "test"),
        ("Procedure", "PracProc", "TrialProc"),
        ("task", "starsPractice", "stars"),
        ("part", "warm-up", "main"),
        ("block", "practice", "test"),
        ("session", "practice", "1"),
        ("practice_loop.thisRepN", 0, None),
    ],
)
def test_practice_is_left_out_with_a_note(name, practice_value, main_value):
    dataset = read(add_practice(name, practice_value, main_value))
    assert_trials(dataset, CLEAN)
    assert dataset.notes[0].startswith(f"Passed over 12 rows of practice ({name.lower()} is ")


def test_practice_before_a_later_block_leaves_no_gap():
    assert_trials(read(add_practice("practice", "yes", "no", position=30)), CLEAN)


def test_practice_is_left_out_beside_a_table_that_has_a_phase():
    other = stars(["p3"], seed=3).assign(phase="main")
    assert_trials(read([add_practice("practice", "yes", "no"), other]), pd.concat([CLEAN, other]))


def test_a_phase_overrides_a_practice_column():
    trials = CLEAN.assign(practice=POSITION < 10)
    assert_trials(read(trials, values={"phase": "main"}), CLEAN)


@pytest.mark.parametrize(
    "columns",
    [
        {"practice": CLEAN["participant"] == "p1"},
        {"group": np.where(CLEAN["participant"] == "p1", "practice", "control")},
        {"session": np.where(POSITION < 30, "practice", "rest")},
        {"practice_passed": True, "practice_accuracy": 0.9},
        {"part": np.where(POSITION < 40, "training", "transfer")},
        {"part": np.where(POSITION < 10, "no practice", "post_practice")},
        {"comment": np.where(CLEAN.index == 7, "practice effect?", None)},
        {"picture": np.where(POSITION % 2, "train", "car")},
    ],
    ids=lambda columns: next(iter(columns)),
)
def test_other_uses_of_the_word_are_no_practice(columns):
    assert_trials(read(CLEAN.assign(**columns)), CLEAN)


@pytest.mark.parametrize("miss_share", [0.05, 0.6])
def test_three_codes_are_listed_with_their_counts_and_none_is_guessed(miss_share):
    trials = CLEAN.assign(choice=CLEAN["source"].mask(60 * (1 - miss_share) <= POSITION))
    coded = trials.assign(choice=trials["choice"].map({"left": 30, "right": 38}).fillna(0).astype(int))
    message = refusal(coded, right=38)
    assert all(f"'{code}' ({total} rows" in message for code, total in coded["choice"].value_counts().items())
    assert "choice is" not in message
    assert "choice is '0'" in refusal(coded, right=38, recode={"choice": {30: "left"}})
    assert_trials(read(coded, right=38, recode={"choice": {0: "n/a"}}), trials)


def test_a_code_beside_a_translated_left_key_is_not_left_too():
    keys = CLEAN.assign(choice=CLEAN["choice"].map({"left": "f", "right": "j"}).fillna("timeout"))
    assert "choice is 'timeout'" in refusal(keys, right="j", recode={"choice": {"f": "left"}})


def test_a_constant_is_suggested_only_for_a_setting():
    assert "--value" not in refusal(CLEAN.drop(columns="x"))
    assert "--value sigma=CONSTANT" in refusal(CLEAN.drop(columns="sigma"))
