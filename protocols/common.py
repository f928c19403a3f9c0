"""Settings that every task has."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from hazardlab.protocols.errors import UserError, suggest
from hazardlab.protocols.fields import KEY_NAMES as KEY_NAMES
from hazardlab.protocols.fields import MAX_SEED as MAX_SEED
from hazardlab.protocols.fields import MAX_TRIALS as MAX_TRIALS
from hazardlab.protocols.fields import Centimetres as Centimetres
from hazardlab.protocols.fields import Cents as Cents
from hazardlab.protocols.fields import Colour, Key, printable
from hazardlab.protocols.fields import Count as Count
from hazardlab.protocols.fields import Deadline as Deadline
from hazardlab.protocols.fields import Text as Text
from hazardlab.protocols.fields import Wait as Wait
from hazardlab.protocols.languages import ENGLISH, Language, is_language, local_amount, translated_texts
from hazardlab.protocols.questions import Confidence, Quiz
from hazardlab.protocols.yaml_file import Strict, invalid


class Keys(Strict):
    left: Key = "left"
    right: Key = "right"
    proceed: Key = "space"
    pause: Key = "p"
    quit: Key = "escape"
    confirm_quit: Key = "y"

    @model_validator(mode="after")
    def _all_differ(self) -> Self:
        roles: dict[str, str] = {}
        for role, key in self:
            if key in roles:
                blamed = role if role in self.model_fields_set else roles[key]
                raise invalid(f"'{key}' is both the {roles[key]} and the {role} key. Change one.", blamed)
            roles[key] = role
        return self


class Colours(Strict):
    """Given one by one, or as the name of a palette."""

    palettes: ClassVar[dict[str, dict[str, str]]] = {
        "standard": {},
        # Dark text on grey changes a page's mean luminance far less than light text on black does.
        "pupillometry": {"background": "#808080", "text": "#000000"},
    }

    background: Colour = "#000000"
    text: Colour = "#e0e0e0"

    @model_validator(mode="wrap")
    @classmethod
    def _look_up_palette(cls, given: Any, validate: Callable[[Any], Self]) -> Self:
        if isinstance(given, str):
            if given not in cls.palettes:
                raise invalid(f"There is no palette '{given}'. {suggest(given, cls.palettes)}")
            given = cls.palettes[given]
        colours = validate(given)
        for name, colour in colours:
            if name != "background" and colour == colours.background:
                raise invalid(
                    f"The {name} colour is that of the background, so it cannot be seen. Change one."
                )
        return colours

    @classmethod
    def with_palette(cls, name: str, **colours: str) -> dict[str, dict[str, str]]:
        """The palettes, with a task's own colours added to one of them."""
        return cls.palettes | {name: cls.palettes[name] | colours}


class Payment(Strict):
    currency: Annotated[str, Field(max_length=8), AfterValidator(printable)] = "$"
    base_cents: Cents = 800
    starting_bonus_cents: Cents = 500
    error_cost_cents: Cents = 20
    unfinished: Literal["prorated", "full", "none"] = "prorated"

    def compute_payout(self, bonus_cents: int, completed_share: float = 1) -> tuple[int, int]:
        """The base pay and the bonus, in cents, after `completed_share` of the planned trials.

        Gains and costs already grow with the trial count, so only the fixed amounts are prorated.
        """
        if completed_share == 1 or self.unfinished == "full":
            return self.base_cents, bonus_cents
        if self.unfinished == "none":
            return 0, 0
        unearned_cents = round((1 - completed_share) * self.starting_bonus_cents)
        return round(completed_share * self.base_cents), max(0, bonus_cents - unearned_cents)

    def amount(self, cents: float) -> str:
        return f"{self.currency}{cents / 100:.2f}"


