"""The ID in a link, and the codes and URLs that go back to the platform."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hazardlab.experiment.web.links import Link, check_return_urls, get_completion, parse_link
from hazardlab.experiment.web.messages import RefusalError
from hazardlab.protocols.errors import UserError
from hazardlab.protocols.study import load_study
from hazardlab.protocols.study_online import ENDINGS, Online
from hazardlab.protocols.yaml_file import to_yaml

CREDIT_URL = "http://127.0.0.1/webstudy_credit.aspx?experiment_id=1&credit_token=ab&survey_code="
SONA = Online(id_parameter="survey_code", completion_url=CREDIT_URL + "{id}")


def write_study(directory, online):
    path = directory / "study.yaml"
    path.write_text(f"study: s\nprotocol: triangles-short\nrepeats: 2\nonline: {online}\n")
    return path


@pytest.mark.parametrize(
    "name", ["PROLIFIC_PID", "workerId", "participantId", "id", "participant", "survey_code"]
)
def test_the_usual_id_parameters_need_no_setting(name):
    assert parse_link(f"?{name}=A12", Online()).platform_id == "A12"


def test_a_configured_id_parameter_is_the_only_one():
    assert parse_link("?id=1&PID=2", Online(id_parameter="pid")).platform_id == "2"


@pytest.mark.parametrize(
    ("query", "online", "reason"),
    [
        ("?id=1", SONA, "bad_link"),
        ("?survey_code=%SURVEY_CODE%", SONA, "bad_link"),
        ("?pid=1", Online(require_id=True), "bad_link"),
        ("", Online(completion_url=CREDIT_URL + "{id}"), "bad_link"),
        ("?pid=1&SESSION_ID=" + "a" * 24, Online(), "bad_link"),
        ("?assignmentId=ASSIGNMENT_ID_NOT_AVAILABLE&hitId=H", Online(), "preview"),
        ("?assignmentId=ASSIGNMENT_ID_NOT_AVAILABLE&workerId=W", Online(), "preview"),
        ("?id=1&session=2&key=first", Online(link_key=["first", "second"]), "bad_link"),
        ("?id=1&key=%C3%A9", Online(link_key="first"), "bad_link"),
    ],
)
def test_a_link_that_could_not_be_paid_is_refused(query, online, reason):
    with pytest.raises(RefusalError) as refusal:
        parse_link(query, online)
    assert refusal.value.reason == reason


def test_sona_gets_its_code_back_and_credits_only_a_finished_session():
    link = parse_link("?survey_code=30039", SONA)
    assert get_completion(SONA, "finished", link) == {"code": None, "url": CREDIT_URL + "30039"}
    online = Online(completion_url=CREDIT_URL + "{id}", endings={"declined": {"code": "NO"}})
    assert {get_completion(online, ending, link)["url"] for ending in ENDINGS if ending != "finished"} == {
        None
    }


@given(st.text(min_size=1, max_size=30, alphabet=st.characters(codec="utf-8")))
def test_an_id_stays_one_value_in_the_return_url(text):
    url = get_completion(SONA, "finished", Link({}, platform_id=text))["url"]
    assert parse_link(url.partition("?")[2], Online(id_parameter="experiment_id")).parameters == {
        "experiment_id": "1",
        "credit_token": "ab",
        "survey_code": text.strip(),
    }


@pytest.mark.parametrize("placeholder", ["XXXX", "{survey_code}", "%SURVEY_CODE%", "{code}"])
def test_a_placeholder_that_nothing_fills_is_refused(placeholder):
    check_return_urls(SONA)
    with pytest.raises(UserError, match="would not be filled in"):
        check_return_urls(Online(completion_url=CREDIT_URL + placeholder))


@pytest.mark.parametrize(
    ("online", "message"),
    [
        ("{completion_code: [A, B, C]}", "online.completion_code: Lists 3 values"),
        ("{completion_code: A, endings: {full: {code: A}}}", "online.endings.full: Has the code"),
        ("{endings: {decline: {code: A}}}", "Did you mean 'declined'"),
        ("{endings: {full: {url: 'javascript:alert(1)'}}}", "online.endings.full.url"),
        ("{consent_translations: {de: Ja}}", "Needs the original"),
    ],
)
def test_a_mistake_in_the_online_section_is_located(tmp_path, online, message):
    with pytest.raises(UserError, match=message):
        load_study(write_study(tmp_path, online))


def test_the_section_as_release_0_2_saved_it_opens_and_is_saved_unchanged(tmp_path):
    study = load_study(write_study(tmp_path, "{consent: null, completion_code: C1, completion_url: null}"))
    assert get_completion(study.online, "finished", Link({}, session=2)) == {"code": "C1", "url": None}
    (tmp_path / "copy.yaml").write_text(to_yaml(study))
    assert load_study(tmp_path / "copy.yaml") == study
