"""Key names mean one position on every system, and screens name the key by what is printed on it."""

import runpy
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pytest
import quick
import reader

from hazardlab.experiment.rig.key_positions import (
    LINUX_CODES,
    SCAN_CODES,
    TYPING_SCAN_CODES,
    US_CHARACTERS,
    WINDOWS_EXTENDED_CODES,
    printed_names,
)
from hazardlab.experiment.rig.keyboard import TimedKeyboard
from hazardlab.experiment.rig.layouts import MacLayout, WindowsLayout
from hazardlab.protocols.common import KEY_NAMES
from hazardlab.protocols.errors import UserError


@pytest.mark.parametrize("layout", ["de", "fr", "ru"])
def test_fault_a_session_is_played_by_pressing_the_keys_that_the_screen_names(desk, layout):
    reader.set_layout(desk, layout)
    path = str(quick.save(reader.protocol(), desk.folder))
    script = f"""{reader.WATCH}
from hazardlab import experiment
experiment.run({path!r}, "007", display={str(desk.profile())!r})
experiment.run({path!r}, "008", preview=True)
raise SystemExit
"""
    participant = reader.Reader(desk)
    desk.start(prelude=script)
    participant.play()
    assert desk.finish() == 0, desk.output
    left, right, proceed = reader.LEGENDS[layout]
    assert participant.legends == [left, right, proceed, proceed] * 2
    logs = [quick.read_log(log) for log in desk.folder.glob("data/sub-*/*/beh/*events.tsv")]
    assert [log["choice"].tolist() for log in logs] == [["left", "right"] * 3] * 2


def test_fault_a_preview_sees_the_keypad_without_num_lock_and_the_right_shift(desk):
    path, participant = (
        quick.save(reader.protocol(left="num_4", right="rshift"), desk.folder),
        reader.Reader(desk),
    )
    desk.start("run", path, "--participant", "007", "--preview", prelude=reader.WATCH)
    participant.play()
    assert desk.finish() == 0, desk.output
    assert quick.read_log(desk.files().events)["choice"].tolist() == ["left", "right"] * 3


def test_psychopys_tables_agree_with_ours_and_its_clock_is_never_set(desk):
    script = """
import time
from hazardlab.experiment.rig import canvas, key_positions, layouts
from hazardlab.protocols.common import KEY_NAMES
from psychopy import prefs
from psychopy.hardware import keyboard
import psychtoolbox
layouts.X11Layout(None).mend_timed_names(keyboard.keyNamesLinux)
layouts.MacLayout(None).mend_timed_names(keyboard.keyNamesMac)
ours = {code + 9: name for code, name in key_positions.LINUX_CODES.items() if name in KEY_NAMES}
assert ours == {code: name for code, name in keyboard.keyNamesLinux.items() if name in KEY_NAMES}
assert [name for name in KEY_NAMES if list(keyboard.keyNamesMac.values()).count(name) != 1] == ["return"]
assert abs(psychtoolbox.GetSecs() - time.monotonic()) < 60, "psychtoolbox follows the wall clock"
assert prefs.hardware["highDPI"] == 2, "Windows would scale a second screen"
raise SystemExit
"""
    desk.start(prelude=script)
    assert desk.finish() == 0, desk.output


def test_every_key_that_a_protocol_can_name_has_a_position():
    assert set(KEY_NAMES) <= set(LINUX_CODES.values())
    assert set(KEY_NAMES) <= {*SCAN_CODES.values(), *WINDOWS_EXTENDED_CODES.values()}


def test_keys_are_called_by_what_is_printed_on_them():
    assert printed_names(US_CHARACTERS) == {}
    german = {"y": "z", "z": "y", "minus": "ß", "equal": "´", "slash": "-"}
    assert printed_names(US_CHARACTERS | german) == german | {"slash": "minus"}
    assert printed_names({"1": "&", "m": ",", "comma": ";", "equal": ""}) == {"m": "comma", "comma": ";"}
    russian = printed_names({"f": "а", "y": "н", "period": "ю", "slash": ".", "minus": "-"})
    assert russian == {"f": "А (F)", "y": "Н (Y)", "period": "Ю (.)", "slash": ". (/)"}


def test_windows_keys_are_named_by_position_under_a_french_layout():
    moved = {"q": ord("A"), "a": ord("Q"), "m": 188, "comma": 190, "period": 191, "slash": 223}
    moved |= {"minus": 219, "equal": 187}
    virtual_keys = {code: moved.get(key) or ord(key.upper()) for key, code in TYPING_SCAN_CODES.items()}
    window, heard = SimpleNamespace(_event_handlers={}), []
    layout = WindowsLayout(window, SimpleNamespace(MapVirtualKeyW=lambda code, _: virtual_keys[code]))
    names = {65: "a", 81: "q", 77: "m", 188: "comma", 160: "lshift", 161: "lshift"}
    layout.mend_timed_names(names)
    assert [names[code] for code in (65, 81, 77, 188, 161)] == ["q", "a", "other", "m", "rshift"]

    layout.listen(lambda key, down: heard.append((key, down)))
    for message, details in [
        (0x100, 0x00360001),
        (0x100, 0x40360001),  # held down
        (0x101, 0xC0360001),
        (0x100, 0x004B0001),
        (0x100, 0x014B0001),
    ]:
        window._event_handlers[message](message, 0, details)
    assert heard == [("rshift", True), ("rshift", False), ("num_4", True), ("left", True)]


@pytest.mark.rig
def test_fault_a_mac_key_without_a_symbol_is_passed_over(monkeypatch):
    """With pyglet's real tables, but none of the Mac's libraries."""
    pyglet = pytest.importorskip("pyglet")

    def source(*parts):
        return SimpleNamespace(**runpy.run_path(Path(*pyglet.__path__, *parts)))

    monkeypatch.setitem(sys.modules, "pyglet.window", SimpleNamespace(key=source("window", "key.py")))
    quartzkey = source("libs", "darwin", "quartzkey.py")
    monkeypatch.setitem(sys.modules, "pyglet.libs.darwin", SimpleNamespace(quartzkey=quartzkey))
    window, heard = SimpleNamespace(), []
    MacLayout(window).listen(lambda key, _: heard.append(key))
    for key_code in (0x21, 0x10, *range(128)):  # ü and Z on a German keyboard, and then every key
        window.on_key_press(quartzkey.keymap.get(key_code), 0)
    assert heard[:2] == ["other", "y"] and set(KEY_NAMES) <= set(heard)


def test_fault_a_mac_that_forbids_listening_gets_the_remedy(monkeypatch):
    keyboard = mock.Mock(KeyboardDevice=mock.Mock(side_effect=Exception("Failed to open HID device")))
    monkeypatch.setitem(sys.modules, "psychopy.hardware", SimpleNamespace(keyboard=keyboard))
    with pytest.raises(UserError, match=r"Input Monitoring.*Failed to open HID device"):
        TimedKeyboard(mock.Mock())
