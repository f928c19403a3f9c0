"""Each session is paid once, and as its protocol says. Expected amounts are read from the logs."""

import itertools
import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import pytest
import quick
from fake_rig import FakeRig
from hypothesis import given, settings
from hypothesis import strategies as st
from study_files import recorded
from typer.testing import CliRunner
from validator import valid_subjects

from hazardlab import experiment
from hazardlab.cli.main import app
from hazardlab.experiment.progress import Progress
from hazardlab.experiment.records.dataset import claim
from hazardlab.experiment.records.keyed_tables import put_rows
from hazardlab.experiment.records.ledger import LEDGER, read_ledger
from hazardlab.experiment.task import task_class
from hazardlab.protocols.errors import UserError

ID_A, ID_B = "5f" * 12, "60" * 12


@pytest.fixture
def data(tmp_path):
    return tmp_path / "data"


def play_session(data, label, platform_id=None, stop_at=None, payment=None, **options):
    """Plays 10 trials, or stops at the stimulus `stop_at`, and returns the last logged bonus."""
    rig = FakeRig(data, participant=label, **options.pop("display", {}))
    if stop_at:
        rig.instead(stop_at, lambda: setattr(rig, "closed", True))
    summary = rig.run(quick.triangles(5, payment=payment or {}), **options)
    if platform_id:
        put_rows(
            data / "sourcedata/platform_ids.tsv", "participant_id", {label: {"platform_id": platform_id}}
        )
    return int(quick.read_log(summary.log)["bonus"].iloc[-1])


def issue_amounts(data, **options):
    return {each.session: each.cents for each in experiment.issue_bonuses(data, **options).lists}


def invoke_command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def downgrade_sidecars(data):
    """As 0.2.0 wrote them."""
    for path in data.rglob("*_events.json"):
        sidecar = json.loads(path.read_text())
        del sidecar["Hazardlab"]["SessionUID"]
        path.write_text(json.dumps(sidecar))


def test_a_list_pasted_after_each_wave_pays_what_was_earned(data):
    for wave in (1, 2):
        earned = {ID_A: play_session(data, "a", ID_A), ID_B: play_session(data, "b", ID_B)}
        assert experiment.status(data=data).bonuses == earned
        result = invoke_command("status", "--bonuses", "--data", data)
        assert result.stdout.splitlines() == [f"{name},{cents / 100:.2f}" for name, cents in earned.items()]
        assert f"Session {wave}: ${sum(earned.values()) / 100:.2f}" in result.stderr
    assert invoke_command("status", "--bonuses", "--data", data).stdout == ""
    assert experiment.status(data=data).owed == "nothing"
    assert "Log " not in invoke_command("payout", data).stdout
    assert invoke_command("payout", data, "--all").stdout.count("$0.00 is unpaid") == 4
    assert ID_A not in (data / LEDGER).read_text()
    assert valid_subjects(data)


def test_a_list_that_was_never_paid_can_be_printed_again_or_cancelled(data):
    bonuses = [play_session(data, "a", ID_A), play_session(data, "a")]
    expected = {1: {ID_A: bonuses[0]}, 2: {ID_A: bonuses[1]}}
    assert issue_amounts(data, dry_run=True) == expected and not (data / LEDGER).exists()
    first, second = experiment.issue_bonuses(data).lists
    experiment.relabel("a", "c", data=data)
    assert (
        invoke_command("payments", second.batch, "--data", data).stdout == f"{ID_A},{bonuses[1] / 100:.2f}\n"
    )
    invoke_command("payments", first.batch, "--cancel", "--data", data)
    with pytest.raises(UserError, match="was cancelled"):
        invoke_command("payments", first.batch, "--data", data)
    assert issue_amounts(data, session=2) == {}
    assert issue_amounts(data) == {1: expected[1]}
    assert invoke_command("payments", "--data", data).stdout.count("cancelled") == 1


