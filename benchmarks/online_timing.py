"""Response times and token jumps in Chromium, in a real window under Xvfb with injected keys.

Each is measured directly, and through a relay that adds 200 ms to every round trip.
Usage: python benchmarks/online_timing.py [responses] [jumps]. Full screen needs openbox.
"""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from Xlib import X, display

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import quick
from online import Person, Server, chromium, wait_until
from relay import Relay
from window import Desk

from hazardlab.experiment.task import task_class

SIZE = (1280, 720)
TRIALS = 100
CARD_PX = 180  # 21 pixels a centimetre, so that the field fits as it is
FRAME_S = 1 / 60


def spread(errors_s):
    median, high, most = 1000 * np.percentile(np.abs(errors_s), [50, 99, 100])
    return f"median {median:.1f} ms, 99th percentile {high:.1f} ms, largest {most:.1f} ms"


def plan_of(protocol):
    kind = task_class(protocol.task)
    return kind(kind.resolve(protocol, protocol.seed, [])).plan()


def when_red(root, point, wanted):
    """Watch one pixel of the X server's screen, which owes nothing to the page's clock."""
    give_up = time.monotonic() + 10
    while time.monotonic() < give_up:
        _, green, red, _ = root.get_image(*point, 1, 1, X.ZPixmap, 0xFFFFFF).data
        if (red > 200 and green < 90) == wanted:
            return time.time()
        time.sleep(0.0003)
    raise TimeoutError("The star is not where the plan has it.")


def responses(desk, open_page):
    timing = {"feedback_s": 0.1, "gap_s": 0.1}
    protocol = quick.triangles(TRIALS // 2, timing, star_size_cm=2, seed=1)
    person, server = open_page(protocol)
    reports = []
    person.page.on("websocket", lambda socket: socket.on("framesent", lambda text: reports.append(text)))
    person.get_ready(CARD_PX)
    clock_zero = person.page.evaluate("performance.timeOrigin") / 1000
    root, chance, seen, pressed = (
        display.Display(desk.display).screen().root,
        np.random.default_rng(1),
        [],
        [],
    )
    person.sees("page")
    person.press("space")
    for trial in plan_of(protocol).itertuples():
        point = np.rint(np.divide(SIZE, 2) + np.multiply((trial.x, -trial.y), CARD_PX / 8.56)).astype(int)
        seen.append(when_red(root, point.tolist(), True))
        time.sleep(chance.uniform(0.05, 0.15))
        pressed.append(desk.key("left", down=True))
        desk.key("left", down=False)
        when_red(root, point.tolist(), False)
    person.sees("page")
    logged = server.log("timed")["response_time"].to_numpy()
    asked = [report for report in map(json.loads, reports) if report.get("answer", {}).get("key") == "left"]
    frames = clock_zero + np.array([report["shown"][-1]["time"] for report in asked])
    print(f"  {len(logged)} response times, against the injected ones")
    print("    from the star's animation frame:", spread(logged - (pressed - frames)))
    print("    from the star's pixels on the screen:", spread(logged - np.subtract(pressed, seen)))
    waits = quick.read_log(server.files("timed").source_file("waits.tsv"))
    print("    the wait before feedback:", spread(waits["wait"]))


def jumps(desk, open_page):
    protocol = quick.tokens(6, {"inter_trial_s": 0.5, "feedback_s": 0.3}, seed=1)
    person, server = open_page(protocol)
    person.get_ready(CARD_PX)
    plan, chance = plan_of(protocol), np.random.default_rng(1)
    for trial in plan[plan["attempt"] == 1].itertuples():
        person.next_stimulus()
        time.sleep(0.2 if trial.phase == "baseline" else chance.uniform(0.5, 2.5))
        desk.key(trial.source, down=True)
        desk.key(trial.source, down=False)
        person.sees("wait")
    person.next_stimulus()
    table = quick.read_log(server.files("timed").source_file("jumps.tsv"))
    errors = (table["actual"] - table["planned"]).abs()
    print(f"  {len(table)} token jumps: {spread(errors)}; {(errors > FRAME_S).sum()} off by over a frame")


def measure(part, latency_s):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        desk = stack.enter_context(Desk(folder, SIZE))
        manager = stack.enter_context(subprocess.Popen("openbox", env=desk.env, stdout=subprocess.DEVNULL))
        stack.callback(manager.terminate)
        browser = stack.enter_context(chromium(headless=False, env=desk.env, args=["--disable-gpu"]))

        def open_page(protocol):
            server = stack.enter_context(Server(folder, protocol))
            site = stack.enter_context(Relay(server.port, latency_s / 2)) if latency_s else server
            person = Person(browser.new_context(no_viewport=True), f"{site.url}?id=timed")
            # Under Playwright, a page's full screen fills only its tab.
            devtools = person.page.context.new_cdp_session(person.page)
            window = devtools.send("Browser.getWindowForTarget")["windowId"]
            devtools.send(
                "Browser.setWindowBounds", {"windowId": window, "bounds": {"windowState": "fullscreen"}}
            )
            wait_until(lambda: person.page.evaluate("innerHeight") == SIZE[1])
            return person, server

        part(desk, open_page)


if __name__ == "__main__":
    for added_s in (0, 0.2):
        print(f"With {added_s * 1000:.0f} ms of added latency:")
        for chosen in (responses, jumps):
            if chosen.__name__ in sys.argv[1:] or len(sys.argv) == 1:
                measure(chosen, added_s)
