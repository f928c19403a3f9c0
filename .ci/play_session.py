"""Plays a short session in a real window with whichever hazardlab is installed."""

import sys
from pathlib import Path

import quick
from window import Desk

with Desk(Path(sys.argv[1])) as desk:
    desk.run(quick.save(quick.triangles(3), desk.folder))
    desk.check_keys()
    while desk.next_stimulus():
        desk.press("left")
    assert desk.finish() == 0, desk.output
    assert quick.read_log(desk.files().events)["choice"].tolist() == ["left"] * 6
print("Played a session")
