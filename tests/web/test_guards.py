"""What the server refuses, and that a refusal costs nobody a trial."""

import http.client
import json
import re
import time

import pytest
import quick
from hypothesis import given
from hypothesis import strategies as st
from online import MONITOR, Script, Server, make_request, wait_until
from websockets.exceptions import ConnectionClosedError, InvalidStatus

from hazardlab import experiment
from hazardlab.experiment.web.display import LOW_FRAME_RATE, FrameRateMeter
from hazardlab.experiment.web.limits import Limits
from hazardlab.experiment.web.links import Link, parse_link
from hazardlab.experiment.web.messages import RefusalError, parse_message
from hazardlab.experiment.web.roster import MAX_TICKET_COUNT, Roster
from hazardlab.protocols.study_folder import PLATFORM_IDS
from hazardlab.protocols.study_online import Online

PROBLEM = {"type": "refused", "reason": "problem"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    protocol = quick.triangles(3, {"deadline_s": 100, "gap_s": 0.01})
    with Server(tmp_path_factory.mktemp("guards"), protocol) as running:
        yield running
        assert "Traceback" not in running.output


def at_trial(server, number, **who):
    script = Script(server, **who)
    script.join()
    script.play(up_to=number)
    return script


def fetch(server, path, method="GET"):
    connection = http.client.HTTPConnection("127.0.0.1", server.port)
    connection.request(method, path)
    response = connection.getresponse()
    return response.status, dict(response.getheaders()), response.read()


def test_no_route_serves_data(server):
    log = server.files(at_trial(server, 2).platform_id).events.relative_to(server.folder).as_posix()
    inside = log.removeprefix("data/")
    for path in (log, inside, f"../{log}", f"%2e%2e/{log}", "data/", "sourcedata/platform_ids.tsv"):
        assert fetch(server, f"/{path}")[0] == 404
    for path in ("protocol.yaml", "../app.py", "../texts.yaml", "session", "page/main.js"):
        assert fetch(server, f"/{path}")[0] == 404
    assert fetch(server, "/", "POST")[0] == 405
    assert set(json.loads(fetch(server, "/setup.json")[2])) == {"language", "texts", "completions"}


def test_the_page_may_load_nothing_from_elsewhere(server):
    status, headers, _ = fetch(server, "/")
    policy = headers["content-security-policy"]
    assert status == 200 and "default-src 'none'" in policy
    assert set(re.findall(r"-src ([^;]+)", policy)) == {"'none'", "'self'"}
    assert headers["referrer-policy"] == "no-referrer" and "set-cookie" not in headers


def test_a_page_of_another_site_cannot_connect(server):
    with pytest.raises(InvalidStatus, match="403"):
        Script(server).connect(origin="http://other.example")
    Script(server).connect(origin=server.url.rstrip("/")).hang_up()


def test_nothing_sent_before_an_answer_depends_on_its_source(tmp_path):
    """In a second server the source of trial 4 and all later ones is the other, with the same stars."""
    flip = """
from hazardlab.experiment.triangles import TrianglesTask
planned = TrianglesTask.plan
def flipped(task):
    trials = planned(task)
    trials.loc[3:, "source"] = trials.loc[3:, "source"].map({"left": "right", "right": "left"})
    return trials
TrianglesTask.plan = flipped
"""
    protocol, heard = quick.triangles(3, seed=5, feedback={"mode": "full"}), []
    for name, prelude in (("usual", ""), ("flipped", flip)):
        with Server(tmp_path / name, protocol, prelude) as running:
            script = at_trial(running, 5)
            heard.append([re.sub(r'"run":"\w+"', "", text) for text in script.heard])
    assert heard[0][:-1] == heard[1][:-1]
    assert heard[0][-1] != heard[1][-1]  # the feedback to trial 4


def test_a_fresh_seed_has_too_many_bits_to_be_guessed(server):
    seeds = [server.files(at_trial(server, 1).platform_id).status()["Seed"] for _ in range(3)]
    assert max(seeds) > 2**44


def test_knowing_an_id_opens_nobody_elses_session(server):
    owner = at_trial(server, 3)
    owner.hang_up()
    for platform_id in (owner.platform_id, owner.platform_id.upper()):
        stranger = Script(server, platform_id)
        assert stranger.handshake() == stranger.join() == {"type": "refused", "reason": "other_browser"}
    label = server.label(owner.platform_id)
    assert Script(server, label).handshake()["type"] == "welcome"  # a label is not an ID
    assert label not in "".join(owner.heard)
    assert len(server.log(owner.platform_id)) == 2


def test_prolifics_submission_id_lets_someone_change_browsers(server):
    query = "?PROLIFIC_PID=moves&SESSION_ID=" + "5f" * 12
    at_trial(server, 3, query=query).hang_up()
    assert Script(server, query=query.replace("5f", "6e")).handshake()["reason"] == "other_browser"
    elsewhere = Script(server, query=query)
    wait_until(lambda: elsewhere.join()["type"] == "batch")
    elsewhere.play()
    assert server.log("moves")["trial"].tolist() == [1, 2, 3, 4, 5, 6]


def test_a_second_tab_is_refused_and_the_first_plays_on(server):
    first = at_trial(server, 2)
    second = first.another_tab()
    assert second.handshake() == second.join() == {"type": "refused", "reason": "other_tab"}
    assert first.play()["ending"] == "finished"
    assert second.handshake()["ending"] == second.join()["ending"] == "finished"
    assert server.files(first.platform_id).session == 1
    assert len(server.files(first.platform_id).status()["Runs"]) == 1


def test_ids_stay_under_sourcedata_and_addresses_are_nowhere(server):
    script = Script(server)
    fetch(server, f"/{script.query}")
    script.connect(additional_headers={"X-Forwarded-For": "203.0.113.9", "User-Agent": "Telltale"})
    own_port = script.socket.local_address[1]
    script.send(make_request("join", script.query + "&STUDY_ID=Unasked", script.ticket, page=script.page))
    script.play()
    texts = {path: f"{path} {path.read_text()}" for path in server.folder.rglob("*") if path.is_file()}
    roster = server.data / "sourcedata" / "platform_ids.tsv"
    assert [path for path, text in texts.items() if script.platform_id in text] == [roster]
    everything = "".join(texts.values()).replace(server.url, "")
    for private in ("127.0.0.1", f":{own_port}", "203.0.113.9", "Telltale", "Unasked", script.ticket):
        assert private not in everything


@pytest.mark.parametrize(
    "platform_id", ["../../up", "%3D1%2B1", "-2", "<b>", "a%09b", "a%0Ab", "", "{{%PROLIFIC_PID%}}", "x" * 65]
)
def test_an_id_that_is_not_plain_is_refused(server, platform_id):
    before = server.roster()
    assert Script(server, query=f"?id={platform_id}").join() == {"type": "refused", "reason": "bad_link"}
    assert server.roster() == before


@given(st.text(max_size=80))
def test_any_link_gives_a_plain_id_or_a_refusal(text):
    try:
        link = parse_link(f"?id={text}", Online())
    except RefusalError as refusal:
        assert refusal.reason == "bad_link"
    else:
        assert link.platform_id[0].isalnum() and link.platform_id.isascii()
        assert not set(link.platform_id) & set("\t\n\r,/\\.\"' ")


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[" * 100_000,
        b"\xff\xfe",
        '{"type": "handshake", "query": "\\ud800", "ticket": "' + "0" * 32 + '"}',
        json.dumps(make_request("handshake", "", "short")),
        json.dumps(make_request("join", "", "0" * 32, page="0" * 32, now=float("nan"))),
        json.dumps(make_request("join", "", "0" * 32, page="0" * 32, browser="=cmd()")),
        json.dumps(make_request("join", "", "0" * 32, page="0" * 32, monitor=MONITOR | {"px_per_cm": 0})),
    ],
    ids=range(8),
)
def test_a_malformed_message_is_refused(server, text):
    with pytest.raises(RefusalError):
        parse_message(text)
    assert Script(server).connect().send(text) == PROBLEM