class Texts(Strict):
    """What the participant reads. Names in braces are filled in; anything else is shown as written."""

    # Texts that fill in their own {name} as a line of another text, but only while their option is on.
    hints: ClassVar[tuple[str, ...]] = ()

    instructions: list[Text] = Field(default=[], max_length=50)
    key_check: Text = "Keyboard check\n\nPress the {key} key."
    practice: Text = (
        "First some practice, which does not count towards your pay.\n\nPress {proceed} to start."
    )
    main: Text = "The main task starts now.\n\nPress {proceed} when you are ready."
    resumed: Text = (
        "Welcome back. The task carries on where it stopped.\n\nPress {proceed} when you are ready."
    )
    paused: Text = "Paused\n\nPress {proceed} to carry on."
    focus_lost: Text = "Paused, because another window is active.\n\nClick this one, then press {proceed}."
    confirm_quit: Text = "Stop the session?\n\nPress {confirm_quit} to stop, or {proceed} to carry on."
    too_slow: Text = "Too slow"
    running_bonus: Text = "Bonus {bonus}"
    closing: Text = (
        "That was the last trial. Thank you!\n\nYou have earned {total}: {base} and a bonus of {bonus}.\n\n"
        "{call_experimenter}"
    )
    call_experimenter: Text = "Please call the experimenter."
    confidence_instructions: Text = (
        "After an answer you may be asked how sure you are of it.\n"
        "Press one of the keys that are then shown. Your rating does not change your pay.\n\n"
        "Press {proceed} to go on."
    )
    confidence: Text = "How sure are you of your answer?"
    confidence_lowest: Text = "guessing"
    confidence_highest: Text = "certain"
    quiz: Text = (
        "Now some questions on the instructions.\nFor each, press the key beside your answer.\n\n"
        "Press {proceed} to start."
    )
    quiz_again: Text = (
        "Not all of your answers were right. Please read the instructions again.\n\nPress {proceed} to go on."
    )
    key_names: dict[Key, Text] = Field(default={})  # for keys that are not called by their English names


class Protocol(Strict):
    """Base of each task's protocol. A resolved protocol has a seed, and fixes one session's stimuli."""

    format_version: Literal[1] = 1
    task: str
    name: Text = "unnamed"
    seed: int | None = Field(default=None, ge=0, le=MAX_SEED)
    field_width_cm: Centimetres = 56
    field_height_cm: Centimetres = 30
    font: Annotated[str, Field(min_length=1, max_length=100), AfterValidator(printable)] = "Arial"
    language: Language = ENGLISH
    colours: Colours = Colours()
    keys: Keys = Keys()
    payment: Payment = Payment()
    confidence: Confidence | None = None
    quiz: Quiz | None = None
    texts: Texts = Texts()

    def amount(self, cents: int) -> str:
        """Money as the participant reads it."""
        if self.language == ENGLISH:
            return self.payment.amount(cents)
        return local_amount(cents, self.payment.currency, self.language)

    @property
    def idle_texts(self) -> set[str]:
        """The texts that belong to an option which is off."""
        idle = set()
        if self.confidence is None:
            idle |= {"confidence_instructions", "confidence", "confidence_lowest", "confidence_highest"}
        if self.quiz is None:
            idle |= {"quiz", "quiz_again"}
        return idle

    @property
    def caveats(self) -> list[str]:
        """What someone who plans a study with this design should know."""
        return []

    @property
    def block_order(self) -> list[Any]:
        """What tells the main blocks apart, in the listed order. Empty if a task has no such thing."""
        return []

    def with_block_order(self, order: Sequence[Any]) -> Self:
        """The same protocol with these blocks, in this order. Pydantic's ValidationError if it cannot be."""
        raise UserError(f"The {self.task} task has no block order. Counterbalance something else.")

    @model_validator(mode="before")
    @classmethod
    def _translate(cls, given: Any) -> Any:
        """The texts that a file leaves out are those of its language."""
        if not isinstance(given, dict) or not is_language(given.get("language")):
            return given
        bundled, own = translated_texts(given["language"], str(given.get("task"))), given.get("texts", {})
        if not bundled or not isinstance(own, dict):
            return given
        schema: Any = cls.model_fields["texts"].annotation
        texts = {name: text for name, text in bundled.items() if name in schema.model_fields} | own
        if isinstance(own.get("key_names"), dict):
            texts["key_names"] = bundled["key_names"] | own["key_names"]
        return given | {"texts": texts}

    @model_validator(mode="after")
    def _answer_keys_are_free(self) -> Self:
        for name, setting in (("confidence", self.confidence), ("quiz", self.quiz)):
            for role, key in (("pause", self.keys.pause), ("quit", self.keys.quit)):
                if setting and key in setting.keys:
                    raise invalid(f"'{key}' is also the {role} key. Change one.", name, "keys")
        return self


def check_trial_count(trials: int, *blamed: str) -> None:
    if trials > MAX_TRIALS:
        raise invalid(f"{trials:,} trials is over the limit of {MAX_TRIALS:,} a session. Use fewer.", *blamed)
