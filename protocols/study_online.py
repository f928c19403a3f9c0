"""The `online` section of a study file. docs/online.md explains each setting."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, model_validator

from hazardlab.protocols.languages import Language
from hazardlab.protocols.yaml_file import Strict, invalid

ID_PLACEHOLDER, CODE_PLACEHOLDER = "{id}", "{code}"

# Every way to end other than by finishing.
EarlyEnding = Literal["declined", "unsuitable_device", "full", "failed_baseline", "dropped_out", "error"]
Ending = Literal["finished", EarlyEnding]
ENDINGS: tuple[Ending, ...] = get_args(Ending)
# Anyone with the link can bring these about, so their codes are no secret.
PUBLIC_ENDINGS: tuple[EarlyEnding, ...] = ("declined", "unsuitable_device", "full", "dropped_out", "error")

Consent = Annotated[str, Field(min_length=1, max_length=50_000)]
Code = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,100}$")]
Url = Annotated[str, Field(pattern=r"^https?://[^\s]+$", max_length=2000)]


def _wrap_in_list(value: Any) -> Any:
    return value if isinstance(value, list) else [] if value is None else [value]


# One value for all sessions, or one for each.
Codes = Annotated[list[Code], BeforeValidator(_wrap_in_list)]
Urls = Annotated[list[Url], BeforeValidator(_wrap_in_list)]


def get_session_value(values: Sequence[str], session: int) -> str | None:
    """`session` counts from 1."""
    return values[min(session, len(values)) - 1] if values else None


class Completion(Strict):
    """What a final page gives the participant for the recruiting platform."""

    code: Codes = Field(default=[])
    url: Urls = Field(default=[])


class Online(Strict):
    """What a participant in a browser sees before and after the task."""

    consent: Consent | None = None
    consent_translations: dict[Language, Consent] = Field(default={})
    id_parameter: Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,39}$")] | None = None
    require_id: bool = False
    link_key: Codes = Field(default=[])
    completion_code: Codes = Field(default=[])
    completion_url: Urls = Field(default=[])
    endings: dict[EarlyEnding, Completion] = Field(default={})

    @property
    def urls(self) -> list[str]:
        return [*self.completion_url, *(url for ending in self.endings.values() for url in ending.url)]

    @property
    def is_id_required(self) -> bool:
        return self.require_id or bool(self.id_parameter) or any(ID_PLACEHOLDER in url for url in self.urls)

    def get_completion(self, ending: Ending) -> Completion:
        if ending == "finished":
            return Completion(code=self.completion_code, url=self.completion_url)
        own = self.endings.get(ending, Completion())
        # A completion_url without {code} would report the session as finished, so no other ending gets it.
        if own.code and not own.url and all(CODE_PLACEHOLDER in url for url in self.completion_url):
            return Completion(code=own.code, url=self.completion_url)
        return own

    def check_list_lengths(self, session_count: int) -> None:
        lists: dict[tuple[str, ...], list[str]] = {
            (name,): getattr(self, name) for name in ("link_key", "completion_code", "completion_url")
        }
        for ending, completion in self.endings.items():
            lists |= {("endings", ending, name): values for name, values in completion}
        for keys, values in lists.items():
            if len(values) not in (0, 1, session_count):
                message = (
                    f"Lists {len(values)} values. Give one, or one for each of {session_count} sessions."
                )
                raise invalid(message, "online", *keys)

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if self.consent_translations and self.consent is None:
            raise invalid("Needs the original text under `consent`. Add it.", "consent_translations")
        for name in PUBLIC_ENDINGS:
            ending = self.endings.get(name, Completion())
            fixed_urls = {url for url in ending.url if CODE_PLACEHOLDER not in url}
            if set(ending.code) & set(self.completion_code) or fixed_urls & set(self.completion_url):
                raise invalid("Has the code or URL of a finished session. Give it its own.", "endings", name)
        return self
