"""The manual's Prolific recipe, played for two waves against a mock of Prolific."""

import re
import secrets
from collections import Counter
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import quick
from online import Person, Script, Server, wait_until
from prolific import MockProlific, ProlificStudy
from studies import command

from hazardlab.protocols.study_folder import read_keyed_rows

MANUAL = (Path(__file__).parents[2] / "docs" / "online.md").read_text(encoding="utf-8")
RECIPE = MANUAL.partition("## A study on Prolific")[2]
PROTOCOL = quick.triangles(3)


def read_earned_cents(closing_page):
    return int(re.search(r"You have earned \$([0-9.]+):", closing_page)[1].replace(".", ""))


def make_script(server, link):
    """Each has a new ticket, as a new browser does."""
    return Script(server, query=f"?{urlsplit(link).query}")


def finish_and_submit(script, participant, side):
    """Returns the earnings that the closing page stated."""
    url = urlsplit(script.play(answer=lambda _: side)["url"])
    connection = HTTPConnection("127.0.0.1", url.port)
    connection.request("GET", f"{url.path}?{url.query}", headers={"Cookie": f"user={participant}"})
    assert connection.getresponse().status == 200
    return read_earned_cents(script.heard[-2])


def open_in_chromium(context, prolific, participant, link):
    context.add_cookies([{"name": "user", "value": participant, "url": prolific.url}])
    return Person(context, link)


def pay_wave(prolific, wave, data, session):
    prolific.approve_all(wave)
    for _ in range(2):  # a second list must pay nothing more
        listed = command("status", "--data", data, "--bonuses", "--session", session)
        prolific.pay_bonuses(wave, listed.stdout)


def test_two_waves_with_a_return_a_replacement_and_new_browsers_pay_what_was_earned(tmp_path, laptop):
    quick.save(PROTOCOL, tmp_path)
    study = re.search(r"```yaml\n(.*?)```", RECIPE, re.DOTALL)[1]
    study = study.replace("triangles-short", "protocol.yaml").replace("participants: 100", "participants: 1")
    links = re.findall(r"https://study\.example\.org/(\?\S+)", RECIPE)
    stayer, decliner, leaver, replacement = (secrets.token_hex(12) for _ in range(4))
    earned_cents = Counter()
    with MockProlific() as prolific:
        (tmp_path / "study.yaml").write_text(study.replace("https://app.prolific.com", prolific.url))
        with Server(tmp_path, "study.yaml") as server:
            statuses = {"WAVE1DONE": "AWAITING REVIEW", "NOCONSENT": "RETURNED"}
            first = ProlificStudy(server.url + links[0], 2, PROTOCOL.payment.base_cents, statuses)
            scripts = {stayer: make_script(server, prolific.start_submission(first, stayer))}
            scripts[stayer].join()

            person = open_in_chromium(laptop, prolific, decliner, prolific.start_submission(first, decliner))
            person.page.click("#decline")
            person.page.click("a")
            person.page.wait_for_url(f"{prolific.url}/**")
            assert first.submissions[decliner] == "RETURNED"

            scripts[leaver] = make_script(server, prolific.start_submission(first, leaver))
            scripts[leaver].join()
            scripts[leaver].play(up_to=3)
            assert prolific.start_submission(first, replacement) is None
            prolific.return_submission(leaver)  # with their tab still open
            scripts[stayer].play(up_to=2)
            scripts[replacement] = make_script(server, prolific.start_submission(first, replacement))
            assert scripts[replacement].join()["type"] == "batch"
            for participant, side in ((stayer, "left"), (replacement, "right")):
                earned_cents[participant] += finish_and_submit(scripts[participant], participant, side)
            pay_wave(prolific, first, server.data, 1)
            assert prolific.paid_cents == earned_cents

            report = scripts[leaver].report()
            scripts[leaver].send(report | {"answer": None, "leaving": True})
            wait_until(lambda: f"{server.label(leaver)}: page closed" in server.output)
            # Two of six trials earn a third of the base pay and of the starting bonus, with their own gains.
            gain_cents = server.log(leaver)["bonus"].iloc[-1] - 500
            earned_cents[leaver] = 267 + 167 + gain_cents
            listed = command("status", "--data", server.data, "--bonuses", "--session", 1, "--unfinished")
            prolific.pay_bonuses(first, listed.stdout)

            approved = first.list_participants("APPROVED")
            statuses = {"WAVE2DONE": "AWAITING REVIEW"}
            second = ProlificStudy(server.url + links[1], 2, PROTOCOL.payment.base_cents, statuses, approved)
            script = make_script(server, prolific.start_submission(second, stayer))
            script.join(consents=False)
            earned_cents[stayer] += finish_and_submit(script, stayer, "right")

            link = prolific.start_submission(second, replacement)
            person = open_in_chromium(laptop, prolific, replacement, link)
            assert person.sees("consent", "card", "other_browser") == "card"
            person.get_ready()
            for _ in range(6):
                assert person.next_stimulus()
                person.press("left")
            person.sees("page")
            earned_cents[replacement] += read_earned_cents(person.text)
            person.press("space")
            person.page.wait_for_url(f"{prolific.url}/**")
            pay_wave(prolific, second, server.data, 2)

    assert prolific.paid_cents == earned_cents
    assert second.list_participants("APPROVED") == [stayer, replacement]
    assignments = read_keyed_rows(server.data / "participants.tsv", "participant_id")
    groups = [
        assignments[server.label(participant)]["group"] for participant in (stayer, replacement, leaver)
    ]
    assert groups[0] != groups[1] == groups[2]
    assert decliner not in [row["platform_id"] for row in server.roster().values()]
