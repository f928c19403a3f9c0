"""Replacements keep a study balanced, and a later session admits a new browser but no takeover."""

import secrets
from collections import Counter

import pytest
import quick
from online import Script, Server, wait_until

from hazardlab.experiment.studies.attendance import read_enrolled
from hazardlab.experiment.web.admission import Admission
from hazardlab.experiment.web.limits import Limits
from hazardlab.experiment.web.links import Link
from hazardlab.experiment.web.messages import RefusalError
from hazardlab.experiment.web.providers import StudyProvider
from hazardlab.protocols.study import Study

PROTOCOL = quick.triangles(3)


def make_admission(data, limits=None, **settings):
    study = Study(study="s", protocol=PROTOCOL, participants=2, **settings)
    return study, Admission(StudyProvider(study, data), limits or Limits())


def register(admission, on_prolific=False, **parameters):
    link = Link(parameters, secrets.token_hex(12), secrets.token_hex(12) if on_prolific else "")
    admission.check_capacity(link, None)
    return admission.register(link, secrets.token_hex(16), None)


@pytest.mark.parametrize("is_tab_closed", [True, False])
def test_each_replacement_gets_the_group_order_and_stimuli_of_the_one_who_left(tmp_path, is_tab_closed):
    study, admission = make_admission(
        tmp_path, assign={"arm": ["a", "b"]}, within={"pay": ["x", "y"]}, yoke=True
    )
    staying = [register(admission, on_prolific=True) for _ in range(4)]
    for index in (2, 0, 0, 3):
        leaver = staying.pop(index)
        if is_tab_closed:
            admission.activity.mark_absent(leaver)
        for label in staying:
            admission.activity.mark_active(label)
        staying.append(register(admission, on_prolific=True))
        everyone = read_enrolled(study, tmp_path)
        assert everyone[staying[-1]].assignment == everyone[leaver].assignment
    cells = Counter((everyone[label].assignment.cell, everyone[label].assignment.orders) for label in staying)
    assert list(cells.values()) == [1, 1, 1, 1]


def test_without_a_platform_s_quota_only_an_absent_participant_of_the_same_group_is_replaced(tmp_path):
    _, admission = make_admission(tmp_path, between={"group": ["a", "b"]})
    labels = [register(admission, group=group) for group in "aab"]
    admission.activity.mark_absent(labels[2])
    with pytest.raises(RefusalError, match="full"):
        register(admission, group="a")
    admission.activity.mark_absent(labels[0])
    register(admission, group="a")


def test_an_inactive_participant_holds_no_place(tmp_path):
    _, admission = make_admission(tmp_path, Limits(inactive_s=0))
    assert len({register(admission) for _ in range(3)}) == 3


def test_a_new_browser_may_start_a_later_session_and_nothing_else(tmp_path):
    quick.save(PROTOCOL, tmp_path)
    online = "{completion_code: [ONE, TWO], link_key: [k1, k2]}"
    (tmp_path / "s.yaml").write_text(
        f"study: s\nprotocol: protocol.yaml\nrepeats: 2\nparticipants: 1\nonline: {online}"
    )
    with Server(tmp_path, "s.yaml") as server:

        def open_browser(query, platform_id="owner"):
            return Script(server, query=f"?id={platform_id}&SESSION_ID={secrets.token_hex(12)}&{query}")

        first = open_browser("key=k1")
        first.join()
        first.play(up_to=2)
        assert open_browser("key=k1").join()["reason"] == "other_browser"
        assert open_browser("key=k2&session=2").join()["reason"] == "too_early"
        assert first.play()["code"] == "ONE"
        assert open_browser("key=k1").handshake()["reason"] == "other_browser"
        assert open_browser("key=k1&session=2").join()["reason"] == "bad_link"
        assert (
            open_browser("key=k1", "late").handshake()["reason"] == "full"
        )  # a finished session holds its place

        second = open_browser("key=k2&session=2")
        second.join()
        second.play(up_to=3)
        second.hang_up()
        assert open_browser("key=k2&session=2").join()["reason"] == "other_browser"
        same_submission = Script(server, query=second.query)
        wait_until(lambda: same_submission.join()["type"] == "batch")
        assert same_submission.play()["code"] == "TWO"
        assert open_browser("key=k2&session=2").handshake()["reason"] == "other_browser"
        assert first.handshake()["code"] == "ONE"
        assert server.files("owner").session == 2 and len(server.roster()) == 1
