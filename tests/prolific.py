"""A mock of Prolific on the loopback address, written from its API reference and help pages.

- A study has a number of places, and a participant who takes one gets a submission with a new SESSION_ID.
- A returned submission frees its place at once, and is not paid. The study's server is not told.
- Visiting /submissions/complete?cc=CODE submits a code, whose action is to await review or to return.
- Each wave is a study of its own, restricted to an allowlist of participant IDs.
- A bulk bonus is one "ID,amount" line per participant. It pays every line each time, or none if an ID has
  no submission.
"""

import secrets
import threading
from collections import Counter
from dataclasses import dataclass, field
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class ProlificStudy:
    url: str
    places: int
    reward_cents: int
    status_by_code: dict
    allowlist: list | None = None
    submissions: dict = field(default_factory=dict)  # each participant's status

    def list_participants(self, status):
        return [participant for participant, own in self.submissions.items() if own == status]


class MockProlific:
    def __init__(self):
        self.paid_cents, self._active_studies = Counter(), {}
        mock = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                url = urlsplit(self.path)
                if url.path == "/submissions/complete":
                    mock._complete(
                        self.headers["Cookie"].removeprefix("user="), dict(parse_qsl(url.query))["cc"]
                    )
                self.send_response(200)
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def start_submission(self, study, participant):
        """The participant's link, or None if the study is not open to them."""
        taken_count = sum(status != "RETURNED" for status in study.submissions.values())
        is_eligible = participant not in study.submissions and participant in (
            study.allowlist or [participant]
        )
        if taken_count >= study.places or not is_eligible:
            return None
        study.submissions[participant], self._active_studies[participant] = "ACTIVE", study
        url = study.url.replace("{{%PROLIFIC_PID%}}", participant)
        return url.replace("{{%SESSION_ID%}}", secrets.token_hex(12))

    def return_submission(self, participant):
        self._active_studies.pop(participant).submissions[participant] = "RETURNED"

    def approve_all(self, study):
        for participant in study.list_participants("AWAITING REVIEW"):
            study.submissions[participant] = "APPROVED"
            self.paid_cents[participant] += study.reward_cents

    def pay_bonuses(self, study, text):
        lines = [line.split(",") for line in text.splitlines()]
        assert all(participant in study.submissions for participant, _ in lines), text
        for participant, amount in lines:
            self.paid_cents[participant] += int(Decimal(amount) * 100)

    def _complete(self, participant, code):
        study = self._active_studies.pop(participant)
        study.submissions[participant] = study.status_by_code.get(code, "UNKNOWN CODE")
