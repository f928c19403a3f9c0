"""Whole sessions in a real browser."""

import json
import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import quick
import window
from online import Person, Server, usual_side, wait_until
from relay import Relay

from hazardlab import analysis, experiment
from hazardlab.experiment.task import task_class
from hazardlab.protocols.study_folder import read_keyed_rows

TIMED = ["onset", "duration", "response_time", "dropped_frames", "monotonic", "timestamp", "interruptions"]
TIMED += ["baseline_s", "decision_token", "anticipations", "held_key"]
PROTOCOLS = {
    "triangles": quick.triangles(5, seed=3),
    "tokens": quick.tokens(
        timing={"jump_s": 0.03, "slow_post_jump_s": 0.03, "deadline_after_last_jump_s": 100},
        blocks={"conditions": ["slow", "slow"], "correct_per_block": 3, "max_trials_per_block": 3},
        baseline={"trials": 2, "shortest_wait_s": 0.01, "longest_wait_s": 0.02, "attempts": 1},
        seed=3,
    ),
}


def answers_for(protocol):
    """Right in a baseline trial, and otherwise whatever the stimulus."""
    kind = task_class(protocol.task)
    plan = kind(kind.resolve(protocol, protocol.seed, [])).plan()
    return [
        trial.source if trial.phase == "baseline" else usual_side(number)
        for number, trial in enumerate(plan.itertuples(), start=1)
    ]


def star_pixels(person):
    picture = person.picture()
    return (picture[..., 0] > 200) & (picture[..., 1] < 90)


def play_in_psychopy(folder, protocol, answers):
    if window.missing():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {window.missing()}")
    with window.Desk(folder) as desk:
        desk.run(quick.save(protocol, folder))
        desk.check_keys()
        for side in answers:
            assert desk.next_stimulus()
            desk.press(side)
        assert not desk.next_stimulus() and desk.finish() == 0
        return desk.files(protocol.task)


@pytest.mark.parametrize(("task", "model"), [("triangles", "fixed"), ("tokens", "constant")])
@pytest.mark.rig
def test_a_reloaded_session_equals_psychopys_and_is_fitted(tmp_path, laptop, task, model):
    protocol = PROTOCOLS[task]
    answers = answers_for(protocol)
    with Server(tmp_path / "online", protocol) as server:
        person = Person(laptop, f"{server.url}?PROLIFIC_PID=5f3c")
        person.get_ready()
        for number, side in enumerate(answers, start=1):
            if number == 6:  # tokens: at a block's page. Triangles: with the star on show.
                person.sees("page", "stimulus")
                person.page.reload()
                person.get_ready()
            assert person.next_stimulus()
            person.press(side)
        assert not person.next_stimulus() and person.trouble == []
    files, in_the_lab = server.files("5f3c"), play_in_psychopy(tmp_path / "lab", protocol, answers)
    online, lab = (quick.read_log(one.events) for one in (files, in_the_lab))
    assert online["choice"].tolist() == answers
    pd.testing.assert_frame_equal(*(log.drop(columns=TIMED, errors="ignore") for log in (online, lab)))
    assert experiment.summarise(files.events)[0].payout == experiment.summarise(in_the_lab.events)[0].payout

    status = files.status()
    assert status["Presenter"] == "browser" and "Presenter" not in in_the_lab.status()
    assert [run["FirstTrial"] for run in status["Runs"]] == [1, 6]
    # 308 pixels are a card's 8.56 cm. The triangles' field is 56 cm wide, and the tokens' fits.
    scale = 1024 / 308 * 8.56 / 56 if task == "triangles" else 1
    assert status["Runs"][1]["Display"]["scale"] == pytest.approx(scale, abs=1e-3)
    waits = quick.read_log(files.source_file("waits.tsv"))
    assert waits["trial"].tolist() == online["trial"].tolist() and (waits["wait"] > 0).all()
    if task == "tokens":
        jumps = quick.read_log(files.source_file("jumps.tsv"))
        assert jumps.groupby("trial")["side"].sum().tolist() == online["jumps"][2:].tolist()
        assert (jumps["actual"] > jumps["planned"] - 0.051).all()
    fits = analysis.fit(server.data, [model], jobs=1).fits
    assert fits["participant"].tolist() == [files.participant] and np.isfinite(fits["log_likelihood"]).all()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    hostile = "<img src=x onerror=alert(1)><script>alert(2)</script>"
    texts = {"instructions": [hostile], "running_bonus": hostile}
    protocol = quick.triangles(3, texts=texts, font='x"; background: url(//other.example)', seed=3)
    with Server(tmp_path_factory.mktemp("chromium"), protocol) as running:
        yield running


def test_the_star_is_drawn_where_the_log_says_and_texts_stay_text(server, laptop):
    person = Person(laptop, f"{server.url}?id=looks")
    person.get_ready(card_px=137)  # 16 pixels a centimetre, so that nothing is shrunk
    person.sees("page")
    assert person.text.startswith("<img src=x")
    person.next_stimulus()
    assert person.text.startswith("<img src=x") and person.page.locator("img").count() == 0
    rows, columns = np.nonzero(star_pixels(person))
    person.press("left")
    person.sees("stimulus")
    drawn = np.array([columns.mean() + 0.5 - 512, 288 - rows.mean() - 0.5]) / (137 / 8.56)
    assert drawn == pytest.approx(server.log("looks").loc[0, ["x", "y"]].to_numpy(float), abs=0.1)
    assert server.files("looks").status()["Runs"][0]["Display"]["scale"] == 1
    assert person.trouble == []


