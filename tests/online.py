"""A server on the loopback address, and participants for it: scripted, or in Chromium.

The benchmarks use them too.
"""

import contextlib
import io
import json
import os
import re
import secrets
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import quick
from PIL import Image
from websockets.sync.client import connect

from hazardlab.experiment.records.dataset import SessionFiles, sessions_of
from hazardlab.protocols.study_folder import read_keyed_rows

TIMEOUT_S = 180
MONITOR = {"width_px": 1920, "height_px": 1080, "px_per_cm": 36.0, "measured": True, "refresh_hz": 60.0}
SERVE = """
from pathlib import Path
from hazardlab.experiment.web.limits import Limits
from hazardlab.experiment.web.serving import serve_within
from hazardlab.protocols.study import load_protocol_or_study
{prelude}
serve_within(Limits(**{limits!r}), load_protocol_or_study({served!r}), Path("data"), "127.0.0.1", {port})
"""
CHROMIUM_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
KEYS = {"left": "ArrowLeft", "right": "ArrowRight", "space": "Space"}


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_S
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Timed out after {TIMEOUT_S} s waiting for a condition."
        time.sleep(0.02)
    return result


class Server:
    def __init__(self, folder, served, prelude="", **limits):
        """`served` is a protocol, or the path or name of a protocol or a study."""
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.data, self.port = folder, folder / "data", 0
        is_loaded = hasattr(served, "task")
        self._settings = {
            "served": str(quick.save(served, folder) if is_loaded else served),
            "prelude": prelude,
            "limits": limits,
        }
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        """After the first time, on the same port."""
        with (self.folder / "output.txt").open("w") as output:
            self.process = subprocess.Popen(
                [sys.executable, "-c", SERVE.format(port=self.port, **self._settings)],
                cwd=self.folder,
                stdout=output,
                stderr=output,
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            )
        wait_until(lambda: "Ctrl+C" in self.output or self.process.poll() is not None)
        assert self.process.poll() is None, self.output
        self.port = int(re.search(r"127\.0\.0\.1:(\d+)", self.output)[1])
        self.url = f"http://127.0.0.1:{self.port}/"

    def kill(self):
        self.process.kill()
        self.process.wait()

    def interrupt(self):
        self.process.send_signal(signal.SIGINT)
        return self.process.wait(TIMEOUT_S)

    @property
    def output(self):
        return (self.folder / "output.txt").read_text()

    def roster(self):
        return read_keyed_rows(self.data / "sourcedata" / "platform_ids.tsv", "participant_id")

    def label(self, platform_id):
        [label] = [label for label, row in self.roster().items() if row["platform_id"] == platform_id]
        return label

    def files(self, platform_id) -> SessionFiles:
        """Of their latest session."""
        return sessions_of(self.data, self.label(platform_id))[-1]

    def log(self, platform_id):
        return quick.read_log(self.files(platform_id).events)


def make_request(kind, query, ticket, **more):
    if kind == "join":
        usual = {"consents": True, "monitor": MONITOR, "browser": "Script", "now": time.monotonic()}
        more = usual | more
    return {"type": kind, "query": query, "ticket": ticket} | more


def report_on(batch, received, key):
    """What a page would say that has had the batch since `received`, and in which `key` goes down now."""
    shown, onset, now = [], received, time.monotonic()
    for cue in batch["cues"]:
        shown.append({"cue": cue["number"], "time": min(onset, now)})
        onset += cue["duration_s"]
    answer = {"cue": shown[-1]["cue"], "key": key, "time": now}
    return {"type": "report", "batch": batch["batch"], "received": received, "sent": now} | {
        "shown": shown,
        "answer": answer,
    }


def key_for(cue, answer):
    """`answer` gives the side for a trial's number. Any other question gets its first key."""
    return answer(cue["trial"]) if cue["is_stimulus"] else cue["question"]["answers"][0]["key"]


def usual_side(number):
    return "left" if number % 3 else "right"


