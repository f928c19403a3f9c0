"""A study online, from its consent page to its bonuses."""

import socket

import pytest
import quick
from online import Person, Script, Server, wait_until
from studies import command
from validator import valid_subjects

from hazardlab import experiment
from hazardlab.experiment.web.messages import Reason
from hazardlab.experiment.web.serving import serve
from hazardlab.experiment.web.texts import load_texts
from hazardlab.protocols.errors import UserError
from hazardlab.protocols.study_folder import read_keyed_rows

CONSENT = "<h1>Do you agree?</h1> {left}"
STUDY = f"""
study: online
protocol: protocol.yaml
between: {{group: [control, patient]}}
within: {{reward: [low, high]}}
participants: 2
online:
  consent: "{CONSENT}"
  completion_code: C0DE42
  completion_url: http://127.0.0.1/done?cc=C0DE42
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    quick.save(quick.triangles(3), folder)
    (folder / "study.yaml").write_text(STUDY)
    with Server(folder, "study.yaml") as running:
        yield running
        assert "Traceback" not in running.output


def test_the_participants_whole_way(server, laptop):
    laptop.route("http://127.0.0.1/**", lambda route: route.fulfill(body="Back at the platform"))
    link = f"{server.url}?group=control&PROLIFIC_PID=whole"
    person = Person(laptop, link)
    assert person.sees("consent") and person.text.startswith(CONSENT)
    person.page.click("#decline")
    person.sees("declined")
    assert "whole" not in [row["platform_id"] for row in server.roster().values()]

    person.page.reload()
    person.sees("consent")
    person.page.click("#agree")
    person.page.click("#no_card")
    person.get_ready()
    for _ in range(6):
        assert person.next_stimulus() and "C0DE42" not in person.page.content()
        person.press("left")
    assert person.sees("page") and "earned" in person.text and "experimenter" not in person.text
    assert person.text.endswith("Press SPACE to finish.") and person.trouble == []
    person.press("space")
    person.page.wait_for_url("http://127.0.0.1/done?cc=C0DE42")
    assert server.roster()[server.label("whole")]["consented"]
    assert server.files("whole").status()["Calibrated"] is False

    person.page.goto(link)
    assert person.sees("finished") and "C0DE42" in person.text
    assert server.files("whole").session == 1


def test_nobody_begins_without_consent_or_a_group(server):
    before = server.roster()
    assert Script(server, query="?id=a&group=patient").join(consents=False)["reason"] == "problem"
    for query in ("?id=a", "?id=a&group=other", "?id=a&group=patient&session=3"):
        assert Script(server, query=query).handshake() == {"type": "refused", "reason": "bad_link"}
    assert Script(server, query="?id=a&session=2").join()["reason"] == "too_early"
    assert server.roster() == before
    assert f"{server.url}?group=patient\n" in server.output and f"{server.url}?session=2\n" in server.output


def test_two_sessions_a_full_cell_the_bonuses_and_the_validator(server):
    first, second, third = (Script(server, name, f"?id={name}&group=patient") for name in ("p1", "p2", "p3"))
    first.join()
    assert "C0DE42" not in "".join(first.heard)
    assert first.play()["code"] == "C0DE42"
    second.join()
    second.play(up_to=3)
    assert second.another_tab("?id=p2&session=2").handshake()["reason"] == "too_early"
    assert third.handshake() == third.join() == {"type": "refused", "reason": "full"}
    assert "p3" not in [row["platform_id"] for row in server.roster().values()]

    back = first.another_tab("?id=p1&session=2")
    assert back.handshake()["consent"] is None
    back.join(consents=False)
    assert back.play()["code"] == "C0DE42"
    label = server.label("p1")
    conditions = read_keyed_rows(server.data / f"sub-{label}" / f"sub-{label}_sessions.tsv", "session_id")
    assert sorted(row["reward"] for row in conditions.values()) == ["high", "low"]
    assert read_keyed_rows(server.data / "participants.tsv", "participant_id")[label]["group"] == "patient"

    logs = sorted(server.data.glob(f"sub-{label}/*/beh/*_events.tsv"))
    expected = [f"p1,{quick.read_log(log)['bonus'].iloc[-1] / 100:.2f}" for log in logs]
    bonuses = command("status", "--data", server.data, "--bonuses").stdout.splitlines()
    assert [line for line in bonuses if line.startswith(("p1", "p2"))] == expected

    assert label in valid_subjects(server.data)


def test_a_reload_at_the_very_end_does_not_begin_the_next_session(tmp_path):
    """Here a session is marked as complete only when its run ends, which the reload brings about."""
    late = "from hazardlab.experiment.web import session_run; session_run.SessionRun.flush = lambda _: None"
    quick.save(quick.triangles(3), tmp_path)
    (tmp_path / "study.yaml").write_text(STUDY)
    with Server(tmp_path, "study.yaml", late) as server:
        script = Script(server, "last", "?id=last&group=control")
        script.join()
        script.play(up_to=6)
        script.send(script.report())
        script.hang_up()
        reloaded = script.another_tab()
        wait_until(lambda: reloaded.join().get("reason") != "other_tab")
        assert reloaded.message["ending"] == "finished" and server.files("last").session == 1


def test_mistakes_are_named_before_anyone_comes(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(UserError, match="Cannot listen"):
        serve("triangles-short", data=tmp_path, port=taken.getsockname()[1])
    (tmp_path / "file").touch()
    with pytest.raises(UserError, match="cannot write"):
        serve("triangles-short", data=tmp_path / "file", port=0)
    with pytest.raises(UserError, match="Cannot listen"):
        serve("triangles-short", data=tmp_path, port=70_000)


def test_a_directory_of_simulated_participants_is_not_served(tmp_path):
    experiment.simulate(quick.triangles(3), quick.guesser, data=tmp_path)
    with pytest.raises(UserError, match="has simulated participants"):
        serve("triangles-short", data=tmp_path, port=0)


def test_every_language_has_every_text():
    english, *others = load_texts().values()
    assert set(Reason.__args__) < set(english)
    assert [set(texts) for texts in others] == [set(english)] * 2
