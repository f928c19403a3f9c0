"""Kill sessions at random moments, resume each, and compare the result with an unbroken run.

Usage: python benchmarks/runner_kills.py [KILLS WITHOUT A WINDOW] [KILLS IN THE WINDOW]

In the window nearly all the time goes on frames. Without it nearly all goes on the log, so those kills
are the ones that land in writes.
"""

import multiprocessing
import os
import signal
import sys
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import kills
import quick
from fake_rig import FakeRig
from window import Desk


class Witnessed(FakeRig):
    def on_stimulus(self, number):
        self.press(kills.usual_answer(number))

    def send(self, event):
        if event:
            self.witness.write(event + "\n")
        super().send(event)

    def play(self, protocol, witness, started):
        with witness.open("w", buffering=1) as self.witness:
            started.set()
            self.run(protocol, resume=self.files().protocol.exists())


def play_without_window(folder, protocol, kill, within_s):
    context, witness = multiprocessing.get_context("fork"), folder / "events.txt"
    started = context.Event()
    child = context.Process(target=Witnessed(folder / "data").play, args=(protocol, witness, started))
    child.start()
    started.wait()
    if kill:
        while "stimulus" not in witness.read_text() and child.is_alive():
            time.sleep(0.001)
        time.sleep(within_s)
        os.kill(child.pid, getattr(signal, kill))
    child.join()
    assert child.exitcode <= 0, "The session crashed."
    return witness.read_text().split()


def report(where, play, files, protocol, delays_s):
    kills.kill_and_resume(play, files, delays_s)
    kills.assert_as_if_unbroken(files, protocol, files.data.with_name("unbroken"))
    runs = files.status()["Runs"]
    print(
        f"{len(delays_s)} kills {where}: none of {protocol.main_trials:,} trials lost or repeated, and the "
        f"stimuli and bonus are those of an unbroken run. Resumed at "
        f"{len({run['FirstTrial'] for run in runs[1:]})} different trials, "
        f"after {dict(Counter(run.get('After') for run in runs[1:]))}."
    )


def main(without_window=100, in_window=30):
    random = np.random.default_rng(1)
    with tempfile.TemporaryDirectory() as name:
        folder, protocol = Path(name), kills.protocol(100 * without_window)
        play, delays_s = (
            partial(play_without_window, folder, protocol),
            random.uniform(0, 0.03, without_window),
        )
        report("without a window", play, FakeRig(folder / "data").files(), protocol, delays_s)
    with tempfile.TemporaryDirectory() as name, Desk(Path(name)) as desk:
        protocol = kills.protocol(5 * in_window)
        play = partial(kills.play_in_window, desk, quick.save(protocol, desk.folder))
        report("in the window", play, desk.files(), protocol, random.uniform(0, 0.8, in_window))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
