"""A participant's link: what its parameters mean, and the return URLs that carry its ID."""

import hmac
import re
from dataclasses import dataclass
from urllib.parse import parse_qsl, quote

from hazardlab.experiment.web.messages import RefusalError
from hazardlab.protocols.errors import UserError
from hazardlab.protocols.study_online import (
    CODE_PLACEHOLDER,
    ENDINGS,
    ID_PLACEHOLDER,
    Ending,
    Online,
    get_session_value,
)

# Without `id_parameter`, the first of these that a link has.
DEFAULT_ID_PARAMETERS = ("prolific_pid", "workerid", "participantid", "id", "survey_code", "participant")
# Such an ID is no formula in a spreadsheet, and no second line in a list of bonuses.
PLATFORM_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")
SUBMISSION_ID = re.compile(r"[A-Za-z0-9]{20,64}")  # long enough to serve as a secret
SESSION_NUMBER = re.compile(r"[1-9][0-9]{0,3}")
MTURK_PREVIEW = "ASSIGNMENT_ID_NOT_AVAILABLE"
KEY_PARAMETER = "key"


@dataclass(frozen=True)
class Link:
    parameters: dict[str, str]  # by their names in lower case
    platform_id: str = ""
    submission_id: str = ""  # Prolific's SESSION_ID, which it gives to the participant alone
    session: int = 1


def parse_parameters(query: str) -> dict[str, str]:
    pairs = parse_qsl(query.removeprefix("?"), keep_blank_values=True)
    return {name.lower(): value.strip() for name, value in pairs}


def parse_link(query: str, online: Online) -> Link:
    """Raises `RefusalError` for a link under which nobody may be enrolled."""
    parameters = parse_parameters(query)
    if parameters.get("assignmentid") == MTURK_PREVIEW:
        raise RefusalError("preview")
    names = [online.id_parameter.lower()] if online.id_parameter else DEFAULT_ID_PARAMETERS
    platform_id = next((parameters[name] for name in names if name in parameters), None)
    is_from_platform = bool(parameters.keys() & {"session_id", "assignmentid"})
    if platform_id is None and (online.is_id_required or is_from_platform):
        raise RefusalError("bad_link", f"a link without {online.id_parameter or 'an ID parameter'}")
    if platform_id is not None and not PLATFORM_ID.fullmatch(platform_id):
        raise RefusalError("bad_link", "a link whose ID is not 1 to 64 letters, digits, - and _")
    session = parameters.get("session", "1")
    if not SESSION_NUMBER.fullmatch(session):
        raise RefusalError("bad_link", "a link whose session is not a number from 1")
    key = get_session_value(online.link_key, int(session))
    if key and not hmac.compare_digest(parameters.get(KEY_PARAMETER, "").encode(), key.encode()):
        raise RefusalError("bad_link", f"a link without the link_key of session {session}")
    submission_id = parameters.get("session_id", "")
    submission_id = submission_id if SUBMISSION_ID.fullmatch(submission_id) else ""
    return Link(parameters, platform_id or "", submission_id, int(session))


def get_completion(online: Online, ending: Ending, link: Link) -> dict[str, str | None]:
    """The `code` and `url` of a final page, for this link's session and ID."""
    completion = online.get_completion(ending)
    code, url = (get_session_value(values, link.session) for values in (completion.code, completion.url))
    for placeholder, value in ((ID_PLACEHOLDER, link.platform_id), (CODE_PLACEHOLDER, code)):
        if url and placeholder in url:
            url = url.replace(placeholder, quote(value, safe="")) if value else None
    return {"code": code, "url": url}


def check_return_urls(online: Online) -> None:
    """A placeholder that stays in a URL would cost every participant their credit."""
    for completion in map(online.get_completion, ENDINGS):
        for url in completion.url:
            remainder = url.replace(ID_PLACEHOLDER, "")
            remainder = remainder.replace(CODE_PLACEHOLDER, "") if completion.code else remainder
            if found := re.search(r"\{+[^{}]*\}+|%SURVEY_CODE%|(?<==)XXXX\b", remainder):
                raise UserError(
                    f"online: {found[0]} in {url} would not be filled in. Write {ID_PLACEHOLDER} for the "
                    f"participant's ID. {CODE_PLACEHOLDER} needs a code for the same ending."
                )
