"""Starting the server. Starlette and uvicorn load only here, because they are an optional extra."""

import contextlib
import gc
import importlib.util
import ipaddress
import logging
import socket
import sys
from collections.abc import Iterator
from pathlib import Path

from hazardlab.experiment.records.data_kind import reserve_directory
from hazardlab.experiment.records.locks import tables_lock
from hazardlab.experiment.web.limits import Limits
from hazardlab.experiment.web.providers import ProtocolProvider, SessionProvider, StudyProvider
from hazardlab.experiment.web.roster import Roster
from hazardlab.protocols import Protocol
from hazardlab.protocols.errors import UserError, how_to_install
from hazardlab.protocols.study import Study, StudySource, load_protocol_or_study

PING_S = 10  # a page that answers no ping in this time counts as gone
# A trial gives up Python's lock at each of its writes, and gets it back no sooner than this while another
# participant's session is being planned.
SWITCH_INTERVAL_S = 0.0005
# A full garbage collection visits every open session's plan, and holds up all trials for a tenth of a second.
FULL_COLLECTION_AFTER = 200  # partial ones; Python's default is 10

logger = logging.getLogger("hazardlab.serve")


def serve(
    protocol: Protocol | StudySource,
    *,
    data: str | Path = "data",
    host: str = "127.0.0.1",
    port: int = 8000,
    max_sessions: int = Limits.sessions,
) -> None:
    """Let people play a protocol or a study in their browsers, until Ctrl+C is pressed.

    It prints the link to open, and a line whenever someone begins or ends.

    Parameters
    ----------
    protocol
        A protocol or a study: a YAML file, a bundled one's name, or one that is already loaded.
    data
        The BIDS folder that gets the logs.
    host
        The address to listen on. Only this computer can reach the default.
    port
        The port to listen on. 0 takes any that is free.
    max_sessions
        How many people may play at once.

    Examples
    --------
    >>> experiment.serve("triangles-short", data="data", port=8000)
    """
    if max_sessions < 1:
        raise UserError("--max-sessions must be at least 1.")
    serve_within(Limits(sessions=max_sessions), load_protocol_or_study(protocol), Path(data), host, port)


def serve_within(limits: Limits, served: Protocol | Study, data: Path, host: str, port: int) -> None:
    if not all(map(importlib.util.find_spec, ("starlette", "uvicorn", "websockets"))):
        raise UserError(f"Serving a task needs hazardlab's `web` extra. {how_to_install('web')}")
    import uvicorn

    from hazardlab.experiment.web.app import make_app

    with _listen(host, port) as listener, _printing(), _trials_first():
        with tables_lock(data):  # an unusable directory is reported now, and not to the first participant
            reserve_directory(data, "real", Roster(data).get_labels())
        provider = (
            StudyProvider(served, data) if isinstance(served, Study) else ProtocolProvider(served, data)
        )
        config = uvicorn.Config(
            make_app(provider, limits),
            ws="websockets-sansio",
            ws_max_size=limits.message_bytes,
            ws_per_message_deflate=False,
            ws_ping_interval=PING_S,
            ws_ping_timeout=PING_S,
            timeout_graceful_shutdown=PING_S,
            # Both of uvicorn's logs would name each visitor's address, and one their link with its ID.
            access_log=False,
            log_level="error",
            proxy_headers=False,
            server_header=False,
        )
        _announce(provider, listener)
        with contextlib.suppress(KeyboardInterrupt):
            uvicorn.Server(config).run(sockets=[listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise UserError(
            f"Cannot listen on {host}, port {port} ({cause}). Choose another with --port or --host."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # small messages must not be held back
    return listener


def _announce(provider: SessionProvider, listener: socket.socket) -> None:
    host, port = listener.getsockname()[:2]
    address = ipaddress.ip_address(host)
    name = socket.gethostname() if address.is_unspecified else f"[{host}]" if ":" in host else host
    links = "".join(f"\n  http://{name}:{port}/{query}" for query in provider.list_queries())
    lines = [f"Serving {provider.name}, with logs in {provider.data}. Open in a browser:{links}"]
    if not address.is_loopback:
        lines.append("Other computers can connect, and nothing is encrypted. Put HTTPS in front for a study.")
    if provider.protocol.seed is not None:
        lines.append("The protocol fixes the seed, so whoever plays twice knows the answers.")
    completion_count = max(len(provider.online.completion_code), len(provider.online.completion_url))
    if completion_count == 1 < provider.session_count:
        lines.append("All sessions end with the same completion_code or completion_url. List one for each.")
    if len(provider.online.link_key) < 2 <= provider.session_count:
        lines.append(
            "An ID alone can start a later session. To require an invitation, list a link_key for each."
        )
    logger.info("\n".join([*lines, "Press Ctrl+C to stop."]))


@contextlib.contextmanager
def _printing() -> Iterator[None]:
    handler = logging.StreamHandler(sys.stdout)
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%H:%M:%S"))
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


@contextlib.contextmanager
def _trials_first() -> Iterator[None]:
    usual_s, usual_thresholds = sys.getswitchinterval(), gc.get_threshold()
    sys.setswitchinterval(SWITCH_INTERVAL_S)
    gc.set_threshold(*usual_thresholds[:2], FULL_COLLECTION_AFTER)
    try:
        yield
    finally:
        gc.set_threshold(*usual_thresholds)
        sys.setswitchinterval(usual_s)
