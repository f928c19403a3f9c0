"""What a page may send to the server. Anything else is refused.

A handshake tells the page whether its participant is new, returning or finished. After consent and the
checks it joins, and then answers each batch of cues with one report. Times are seconds on its own clock.
"""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, field_validator

from hazardlab.experiment.cues import KeyPress, Report, Shown
from hazardlab.experiment.rig.key_positions import US_CHARACTERS

MAX_PRESSES = 100  # in one report

# Each names the text in texts.yaml that the participant then reads.
Reason = Literal[
    "bad_link",
    "preview",
    "other_browser",
    "other_tab",
    "too_early",
    "full",
    "bad_calibration",
    "busy",
    "idle",
    "problem",  # with this page's messages, so a reload helps
    "error",  # on the server
]

Seconds = Annotated[float, Field(ge=0, le=1e8)]
Number = Annotated[int, Field(ge=0, le=10**9)]
Pixels = Annotated[int, Field(ge=100, le=100_000)]
KeyName = Annotated[str, Field(pattern=r"^[a-z0-9_]{1,12}$")]
Secret = Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]
Character = Annotated[str, Field(max_length=4)]
Layout = dict[str, str]  # what each key types, by the key's name in a protocol


class RefusalError(Exception):
    """The connection ends. The page is told the `reason` only, and `detail` is for the experimenter."""

    def __init__(self, reason: Reason, detail: str = "") -> None:
        super().__init__(detail or reason)
        self.reason, self.detail = reason, detail


class Message(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)


class Request(Message):
    """The first message on a connection."""

    query: Annotated[str, Field(max_length=2000)]  # of the participant's link
    ticket: Secret  # made once by the browser, which keeps it
    layout: dict[KeyName, Character] = {}

    @field_validator("layout")
    @classmethod
    def _keep_typing_keys(cls, layout: Layout) -> Layout:
        return {key: character for key, character in layout.items() if key in US_CHARACTERS}


class HandshakeRequest(Request):
    type: Literal["handshake"]


class EnrolRequest(Request):
    type: Literal["enrol"]
    consents: bool


class Monitor(Message):
    width_px: Pixels
    height_px: Pixels
    px_per_cm: Annotated[float, Field(ge=1, le=1000)]
    measured: bool  # with a card
    refresh_hz: Annotated[float, Field(ge=10, le=1000)]


class JoinRequest(Request):
    type: Literal["join"]
    page: Secret  # new with each tab and reload
    consents: bool
    monitor: Monitor
    browser: Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9 ]{0,39}$")]
    now: Seconds
    unseen_trial: Number | None = None  # the first trial whose stimulus this page has not shown


class Frame(Message):
    cue: Number
    time: Seconds
    change: Number | None = None
    planned_s: Seconds = 0


class Press(Message):
    cue: Number
    key: KeyName
    time: Seconds


class PageReport(Message):
    """A `cues.Report`, with the batch that it answers and the times at which that came and this left."""

    type: Literal["report"]
    batch: Number
    received: Seconds
    sent: Seconds
    leaving: bool = False  # the page is being closed or reloaded
    shown: list[Frame]
    answer: Press | None = None
    timed_out: bool = False
    presses: Annotated[list[Press], Field(max_length=MAX_PRESSES)] = []
    requests: Annotated[list[Literal["pause", "quit", "focus_lost"]], Field(max_length=3)] = []
    held: Annotated[list[KeyName], Field(max_length=MAX_PRESSES)] = []
    dropped_frames: Number = 0
    dropped_elsewhere: Number = 0

    def for_the_loop(self) -> Report:
        return Report(
            shown=[Shown(**dict(frame)) for frame in self.shown],
            answer=KeyPress(**dict(self.answer)) if self.answer else None,
            timed_out=self.timed_out,
            presses=[KeyPress(**dict(press)) for press in self.presses],
            requests=list(self.requests),
            held=self.held,
            dropped_frames=self.dropped_frames,
            dropped_elsewhere=self.dropped_elsewhere,
        )


AnyMessage = HandshakeRequest | EnrolRequest | JoinRequest | PageReport
_ANY_MESSAGE = TypeAdapter[AnyMessage](Annotated[AnyMessage, Field(discriminator="type")])


def parse_message(text: str | bytes) -> AnyMessage:
    try:
        return _ANY_MESSAGE.validate_json(text)
    except ValidationError as error:
        # Only the kind of mistake: anything more would quote a stranger's text in the terminal.
        raise RefusalError("problem", f"a malformed message ({error.errors()[0]['type']})") from None