def test_a_list_has_one_currency_and_no_pilot(data):
    euros = play_session(data, "a", ID_A, payment={"currency": "€"})
    play_session(data, "b", ID_B)
    play_session(data, "pilot", "again", payment={"currency": "€"})
    play_session(data, "me", display={"name": "preview", "measured": False})
    with pytest.raises(UserError, match="one currency"):
        experiment.issue_bonuses(data)
    result = invoke_command("status", "--bonuses", "--currency", "€", "--data", data)
    assert result.stdout == f"{ID_A},{euros / 100:.2f}\n"
    assert "amounts are in €" in result.stderr and "me/1, pilot/1): pilots" in result.stderr
    assert [entry.participant for entry in experiment.record_payment(data)] == ["b"]
    assert all(line.startswith("Not owed") for line in experiment.status(data=data).owed.splitlines())


def test_a_bonus_of_zero_is_settled_but_not_listed(data):
    rig = FakeRig(data, participant="a")
    rig.on_stimulus = lambda number: None
    rig.run(quick.triangles(1, timing={"deadline_s": 0.2}, payment={"starting_bonus_cents": 0}))
    put_rows(data / "sourcedata/platform_ids.tsv", "participant_id", {"a": {"platform_id": ID_A}})
    assert invoke_command("status", "--bonuses", "--data", data).stdout == ""
    assert experiment.status(data=data).owed == "nothing"


@pytest.mark.parametrize("rule", [None, "full", "none"])
def test_an_abandoned_session_is_listed_apart_and_paid_as_the_protocol_says(data, rule):
    bonus = play_session(data, "a", ID_A, stop_at=4, payment={"unfinished": rule} if rule else None)
    expected = {None: 240 + bonus - 350, "full": 800 + bonus, "none": 0}[rule]  # after 3 of 10 trials
    assert experiment.summarise(data)[0].payout_cents == expected
    assert issue_amounts(data) == {}
    with claim(data, "a"):
        assert issue_amounts(data, unfinished=True) == {}
    assert issue_amounts(data, unfinished=True) == ({1: {ID_A: expected}} if expected else {})
    assert issue_amounts(data, unfinished=True) == {}


def test_a_block_that_ends_at_a_score_is_prorated_by_that_score():
    blocks = {"conditions": ["slow", "fast"], "correct_per_block": 4, "max_trials_per_block": 16}
    task_type = task_class("tokens")
    progress = Progress(task_type(task_type.resolve(quick.tokens(blocks=blocks), 1, [])))
    shares = []
    while trial := progress.upcoming:
        if trial["phase"] == "main":
            shares.append(progress.compute_completed_share())
        progress.record({"choice": trial["source"], "decision_token": 7, "response_time": 0.3})
    steps = [after - before for before, after in itertools.pairwise([*shares, 1])]
    assert steps == pytest.approx([4 / len(progress.planned)] * 8)


@pytest.mark.parametrize("through_platform", [True, False])
def test_a_session_that_is_resumed_after_a_partial_payment_gets_the_remainder(data, through_platform):
    play_session(data, "a", ID_A, stop_at=2)
    pay = experiment.issue_bonuses if through_platform else experiment.record_payment
    pay(data, unfinished=True)
    bonus = play_session(data, "a", resume=True)
    pay(data)
    first, second = read_ledger(data)
    assert first.amount_cents + second.amount_cents == bonus + (0 if through_platform else 800)


def test_sessions_from_before_the_ledger_are_listed_only_on_request(data):
    play_session(data, "a", ID_A)
    paid_at = datetime.now(UTC)
    unpaid = play_session(data, "b", ID_B)
    downgrade_sidecars(data)
    second = play_session(data, "a")
    result = invoke_command("status", "--bonuses", "--data", data)
    assert result.stdout == f"{ID_A},{second / 100:.2f}\n" and "--record --legacy" in result.stderr
    mistaken, _ = experiment.record_payment(data, legacy=True)
    experiment.cancel_payment(mistaken.batch, data=data)
    assert issue_amounts(data) == {}
    assert [entry.participant for entry in experiment.record_payment(data, legacy=True, before=paid_at)] == [
        "a"
    ]
    assert issue_amounts(data, legacy=True) == {1: {ID_B: unpaid}}


def test_a_waived_session_and_a_copy_are_not_owed_and_simulated_ones_are_never_recorded(data, tmp_path):
    play_session(data, "a", ID_A)
    bonus = play_session(data, "b", ID_B)
    for path in list(data.rglob("sub-b_*")):
        copy = data / str(path.relative_to(data)).replace("ses-1", "ses-2")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)
    invoke_command("payout", data / "sub-a", "--waive")
    assert issue_amounts(data) == {1: {ID_B: bonus}}
    experiment.simulate(quick.triangles(3), quick.guesser, data=tmp_path / "simulated")
    with pytest.raises(UserError, match="nothing was recorded"):
        experiment.record_payment(tmp_path / "simulated")


