"""What `check` says about a protocol, and its screens as pictures."""

import re
from pathlib import Path
from typing import Any

from hazardlab.experiment.storyboard import storyboard
from hazardlab.experiment.task import Task, task_class
from hazardlab.protocols import Protocol
from hazardlab.protocols.common import Payment
from hazardlab.protocols.errors import UserError
from hazardlab.protocols.languages import ENGLISH, english_name, translated_texts
from hazardlab.protocols.loading import ProtocolSource, load_protocol
from hazardlab.protocols.proofreading import foreign_texts, unknown_names
from hazardlab.protocols.yaml_file import to_yaml
from hazardlab.stimuli.wording import amount_names, fixed_names, key_names

EXAMPLE_SEED = 1
MOST_PICTURES = 300
PICTURE = re.compile(r"screen-\d+-\w+\.png")
UNFINISHED_PAYMENT = {
    "prorated": "paid in proportion to the completed trials",
    "full": "paid the whole base, and the bonus so far",
    "none": "not paid",
}


def check(protocol: ProtocolSource, *, pictures: str | Path | None = None) -> dict[str, str]:
    """Validate a protocol, and describe its plan, its duration, the payout to expect and slips in its texts.

    Parameters
    ----------
    protocol
        A protocol, its YAML file, or the name of a bundled one.
    pictures
        A folder for a PNG file of each kind of screen, and a YAML file of every setting and text.
        It needs no display. Those of an earlier check are replaced.

    Examples
    --------
    >>> experiment.check("triangles-2x1000", pictures="screens")["Duration"]
    'about 46 min, at 0.7 s a response'
    """
    protocol = load_protocol(protocol)
    kind = task_class(protocol.task)
    example = kind(kind.resolve(protocol, EXAMPLE_SEED if protocol.seed is None else protocol.seed, []))
    lines = {
        "Protocol": f"{protocol.name} ({protocol.task} task)",
        "Seed": "fresh for each session" if protocol.seed is None else str(protocol.seed),
        "Screen": f"at least {protocol.field_width_cm:g} x {protocol.field_height_cm:g} cm",
        "Keys": ", ".join(f"{role}: {key}" for role, key in protocol.keys),
        **_options(protocol),
        **kind.forecast(protocol),
        "Payment": _payment(protocol.payment),
        "If unfinished": UNFINISHED_PAYMENT[protocol.payment.unfinished],
    }
    if slips := _slips(example):
        lines["Texts"] = "\n".join(slips)
    if protocol.caveats:
        lines["Note"] = "\n".join(protocol.caveats)
    if pictures is not None:
        lines["Pictures"] = f"{_write_pictures(example, protocol, Path(pictures))} screens in {pictures}"
    return lines


def _payment(payment: Payment) -> str:
    amounts = payment.base_cents, payment.starting_bonus_cents, payment.error_cost_cents
    base, start, cost = map(payment.amount, amounts)
    return f"{base}, and a bonus that starts at {start} and falls by {cost} with each error"


def _options(protocol: Protocol) -> dict[str, str]:
    lines = {}
    if protocol.language != ENGLISH:
        lines["Language"] = english_name(protocol.language)
        if translated_texts(protocol.language, protocol.task):
            lines["Language"] += ". The bundled texts are model-translated: have a native speaker check them"
    if quiz := protocol.quiz:
        lines["Quiz"] = f"questions: {len(quiz.questions)}, attempts: up to {quiz.attempts}"
    if confidence := protocol.confidence:
        lines["Confidence"] = f"from 1 to {len(confidence.keys)}, on {confidence.share:.0%} of the trials"
    return lines


def _slips(task: Task[Any]) -> list[str]:
    protocol = task.protocol
    known = [*fixed_names(protocol, {}), *amount_names(protocol, 0, 0), *task.names]
    return unknown_names(protocol, known, ["key", *key_names(protocol, {})]) + foreign_texts(protocol)


def _write_pictures(task: Task[Any], protocol: Protocol, folder: Path) -> int:
    from hazardlab.stimuli.pictures import Painter  # it loads Matplotlib, which a plain check can do without

    screens, painter = storyboard(task), Painter(protocol)
    if len(screens) > MOST_PICTURES:
        raise UserError(
            f"This session has {len(screens):,} kinds of screen, over the limit of {MOST_PICTURES} pictures. "
            "Check a copy of the protocol with fewer trials."
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for earlier in folder.iterdir():
            if PICTURE.fullmatch(earlier.name):
                earlier.unlink()
        for number, (name, screen) in enumerate(screens, start=1):
            word = re.sub(r"\W", "_", name)
            painter.paint(screen).save(folder / f"screen-{number:03}-{word}.png", compress_level=3)
        (folder / "screen-settings.yaml").write_text(to_yaml(protocol), encoding="utf-8")
    except OSError as error:
        raise UserError(
            f"{folder}: cannot hold the pictures ({error.strerror}). Choose another folder."
        ) from None
    return len(screens)
