"""One WebSocket connection, from the page's first message to its end."""

import asyncio
import contextlib
import logging
from urllib.parse import urlsplit

from starlette.websockets import WebSocket, WebSocketDisconnect

from hazardlab.experiment.web.limits import Limits, TokenBucket
from hazardlab.experiment.web.messages import (
    AnyMessage,
    EnrolRequest,
    HandshakeRequest,
    PageReport,
    RefusalError,
    parse_message,
)
from hazardlab.experiment.web.slots import SessionSlot, SlotRegistry
from hazardlab.experiment.web.wire import Json, as_text
from hazardlab.protocols.errors import UserError

logger = logging.getLogger("hazardlab.serve")


class WebSocketHandler:
    def __init__(self, slots: SlotRegistry, limits: Limits) -> None:
        self._slots, self._limits = slots, limits
        self._connection_count = 0
        self._connection_bucket = TokenBucket(limits.connections_per_s, limits.connection_burst)
        self._warning_bucket = TokenBucket(per_s=1, burst=20)  # so that no client can flood the terminal

    async def handle_connection(self, socket: WebSocket) -> None:
        if not _is_same_origin(socket):
            self._log_refusal("a page from another site. A proxy must pass on the Host header")
            await socket.close()
            return
        self._connection_count += 1
        try:
            await socket.accept()
            if reply := await self._handle_request(socket):
                await _send(socket, as_text(reply))
            with contextlib.suppress(RuntimeError):  # it is closed already
                await socket.close()
        except WebSocketDisconnect:
            pass
        finally:
            self._connection_count -= 1

    async def _handle_request(self, socket: WebSocket) -> Json | None:
        try:
            if self._connection_count > self._limits.sessions + self._limits.spare_connections:
                raise RefusalError("busy", "a connection, as too many are open")
            if not self._connection_bucket.consume_token():
                raise RefusalError("busy", "a connection, as too many have come at once")
            request = await _receive(socket, self._limits.first_message_s)
            if isinstance(request, PageReport):
                raise RefusalError("problem", "a report from a page that has not joined")
            if isinstance(request, HandshakeRequest):
                return await self._slots.handle_handshake(request)
            if isinstance(request, EnrolRequest):
                return await self._slots.handle_enrolment(request)
            joined = await self._slots.handle_join(request, socket)
            if not isinstance(joined, SessionSlot):
                return joined
            await self._run_session(socket, joined)
            return None
        except RefusalError as refusal:
            self._log_refusal(refusal.detail)
            return {"type": "refused", "reason": refusal.reason}
        except (UserError, OSError) as error:
            logger.error(f"Error: {error}")
        except WebSocketDisconnect:
            raise
        except Exception:  # in a user's own task, say. Everybody else plays on.
            logger.exception("A session stopped with an error.")
        return {"type": "refused", "reason": "error"}  # only the experimenter can fix these

    async def _run_session(self, socket: WebSocket, slot: SessionSlot) -> None:
        """However the exchange ends, the slot is either kept for a reconnection or freed."""
        try:
            await self._exchange_messages(socket, slot)
        except WebSocketDisconnect:
            if not slot.run.is_over:
                self._slots.detach(slot, socket)
                return
        except RefusalError as refusal:
            if slot.connection is socket:
                await self._slots.end(slot, "idle" if refusal.reason == "idle" else "refused", refusal.detail)
            raise
        except Exception:
            await self._slots.end(slot, "error")
            raise
        if slot.run.is_over:
            await self._slots.end(slot, "page closed")

    async def _exchange_messages(self, socket: WebSocket, slot: SessionSlot) -> None:
        run = slot.run
        # Through the slot's thread, which may still be busy with a report from the last connection.
        message = await slot.submit(lambda: run.message)
        while True:
            try:
                await _send(socket, message)
            finally:
                if not slot.ending:
                    await slot.submit(run.flush)
            if run.is_over or slot.ending:
                return
            report = await _receive(socket, self._limits.idle_s)
            if slot.connection is not socket or slot.ending:
                return
            if not slot.message_bucket.consume_token():
                raise RefusalError("problem", "messages at too high a rate")
            if not isinstance(report, PageReport):
                raise RefusalError("problem", "a second request on one connection")
            self._slots.activity.mark_active(slot.label)
            message = await slot.submit(run.handle_report, report)

    def _log_refusal(self, detail: str) -> None:
        if detail and self._warning_bucket.consume_token():
            logger.warning(f"Refused {detail}.")


def _is_same_origin(socket: WebSocket) -> bool:
    """A browser lets any site connect anywhere, but always says which site it is."""
    origin = socket.headers.get("origin")
    try:
        return origin is None or urlsplit(origin).netloc.lower() == socket.headers.get("host", "").lower()
    except ValueError:
        return False


async def _send(socket: WebSocket, text: str) -> None:
    try:
        await socket.send_text(text)
    except RuntimeError:  # how uvicorn says that it has closed the connection itself
        raise WebSocketDisconnect from None


async def _receive(socket: WebSocket, timeout_s: float) -> AnyMessage:
    try:
        async with asyncio.timeout(timeout_s):
            event = await socket.receive()
    except TimeoutError:
        raise RefusalError("idle") from None
    if event["type"] == "websocket.disconnect":
        raise WebSocketDisconnect(event["code"])
    return parse_message(event.get("text") or event.get("bytes") or "")
