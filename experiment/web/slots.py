"""The sessions that are open: one for each participant, played by one page, and written by one thread."""

import asyncio
import contextlib
import logging
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from hazardlab.experiment.records.dataset import claim
from hazardlab.experiment.web.admission import Admission, Lookup
from hazardlab.experiment.web.display import check_calibration
from hazardlab.experiment.web.limits import Limits, TokenBucket
from hazardlab.experiment.web.links import Link, parse_link
from hazardlab.experiment.web.messages import (
    EnrolRequest,
    HandshakeRequest,
    JoinRequest,
    RefusalError,
    Request,
)
from hazardlab.experiment.web.providers import SessionProvider
from hazardlab.experiment.web.session_run import SessionRun
from hazardlab.experiment.web.wire import Json

T = TypeVar("T")

logger = logging.getLogger("hazardlab.serve")


class SessionSlot:
    """A run outlives its connection for a while, so that an answer given meanwhile is not lost."""

    run: SessionRun

    def __init__(self, label: str, request: JoinRequest, limits: Limits) -> None:
        self.label, self.page = label, request.page
        self.connection: object | None = None
        self.message_bucket = TokenBucket(limits.messages_per_s, limits.message_burst)
        self.reconnect_timer: asyncio.Task[None] | None = None
        self.ending: asyncio.Future[None] | None = None
        self._participant_lock = contextlib.ExitStack()
        # One participant's slow write holds up nobody else, and their own writes keep their order.
        self._thread = ThreadPoolExecutor(1, thread_name_prefix=label)

    def submit(self, function: Callable[..., T], *arguments: Any) -> asyncio.Future[T]:
        return asyncio.wrap_future(self._thread.submit(function, *arguments))

    def start_run(self, provider: SessionProvider, link: Link, request: JoinRequest, offset_s: float) -> None:
        with contextlib.ExitStack() as stack:
            stack.enter_context(claim(provider.data, self.label))
            session = provider.open_session(link, self.label)
            self.run = SessionRun(session, provider, link, request, offset_s)
            self._participant_lock = stack.pop_all()
        verb = "resumes" if session.resume else "begins"
        logger.info(f"sub-{self.label} {verb} at trial {session.progress.finished + 1}")

    def end_run(self, reason: str, detail: str) -> asyncio.Future[None]:
        if self.ending is None:
            self.ending = self.submit(self._write_ending, reason, detail)
            self.release_thread()
        return self.ending

    def release_thread(self) -> None:
        self._thread.shutdown(wait=False)

    def _write_ending(self, reason: str, detail: str) -> None:
        try:
            with self._participant_lock:
                if detail:
                    self.run.log.note("refused", detail=detail)
                ending = self.run.stop(reason)
        except Exception as error:  # the slot must be freed whatever it was
            logger.error(f"sub-{self.label}: the ending could not be recorded. {error}")
        else:
            logger.info(f"sub-{self.label}: {ending}")


