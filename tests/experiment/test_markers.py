"""Markers as an amplifier sees them, and what happens when a device or a profile is at fault."""

import json
import os
import re
import sys
import threading
from pathlib import Path
from time import perf_counter

import numpy as np
import pytest
import quick
import recorders
from fake_rig import FakeRig
from hypothesis import given
from hypothesis import strategies as st
from recorders import CedrusPod, LatchingBox, sampled_markers

from hazardlab.experiment.rig.display import Display, Photodiode, load_display
from hazardlab.experiment.rig.marker_devices import Departure, Device, Marker, clock_offset
from hazardlab.experiment.rig.marker_settings import (
    DEFAULT_CODES,
    CedrusSettings,
    LslSettings,
    SerialSettings,
)
from hazardlab.experiment.rig.markers import Markers, check_codes, open_markers
from hazardlab.experiment.triangles import TrianglesTask
from hazardlab.protocols.errors import UserError
from hazardlab.protocols.yaml_file import to_yaml

pytest.importorskip("serial", reason="runs in the rig environment: see CONTRIBUTING.md")
pytestmark = pytest.mark.rig

BOXES = [(LatchingBox, SerialSettings(port="COM3")), (CedrusPod, CedrusSettings(port="COM3"))]
SCREEN = "width_px: 2560\nheight_px: 1440\nwidth_cm: 59.8\nheight_cm: 33.6\nrefresh_hz: 60\n"


def profile(folder, text):
    path = folder / "rig.yaml"
    path.write_text(SCREEN + text)
    return load_display(path)


def marker_log(files):
    return quick.read_log(files.source_file("markers.tsv"))


class Unplugged(Device):
    """Takes so many markers, and then fails as a driver might."""

    def __init__(self, takes):
        self.takes = takes

    def send(self, marker):
        self.takes -= 1
        if self.takes < 0:
            raise RuntimeError("device reports readiness but is gone")
        return Departure(marker.time)

    def close(self):
        raise OSError("gone")


@pytest.mark.parametrize(("kind", "settings"), BOXES)
@pytest.mark.parametrize("refresh_hz", [60, 144])
@pytest.mark.parametrize("task", ["triangles", "tokens"])
def test_fault_an_amplifier_at_500_hz_sees_every_marker_once_and_in_order(
    tmp_path, task, refresh_hz, kind, settings
):
    rig, random = FakeRig(tmp_path, refresh_hz), np.random.default_rng(1)
    box = kind(rig.now)
    # Half of the presses share a frame with a token's jump.
    rig.on_stimulus = lambda _: rig.press(rig.trial["source"], float(random.choice([0.199, 0.31])))
    with box.plugged_in(settings) as rig.devices["COM3"]:
        assert rig.run(getattr(quick, task)(4)).complete
    seen, log = sampled_markers(box.levels), marker_log(rig.files(task))
    assert [code for _, code in seen] == [DEFAULT_CODES[event] for event, _, _ in rig.marked]
    assert log["code"].tolist() == [code for _, code in seen]
    assert (log["event"] == "jump").sum() == (8 * 15 if task == "tokens" else 0)

    # The log aligns the recording to within a sample.
    assert np.ptp([time for time, _ in seen] - log["sent"]) <= 0.002
    trials, stimuli = quick.read_log(rig.files(task).events), log[log["event"] == "stimulus"]
    assert stimuli[["trial", "onset"]].values.tolist() == trials[["trial", "onset"]].values.tolist()
    presses = log.loc[log["event"].isin(["left", "right"]), "onset"].to_numpy()
    assert presses == pytest.approx(trials["onset"] + trials["response_time"], abs=2e-6)


@given(
    st.lists(st.tuples(st.floats(0, 0.03), st.integers(1, 3)), min_size=1),
    st.floats(0, 1),
    st.sampled_from(BOXES),
)
def test_no_spacing_of_events_merges_two_markers(events, phase, box_and_settings):
    kind, settings = box_and_settings
    box = kind()
    with box.plugged_in(settings) as device:
        for gap_s, code in events:
            box.sleep(gap_s)
            device.send(Marker("event", code, 1, 0))
    assert [code for _, code in sampled_markers(box.levels, phase=phase)] == [code for _, code in events]


def test_without_the_zero_a_latching_box_shows_no_repeat():
    box = LatchingBox()
    with box.plugged_in(SerialSettings(port="COM3", send_zero=False)) as device:
        for code in (6, 6, 2):
            device.send(Marker("event", code, 1, 0))
    assert [code for _, code in box.levels] == [6, 6, 2]
    assert [code for _, code in sampled_markers(box.levels)] == [6, 2]


