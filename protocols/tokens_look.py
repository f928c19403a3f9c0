"""The colours and the English texts of the tokens task."""

from typing import ClassVar

from pydantic import Field

from hazardlab.protocols.bundled_task import BundledTexts
from hazardlab.protocols.common import Colours
from hazardlab.protocols.fields import Colour, Text


class TokensColours(Colours):
    # Correct and wrong have the same luminance, and differ from blue to yellow, not from red to green.
    palettes: ClassVar = Colours.with_palette(
        "pupillometry", ring="#383838", token="#000000", choice="#c0c0c0", correct="#0050e0", wrong="#904c00"
    )

    ring: Colour = "#a0a0a0"
    token: Colour = "#f0f0f0"
    choice: Colour = "#70b8ff"
    correct: Colour = "#30d060"
    wrong: Colour = "#ff4040"


class TokensTexts(BundledTexts):
    baseline: Text = (
        "First, a test of your reaction time. One circle is marked, and soon the tokens jump into it.\n"
        "As soon as they do, press that circle's key: {left} or {right}.\n\nPress {proceed} to start."
    )
    instructions: list[Text] = Field(
        default=[
            "Now the 15 tokens jump one by one, each to the left or the right circle.\n"
            "Which circle will end up with more? Press {left} or {right} as soon as you are sure enough.\n\n"
            "Press {proceed} to go on.",
            "The circle that you chose is marked.\n"
            "When all tokens have jumped, you see whether you were right.\n{fixation_hint}\n"
            "Press {proceed} to go on.",
            "Once you answer, the remaining tokens jump faster.\n"
            "A block ends after {correct_per_block} correct answers, "
            "so both speed and accuracy save time.\n\n"
            "Press {proceed} to go on.",
        ],
        max_length=50,
    )
    slow_block: Text = (
        "Block {block} of {blocks}\nAfter your answer the tokens speed up only a little.\n\n"
        "Press {proceed} when you are ready."
    )
    fast_block: Text = (
        "Block {block} of {blocks}\nAfter your answer the tokens speed up a lot.\n\n"
        "Press {proceed} when you are ready."
    )
    too_early: Text = "Too early"
    baseline_again: Text = (
        "Please try the reaction test again.\n"
        "As soon as the tokens jump, press the marked circle's key: {left} or {right}.\n\n"
        "Press {proceed} to start."
    )