def test_leaving_the_tab_or_full_screen_pauses_and_the_trial_comes_again(server, laptop):
    person = Person(laptop, f"{server.url}?id=pauses")
    person.get_ready()
    # A browser without a window always has the focus, so it has to be told that it is hidden.
    hide = """Object.defineProperty(document, "hidden", {value: true, configurable: true});
        document.dispatchEvent(new Event("visibilitychange")); delete document.hidden"""
    for leave, text in ((hide, "another window"), ("document.exitFullscreen()", "Paused")):
        person.next_stimulus()
        person.page.evaluate(leave)
        assert person.sees("page") and text in person.text
        person.press("right")
        person.next_stimulus()
        assert person.page.evaluate("document.fullscreenElement !== null")
        person.press("left")
    person.next_stimulus()
    person.press("Escape")
    assert person.sees("page") and "Stop the session?" in person.text
    person.press("y")
    person.sees("stopped")
    log = server.log("pauses")
    assert log["choice"].tolist() == ["left", "left"] and (log["interruptions"] >= 1).all()
    assert server.files("pauses").status()["Ending"] == "quit"


def test_a_second_tab_waits_until_the_first_is_closed(server, laptop):
    first = Person(laptop, f"{server.url}?id=tabs")
    first.get_ready()
    first.next_stimulus()
    second = Person(laptop, f"{server.url}?id=tabs")
    second.sees("other_tab")
    first.page.close()
    second.sees("card")


def test_phones_and_small_screens_are_turned_away_before_anything_is_stored(server, browser):
    before = server.roster()
    phone = {"is_mobile": True, "has_touch": True, "viewport": {"width": 1024, "height": 768}}
    for device, refusal in ((phone, "phone"), ({"viewport": {"width": 640, "height": 480}}, "small_screen")):
        with browser.new_context(**device) as context:
            person = Person(context, server.url)
            assert person.sees(refusal, "card") == refusal and "Sorry" in person.text
    assert server.roster() == before


def test_the_page_outlasts_a_lost_connection_and_a_killed_server(tmp_path, laptop):
    protocol = PROTOCOLS["tokens"]
    answers = answers_for(protocol)
    with Server(tmp_path, protocol) as server, Relay(server.port) as relay:
        person = Person(laptop, f"{relay.url}?id=patient")
        person.get_ready()
        for number, side in enumerate(answers, start=1):
            assert person.next_stimulus()
            if number == 3:
                relay.cut()
            person.press(side)
            if number == 3:  # answered with no connection, in a trial that is never shown twice
                person.page.wait_for_selector("#notice")
                relay.mend()
            if number == 5:
                person.sees("page")
                server.kill()
                server.start()
                wait_until(lambda: "Welcome back" in person.text)
        assert not person.next_stimulus()
    assert server.log("patient")["choice"].tolist() == answers
    assert [run["FirstTrial"] for run in server.files("patient").status()["Runs"]] == [1, 6]


def test_a_german_session_with_a_quiz_a_brief_star_and_ratings(tmp_path, laptop):
    quiz = {"questions": [{"text": "Welche?", "options": ["Diese", "Jene"], "correct": 2}]}
    timing = {"fixation_s": 0.02, "star_s": 0.05, "feedback_delay_s": 0.02, "jitter": {"gap_s": 0.02}}
    protocol = quick.triangles(3, timing, language="de", confidence={}, quiz=quiz)
    with Server(tmp_path, protocol) as server:
        person = Person(laptop, f"{server.url}?id=de")
        assert person.sees("card") and "Bankkarte" in person.text
        person.get_ready()
        while (showing := person.sees("page", "stimulus", "finished")) != "finished":
            if showing == "stimulus":
                wait_until(lambda: not star_pixels(person).any())
                person.press("left")
            else:
                person.press("space" if "LEERTASTE" in person.text else "2")
    log = server.log("de")
    assert log["confidence"].tolist() == [2] * 6 and (log["response_time"] > 0.04).all()
    screens = quick.read_log(server.files("de").source_file("screens.tsv"))
    events = screens.query("trial == 1")["event"].dropna().tolist()
    assert events[-5:] == ["fixation", "stimulus", "stimulus_off", "rating_scale", "feedback"]


def test_a_key_that_is_held_down_answers_nothing_and_the_trials_time_out(tmp_path, laptop):
    with Server(tmp_path, quick.triangles(3, {"deadline_s": 0.1})) as server:
        person = Person(laptop, f"{server.url}?id=held")
        person.get_ready()
        person.sees("page")
        person.page.keyboard.down("ArrowLeft")
        person.press("space")
        while person.showing != "page":
            person.page.keyboard.down("ArrowLeft")  # as a held key repeats
    log = server.log("held")
    assert log["outcome"].tolist() == ["timeout"] * 6 and log["held_key"].all()
    assert (log["duration"] == 0.1).all() and (log["onset"].diff().dropna() > 0.1).all()


