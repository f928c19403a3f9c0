"""What a participant reads in a browser only. The texts themselves are in texts.yaml."""

import functools
from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import TypeAdapter

from hazardlab.experiment.rig.key_positions import US_CHARACTERS, printed_names
from hazardlab.experiment.web.messages import Layout
from hazardlab.protocols import Protocol
from hazardlab.protocols.languages import ENGLISH, base_language
from hazardlab.protocols.study_online import Online
from hazardlab.protocols.yaml_file import read_yaml
from hazardlab.stimuli.wording import fill, key_names


@functools.cache
def load_texts() -> dict[str, dict[str, str]]:
    """By language."""
    return read_yaml(Path(__file__).with_suffix(".yaml"), TypeAdapter(dict[str, dict[str, str]]))


def get_common_language(protocols: Sequence[Protocol], default: Protocol) -> str:
    languages = {protocol.language for protocol in protocols}
    return languages.pop() if len(languages) == 1 else default.language


def get_consent(online: Online, language: str) -> str | None:
    translations = online.consent_translations
    return translations.get(language) or translations.get(base_language(language)) or online.consent


def get_finish_prompt(protocol: Protocol, printed: Mapping[str, str]) -> str:
    texts = load_texts().get(base_language(protocol.language)) or load_texts()[ENGLISH]
    return fill(texts["to_finish"], key_names(protocol, printed))


def list_key_checks(protocol: Protocol, layout: Layout) -> list[tuple[str, str | None]]:
    """Each key to press before the task, with its prompt.

    Where `layout` lacks a key that the texts name, the prompt is None. The page then shows the key's
    position, and learns from the key press what is printed on it.
    """
    used_keys = [key for _, key in protocol.keys]
    used_keys += [key for option in (protocol.confidence, protocol.quiz) if option for key in option.keys]
    # `printed_names` tells from F whether the alphabet is Latin.
    unknown_keys = [
        key for key in ("f", *used_keys) if key in US_CHARACTERS and not key.isdigit() and key not in layout
    ]
    names = key_names(protocol, printed_names(layout))
    prompts: dict[str, str | None] = {
        key: fill(protocol.texts.key_check, names | {"key": names[f"key_{key}"]})
        for key in (protocol.keys.left, protocol.keys.right)
    }
    return list((prompts | dict.fromkeys(unknown_keys)).items())