def test_a_cedrus_box_is_put_into_its_own_mode_and_others_are_refused():
    settings = CedrusSettings(port="COM3")
    for box in (CedrusPod(mode=b"2"), CedrusPod(product=b"S", firmware=b"1")):
        with box.plugged_in(settings) as device:
            device.send(Marker("event", 200, 1, 0))
        assert [code for _, code in sampled_markers(box.levels)] == [200]
    silent, old = CedrusPod(), CedrusPod(product=b"2", firmware=b"1")
    silent.write = lambda _: None
    for box, problem in ((silent, "no Cedrus device answers"), (old, "first-generation")):
        with pytest.raises(UserError, match=f"COM3: .*{problem}"), box.plugged_in(settings):
            pass


@pytest.mark.skipif(sys.platform != "linux", reason="needs a pseudo-terminal")
def test_pulses_reach_a_real_port_and_its_loss_is_noticed():
    amplifier, ours = os.openpty()
    with open_markers([SerialSettings(port=os.ttyname(ours))], {"stimulus": 10}, perf_counter) as markers:
        for event in ("stimulus", "jump", "jump"):
            markers.send(event, 1, perf_counter())
        markers.finish()
        assert [os.read(amplifier, 1)[0] for _ in range(7)] == [0, 10, 0, 6, 0, 6, 0]
        assert np.diff([row["sent"] for row in markers.take_rows(0)]).min() >= 0.00999
        os.close(amplifier)
        markers.send("feedback", 1, perf_counter())
        markers.finish()
        assert "stopped taking markers" in markers.failure
    os.close(ours)


def test_a_stuck_device_holds_up_neither_the_frames_nor_another_device():
    freed, arrived = threading.Event(), threading.Event()
    stuck, healthy = Unplugged(1), Unplugged(1)
    stuck.send = lambda _: freed.wait(60) and Departure(2.0)
    healthy.send = lambda _: arrived.set() or Departure(1.0)
    markers = Markers({}, needs_codes=True)
    markers.add("stuck", stuck)
    markers.add("healthy", healthy)
    markers.send("stimulus", 1, 0.5)
    assert arrived.wait(60) and markers.take_rows(0) == []
    freed.set()
    markers.close()
    assert [(row["device"], row["sent"]) for row in markers.take_rows(0)] == [("stuck", 2), ("healthy", 1)]


def test_a_failing_device_stops_the_session_which_resumes_without_loss(tmp_path):
    first, second, protocol = FakeRig(tmp_path), FakeRig(tmp_path), quick.triangles(4)
    first.devices["COM3"], second.devices["COM3"] = Unplugged(takes=10), Unplugged(takes=1000)
    assert not first.run(protocol).complete
    assert first.files().status()["Ending"].startswith("COM3 stopped taking markers")
    log = marker_log(first.files())
    assert log["sent"].notna().tolist() == [True] * 10 + [False]
    assert len(first.rows()) == log["event"].isin(["left", "right"]).sum() > 0
    assert second.run(protocol, resume=True).complete
    assert [row["trial"] for row in second.rows()] == list(range(1, 9))
    assert len(marker_log(second.files())) == len(first.marked) + len(second.marked)


def test_a_device_that_fails_at_the_key_check_leaves_no_session(rig):
    rig.devices["COM3"] = Unplugged(takes=0)
    with pytest.raises(UserError, match=r"COM3 stopped taking markers.*did not begin"):
        rig.run(quick.triangles())
    assert not rig.files().events.exists()


def test_fault_an_event_without_a_code_is_refused_before_the_first_screen(rig, monkeypatch):
    monkeypatch.setattr(TrianglesTask, "markers", ["stimulus", "tone"])
    rig.devices["COM3"] = Unplugged(takes=1000)
    with pytest.raises(UserError, match=r"no number for this task's event 'tone'.*\{tone: 13\}"):
        rig.run(quick.triangles())
    assert not rig.frames


def test_codes_that_would_mislead_are_refused():
    events = ["stimulus", "left", "right", "fixation"]
    check_codes(events, {"left": 20, "right": 20, "jump": 1, "another_tasks_event": 30})
    with pytest.raises(UserError, match=r"'stimulus' the number 8.*default of 'fixation'"):
        check_codes(events, {"stimulus": 8})
    with pytest.raises(UserError, match="Did you mean 'stimulus'"):
        check_codes(events, {"stimulsu": 20})