def later(report, seconds):
    report["answer"]["time"] += seconds
    report["sent"] += seconds


FALSE_REPORTS = {
    "an impossible response time": lambda report: report["answer"].update(time=report["received"] - 1),
    "more time than has passed": lambda report: later(report, 99),
    "a clock that runs backwards": lambda report: report.update(received=0),
    "a report out of order": lambda report: report.update(batch=report["batch"] + 1),
    "screens out of order": lambda report: report["shown"].pop(0),
    "an answer to a question that was not shown": lambda report: report["shown"].pop(),
    "an answer to another question": lambda report: report["answer"].update(cue=1),
    "a key that answers nothing": lambda report: report["answer"].update(key="space"),
    "a time-out before the deadline": lambda report: report.update(answer=None, timed_out=True),
    "a report without an answer or a pause": lambda report: report.update(answer=None),
    "a frame at an impossible time": lambda report: report["shown"][-1].update(time=report["sent"] + 1),
    "more changes than the screen has": lambda report: report["shown"].append(
        report["shown"][-1] | {"change": 0}
    ),
    "a key press at an impossible time": lambda report: report.update(
        presses=[report["answer"] | {"cue": 999}]
    ),
}


@pytest.mark.parametrize("fault", FALSE_REPORTS)
def test_a_false_report_is_refused_and_named_and_the_trial_is_asked_again(server, fault):
    script = at_trial(server, 3)
    report = script.report()
    FALSE_REPORTS[fault](report)
    assert script.send(report) == PROBLEM
    files = server.files(script.platform_id)
    assert [note["detail"] for note in quick.journal(files) if note["event"] == "refused"] == [fault]
    assert len(server.log(script.platform_id)) == 2
    script.join()
    script.play()
    assert server.log(script.platform_id)["trial"].tolist() == [1, 2, 3, 4, 5, 6]