def test_concurrent_commands_list_each_bonus_once(data):
    expected = {1: {ID_A: play_session(data, "a", ID_A)}}
    with ThreadPoolExecutor(8) as pool:
        assert [amounts for amounts in pool.map(issue_amounts, [data] * 8) if amounts] == [expected]


# Each child process exits without clean-up just before its n-th change to the disk.
KILL_SCRIPT = """
import itertools, os, shutil, sys
from hazardlab.experiment import issue_bonuses, summarise

summarise(sys.argv[1])
for last_step in itertools.count():
    data = shutil.copytree(sys.argv[1], f"{sys.argv[2]}/{last_step}")
    if os.fork() == 0:
        steps = itertools.count()

        def exit_at_step(event, details):
            is_write = event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)
            if (is_write or event in ("os.rename", "os.remove")) and next(steps) == last_step:
                os._exit(9)

        sys.addaudithook(exit_at_step)
        issue_bonuses(data)
        os._exit(0)
    status = os.waitstatus_to_exitcode(os.wait()[1])
    if status != 9:
        sys.exit(status)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="The kills need fork.")
def test_a_kill_at_any_step_records_every_list_or_none(data, tmp_path):
    earned = play_session(data, "a", ID_A) + play_session(data, "a")
    subprocess.run([sys.executable, "-c", KILL_SCRIPT, data, tmp_path / "killed"], check=True, timeout=120)
    directories = list((tmp_path / "killed").iterdir())
    assert {len(read_ledger(directory)) for directory in directories} == {0, 2}
    for directory in directories:
        experiment.issue_bonuses(directory)
        assert sum(entry.amount_cents for entry in read_ledger(directory)) == earned


def test_a_merge_brings_later_payments_and_cancellations(data, tmp_path):
    other = tmp_path / "rig2"
    play_session(data, "a")
    play_session(other, "a")
    experiment.relabel("a", "b", source=other, data=data)
    (entry,) = experiment.record_payment(other)
    for expected in (["a"], ["a", "b"]):
        experiment.relabel(source=other, data=data)
        balances = experiment.status(data=data).balances
        assert [balance.summary.participant for balance in balances if balance.unpaid_cents] == expected
        if expected == ["a"]:
            experiment.cancel_payment(entry.batch, data=other)


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    data = tmp_path_factory.mktemp("template") / "data"
    earned = {
        ID_A: play_session(data, "a", ID_A) + play_session(data, "a"),
        ID_B: play_session(data, "b", ID_B),
    }
    return data, earned


@settings(max_examples=15, deadline=None, derandomize=True)
@given(steps=st.lists(st.sampled_from(["pay 1", "pay 2", "cancel", "relabel", "merge"]), max_size=6))
def test_any_sequence_of_commands_pays_exactly_what_was_earned(template, tmp_path_factory, steps):
    root = tmp_path_factory.mktemp("sequence")
    data, label, paid = Path(shutil.copytree(template[0], root / "data")), "a", Counter()
    for index, step in enumerate([*steps, "pay 1", "pay 2"]):
        if step == "cancel":
            for bonus_list in experiment.issue_bonuses(data).lists:
                experiment.cancel_payment(bonus_list.batch, data=data)
        elif step == "relabel":
            experiment.relabel(label, label := f"p{index}", data=data)
        elif step == "merge":
            experiment.relabel(source=data, data=(data := root / str(index)))
        else:
            for cents in issue_amounts(data, session=int(step[-1])).values():
                paid.update(cents)
    assert paid == template[1]


def test_a_damaged_ledger_stops_the_list(data):
    play_session(data, "a", ID_A)
    experiment.issue_bonuses(data)
    (data / LEDGER).write_text((data / LEDGER).read_text().replace("\t800\t", "\t8,00\t"))
    before = recorded(data)
    with pytest.raises(UserError, match="no valid platform_base_cents"):
        experiment.issue_bonuses(data)
    assert recorded(data) == before
