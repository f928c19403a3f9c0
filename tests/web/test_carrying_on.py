"""A lost connection, a reload, a restart and a full disk lose no acknowledged answer, and repeat none."""

import json
import sys
import time

import pytest
import quick
from online import Script, Server, usual_side, wait_until

from hazardlab import experiment
from hazardlab.experiment.records.dataset import claim
from hazardlab.protocols.errors import UserError

ALL = [usual_side(number) for number in range(1, 7)]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("carrying-on"), quick.triangles(3)) as running:
        yield running
        assert "Traceback" not in running.output


def test_an_answer_given_while_the_connection_was_down_is_kept_with_its_time(server):
    script = Script(server)
    script.join()
    batch = script.play(up_to=3)
    time.sleep(0.1)
    report = script.report()
    script.hang_up()
    assert script.join() == batch
    script.send(report)
    script.play()
    log = server.log(script.platform_id)
    assert log["choice"].tolist() == ALL and log["interruptions"].sum() == 0
    assert log["response_time"][2] == pytest.approx(
        report["answer"]["time"] - report["shown"][-1]["time"], abs=1e-6
    )


def test_a_lost_reply_comes_again_also_while_the_old_connection_seems_alive(server):
    script = Script(server)
    script.join()
    script.play(up_to=3)
    old = script.socket
    old.send(json.dumps(script.report()))
    reply = json.loads(old.recv())
    assert script.join() == reply
    old.send(json.dumps(script.report(lambda _: "right")))  # the old connection has no say any more
    script.play()
    assert server.log(script.platform_id)["choice"].tolist() == ALL


def test_a_reload_carries_on_at_the_next_trial(server):
    script = Script(server)
    script.join()
    script.play(up_to=4)
    script.hang_up()
    reloaded = script.another_tab()
    wait_until(lambda: reloaded.join()["type"] == "batch")
    assert "Welcome back" in reloaded.asked["text"]
    reloaded.play()
    log, runs = server.log(script.platform_id), server.files(script.platform_id).status()["Runs"]
    assert log["choice"].tolist() == ALL and log["onset"].is_monotonic_increasing
    assert [(run["FirstTrial"], run.get("After")) for run in runs] == [(1, None), (4, "connection lost")]


def test_the_lab_cannot_write_to_a_session_that_is_being_played(server):
    script = Script(server)
    script.join()
    label = server.label(script.platform_id)
    with pytest.raises(UserError, match="another run"), claim(server.data, label):
        pass
    script.play()
    wait_until(lambda: f"sub-{label}: finished" in server.output)
    with claim(server.data, label):
        pass


def test_emptying_the_tickets_cell_lets_someone_in_from_another_browser(server):
    script = Script(server)
    script.join()
    script.play(up_to=3)
    script.hang_up()
    path = server.data / "sourcedata" / "platform_ids.tsv"
    tickets = server.roster()[server.label(script.platform_id)]["tickets"]
    path.write_text(path.read_text().replace(tickets, ""), encoding="utf-8-sig", newline="\r\n")
    elsewhere = Script(server, script.platform_id)
    wait_until(lambda: elsewhere.join()["type"] == "batch")
    assert Script(server, script.platform_id).handshake()["reason"] == "other_browser"
    elsewhere.play()
    assert server.log(script.platform_id)["choice"].tolist() == ALL


@pytest.mark.skipif(sys.platform == "win32", reason="a test cannot send Ctrl+C there")
def test_a_killed_and_a_stopped_server_both_carry_on(tmp_path):
    with Server(tmp_path, quick.triangles(3)) as server:
        script = Script(server)
        script.join()
        script.play(up_to=2)
        server.kill()
        quick.save(quick.triangles(50), tmp_path)  # a session keeps the protocol that it began with
        server.start()
        script.join()
        script.play(up_to=4)
        assert server.interrupt() == 0 and "Traceback" not in server.output
        server.start()
        script.join()
        assert script.play()["ending"] == "finished"
    files = server.files(script.platform_id)
    assert [run.get("After") for run in files.status()["Runs"]] == [None, "killed", "server stopped"]
    assert quick.read_log(files.events)["choice"].tolist() == ALL
    assert experiment.summarise(server.data)[0].complete


def test_an_answer_that_cannot_be_written_is_not_acknowledged(tmp_path):
    full_disk = """
from hazardlab.experiment.records.log import SessionLog
append = SessionLog.append
def unless_full(log, rows):
    if Path("full").exists():
        raise OSError(28, "No space left on device")
    append(log, rows)
SessionLog.append = unless_full
"""
    with Server(tmp_path, quick.triangles(3), full_disk) as server:
        script = Script(server)
        script.join()
        script.play(up_to=6)
        (tmp_path / "full").touch()
        assert script.send(script.report()) == {"type": "refused", "reason": "error"}
        assert "No space left" in server.output and script.handshake()["type"] == "welcome"
        (tmp_path / "full").unlink()
        script.join()
        assert script.play()["ending"] == "finished"
        assert server.log(script.platform_id)["choice"].tolist() == ALL


def test_a_tokens_trial_is_void_only_if_it_may_have_been_seen(tmp_path):
    with Server(tmp_path, quick.tokens(3, {"deadline_after_last_jump_s": 100}), reconnect_s=0) as server:
        outcomes = {}
        for case in ("closed before it", "restarted before it", "unknown"):
            script = Script(server)
            script.join()
            script.play(up_to=1)
            while script.asked["trial"] < 3 or not script.asked["is_stimulus"]:
                lit = dict(script.asked["items"]).get("mark")
                script.send(script.report(lambda _, lit=lit: "left" if lit["at"][0] < 0 else "right"))
            if case == "closed before it":
                report = script.report()
                script.send(report | {"shown": report["shown"][:-1], "answer": None, "leaving": True})
            script.hang_up()
            files = server.files(script.platform_id)
            wait_until(lambda files=files: files.status()["Ending"])
            script.join(unseen_trial=3 if case == "restarted before it" else None)
            script.play(up_to=5)
            outcomes[case] = server.log(script.platform_id)["outcome"][2]
    assert outcomes == {
        "closed before it": "response",
        "restarted before it": "response",
        "unknown": "interrupted",
    }