class SlotRegistry:
    def __init__(self, provider: SessionProvider, limits: Limits) -> None:
        self._provider, self._limits, self._admission = provider, limits, Admission(provider, limits)
        self.activity = self._admission.activity
        self._slots: dict[str, SessionSlot] = {}
        self._newcomer_bucket = TokenBucket(limits.newcomers_per_s, limits.sessions)
        self._run_buckets = defaultdict[str, TokenBucket](
            lambda: TokenBucket(limits.runs_per_s, limits.run_burst)
        )
        # Planning a session takes far longer than a trial. One at a time leaves room for those who play.
        self._join_lock = asyncio.Lock()

    async def handle_handshake(self, request: HandshakeRequest) -> Json:
        """The welcome or a final message. Nothing is written."""
        link = parse_link(request.query, self._provider.online)
        label, final_message = await self._look_up(link, request)
        if final_message:
            return final_message
        self._refuse_second_tab(label, page=None)
        await self._check_capacity(link, label)
        if label:  # a reload must not free their place
            self.activity.mark_active(label)
        return await asyncio.to_thread(self._admission.make_welcome, link, label, request.layout)

    async def handle_enrolment(self, request: EnrolRequest) -> Json:
        """Enrol before the join, when the study draws the language or the keys of the pages in between."""
        link = parse_link(request.query, self._provider.online)
        async with self._join_lock:
            label, final_message = await self._look_up(link, request)
            if final_message:
                return final_message
            if not await asyncio.to_thread(self._provider.is_enrolled, label):
                label = await self._register(link, label, request)
        return await asyncio.to_thread(self._admission.make_welcome, link, label, request.layout)

    async def handle_join(self, request: JoinRequest, connection: object) -> SessionSlot | Json:
        """The participant's slot, which this connection now holds, or a final message."""
        offset_s = request.now - time.monotonic()  # before any wait for the lock
        link = parse_link(request.query, self._provider.online)
        check_calibration(request.monitor)
        async with self._join_lock:
            label, final_message = await self._look_up(link, request)
            slot = self._slots.get(label or "")
            if slot is None or slot.page != request.page or slot.ending:
                if slot and not final_message:
                    self._refuse_second_tab(label, request.page)
                    await self.end(slot, "connection lost")
                    # That may have completed the session, and the one after it must not begin.
                    label, final_message = await self._look_up(link, request)
                if final_message:
                    return final_message
                slot = await self._open_slot(link, label, request, offset_s)
            if slot.reconnect_timer:
                slot.reconnect_timer.cancel()
            slot.connection, slot.reconnect_timer = connection, None
            self.activity.mark_active(slot.label)
            return slot

    def detach(self, slot: SessionSlot, connection: object) -> None:
        """The connection has closed. Unless the page has opened another already, wait for it to do so."""
        if slot.connection is connection and not slot.ending:
            slot.connection, slot.reconnect_timer = None, asyncio.create_task(self._end_after_timeout(slot))
            self.activity.mark_absent(slot.label)

    async def end(self, slot: SessionSlot, reason: str, detail: str = "") -> None:
        await asyncio.shield(slot.end_run(reason, detail))
        if self._slots.get(slot.label) is slot:
            del self._slots[slot.label]
            self.activity.mark_absent(slot.label)

    async def end_all(self) -> None:
        async with self._join_lock:
            await asyncio.gather(*(self.end(slot, "server stopped") for slot in self._slots.values()))

    async def _end_after_timeout(self, slot: SessionSlot) -> None:
        await asyncio.sleep(self._limits.reconnect_s)
        await self.end(slot, "connection lost")

    async def _look_up(self, link: Link, request: Request) -> Lookup:
        return await asyncio.to_thread(self._admission.look_up, link, request.ticket)

    def _refuse_second_tab(self, label: str | None, page: str | None) -> None:
        slot = self._slots.get(label or "")
        if slot and slot.connection and slot.page != page and not slot.ending:
            raise RefusalError("other_tab")

    async def _check_capacity(self, link: Link, label: str | None) -> None:
        await asyncio.to_thread(self._admission.check_capacity, link, label)
        if label not in self._slots and len(self._slots) >= self._limits.sessions:
            raise RefusalError("busy", f"a participant, as {len(self._slots)} sessions are open")

    async def _register(self, link: Link, label: str | None, request: EnrolRequest | JoinRequest) -> str:
        await self._check_capacity(link, label)
        if not request.consents and await asyncio.to_thread(self._admission.needs_consent, label):
            raise RefusalError("problem", "someone who has not consented")
        if label is None and not self._newcomer_bucket.consume_token():
            raise RefusalError("busy", "a new participant, as too many have come at once")
        if label and not self._run_buckets[label].consume_token():
            raise RefusalError("busy", f"sub-{label} for now, after too many reloads")
        return await asyncio.to_thread(self._admission.register, link, request.ticket, label)

    async def _open_slot(
        self, link: Link, label: str | None, request: JoinRequest, offset_s: float
    ) -> SessionSlot:
        slot = SessionSlot(await self._register(link, label, request), request, self._limits)
        try:
            await slot.submit(slot.start_run, self._provider, link, request, offset_s)
        except Exception:
            slot.release_thread()
            raise
        self._slots[slot.label] = slot
        return slot
