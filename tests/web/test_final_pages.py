"""Every way to end has a page with its own code, in the language of the participant's level."""

import pytest
import quick
from online import Person, Script, Server, wait_until

from hazardlab import experiment
from hazardlab.experiment.web.texts import load_texts

# Links to this URL are read and never followed.
STUDY = """
study: endings
protocol: protocol.yaml
between: {site: [en, de, fr]}
settings: {site: {de: {language: de}, fr: {language: fr}}}
participants: 1
online:
  consent: Agreed?
  consent_translations: {de: "Einverstanden?", fr: "D’accord ?"}
  completion_code: finished
  completion_url: http://127.0.0.1/complete?cc={code}&who={id}
  endings:
""" + "".join(
    f"    {name}: {{code: {name}}}\n"
    for name in ("declined", "unsuitable_device", "full", "failed_baseline", "dropped_out", "error")
)
PROTOCOL = quick.tokens(1, {"deadline_after_last_jump_s": 100})


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    directory = tmp_path_factory.mktemp("endings")
    quick.save(PROTOCOL, directory)
    (directory / "study.yaml").write_text(STUDY, encoding="utf-8")
    with Server(directory, "study.yaml") as running:
        yield running
        assert "Traceback" not in running.output


def play_baseline(script, is_correct):
    """Plays on to the end of the session, and returns the final message."""
    while script.message["type"] == "batch":
        mark = dict(script.asked["items"]).get("mark")
        side = "left" if mark and (mark["at"][0] < 0) == is_correct else "right"
        script.send(script.report(lambda _, side=side: side))
    return script.message


@pytest.mark.parametrize("language", ["en", "de", "fr"])
def test_every_ending_has_its_own_page_and_code(server, laptop, language):
    ticket = "0" * 32  # shared, so that the browser can show the ending of a scripted session
    laptop.add_init_script(f"localStorage.setItem('hazardlab-ticket', '{ticket}')")
    person, texts = Person(laptop, server.url), load_texts()[language]

    def get_query(name):
        return f"?id={name}-{language}&site={language}"

    def expect_page(page, ending, name):
        assert person.sees(page) and person.text.startswith(texts[page])
        assert person.page.inner_text(".code") == ending and texts["next_url"] in person.text
        url = f"http://127.0.0.1/complete?cc={ending}&who={name}-{language}"
        assert person.page.get_attribute("a", "href") == url

    def visit(name):
        person.page.goto(server.url + get_query(name))

    def join(name):
        script = Script(server, f"{name}-{language}", get_query(name), ticket)
        assert script.join()["type"] == "batch"
        return script

    visit("declines")
    assert person.sees("consent") and person.text.startswith(
        {"en": "Agreed", "de": "Einver", "fr": "D’acc"}[language]
    )
    person.page.click("#decline")
    expect_page("declined", "declined", "declines")

    assert play_baseline(join("fails"), is_correct=False)["ending"] == "failed_baseline"
    visit("fails")
    expect_page("failed_baseline", "failed_baseline", "fails")
    states = experiment.status(data=server.data).participants.set_index("participant")["state"]
    assert states[server.label(f"fails-{language}")] == "dropped out"

    leaver = join("leaves")  # in the place that was freed
    visit("late")
    expect_page("full", "full", "late")
    leaver.hang_up()
    experiment.dropout(server.label(leaver.platform_id), data=server.data)
    visit("leaves")
    expect_page("dropped_out", "dropped_out", "leaves")

    person.page.set_viewport_size({"width": 640, "height": 480})
    visit("small")
    expect_page("small_screen", "unsuitable_device", "small")

    assert play_baseline(join("finishes"), is_correct=True)["ending"] == "finished"
    visit("finishes")
    expect_page("finished", "finished", "finishes")
    assert person.trouble == []


def test_a_preview_enrols_nobody(server, laptop):
    roster = server.roster()
    person = Person(laptop, f"{server.url}?site=fr&assignmentId=ASSIGNMENT_ID_NOT_AVAILABLE")
    assert person.sees("preview") and person.text == load_texts()["fr"]["preview"]
    assert server.roster() == roster


def test_an_error_on_the_server_asks_for_no_reload(server, laptop):
    assignments = server.data / "sourcedata" / "assignments.tsv"
    content = assignments.read_bytes() if assignments.exists() else b""
    assignments.write_text("damaged\n")
    try:
        person = Person(laptop, f"{server.url}?site=en&id=unlucky")
        assert person.sees("error") and "reload" not in person.text.lower()
        assert person.page.inner_text(".code") == "error"
        wait_until(lambda: "assignments.tsv, line 1" in server.output)
    finally:
        assignments.write_bytes(content)