def test_a_repeated_answer_counts_once_and_is_named(server):
    script = at_trial(server, 2)
    report = script.report(lambda _: "left")
    reply = script.send(report)
    report["answer"]["key"] = "right"  # having seen the feedback
    assert script.send(report) == reply
    script.play()
    assert server.log(script.platform_id)["choice"].tolist()[:3] == ["left", "left", "right"]
    assert "repeated_report" in [note["event"] for note in quick.journal(server.files(script.platform_id))]


def test_a_message_over_the_limit_ends_the_connection(server):
    script = at_trial(server, 2)
    with pytest.raises(ConnectionClosedError) as closed:
        script.send(" " * (Limits.message_bytes + 1))
    assert closed.value.rcvd is None or closed.value.rcvd.code == 1009
    script.join()
    assert script.play()["ending"] == "finished"


def test_limits_on_rate_sessions_newcomers_connections_and_silence(tmp_path):
    limits = {"sessions": 2, "spare_connections": 2, "participants": 3, "newcomers_per_s": 1000}
    with Server(tmp_path, quick.triangles(30), message_burst=8, messages_per_s=0.001, **limits) as server:
        hasty, steady = at_trial(server, 1), at_trial(server, 1)
        third = Script(server)
        assert third.handshake() == third.join() == {"type": "refused", "reason": "busy"}
        assert hasty.play() == PROBLEM
        assert len(server.log(hasty.platform_id)) == 7  # the eighth message turned the first page
        assert third.join()["type"] == "batch"
        assert steady.send("nonsense") == PROBLEM
        assert Script(server).join() == {"type": "refused", "reason": "full"}
        silent = [Script(server).connect() for _ in range(4)]
        assert silent[-1].listen() == {"type": "refused", "reason": "busy"}
        assert third.send(third.report())["type"] == "batch"


def test_silence_frees_a_connection_and_a_rush_is_turned_away(tmp_path):
    limits = {"sessions": 1, "newcomers_per_s": 0.001, "first_message_s": 2, "idle_s": 0.2}
    limits |= {"run_burst": 1, "runs_per_s": 0.001, "connection_burst": 6, "connections_per_s": 0.001}
    with Server(tmp_path, quick.triangles(3), **limits) as server:
        started, silent = time.monotonic(), Script(server).connect()
        idle = Script(server)
        idle.join()
        assert idle.listen() == silent.listen() == {"type": "refused", "reason": "idle"}
        assert time.monotonic() - started > 1.5
        assert server.files(idle.platform_id).status()["Ending"] == "idle"
        assert Script(server).join() == {"type": "refused", "reason": "busy"}
        assert idle.join()["type"] == "batch"  # who is known is not a newcomer
        assert idle.listen()["reason"] == "idle"
        assert idle.join()["reason"] == "busy" and "too many reloads" in server.output
        assert idle.handshake()["type"] == "welcome"
        assert idle.connect().listen()["reason"] == "busy"  # the seventh connection


def test_a_participant_cannot_make_the_roster_grow_without_end(tmp_path):
    roster = Roster(tmp_path)
    for number in range(MAX_TICKET_COUNT + 5):
        label = roster.register(Link({}, "same", f"{number:020}"), "0" * 32, consents=True)
    assert roster.get_labels() == {label}
    assert len((tmp_path / PLATFORM_IDS).read_text().split("\t")[-1].split()) == MAX_TICKET_COUNT
    assert roster.identify(Link({}, "same"), "0" * 32) == (label, True)
    assert roster.identify(Link({}, "same", f"{number:020}"), "1" * 32) == (label, True)


def test_a_low_frame_rate_is_flagged_in_the_sidecar_the_summary_and_the_terminal(server):
    for refresh_hz, is_flagged in ((30.0, True), (50.0, False)):
        script = Script(server)
        script.join(monitor=MONITOR | {"refresh_hz": refresh_hz})
        script.play()
        files = server.files(script.platform_id)
        wait_until(lambda files=files: f"{files.participant}: finished" in server.output)
        assert files.status().get("LowFrameRateHz") == (30 if is_flagged else None)
        assert (f"{files.participant}: the browser draws 30 frames" in server.output) == is_flagged
        assert (LOW_FRAME_RATE in experiment.summarise(files.events)[0].suspect) == is_flagged


@pytest.mark.parametrize(("dropped_count", "expected_hz"), [(15, 30), (1, 58)])
def test_throttling_that_sets_in_later_is_measured(dropped_count, expected_hz):
    meter = FrameRateMeter(60)
    for count in [0] * 100 + [dropped_count] * 10:
        meter.add_stimulus(0.5, count)
    assert meter.rate_hz == expected_hz