class Script:
    """Speaks to the server as a page does. `message` is the last that came, and `heard` has them all."""

    def __init__(self, server, platform_id=None, query=None, ticket=None):
        self.server, self.platform_id = server, platform_id or secrets.token_hex(12)
        self.query = f"?PROLIFIC_PID={self.platform_id}" if query is None else query
        self.ticket, self.page = ticket or secrets.token_hex(16), secrets.token_hex(16)
        self.heard, self._sockets = [], contextlib.ExitStack()

    def another_tab(self, query=None):
        return Script(self.server, self.platform_id, query or self.query, self.ticket)

    def connect(self, **options):
        address = f"ws://127.0.0.1:{self.server.port}/session"
        self.socket = self._sockets.enter_context(connect(address, proxy=None, **options))
        return self

    def hang_up(self):
        self._sockets.close()

    def send(self, message):
        self.socket.send(message if isinstance(message, str | bytes) else json.dumps(message))
        return self.listen()

    def listen(self):
        self.heard.append(self.socket.recv(TIMEOUT_S))
        self.message, self.received = json.loads(self.heard[-1]), time.monotonic()
        return self.message

    def handshake(self):
        return self.connect().send(make_request("handshake", self.query, self.ticket))

    def join(self, **changes):
        return self.connect().send(make_request("join", self.query, self.ticket, page=self.page, **changes))

    @property
    def asked(self):
        return self.message["cues"][-1]

    def report(self, answer=usual_side):
        time.sleep(sum(cue["duration_s"] for cue in self.message["cues"] if cue["duration_s"] > 0.05))
        return report_on(self.message, self.received, key_for(self.asked, answer))

    def play(self, up_to=None, answer=usual_side):
        """Answer until the stimulus of trial `up_to` has come, or to the end."""
        while self.message["type"] == "batch":
            if self.asked["is_stimulus"] and self.asked["trial"] == up_to:
                break
            self.send(self.report(answer))
        return self.message


@contextlib.contextmanager
def chromium(**options):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        flags = CHROMIUM_FLAGS + options.pop("args", [])
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags, **options)


class Person:
    """Someone in a Chromium tab. `trouble` gathers errors, dialogs and requests to anywhere else."""

    def __init__(self, context, url):
        self.page, self.trouble = context.new_page(), []
        site = re.match(r"https?://[^/]+", url)[0]
        self.page.set_default_timeout(TIMEOUT_S * 1000)
        self.page.on("pageerror", lambda error: self.trouble.append(str(error)))
        self.page.on("dialog", lambda dialog: self.trouble.append(dialog.message) or dialog.dismiss())
        self.page.on("request", lambda one: one.url.startswith(site) or self.trouble.append(one.url))
        self.page.on("console", lambda line: "Policy" in line.text and self.trouble.append(line.text))
        self.page.goto(url)

    def sees(self, *wanted):
        """Wait until one of these is on show, and say which."""
        selector = ", ".join(f"body[data-showing={name}]" for name in wanted)
        self.page.wait_for_selector(selector, state="attached")
        return self.showing

    @property
    def showing(self):
        return self.page.evaluate("document.body.dataset.showing")

    @property
    def text(self):
        return self.page.inner_text("body")

    def picture(self):
        return np.asarray(Image.open(io.BytesIO(self.page.screenshot())).convert("RGB"))

    def press(self, key):
        self.page.keyboard.press(KEYS.get(key, key))

    def get_ready(self, card_px=308, characters=None):
        """From the first page to the end of the keyboard check."""
        if self.sees("consent", "card", "full_screen") == "consent":
            self.page.click("#agree")
        if self.sees("card", "full_screen") == "card":
            self.page.fill("input", str(card_px))
            self.page.click("#card_done")
        self.page.click("#start")
        self.check_keys(characters)

    def check_keys(self, characters=None):
        """Press each key that is asked for. `characters` has what some of them type."""
        self.page.wait_for_selector("body[data-showing^=key_]", state="attached")
        while (showing := self.showing).startswith("key_"):
            key = showing.removeprefix("key_")
            if key in (characters or {}):
                self.press_position(key, characters[key])
            else:
                self.press(key)

    def press_position(self, letter, character):
        """Playwright's own keyboard has only the US layout."""
        session = self.page.context.new_cdp_session(self.page)
        for kind in ("keyDown", "keyUp"):
            session.send(
                "Input.dispatchKeyEvent", {"type": kind, "code": f"Key{letter.upper()}", "key": character}
            )

    def next_stimulus(self):
        """Turn pages until a stimulus is up. False if the session ends instead."""
        while (showing := self.sees("page", "stimulus", "finished")) == "page":
            self.press("space")
        return showing == "stimulus"
