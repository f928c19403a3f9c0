"""The screen, keyboard and marker devices, checked against the display profile before anyone sees a trial."""

from __future__ import annotations

import contextlib
import importlib.util
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from hazardlab.experiment.rig.display import Display
from hazardlab.experiment.rig.key_positions import printed_names
from hazardlab.experiment.rig.keyboard import UNTIMED, Keyboard, TimedKeyboard, WindowKeyboard
from hazardlab.experiment.rig.markers import Markers, open_markers
from hazardlab.experiment.rig.refresh import wrong_rate
from hazardlab.protocols.common import Protocol
from hazardlab.protocols.errors import UserError, how_to_install

if TYPE_CHECKING:
    from hazardlab.experiment.rig.canvas import Canvas, Item, Point

RIG_PYTHON = (3, 11)
RIG_INSTALL_COMMAND = (
    "pip install uv && uv venv --python 3.11 --seed --allow-existing .venv-rig && "
    'uv pip install --python .venv-rig -c requirements.txt -e ".[lab]"'
)
KEY_ARRIVES_WITHIN_S = 2.0
AWAITING_RECORDER = "Waiting for a recorder\n\nStart recording the marker stream {streams}."


class StoppedError(Exception):
    """The session ends before its last trial. The message says why."""


class Rig:
    def __init__(
        self,
        display: Display,
        canvas: Canvas,
        keyboard: Keyboard,
        markers: Markers | None = None,
        printed: Mapping[str, str] | None = None,
    ) -> None:
        """`printed` has what keys are called under the present layout, where that is not their name."""
        self.display, self.canvas, self.keyboard = display, canvas, keyboard
        self.markers = markers or Markers({}, needs_codes=False)
        self.printed = printed or {}
        self.frame_s = 1 / display.refresh_hz
        self.last_flip = canvas.now()
        self._tick = 0.0
        self._key_in_window: float | None = None
        if not isinstance(keyboard, WindowKeyboard):
            canvas.listen(self._on_window_key)
        height = canvas.size_cm[1]
        self._text_alone = canvas.label((0, 0), room=0.8)
        self._text_above = canvas.label((0, 0.19 * height), anchor="bottom", room=0.28)
        self._patch: dict[bool, list[Item]] = {True: [], False: []}
        if diode := display.photodiode:
            x, y = ((length - diode.size_cm) / 2 for length in canvas.size_cm)
            at = (x if "right" in diode.corner else -x, y if "top" in diode.corner else -y)
            for lit, colour in ((True, "#ffffff"), (False, "#000000")):
                self._patch[lit] = [canvas.rectangle((diode.size_cm, diode.size_cm), colour, at)]

    def flip(self, view: Sequence[Item], lit: bool = False) -> float:
        """Show one frame, and return the time of the flip."""
        if not self.display.vsync:  # nothing else would keep the loop to the declared rate
            self._tick = max(self._tick + self.frame_s, time.perf_counter())
            if (early := self._tick - time.perf_counter()) > 0:
                time.sleep(early)
        self.last_flip = self.canvas.flip([*view, *self._patch[lit]])
        return self.last_flip

    def page(self, text: str, below: Sequence[Item] = ()) -> list[Item]:
        label = self._text_above if below else self._text_alone
        label.write(text)
        return [*below, label]

    def await_recorders(self, quit_key: str) -> None:
        """Hold the session back while its markers would reach nobody. The page is for the experimenter."""
        while unheard := self.markers.unheard():
            self.flip(self.page(AWAITING_RECORDER.format(streams=", ".join(unheard))))
            if self.canvas.closed or any(press.key == quit_key for press in self.keyboard.poll()):
                raise UserError(
                    f"Stopped while nothing recorded {', '.join(unheard)}, so the session did not begin. "
                    "Start the recorder, or set `require_recorder: false` for it in the display profile."
                )

    def check_key(self, key: str, prompt: str, quit_key: str) -> None:
        """Wait for one key, and make sure that it arrives with a time on the clock of the flips."""
        view, heard = self.page(prompt), False
        self.keyboard.poll()
        shown = self.flip(view)
        self.markers.send("page", 0, shown)
        self._key_in_window = None
        while True:
            self.flip(view)
            if self.markers.failure:
                raise UserError(
                    f"{self.markers.failure}, so the session did not begin. Check it, and try again."
                )
            presses, now = self.keyboard.poll(), self.canvas.now()
            heard = heard or bool(presses)
            if self.canvas.closed or any(press.key == quit_key for press in presses):
                raise StoppedError("quit")
            if any(not shown - KEY_ARRIVES_WITHIN_S < press.time < now + 0.01 for press in presses):
                raise UserError(UNTIMED)
            if any(press.key == key for press in presses):
                return
            if not heard and self._key_in_window and now > self._key_in_window + KEY_ARRIVES_WITHIN_S:
                raise UserError(UNTIMED)

    def _on_window_key(self, _key: str, down: bool) -> None:
        """The window's own events show that keys are being pressed when the timed keyboard is deaf."""
        if down and self._key_in_window is None:
            self._key_in_window = self.canvas.now()


