"""The routes: the page's own files, its texts, and one WebSocket. None of them reads the data directory."""

import contextlib
from collections.abc import AsyncIterator
from pathlib import Path

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route, WebSocketRoute

from hazardlab.experiment.web.handler import WebSocketHandler
from hazardlab.experiment.web.limits import Limits
from hazardlab.experiment.web.links import Link, get_completion, parse_link, parse_parameters
from hazardlab.experiment.web.messages import RefusalError
from hazardlab.experiment.web.providers import SessionProvider
from hazardlab.experiment.web.slots import SlotRegistry
from hazardlab.experiment.web.texts import get_common_language, load_texts
from hazardlab.experiment.web.wire import Json, as_text
from hazardlab.protocols.study_online import PUBLIC_ENDINGS

PAGE = Path(__file__).parent / "page"
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
    "Referrer-Policy": "no-referrer",  # the link holds the participant's ID
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
    # With these two, browsers round their clocks to hundredths of a millisecond, and not to whole ones.
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Embedder-Policy": "require-corp",
}


def make_app(provider: SessionProvider, limits: Limits) -> Starlette:
    slots = SlotRegistry(provider, limits)

    @contextlib.asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        yield
        await slots.end_all()

    async def send_setup(request: Request) -> Response:
        setup = _make_setup(provider, request.url.query)
        return Response(as_text(setup), media_type="application/json", headers=HEADERS)

    routes: list[BaseRoute] = [
        _make_static_route(
            "/" if path.name == "index.html" else f"/{path.name}", path.read_bytes(), media_type
        )
        for suffix, media_type in MEDIA_TYPES.items()
        for path in PAGE.glob(f"*{suffix}")
    ]
    routes.append(Route("/setup.json", send_setup))
    routes.append(_make_static_route("/favicon.ico", b"", "image/x-icon"))
    routes.append(WebSocketRoute("/session", WebSocketHandler(slots, limits).handle_connection))
    app = Starlette(routes=routes, lifespan=lifespan)
    app.router.redirect_slashes = False
    return app


def _make_static_route(path: str, content: bytes, media_type: str) -> Route:
    async def respond(_: Request) -> Response:
        return Response(content, media_type=media_type, headers=HEADERS)

    return Route(path, respond)


def _make_setup(provider: SessionProvider, query: str) -> Json:
    """What the page needs before its handshake, and what anyone may therefore read."""
    try:
        link = parse_link(query, provider.online)
    except RefusalError:  # which the handshake reports
        link = Link(parse_parameters(query))
    return {
        "language": get_common_language(provider.list_link_protocols(link), provider.protocol),
        "texts": load_texts(),
        "completions": {ending: get_completion(provider.online, ending, link) for ending in PUBLIC_ENDINGS},
    }