def test_an_interrupted_reading_does_not_shift_the_clock_offset():
    ours = iter([0, 0.02, 1, 1.0001, 2, 2.03, 3, 3.01, 4, 4.04])
    other = iter([100.0, 101.00005, 102.03, 103.0, 104.04])
    assert clock_offset(ours.__next__, other.__next__) == pytest.approx(100)


def test_a_format_1_profile_sends_the_same_bytes(tmp_path):
    display = profile(tmp_path, "photodiode: null\nevent_codes: {port: COM3, baud: 9600, stimulus: 20}")
    assert display.markers == [SerialSettings(port="COM3", baud=9600, send_zero=False)]
    check_codes(["stimulus", "left", "jump"], display.marker_codes)
    assert display.marker_codes["stimulus"] == 20 and "event_codes" not in to_yaml(display)
    (tmp_path / "saved.yaml").write_text(to_yaml(display))
    assert load_display(tmp_path / "saved.yaml") == display
    assert profile(tmp_path, "event_codes: null").markers == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("markers:\n- {port: COM3}", r"line 7: markers\.kind: This setting is missing"),
        ("markers:\n- {kind: cedris, port: COM3}", "line 7: .*Did you mean 'cedrus'"),
        ("markers:\n- {kind: serial, port: COM3, pulse: 5}", "line 7: .*Did you mean 'pulse_ms'"),
        ("markers:\n- {kind: lsl}\n- {kind: lsl}", "line 8: .*listed twice"),
        ("marker_codes: {stimulus: 256}", "line 6: .*255"),
        ("markers: [{kind: lsl}]\nevent_codes: {port: COM3}", "line 7: .*older form"),
    ],
)
def test_a_mistake_in_the_profile_is_placed(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        profile(tmp_path, text)


def test_the_manual_has_every_setting_and_its_examples_open(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "rig.md").read_text(encoding="utf-8")
    schemas = (Display, Photodiode, SerialSettings, CedrusSettings, LslSettings)
    words = [*(name for schema in schemas for name in schema.model_fields), *DEFAULT_CODES]
    assert [word for word in words if f"`{word}`" not in page] == []
    display = profile(tmp_path, "".join(re.findall("```yaml\n(.*?)```", page, re.S)))
    assert [device.kind for device in display.markers] == ["serial", "cedrus", "lsl"] and display.photodiode


@pytest.mark.skipif(not recorders.can_isolate_network(), reason="needs a network with only loopback")
def test_a_real_lsl_inlet_gets_every_marker_at_the_logs_time_and_its_loss_stops_the_session(desk):
    protocol = quick.tokens(2, {"jump_s": 0.05, "slow_post_jump_s": 0.02, "deadline_after_last_jump_s": 120})
    path, files = quick.save(protocol, desk.folder), desk.files("tokens")
    display = desk.profile(markers=[desk.port, {"kind": "lsl"}], refresh_hz=144)

    desk.run(path, profile=display, **recorders.with_lsl_recorder(stop_after=4))
    desk.check_keys()
    desk.next_stimulus()
    desk.wait_until((desk.folder / "recording.json").exists)
    desk.press_until_end("left", "right", "space")
    assert desk.finish() == 1 and "its recorder has gone" in files.status()["Ending"], desk.output
    earlier = len(marker_log(files))

    desk.run(path, "--resume", profile=display, **recorders.with_lsl_recorder())
    desk.check_keys()
    while desk.next_stimulus():
        desk.press("left", "right")
    assert desk.finish() == 0, desk.output
    recording = json.loads((desk.folder / "recording.json").read_text())
    texts, stamps = zip(*recording["samples"], strict=True)
    log = marker_log(files)[earlier:].query("device == 'lsl:hazardlab'").assign(stamp=stamps)
    assert recording["type"] == "Markers" and len(texts) > 30
    assert list(texts) == [f"{row.event}/{row.trial}" for row in log.itertuples()]
    assert log["stamp"].to_numpy() == pytest.approx(log["lsl_time"], abs=1e-6, rel=0)
    assert np.ptp(log["stamp"] - log["onset"]) < 0.001
    # On Linux, LSL's clock is the one of the log's `monotonic` column, which is read apart from the markers.
    stimuli = log[log["event"] == "stimulus"].merge(quick.read_log(files.events), on=["trial", "onset"])
    assert (stimuli["stamp"] - stimuli["monotonic"]).abs().median() < 0.001