def require_psychopy() -> None:
    if importlib.util.find_spec("psychopy") is None:
        remedy = how_to_install("lab")
        if sys.version_info[:2] > RIG_PYTHON:
            remedy = (
                "That needs an environment with Python 3.11, so activate .venv-rig and run this again. "
                f"To create .venv-rig, run in the hazardlab directory: {RIG_INSTALL_COMMAND}"
            )
        raise UserError(f"Showing a task needs PsychoPy, which comes with hazardlab's `lab` extra. {remedy}")


@contextlib.contextmanager
def open_canvas(
    size_cm: Point | None, screen: int, windowed: bool = False, gamma: float | None = None
) -> Iterator[Canvas]:
    require_psychopy()
    try:
        from hazardlab.experiment.rig.canvas import Canvas

        canvas = Canvas(size_cm, screen, windowed, gamma)
    except Exception as error:  # pyglet's errors have no base class, and cannot be imported without a display
        raise UserError(
            f"Cannot open a window ({type(error).__name__}: {error}). Run this on a desktop with OpenGL."
        ) from None
    with contextlib.closing(canvas):
        if not canvas.has_screen(screen):
            raise UserError(
                f"There is no screen {screen}; they count from 0. "
                "Connect it, or choose another with `hazardlab calibrate --screen`."
            )
        yield canvas


@contextlib.contextmanager
def open_rig(display: Display, preview: bool, protocol: Protocol) -> Iterator[Rig]:
    size_cm = (display.width_cm, display.height_cm)
    with contextlib.ExitStack() as stack:
        canvas = stack.enter_context(open_canvas(size_cm, display.screen, preview, display.gamma))
        canvas.dress(protocol.font, protocol.colours.background, protocol.colours.text)
        printed = printed_names(canvas.layout.characters())
        if preview:
            pixels = {"width_px": canvas.size_px[0], "height_px": canvas.size_px[1]}
            yield Rig(display.model_copy(update=pixels), canvas, WindowKeyboard(canvas), printed=printed)
            return
        check_screen(display, canvas)
        markers = stack.enter_context(open_markers(display.markers, display.marker_codes, canvas.now))
        yield Rig(display, canvas, TimedKeyboard(canvas.layout), markers, printed)


def check_screen(display: Display, canvas: Canvas) -> None:
    if canvas.size_px != (display.width_px, display.height_px):
        raise UserError(
            f"The screen has {canvas.size_px[0]} x {canvas.size_px[1]} pixels, and the display profile "
            f"'{display.name}' says {display.width_px} x {display.height_px}, so sizes could be wrong. "
            "Restore that resolution with scaling at 100%, or run `hazardlab calibrate` again."
        )
    if display.vsync and (measured := wrong_rate(canvas, display.refresh_hz)):
        raise UserError(
            f"The screen refreshes at {measured:.1f} Hz, and the display profile '{display.name}' says "
            f"{display.refresh_hz:g} Hz. Restore that rate, turn vsync on in the graphics settings and close "
            "busy programs, or run `hazardlab calibrate` again."
        )