def test_the_manuals_own_task_is_played(tmp_path, laptop):
    manual = (Path(__file__).parents[2] / "docs" / "add-a-task.md").read_text(encoding="utf-8")
    (tmp_path / "discs.py").write_text(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1])
    (tmp_path / "discs.yaml").write_text("task: discs\ntrials: 2\n")
    with Server(tmp_path, "discs.yaml", prelude="import discs") as server:
        person = Person(laptop, f"{server.url}?id=own")
        person.get_ready()
        while person.next_stimulus():
            person.press("right")
    assert server.log("own")["choice"].tolist() == ["right", "right"]


def test_a_key_pressed_after_the_connection_loss_was_detected_is_kept(server, laptop):
    with Relay(server.port) as relay:
        person = Person(laptop, f"{relay.url}?id=offline")
        person.get_ready()
        person.next_stimulus()
        relay.cut()
        person.page.wait_for_selector("#notice")
        assert person.showing == "stimulus"
        person.press("right")
        relay.mend()
        person.sees("page")
    assert server.log("offline")["choice"].tolist() == ["right"]


def forward_unless_muted(socket, muted):
    """While `muted` has an item, the server's messages are added to it and never reach the page."""
    socket.connect_to_server().on_message(lambda text: muted.append(text) if muted else socket.send(text))


def test_after_a_lost_reply_and_a_reload_the_feedback_is_shown_and_no_trial_is_void(tmp_path, laptop):
    protocol, muted = quick.triangles(3, {"star_s": 0.05}, feedback={"mode": "full"}), []
    with Server(tmp_path, protocol) as server:
        laptop.route_web_socket("**/session", lambda socket: forward_unless_muted(socket, muted))
        person = Person(laptop, f"{server.url}?id=lost")
        person.get_ready()
        person.next_stimulus()
        muted.append(True)
        person.press("left")
        wait_until(lambda: person.showing and len(muted) > 1)  # the call lets Playwright run its handlers
        muted.clear()
        person.page.reload()
        person.get_ready()
        while person.next_stimulus():
            person.press("right")
    assert server.log("lost")["choice"].tolist() == ["left"] + ["right"] * 5
    screens = quick.read_log(server.files("lost").source_file("screens.tsv"))
    assert screens.query("event == 'feedback'")["trial"].tolist() == [1, 2, 3, 4, 5, 6]


def test_a_card_size_that_gives_an_impossible_screen_is_refused(server, laptop):
    person = Person(laptop, f"{server.url}?id=card")
    for end in ("120", "1000"):
        person.page.fill("input", end)
        assert person.page.is_disabled("#card_done") and person.page.is_visible(".warning")
    person.get_ready(card_px=990)  # a screen 9 cm wide
    assert person.sees("card", "page") == "card" and person.page.is_visible(".warning")
    assert "card" not in [row["platform_id"] for row in server.roster().values()]
    person.get_ready()
    person.sees("page")
    assert server.files("card").status()["Runs"][0]["Display"]["width_cm"] == pytest.approx(28.46)


LAYOUT_API = {
    "with": "navigator.keyboard.getLayoutMap = async () => new Map(Object.entries("
    "{KeyA: 'q', KeyQ: 'a', KeyM: ',', KeyF: 'f', KeyP: 'p', KeyY: 'y'}))",
    "without": "delete Navigator.prototype.keyboard",  # as in Firefox and Safari
}


def test_a_drawn_level_s_language_and_keys_go_by_position_on_a_french_keyboard(tmp_path, browser):
    quick.save(quick.triangles(3), tmp_path)
    french = {"language": "fr", "texts": {"instructions": ["{left}/{right}"]}}
    levels = {
        "one": french | {"keys": {"left": "a", "right": "m"}},
        "two": french | {"keys": {"left": "m", "right": "a"}},
    }
    study = {"study": "s", "protocol": "protocol.yaml", "assign": {"hand": list(levels)}}
    (tmp_path / "study.yaml").write_text(json.dumps(study | {"settings": {"hand": levels}}))
    with Server(tmp_path, "study.yaml") as server:
        for name, script in LAYOUT_API.items():
            with browser.new_context(viewport={"width": 1024, "height": 576}) as context:
                context.add_init_script(script)
                person = Person(context, f"{server.url}?id={name}")
                assert person.sees("card") and "carte bancaire" in person.text
                person.get_ready(characters={"a": "q", "m": ","})
                person.sees("page")
                participants = read_keyed_rows(server.data / "participants.tsv", "participant_id")
                level = participants[server.label(name)]["hand"]
                assert person.text == {"one": "Q/VIRGULE", "two": "VIRGULE/Q"}[level]
                person.next_stimulus()
                person.press_position("q", "a")  # the key printed A answers nothing
                person.press_position("m", ",")
                person.sees("stimulus")
                assert server.log(name)["choice"].tolist() == [{"one": "right", "two": "left"}[level]]
