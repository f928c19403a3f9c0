"""A screen and keyboard on a simulated clock, so that whole sessions run exactly and without a window."""

import contextlib
import dataclasses
import functools
import re
from types import SimpleNamespace
from unittest import mock

from hazardlab import experiment
from hazardlab.experiment import session
from hazardlab.experiment.records.dataset import SessionFiles
from hazardlab.experiment.records.log import read_rows
from hazardlab.experiment.records.replay import saved_task
from hazardlab.experiment.rig import presenter, running
from hazardlab.experiment.rig.hardware import Rig
from hazardlab.experiment.rig.keyboard import Press
from hazardlab.experiment.rig.loop_thread import LoopThread
from hazardlab.experiment.rig.markers import Markers

RESPONSE_MARKERS = ("left", "right", "timeout", "rating", "option")


@dataclasses.dataclass
class Drawn:
    colour: str = ""
    at: tuple = (0, 0)
    text: str = ""

    def move(self, to):
        self.at = to

    def write(self, text):
        self.text = text


@dataclasses.dataclass
class Frame:
    time: float
    items: list
    event: str | None = None

    @property
    def text(self):
        return " ".join(item.text for item in self.items if item.text)


class SimulatedThread(LoopThread):
    """The loop's work takes `rig.loop_s` on the simulated clock, however long it really takes."""

    def __init__(self, rig, *arguments):
        super().__init__(*arguments)
        self._rig = rig

    def send(self, report):
        super().send(report)
        self._tidying.exception()  # waits for it
        self._ready = self._rig.time + self._rig.loop_s

    def observe(self, shown):
        super().observe(shown)
        self._tidying.exception()

    def take(self, _patience_s):
        return super().take(0) if self._rig.time >= self._ready else None


class WatchedMarkers(Markers):
    """The simulated participant knows what is on the screen from the markers."""

    def __init__(self, rig):
        super().__init__(rig.display.marker_codes, needs_codes=bool(rig.devices))
        self._rig = rig
        for label, device in rig.devices.items():
            self.add(label, device)

    @property
    def failure(self):
        return self._rig.failure or super().failure

    def send(self, event, trial, time):
        super().send(event, trial, time)
        self.finish()  # or the simulated clock would run away from the devices' threads
        self._rig.marked.append((event, trial, time))
        if time == self._rig.frames[-1].time and event not in RESPONSE_MARKERS:
            self._rig.frames[-1].event = event
        self._rig.send(event)


class FakeRig:
    """Canvas, keyboard and marker device in one. Override the `on_` methods to play the participant."""

    size_cm, gamma = (59.8, 33.6), None
    loop_s = 0

    def __init__(self, data, refresh_hz=60, participant="007", **display):
        self.data, self.participant = data, participant
        settings = {"refresh_hz": refresh_hz, "width_px": 2560, "height_px": 1440}
        self.display = experiment.Display(**settings | {"width_cm": 59.8, "height_cm": 33.6} | display)
        self.time, self.frames, self.built, self.asked = 0.0, [], 0, []
        self.focused, self.closed, self.failure = True, False, None
        self.devices, self.marked, self.printed = {}, [], {}
        self._coming, self._held = [], []

    def run(self, protocol, **options):
        @contextlib.contextmanager
        def open_rig(display, _preview, _protocol):
            with contextlib.closing(WatchedMarkers(self)) as markers:
                yield Rig(display, self, self, markers, self.printed)

        with (
            mock.patch.object(session, "require_psychopy"),
            mock.patch.object(running, "open_rig", open_rig),
            mock.patch.object(running, "version", return_value="mock"),  # PsychoPy may not be installed
            mock.patch.multiple(
                presenter,
                gc=mock.Mock(),
                time=SimpleNamespace(perf_counter=self.monotonic),
                LoopThread=functools.partial(SimulatedThread, self),
            ),
        ):
            return experiment.run(
                protocol,
                self.participant,
                data=self.data,
                display=self.display,
                on_trial=self._see,
                **options,
            )

    def files(self, task="triangles", number=1):
        return SessionFiles(self.data, self.participant, number, task)

    def rows(self, *which):
        return read_rows(self.files(*which), saved_task(self.files(*which)))

    def shown(self, event):
        return [frame for frame in self.frames if frame.event == event]

    def press(self, key, after=0.001, held_for=0):
        self._coming.append((Press(key, self.time + after), self.time + after + held_for))

    def let_go(self):
        self._held = [(press, self.time) for press, _ in self._held]

    def instead(self, number, act):
        """Do something else than answer, the first time that one trial is asked."""
        usual = self.on_stimulus
        self.on_stimulus = lambda asked: (
            act() if self.asked.count(asked) == 1 and asked == number else usual(asked)
        )

    def on_page(self, text):
        key = re.search(r"Press the (\w+)", text)
        self.press(key[1].lower() if key else "space")

    def on_stimulus(self, number):
        self.press(self.trial["source"] if self.trial["phase"] == "baseline" else usual_answer(number), 0.3)

    def on_feedback(self, number):
        pass

    def on_rating(self, number):
        self.press("1", 0.3)

    def _see(self, progress):
        self.number, self.trial = progress.finished + 1, progress.upcoming

    # The marker device.

    def send(self, event):
        if event == "page":
            self.on_page(self.frames[-1].text)
        elif event == "stimulus":
            self.asked.append(self.number)
            self.on_stimulus(self.number)
        elif event == "feedback":
            self.on_feedback(self.asked[-1] if self.asked else self.number - 1)
        elif event == "rating_scale":
            self.on_rating(self.asked[-1])

    # The keyboard.

    def poll(self):
        new = sorted((pair for pair in self._coming if pair[0].time <= self.time), key=lambda p: p[0].time)
        self._coming = [pair for pair in self._coming if pair not in new]
        self._held = [pair for pair in self._held + new if pair[1] > self.time]
        return [press for press, _ in new]

    def held(self):
        return [press for press, _ in self._held]

    # The canvas.

    def now(self):
        return self.time

    def monotonic(self):
        return self.time

    def flip(self, items):
        assert len(self.frames) < 200_000, "The session is waiting for a key that never comes."
        self.time = (int(self.time * self.display.refresh_hz + 1e-6) + 1) / self.display.refresh_hz
        self.frames.append(Frame(self.time, [Drawn(item.colour, item.at, item.text) for item in items]))
        return self.time

    def listen(self, _on_key):
        pass

    def polygon(self, _shape, colour, at=(0, 0)):
        self.built += 1
        return Drawn(colour, at)

    rectangle = disc = polygon

    def ring(self, _size, _thickness, colour, at=(0, 0)):
        return self.polygon(None, colour, at)

    def image(self, _pixels, _size):
        return self.polygon(None, "image")

    def label(self, at, **_):
        return self.polygon(None, "", at)


def usual_answer(number):
    return "left" if number % 3 else "right"
